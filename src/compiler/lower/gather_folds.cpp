/// The gradient of a pooling whose windows overlap is a Fold along each axis, and then a Slice that
/// drops the padding. Each Fold would be a pass over a tensor larger than the image. This pass
/// makes them one sum, in which each place of the image gathers from the windows that cover it.
#include <algorithm>

#include "compiler/passes.hpp"
#include "graph/node_map.hpp"
#include "graph/primitive.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

/// Arithmetic on nothing but broadcasts, such as the choice of a window's largest element. It is
/// quicker to repeat than to store.
bool combines_broadcasts(const Node& node, int depth) {
  return depth > 0 && fusion_of(node) == Fusion::Elementwise && !node.inputs.empty() &&
         std::ranges::all_of(node.inputs, [&](const Tensor& input) {
           const Node& source = node_of(input);
           return source.op == Op::Broadcast || source.op == Op::Constant ||
                  combines_broadcasts(source, depth - 1);
         });
}

/// The sum over `axes` of some views of `source`.
struct GatheredFolds {
  Tensor source;
  /// In order, and without their inputs.
  std::vector<Operation> views = {};
  Axes axes = {};

  Shape shape() const { return views.empty() ? source.shape() : views.back().shape; }

  Tensor viewed(Tensor x) const {
    constexpr int kDeepest = 2;
    if (combines_broadcasts(node_of(x), kDeepest)) {
      Operation operation = node_of(x);
      for (Tensor& input : operation.inputs) input = viewed(input);
      return make_tensor(std::move(operation));
    }
    for (Operation view : views) {
      view.inputs = {x};
      x = make_tensor(std::move(view));
    }
    return x;
  }

  Tensor total() const {
    const Tensor covers = viewed(make_constant(true, source.shape(), DType::Bool, source.device()));
    return sum(where(covers, viewed(source), 0), axes);
  }
};

/// What a Slice reads, less a selection that only clears the padding which the Slice drops.
Tensor beneath_clearing(const Node& slice) {
  const Node& selection = node_of(slice.inputs[0]);
  if (selection.op != Op::Where) return slice.inputs[0];
  const Node& inside = node_of(selection.inputs[0]);
  const bool is_undone = inside.op == Op::Pad && is_constant(inside.inputs[0], true) &&
                         is_same(inside.inputs[0].shape(), slice.shape) &&
                         is_same(inside.get<Strided>().starts, slice.get<Strided>().starts) &&
                         is_same(inside.get<Strided>().steps, slice.get<Strided>().steps);
  return is_undone ? selection.inputs[1] : slice.inputs[0];
}

class FoldGatherer {
 public:
  Tensor rewritten(const Tensor& tensor) {
    const Node& node = node_of(tensor);
    if (node.op == Op::Fold) return add_fold(tensor);
    return node.op == Op::Slice ? add_slice(tensor) : tensor;
  }

 private:
  Tensor add_fold(const Tensor& tensor) {
    const Node& fold = node_of(tensor);
    const auto& window = fold.get<Window>();
    const Size terms = fold_terms(window);
    const GatheredFolds* inner = known_.find(node_of(fold.inputs[0]));
    // Along each axis in turn, wide windows take far fewer terms than all at once.
    constexpr std::int64_t kMostGatheredTerms = 27;
    const bool continues =
        inner != nullptr && inner->axes[0] > window.axis + 1 &&
        (terms * element_count(pick(inner->shape(), inner->axes))).estimate() <= kMostGatheredTerms;
    if (!continues && is_same(terms, 1)) return tensor;
    GatheredFolds folds = continues ? *inner : GatheredFolds{fold.inputs[0]};
    const Shape shape = with_length(folds.shape(), window.axis, fold.shape[window.axis]);
    folds.views.push_back({Op::Spread, {}, window, with_length(shape, window.axis + 1, terms)});
    folds.axes.insert(folds.axes.begin(), window.axis + 1);
    return remember(std::move(folds));
  }

  Tensor add_slice(const Tensor& tensor) {
    const Node& slice = node_of(tensor);
    const GatheredFolds* inner = known_.find(node_of(beneath_clearing(slice)));
    if (inner == nullptr) return tensor;
    GatheredFolds folds = *inner;
    Strided placement = slice.get<Strided>();
    Shape shape = slice.shape;
    for (const int axis : folds.axes) {
      placement.starts.insert(placement.starts.begin() + axis, 0);
      placement.steps.insert(placement.steps.begin() + axis, 1);
      shape.insert(shape.begin() + axis, inner->shape()[axis]);
    }
    folds.views.push_back({Op::Slice, {}, placement, shape});
    return remember(std::move(folds));
  }

  Tensor remember(GatheredFolds folds) {
    Tensor total = folds.total();
    known_[node_of(total)] = std::move(folds);
    return total;
  }

  NodeMap<GatheredFolds> known_;
};

}  // namespace

Size fold_terms(const Window& window) {
  return window.dilation == 1 ? divide_up(window.size, window.stride) : window.size;
}

Tensors gather_folds(const Tensors& outputs, const Target& target) {
  if (target.filling_stencil_sums == 0) return outputs;
  FoldGatherer gatherer;
  return rewrite(outputs, [&](const Tensor& tensor) { return gatherer.rewritten(tensor); });
}

}  // namespace winesap::compiler
