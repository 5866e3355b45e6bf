/// Loops, recomputation, custom derivatives and autocast, on flat lists of arrays.

#include "binding.hpp"
#include "callback.hpp"
#include "graph/gradient_sources.hpp"
#include "graph/scopes.hpp"
#include "runtime/interrupt.hpp"
#include "shutdown.hpp"
#include "winesap/compile.hpp"
#include "winesap/ops/autocast.hpp"

namespace winesap::python {

void bind_control(nb::module_& module) {
  set_interrupt_check([] {
    const nb::gil_scoped_acquire held;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  });

  using CarryAndOutputs = std::pair<Tensors, Tensors>;
  using FlatBody = std::function<CarryAndOutputs(const Tensors&, const Tensors&)>;
  define_waiting(module, "scan",
                 [](const FlatBody& body, const Tensors& initial, const Tensors& sequences,
                    std::optional<Size> length, bool reverse) {
                   const auto step = [&](const Tensors& carry, const Tensors& rows) -> ScanResult {
                     const CarryAndOutputs next = body(carry, rows);
                     return {next.first, next.second};
                   };
                   const ScanResult result = scan(step, initial, sequences, {length, reverse});
                   return CarryAndOutputs(result.carry, result.outputs);
                 });
  define_waiting(module, "while_loop", while_loop);
  define_waiting(module, "checkpoint", checkpoint);
  module.def("in_gradient", [] { return GradientScope::depth() > 0; });
  module.def("gradient_depth", GradientScope::depth);
  define(module, "carries_gradient", carries_gradient);
  define(module, "alias", [](const Tensor& x) { return make_tensor({Op::Identity, {x}}); });
  module.def(
      "with_read_permit",
      [](const nb::callable& function) {
        const ReadPermit permit;
        return call_python([&] { return function(); });
      },
      nb::sig("def with_read_permit(function: typing.Callable[[], typing.Any], /) -> typing.Any"));
  define(module, "custom_vjp",
         [](const Tensors& inputs, const Tensors& results,
            const std::function<MaybeTensors(const Tensors&)>& pull_back) {
           return custom_vjp(inputs, results, [pull_back](const Tensors& cotangents) {
             return or_undefined(pull_back(cotangents));
           });
         });

  struct OpenAutocast {
    std::optional<AutocastScope> scope;
  };
  nb::class_<OpenAutocast>(module, "Autocast")
      .def(nb::init<>())
      .def("open", [](OpenAutocast& self, DType dtype) { self.scope.emplace(dtype); })
      .def("close", [](OpenAutocast& self) { self.scope.reset(); });
}

}  // namespace winesap::python
