/// `winesap._core`: the library as plain functions. The package gives them their public form.
#include "binding.hpp"
#include "winesap/train.hpp"

namespace winesap::python {
namespace {

template <class Kind>
bool is_a(const Error& error) {
  return dynamic_cast<const Kind*>(&error) != nullptr;
}

const char* python_name(const Error& error) {
  if (is_a<ShapeError>(error)) return "ShapeError";
  if (is_a<TypeError>(error)) return "DTypeError";
  if (is_a<IndexError>(error)) return "OutOfRangeError";
  if (is_a<DataError>(error)) return "DataError";
  if (is_a<UsageError>(error)) return "UsageError";
  if (is_a<MemoryError>(error)) return "OutOfMemoryError";
  if (is_a<DeviceError>(error)) return "DeviceError";
  if (is_a<RankError>(error)) return "RankError";
  if (is_a<train::DivergenceError>(error)) return "DivergenceError";
  return "Error";
}

std::string in_python_terms(std::string message) {
  constexpr std::string_view kMove = "Tensor::to";
  const std::size_t place = message.find(kMove);
  return place == std::string::npos ? message : message.replace(place, kMove.size(), "to_device");
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object kind = nb::module_::import_("winesap.errors").attr(python_name(error));
    PyErr_Format(kind.ptr(), "%s", in_python_terms(error.what()).c_str());
  }
}

}  // namespace
}  // namespace winesap::python

NB_MODULE(_core, module) {
  using namespace winesap::python;
  // The module keeps the package's classes until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  allow_interruption();
  bind_arrays(module);
  bind_sizes(module);
  bind_array_scope(module);
  bind_guards(module);
  bind_checks(module);
  bind_devices(module);
  bind_exchange(module);
  bind_indexing(module);
  bind_ops(module);
  bind_numerics(module);
  bind_shared_numerics(module);
  bind_transforms(module);
  bind_traces(module);
  bind_nn(module);
  bind_vision(module);
  bind_optim(module);
  bind_data(module);
  bind_saved_model(module);
  bind_control(module);
  bind_layers(module);
  bind_training(module);
  bind_distributed(module);
  bind_torch(module);
}
