#include "winesap/optim.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string_view.h>

#include "binding.hpp"
#include "nn/state.hpp"
#include "optim/optimizer_state.hpp"
#include "transforms/backward.hpp"

namespace winesap::python {

void bind_optim(nb::module_& module) {
  using namespace nb::literals;
  using optim::Optimizer;
  using optim::OptimizerAccess;
  define(module, "has_gradient", has_gradient);
  define_waiting(module, "move_variable",
                 [](const Variable& variable, DType dtype, const std::string& device) {
                   nn::move_variable(variable, dtype, Device(device));
                 });

  nb::class_<Optimizer> optimizer(module, "Optimizer");
  define(optimizer, "step", [](const Optimizer& self, const MaybeTensors& gradients) {
    self.step(or_undefined(gradients));
  });
  define(optimizer, "lr", &Optimizer::lr);
  define_waiting(optimizer, "option", &Optimizer::option);
  define(optimizer, "set_option", &Optimizer::set_option);
  // None unless the option is a variable of the graph in the making.
  define(optimizer, "traced_option", [](const Optimizer& self, std::string_view name) {
    const Tensor value = OptimizerAccess::state(self).hyperparameter(name).tensor;
    return value.defined() && node_of(value).traced ? std::optional(value) : std::nullopt;
  });
  define(optimizer, "assign_option",
         [](const Optimizer& self, std::string_view name, const Tensor& value) {
           OptimizerAccess::state(self).assign_option(name, value);
         });
  define(optimizer, "values_in_use", [](const Optimizer& self) {
    Tensors values;
    for (const Variable& variable : OptimizerAccess::state(self).variables_in_use()) {
      values.push_back(variable.value());
    }
    return values;
  });
  define(optimizer, "state_dict", &Optimizer::state_dict);
  define_waiting(optimizer, "load_state_dict", &Optimizer::load_state_dict);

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
