/// Recomputation. The function is called once, so its random numbers and its writes happen once.
/// Its gradient is built as usual, and then moved onto a copy of the function's nodes.
///
/// Left at that, the compiler would share the copy with the original, or run it just as early. So
/// the copy reads its inputs through a selection whose condition is computed from the incoming
/// gradient. That is an ordinary dependence, which every pass and every back end respects.
#include <algorithm>
#include <iterator>

#include "graph/outputs.hpp"
#include "graph/shape.hpp"
#include "graph/sizes.hpp"
#include "graph/subgraph.hpp"
#include "transforms/backward.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

/// A bool scalar that is always true, and cannot be computed before `cotangents` are.
/// Undefined if they have no elements.
Tensor arrival_of(const Tensors& cotangents) {
  Tensor arrived;
  for (const Tensor& cotangent : cotangents) {
    if (!cotangent.defined() || element_count(cotangent.shape()) == 0) continue;
    const Tensor first = reshape(slice(flatten(cotangent), 0, 0, 1), {});
    const Tensor truth = ~less(first, first);
    arrived = arrived.defined() ? arrived & truth : truth;
  }
  return arrived;
}

class CheckpointedCall {
 public:
  CheckpointedCall(const Function& function, const Tensors& arguments)
      : arguments_(arguments),
        begin_(next_serial()),
        results_(function(arguments)),
        end_(next_serial()) {
    const std::scoped_lock lock(graph_mutex());
    sources_ = reachable(results_, [this](const Node& node) {
      return node.serial >= begin_ ? node.inputs : Tensors();
    });
    std::erase_if(sources_, [this](const Tensor& tensor) {
      return node_of(tensor).serial >= begin_ || !is_floating(tensor.dtype());
    });
  }

  const Tensors& results() const { return results_; }
  /// The floats from outside that the results depend on, parameters among them.
  const Tensors& sources() const { return sources_; }

  Tensors gradients(const VjpArguments& call) const {
    const Tensor arrived = arrival_of(call.cotangents);
    const std::uint64_t first_gradient = next_serial();
    Tensors gradients = backward_to_wanted(results_, call.cotangents, call);
    if (!arrived.defined()) return gradients;
    Tensors plain;
    std::ranges::copy_if(gradients, std::back_inserter(plain), has_gradient);

    const auto is_copied = [&](const Node& node) {
      const bool own = node.serial >= begin_ && node.serial < end_;
      return (own || node.serial >= first_gradient) && !node.buffer && !node.inputs.empty();
    };
    const auto edges = [&](const Node& node) { return is_copied(node) ? node.inputs : Tensors(); };
    Substitutes late;
    for (const Tensor& tensor : reachable(plain, edges)) {
      if (is_copied(node_of(tensor))) {
        late.follow(tensor);
        if (late.contains(tensor)) keep_derivative(tensor, late);
      } else if (is_delayed(tensor)) {
        late.set(tensor, where(arrived, tensor, tensor));
      }
    }
    for (Tensor& gradient : gradients) {
      if (has_gradient(gradient)) gradient = with_presence(late(gradient), presence_of(gradient));
    }
    return gradients;
  }

 private:
  /// Weights are read as they are. Scalars are delayed for the sake of the random generator's
  /// counter, so that dropout masks are drawn again too.
  bool is_delayed(const Tensor& tensor) const {
    if (has_outputs(node_of(tensor).op)) return false;
    if (is_same(element_count(tensor.shape()), 1)) return node_of(tensor).op != Op::Constant;
    return std::ranges::any_of(arguments_, [&](const Tensor& x) { return same_node(x, tensor); });
  }

  /// Makes a second derivative see the copy of `original` as it would the original.
  static void keep_derivative(const Tensor& original, Substitutes& late) {
    const Node& node = node_of(original);
    const bool is_custom = node.op == Op::Output && producer_of(node).op == Op::CustomVjp;
    if (GradientScope::depth() < 2 || !is_custom) return;
    const auto pass_through = [](const VjpArguments& call) { return call.cotangents; };
    late.set(original, with_derivative({original}, {late(original)}, pass_through)[0]);
  }

  Tensors arguments_;
  std::uint64_t begin_;
  Tensors results_;
  std::uint64_t end_;
  Tensors sources_;
};

}  // namespace

Tensors checkpoint(const Function& function, const Tensors& inputs) {
  if (GradientScope::depth() == 0) return function(inputs);
  const CheckpointedCall forward(function, inputs);
  return with_derivative(forward.sources(), forward.results(),
                         [forward](const VjpArguments& call) { return forward.gradients(call); });
}

}  // namespace winesap
