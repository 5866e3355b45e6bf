/// `grad`, `vjp`, `compile` and `cond`, on flat lists of arrays.

#include <unordered_map>

#include "binding.hpp"
#include "callback.hpp"
#include "graph/gradient_sources.hpp"
#include "graph/scopes.hpp"
#include "graph/walk.hpp"
#include "runtime/cond.hpp"
#include "transforms/backward.hpp"
#include "winesap/compile.hpp"

namespace winesap::python {
namespace {

/// The reverse pass of one call, built at once on placeholders for the cotangents. The function
/// then runs only once, however late and often it is pulled back.
class Pullback {
 public:
  Pullback(const Function& function, const Tensors& inputs) {
    const GradientScope scope;
    for (const Tensor& input : inputs) sources_.push_back(make_gradient_source(input));
    values_ = function(sources_);
    first_serial_ = next_serial();
    for (const Tensor& value : values_) placeholders_.push_back(make_placeholder(value));
    gradients_ = backward(values_, placeholders_, sources_);
  }

  const Tensors& values() const { return values_; }

  /// The cotangents have the shapes and dtypes of the values.
  Tensors apply(const Tensors& cotangents) const {
    // A copy of a loop or of a `cond` has no derivative, which a gradient around this one needs.
    if (!sources_.empty() && GradientScope::covers(node_of(sources_[0]))) {
      const GradientScope scope;
      return backward(values_, cotangents, sources_);
    }
    std::unordered_map<const Node*, Tensor> replaced;
    for (std::size_t i = 0; i < placeholders_.size(); ++i) {
      replaced.emplace(&node_of(placeholders_[i]), cotangents.at(i));
    }
    const auto replace_all = [&](Tensors tensors) {
      for (Tensor& tensor : tensors) {
        const auto found = replaced.find(&node_of(tensor));
        if (found != replaced.end()) tensor = found->second;
      }
      return tensors;
    };
    const auto stays = [&](const Node& node) {
      return node.serial < first_serial_ || !node.traced || node.inputs.empty();
    };
    for (const Tensor& tensor : topological_order(gradients_, stays)) {
      if (stays(node_of(tensor))) continue;
      Operation operation = node_of(tensor);
      operation.inputs = replace_all(operation.inputs);
      replaced.emplace(&node_of(tensor), make_tensor(std::move(operation)));
    }
    return replace_all(gradients_);
  }

 private:
  Tensors sources_;
  Tensors values_;
  std::uint64_t first_serial_ = 0;
  Tensors placeholders_;
  Tensors gradients_;
};

/// A compiled function that is lent its Python function for each call. If it kept the function, a
/// model that holds its own step would be a cycle that Python's collector cannot see.
class CompiledProgram {
 public:
  explicit CompiledProgram(bool specialize)
      : compiled_([this](const Tensors& arguments) { return (*lent_)(arguments); },
                  {.specialize = specialize}) {}

  /// Inputs that only the trace discovers are variables, and `feeds` gives them their values.
  Tensors run(const Function& function, const Tensors& arguments,
              const std::vector<std::pair<Variable, Tensor>>& feeds) {
    const std::scoped_lock lock(graph_mutex());
    for (const auto& [variable, value] : feeds) variable.assign(value);
    lent_ = &function;
    return compiled_(arguments);
  }

 private:
  const Function* lent_ = nullptr;
  CompiledFunction compiled_;
};

}  // namespace

void bind_transforms(nb::module_& module) {
  module.def("in_transform", [] { return TransformScope::innermost() != nullptr; });
  define_waiting(module, "value_and_grad",
                 [](const ScalarFunction& function, const Tensors& inputs) {
                   const ValueAndGradients result = value_and_grad(function, inputs);
                   return std::pair(result.value, result.gradients);
                 });
  define_waiting(module, "value_and_grad_of_variables",
                 [](const std::function<Tensor()>& function, const Variables& variables) {
                   const ValueAndGradients result = value_and_grad(function, variables);
                   return std::pair(result.value, result.gradients);
                 });
  define_waiting(module, "cond",
                 [](const Tensor& predicate, const std::function<Tensors()>& if_true,
                    const std::function<Tensors()>& if_false,
                    const std::function<std::pair<Tensors, Tensors>()>& held) {
                   return cond_with_held_values(predicate, if_true, if_false, [&] {
                     auto [first, second] = held();
                     return std::array{std::move(first), std::move(second)};
                   });
                 });

  nb::class_<Pullback> pullback(module, "Pullback");
  define(pullback, "values", &Pullback::values);
  define(pullback, "apply", &Pullback::apply);
  define_waiting(module, "pullback", [](const Function& function, const Tensors& inputs) {
    return Pullback(function, inputs);
  });

  nb::class_<CompiledProgram> program(module, "CompiledProgram");
  program.def(nb::init<bool>(), nb::arg("specialize") = true);
  define_waiting(program, "run", &CompiledProgram::run, nb::arg("function"), nb::arg("arguments"),
                 nb::arg("feeds") = nb::tuple());
}

}  // namespace winesap::python
