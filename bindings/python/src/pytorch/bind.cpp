/// The parts of `winesap.torch` that run for every op and every step.
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>

#include "autocast.hpp"
#include "call_cache.hpp"
#include "graph/node.hpp"
#include "graph_templates.hpp"
#include "interception.hpp"
#include "interposition.hpp"
#include "native_transfers.hpp"
#include "support/hash.hpp"
#include "transfers.hpp"

namespace winesap::python::pytorch {
namespace {

using namespace nb::literals;

nb::object tensor_holding(const Tensor& array, const Axes& order, const Element& element) {
  std::shared_ptr<Cell> cell = make_cell(Packing{array.shape(), order}, element);
  cell->array = array;
  return tensor_for(std::move(cell));
}

void refill(Tape& tape, Cell& cell, const Tensor& array, const Axes& order,
            const Element& element) {
  for (;; tape.flush()) {
    const Exclusive lock;
    if (cell.slot) continue;
    cell.packing = std::make_shared<const Packing>(Packing{array.shape(), order});
    cell.element = element;
    cell.array = array;
    return;
  }
}

/// A daemon thread may never give up the lock.
void flush_unless_busy(Tape& tape) {
  const std::unique_lock lock(graph_mutex(), std::try_to_lock);
  if (lock) tape.flush();
}

void bind_cells(nb::module_& module) {
  nb::class_<Element>(module, "TorchElement")
      .def(
          "__init__",
          [](Element* self, nb::handle dtype, DType stored) {
            new (self) Element(make_element(dtype, stored));
          },
          "dtype"_a, "stored"_a)
      .def_ro("stored", &Element::stored);
  nb::class_<Cell>(module, "TorchCell")
      .def_prop_ro("dtype", [](const Cell& cell) { return nb::borrow(cell.element.dtype); })
      .def_prop_ro("size", [](const Cell& cell) { return cell.packing->size(); })
      .def_prop_ro("order", [](const Cell& cell) { return cell.packing->order; })
      .def("forget_maker", [](Cell& cell) { cell.maker = kNoMaker; })
      .def("new_tensor", [](Cell& cell) { return tensor_for(cell.shared_from_this()); })
      .def_static("holding", tensor_holding, "array"_a, "order"_a, "element"_a)
      .def_static("at", cell_at, "address"_a, nb::sig("def at(address: int) -> TorchCell | None"));
  nb::class_<View> view(module, "TorchView");
  view.def_prop_ro("integer_count", &View::integer_count).def_prop_ro("repeats", &View::repeats);
  view.def_prop_ro("covers", &View::covers);
  view.def("__repr__", [](const View& self) {
    std::string key;
    self.append_key(key);
    return "TorchView(" + content_name(key) + ")";
  });
  define(view, "read", &View::read, "contents"_a, "integers"_a);
  define(view, "write", &View::write, "contents"_a, "integers"_a, "values"_a);
}

void bind_tape(nb::module_& module) {
  nb::class_<RandomState>(module, "TorchRandomState")
      .def(nb::init<>())
      .def_rw("seed", &RandomState::seed)
      .def_rw("draws", &RandomState::draws);
  nb::class_<Tape>(module, "TorchTape")
      .def(
          "__init__",
          [](Tape* self, nb::object home, nb::object replay, nb::object is_grad_enabled,
             nb::object weights) {
            new (self) Tape({std::move(home), std::move(replay), std::move(is_grad_enabled),
                             std::move(weights)});
          },
          "home"_a, "replay"_a, "is_grad_enabled"_a, "weights"_a)
      .def_ro("random", &Tape::random)
      .def_static(
          "draw_from", &Tape::draw_from, "state"_a.none(), nb::rv_policy::reference,
          nb::sig("def draw_from(state: TorchRandomState | None) -> TorchRandomState | None"))
      .def("next_random_key", &Tape::next_random_key)
      .def_rw("has_differentiated", &Tape::has_differentiated)
      .def_rw("steps", &Tape::steps)
      .def_rw("is_resuming", &Tape::is_resuming)
      .def_ro("has_history", &Tape::has_history)
      .def_rw("long_weight", &Tape::long_weight)
      .def("begin_update", &Tape::begin_update, "gradients"_a, "conclude"_a,
           nb::sig("def begin_update(self, gradients: object, conclude: object) -> None"))
      .def("flush", &Tape::flush, "ends_update"_a = false)
      .def("flush_with_last", &Tape::flush_with_last)
      .def("flush_unless_busy", flush_unless_busy)
      .def("contents", &Tape::contents, "cell"_a)
      .def("read", read_array, "cell"_a, "tensor"_a)
      .def("upload", upload, "source"_a, "order"_a, "element"_a)
      .def("download", download, "tensor"_a, "destination"_a)
      .def("item", read_item, "tensor"_a)
      .def("save_history", &Tape::save_history, nb::sig("def save_history(self) -> object"))
      .def("load_history", &Tape::load_history, "history"_a,
           nb::sig("def load_history(self, history: object) -> None"))
      .def("refill", refill, "cell"_a, "array"_a, "order"_a, "element"_a)
      .def("reset", &Tape::reset)
      .def("enter_composite", &Tape::enter_composite)
      .def_static("leave_composite", &Tape::leave_composite);
}

void bind_kernels(nb::module_& module) {
  nb::enum_<Leaf>(module, "TorchLeaf")
      .value("constant", Leaf::Constant)
      .value("tensor", Leaf::Tensor)
      .value("integer", Leaf::Integer)
      .value("number", Leaf::Number);
  nb::class_<ResultForm>(module, "TorchResult")
      .def(nb::init<Element, Axes>(), "element"_a, "order"_a);
  nb::class_<Instruction>(module, "TorchInstruction")
      .def(nb::init<nb::object, std::vector<nb::object>, nb::object, std::vector<std::size_t>,
                    std::int64_t, bool, bool, bool, bool, nb::object>(),
           "call"_a, "results"_a, "container"_a.none(), "targets"_a, "weight"_a, "draws"_a,
           "makes_blank"_a, "makes_zeros"_a, "returns_first"_a, "is_accumulating"_a.none());
  nb::class_<Kernel>(module, "TorchKernel")
      .def(
          "__init__",
          [](Kernel* self, Tape& tape, const nb::object& fixed, std::vector<std::size_t> writes,
             bool takes_numbers, nb::object prepare, nb::object infer) {
            new (self) Kernel(tape, {nb::set(fixed), std::move(writes), takes_numbers},
                              std::move(prepare), std::move(infer));
          },
          "tape"_a, "fixed"_a, "writes"_a, "takes_numbers"_a, "prepare"_a, "infer"_a,
          nb::keep_alive<1, 2>())
      .def(
          "__call__",
          [](Kernel& kernel, const nb::args& positional, const nb::kwargs& named) {
            return kernel.call(positional, named);
          },
          nb::sig("def __call__(self, /, *args: object, **kwargs: object) -> typing.Any"));
}

void bind_interposition(nb::module_& module) {
  using libtorch::DispatchKey;
  using libtorch::DispatchKeySet;
  module.def("load_libtorch", libtorch::load, "library"_a);
  module.def("share_torch_view_kernel", share_view_kernel, "op"_a, "key"_a, "cpu_key"_a);
  module.def("answer_for_torch_device_guard", answer_for_device_guard, "method_count"_a);
  nb::enum_<CastPolicy>(module, "TorchCastPolicy")
      .value("narrow", CastPolicy::Narrow)
      .value("wide", CastPolicy::Wide)
      .value("widest", CastPolicy::Widest);
  nb::class_<AutocastKeys>(module, "TorchAutocastKeys")
      .def(nb::init<DispatchKey, DispatchKey, DispatchKey, DispatchKeySet, DispatchKeySet,
                    DispatchKeySet>(),
           "autocast"_a, "autograd"_a, "device"_a, "autocast_bits"_a, "autograd_bits"_a,
           "usual_bits"_a);
  module.def("interpose_torch_autocast", interpose_autocast, "op"_a, "argument_count"_a, "policy"_a,
             "keys"_a);
  module.def("interpose_torch_transfers", interpose_transfers, "tape"_a, "key"_a, "cpu_key"_a,
             "elements"_a);
  nb::class_<CallCache>(module, "TorchCallCache")
      .def_static(
          "make",
          [](Tape& tape, DispatchKey key, const std::string& raiser) {
            nb::find(tape).release();  // PyTorch may call both until the process ends.
            return new CallCache(tape, key, raiser);
          },
          "tape"_a, "key"_a, "raiser"_a, nb::rv_policy::reference)
      .def("serve", &CallCache::serve, "op"_a, "argument_count"_a)
      .def_static("raise_deferred", &CallCache::raise_deferred);
}

void bind_interception(nb::module_& module) {
  nb::enum_<Trigger>(module, "TorchTrigger")
      .value("device_keyword", Trigger::DeviceKeyword)
      .value("any_argument", Trigger::AnyArgument)
      .value("pin_memory", Trigger::PinMemory)
      .value("always", Trigger::Always);
  module.def("intercept_torch_calls", intercept_calls, "target"_a, "rewrite"_a, "trigger"_a,
             "usual"_a, "device_type"_a);
  module.def("intercept_torch_answers", intercept_answers, "target"_a, "amend"_a, "askers"_a);
}

Jit::Results run_jit(Jit& jit, const std::string& structure, const std::string& name,
                     const nb::object& function, Tensors inputs, const Integers& integers,
                     const std::vector<double>& numbers, bool compiles_at_once) {
  const Jit::Compile compile =
      compiles_at_once ? Jit::Compile::AtOnce : Jit::Compile::WhenWorthwhile;
  const auto identify = [&] { return Jit::Identity{content_name(name)}; };
  return jit.run({structure, inputs, integers, numbers, {}, compile, false, nullptr, identify},
                 [&](const Tensors& arrays, const Shape& sizes, const nb::list& floats) {
                   return nb::cast<Jit::Results>(run_python(function, arrays, sizes, floats));
                 });
}

/// With the calibration of the default device.
using JitHistory = std::tuple<Jit::Saved, std::string>;

JitHistory save_jit(const Jit& jit) {
  const Exclusive lock;
  return {jit.save(), DeviceAccess::backend(default_device()).calibration()};
}

void load_jit(Jit& jit, const JitHistory& history) {
  const Exclusive lock;
  jit.load(std::get<0>(history));
  DeviceAccess::backend(default_device()).adopt_calibration(std::get<1>(history));
}

}  // namespace
}  // namespace winesap::python::pytorch

void winesap::python::bind_torch(nb::module_& module) {
  using namespace pytorch;
  bind_cells(module);
  bind_tape(module);
  bind_kernels(module);
  bind_graph_templates(module);
  bind_interposition(module);
  bind_interception(module);
  module.def("torch_items", items_of, "tensors"_a,
             nb::sig("def torch_items(tensors: list[typing.Any]) -> list[typing.Any]"));
  module.def("torch_add_one", add_one_to, "tensors"_a,
             nb::sig("def torch_add_one(tensors: list[typing.Any]) -> None"));
  module.def("torch_are_on_device", are_on_device, "tensors"_a,
             nb::sig("def torch_are_on_device(tensors: list[typing.Any]) -> bool"));
  nb::class_<Jit> jit(module, "TorchJit");
  jit.def(nb::init<std::string>(), "name"_a);
  define(jit, "run", run_jit, "structure"_a, "name"_a, "function"_a, "inputs"_a, "integers"_a,
         "numbers"_a, "compiles_at_once"_a);
  jit.def("save_history", save_jit, nb::sig("def save_history(self) -> object"));
  jit.def("load_history", load_jit, "history"_a,
          nb::sig("def load_history(self, history: object) -> None"));
}
