/// Composite nodes: ops that stay whole through autodiff, and become a native kernel or primitives
/// only when the graph is lowered for a device. Each is declared in one file of ops/composites/.
#pragma once

#include <functional>
#include <string_view>

#include "graph/node.hpp"

namespace winesap {

class Composite;

/// How a device's native kernel for a composite compares with the decomposition.
enum class Fit : std::uint8_t {
  None,  ///< It has none for these inputs.
  Slow,
  Lean,  ///< Faster, unless the decomposition can keep its intermediate values for the gradient.
  Fast,
};
using KernelFit = std::function<Fit(const Composite&, const Tensors& inputs)>;

/// A subclass keeps its attributes as members. It is immutable, and holds no tensors.
class Composite {
 public:
  struct Field {
    std::string_view name;
    std::variant<Size, double, Axes> value;
  };

  virtual ~Composite() = default;

  /// Back ends list their native kernels under this name.
  virtual std::string_view name() const = 0;
  /// Every attribute, for the keys of caches and for printing.
  virtual std::vector<Field> fields() const { return {}; }
  virtual TensorTypes output_types(const Tensors& inputs) const = 0;

  /// The outputs from other ops, which may be composites or a `scan`. This is the fallback and the
  /// test oracle. It must be a pure function of `inputs`: no variables, no random generator, and no
  /// checks of indices, which go before the node. Autocast is off.
  virtual Tensors decompose(const Tensors& inputs) const = 0;
  /// What a device without a native kernel runs. Only this may choose by size or by device.
  virtual Tensors lower(const Tensors& inputs, const KernelFit& /*fit*/) const {
    return decompose(inputs);
  }

  /// A gradient for each input, or an undefined tensor where none flows. An empty list asks for the
  /// derivative of the decomposition, whose forward part the compiler shares with the node's own,
  /// unless it is a loop.
  virtual Tensors vjp(const VjpArguments& /*call*/) const { return {}; }

  /// Whether each index along `axis` is a problem of its own, in all outputs and in all inputs that
  /// are no scalars. Ranks then share out that axis. Otherwise they share out the decomposition.
  virtual bool is_batched_along(int /*axis*/, const Tensors& /*inputs*/) const { return false; }
};

inline const Composite& composite_of(const Operation& operation) {
  return *operation.get<std::shared_ptr<const Composite>>();
}

/// Makes the node, and gives its outputs. It needs at least one input.
Tensors make_composite(std::shared_ptr<const Composite> composite, Tensors inputs);

/// `apply_composite(Softmax(axis), {x})[0]`
template <std::derived_from<Composite> T>
Tensors apply_composite(T composite, Tensors inputs) {
  return make_composite(std::make_shared<const T>(std::move(composite)), std::move(inputs));
}

}  // namespace winesap
