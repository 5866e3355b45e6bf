/// What the PyTorch device needs of PyTorch. It finds all of it at run time, and so links against
/// none of it. Everything in this folder needs the GIL, unless it says otherwise.
#pragma once

#include "../binding.hpp"
#include "../shutdown.hpp"
#include "libtorch.hpp"
#include "runtime/size_pattern.hpp"

namespace winesap::python::pytorch {

/// These are kept until the process ends.
struct Library {
  nb::handle tensor_type;
  const dlpack::Exchange* exchange;
  nb::handle default_dtype;
  nb::handle backward_pass;
};

inline const Library& library() {
  // No guarded static, since an import may give up the GIL to a thread that then waits for it.
  static constinit const Library* found = nullptr;
  if (found == nullptr) {
    const nb::module_ torch = nb::module_::import_("torch");
    const auto keep = [](nb::object object) { return object.release(); };
    const nb::object tensor_type = torch.attr("Tensor");
    const nb::object capsule = tensor_type.attr("__dlpack_c_exchange_api__");
    const auto* exchange = static_cast<const dlpack::Exchange*>(
        PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    while (exchange != nullptr && exchange->version.major != dlpack::Version().major) {
      exchange = exchange->older;
    }
    if (exchange == nullptr || exchange->describe == nullptr) {
      PyErr_Clear();
      throw nb::import_error("this PyTorch lacks the C interface of DLPack 1; upgrade Winesap");
    }
    found = new Library{keep(tensor_type), exchange, keep(torch.attr("get_default_dtype")),
                        keep(torch.attr("_C").attr("_current_graph_task_id"))};
  }
  return *found;
}

/// The number of this thread's backward pass. It is negative outside all of them.
inline std::int64_t backward_pass() {
  if (libtorch::functions.graph_task_id != nullptr) return libtorch::functions.graph_task_id();
  return nb::cast<std::int64_t>(library().backward_pass());
}

/// Calls a function that may run any Python code.
template <class... Given>
nb::object run_python(nb::handle function, Given&&... given) {
  return call_python([&] { return function(std::forward<Given>(given)...); });
}

template <class Plain>
void append_bytes(std::string& key, const Plain& value) {
  const std::span bytes = std::as_bytes(std::span(&value, 1));
  key.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

/// With their count.
template <class Plain>
void append_bytes(std::string& key, const std::vector<Plain>& values) {
  append_bytes(key, static_cast<std::uint32_t>(values.size()));
  key.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Plain));
}

}  // namespace winesap::python::pytorch
