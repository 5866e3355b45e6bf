/// The derivative of a decomposition is a composite itself, since the form that is differentiated
/// may depend on sizes and on the device. Its own derivative is one again, to any order.
#include "transforms/composite_vjp.hpp"

#include "graph/shape.hpp"
#include "winesap/autodiff.hpp"

namespace winesap {
namespace {

/// Takes the inputs of `forward` and then the cotangents, and gives the wanted gradients.
class DecompositionVjp final : public Composite {
 public:
  DecompositionVjp(std::shared_ptr<const Composite> forward, Axes wanted, Axes with_cotangents)
      : forward_(std::move(forward)),
        name_(std::string(forward_->name()) + "_vjp"),
        wanted_(std::move(wanted)),
        with_cotangents_(std::move(with_cotangents)) {}

  std::string_view name() const override { return name_; }
  std::vector<Field> fields() const override {
    return joined(forward_->fields(), {{"inputs", wanted_}, {"outputs", with_cotangents_}});
  }
  TensorTypes output_types(const Tensors& inputs) const override {
    return types_of(pick(inputs, wanted_));
  }

  Tensors decompose(const Tensors& inputs) const override {
    return differentiate(inputs, [this](const Tensors& x) { return forward_->decompose(x); });
  }
  // A native kernel has no derivative.
  Tensors lower(const Tensors& inputs, const KernelFit& /*fit*/) const override {
    const auto no_kernel = [](const Composite&, const Tensors&) { return Fit::None; };
    return differentiate(inputs, [&](const Tensors& x) { return forward_->lower(x, no_kernel); });
  }

 private:
  Tensors differentiate(const Tensors& inputs, const Function& forward) const {
    const auto cotangents = inputs.end() - std::ssize(with_cotangents_);
    const auto of_wanted = [&](const Tensors& sources) {
      Tensors all(inputs.begin(), cotangents);
      for (std::size_t i = 0; i < sources.size(); ++i) all[wanted_[i]] = sources[i];
      return pick(forward(all), with_cotangents_);
    };
    return winesap::vjp(of_wanted, pick(inputs, wanted_), {cotangents, inputs.end()}).gradients;
  }

  std::shared_ptr<const Composite> forward_;
  std::string name_;
  /// Indices among the inputs and among the outputs of `forward_`.
  Axes wanted_;
  Axes with_cotangents_;
};

}  // namespace

Tensors composite_vjp(const std::shared_ptr<const Composite>& composite, const VjpArguments& call) {
  if (Tensors own = composite->vjp(call); !own.empty()) return own;
  Axes wanted;
  for (int i = 0; i < std::ssize(call.inputs); ++i) {
    if (call.wanted[i]) wanted.push_back(i);
  }
  Axes with_cotangents;
  for (int i = 0; i < std::ssize(call.cotangents); ++i) {
    if (call.cotangents[i].defined()) with_cotangents.push_back(i);
  }
  const Tensors found =
      apply_composite(DecompositionVjp(composite, wanted, with_cotangents),
                      joined(call.inputs, pick(call.cotangents, with_cotangents)));
  Tensors gradients(call.inputs.size());
  for (std::size_t i = 0; i < found.size(); ++i) gradients[wanted[i]] = found[i];
  return gradients;
}

}  // namespace winesap
