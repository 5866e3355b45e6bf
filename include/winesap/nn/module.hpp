/// Modules: trees of named variables, and the layers that compute with them.
#pragma once

#include <concepts>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "winesap/variable.hpp"

namespace winesap::nn {

using NamedVariables = std::vector<std::pair<std::string, Variable>>;
/// Values under PyTorch's dotted names, such as "0.weight".
using StateDict = std::map<std::string, Tensor>;

/// Owns parameters, buffers and other modules. Copies of a Module share all of them, and the mode.
class Module {
 public:
  virtual ~Module() = default;

  /// What an optimizer trains, in the order of registration. A shared one is listed once.
  Variables parameters() const;
  NamedVariables named_parameters() const;
  /// Freezes or thaws every parameter; see `Variable::requires_grad`.
  void set_requires_grad(bool value) const;

  /// The present values of the parameters and the buffers. Later training does not change them.
  StateDict state_dict() const;
  /// Copies values in, converted to each variable's dtype and device. Throws UsageError, and
  /// changes nothing, if a name is missing or unknown or a shape differs.
  void load_state_dict(const StateDict& state) const;

  /// Sets the mode of this module and of all below it. A new module is in training mode.
  void train(bool mode = true) const;
  void eval() const { train(false); }
  bool training() const;

 protected:
  Module();
  Module(const Module&) = default;
  /// Compiled functions that used the former module trace again.
  Module& operator=(const Module& other);

  /// Makes a trace in progress valid only until this module gains a member or is assigned to.
  void guard_members() const;

  /// A name must be new to this module, not empty, and free of dots.
  Variable register_parameter(const std::string& name, Variable parameter);
  /// State that is saved and not trained, such as a running mean.
  Variable register_buffer(const std::string& name, Variable buffer);

  template <std::derived_from<Module> Child>
  Child register_module(const std::string& name, Child child) {
    register_child(name, child);
    return child;
  }
  void register_child(const std::string& name, const Module& child);

 private:
  struct Registry;
  std::shared_ptr<Registry> registry_;
};

/// A module that maps one tensor to another.
///
///     struct Residual : nn::Layer {
///       nn::Linear inner = register_module("inner", nn::Linear(64, 64));
///       Tensor forward(const Tensor& x) const override { return x + inner(x); }
///     };
class Layer : public Module {
 public:
  virtual Tensor forward(const Tensor& input) const = 0;
  Tensor operator()(const Tensor& input) const;
};

/// Any function of one tensor as a layer with no parameters.
///
///     nn::Lambda(nn::functional::softsign);
class Lambda : public Layer {
 public:
  explicit Lambda(std::function<Tensor(const Tensor&)> function) : function_(std::move(function)) {}
  Tensor forward(const Tensor& input) const override { return function_(input); }

 private:
  std::function<Tensor(const Tensor&)> function_;
};

/// Applies its layers in order. They are named "0", "1" and so on.
class Sequential : public Layer {
 public:
  template <std::derived_from<Layer>... Layers>
  explicit Sequential(const Layers&... layers) {
    (append(layers), ...);
  }

  template <std::derived_from<Layer> Next>
  Sequential& append(const Next& layer) {
    return append(std::make_shared<const Next>(layer));
  }
  Sequential& append(std::shared_ptr<const Layer> layer);

  std::size_t size() const;
  /// Throws UsageError beyond the last layer.
  const Layer& operator[](std::size_t position) const;

  Tensor forward(const Tensor& input) const override;

 private:
  using List = std::vector<std::shared_ptr<const Layer>>;
  std::shared_ptr<List> layers_ = std::make_shared<List>();
};

}  // namespace winesap::nn
