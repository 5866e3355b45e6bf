#include "winesap/optim.hpp"

#include <nanobind/stl/map.h>

#include "binding.hpp"

namespace winesap::python {

void bind_optim(nb::module_& module) {
  using namespace nb::literals;
  using optim::Optimizer;
  nb::class_<Optimizer> optimizer(module, "Optimizer");
  define(optimizer, "step", [](const Optimizer& self, const MaybeTensors& gradients) {
    self.step(or_undefined(gradients));
  });
  define(optimizer, "steps", &Optimizer::steps);
  define(optimizer, "lr", &Optimizer::lr);
  define(optimizer, "set_lr", &Optimizer::set_lr);
  define(optimizer, "state_dict", &Optimizer::state_dict);
  define(optimizer, "load_state_dict", &Optimizer::load_state_dict);

  // These only tell nanobind that the classes exist and are optimizers.
  const nb::class_<optim::SGD, Optimizer> sgd(module, "SGD");
  const nb::class_<optim::Adam, Optimizer> adam(module, "Adam");
  define(
      module, "sgd",
      [](Variables parameters, double lr, double momentum, double dampening, double weight_decay,
         bool nesterov) {
        return optim::SGD(std::move(parameters), {lr, momentum, dampening, weight_decay, nesterov});
      },
      "params"_a, "lr"_a, "momentum"_a, "dampening"_a, "weight_decay"_a, "nesterov"_a);
  define(
      module, "adam",
      [](Variables parameters, double lr, std::pair<double, double> betas, double eps,
         double weight_decay, bool amsgrad, bool decoupled) {
        return optim::Adam(std::move(parameters),
                           {lr, betas, eps, weight_decay, amsgrad, decoupled});
      },
      "params"_a, "lr"_a, "betas"_a, "eps"_a, "weight_decay"_a, "amsgrad"_a,
      "decoupled_weight_decay"_a);
}

}  // namespace winesap::python
