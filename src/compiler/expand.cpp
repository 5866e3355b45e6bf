/// Rewrites the compound primitives in terms of views, products and reductions. A convolution and
/// its gradients become matmuls of windows; as windows are views, no unfolded copy is ever made.
#include "compiler/passes.hpp"
#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "platform/arithmetic.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

/// A product with a side of length 1 reuses nothing, so tiles would only waste work on it.
Tensor multiply(const Tensor& a, const Tensor& b) {
  if (a.dim(1) > 1 && a.dim(2) > 1 && b.dim(2) > 1) return make_tensor({Op::Matmul, {a, b}});
  const DType wide = compute_type(a.dtype());
  const Tensor terms = expand_dims(astype(a, wide), 3) * expand_dims(astype(b, wide), 1);
  return astype(sum(terms, {2}), a.dtype());
}

Tensor expand_fold(const Operation& fold) {
  const auto& window = fold.get<Window>();
  const std::int64_t terms =
      window.dilation == 1 ? divide_up(window.size, window.stride) : window.size;
  Shape shape = fold.shape;
  shape.insert(shape.begin() + window.axis + 1, terms);
  return sum(make_tensor({Op::Spread, fold.inputs, window, shape}), {window.axis + 1});
}

class ConvolutionExpander {
 public:
  ConvolutionExpander(const Operation& operation, const Target& target)
      : operation_(operation),
        convolution_(operation.get<Convolution>()),
        target_(target),
        dimensions_(static_cast<int>(convolution_.strides.size())) {}

  Tensor forward() const {
    const Tensor& weight = operation_.inputs[1];
    const Tensor left = input_patches(operation_.inputs[0], weight.shape());
    return ungrouped(multiply(left, arranged(grouped(weight))));
  }

  Tensor weight_gradient() const {
    const Tensor left = input_patches(operation_.inputs[0], operation_.shape);
    return ungrouped(multiply(matrix_transpose(left), grouped(operation_.inputs[1])));
  }

  /// A convolution of the spread-out gradient with the mirrored weights.
  Tensor input_gradient() const {
    const Tensor& grad = operation_.inputs[0];
    const Tensor& weight = operation_.inputs[1];
    Strided placement{Shape(grad.ndim(), 0), Shape(grad.ndim(), 1)};
    Shape shape = grad.shape();
    for (int axis = 0; axis < dimensions_; ++axis) {
      const std::int64_t reach = (weight.dim(axis) - 1) * convolution_.dilations[axis];
      placement.starts[axis + 1] = reach - convolution_.padding[axis];
      placement.steps[axis + 1] = convolution_.strides[axis];
      shape[axis + 1] = operation_.shape[axis + 1] + reach;
    }
    const Tensor left =
        patches(padded(grad, placement, shape), weight.shape(), Shape(dimensions_, 1));
    const std::int64_t groups = convolution_.groups;
    const Tensor taps = reshape(flip(weight, all_axes(dimensions_)),
                                {-1, weight.dim(-2), groups, weight.dim(-1) / groups});
    const Tensor right = reshape(permute_dims(taps, {2, 0, 3, 1}), {groups, -1, weight.dim(-2)});
    return ungrouped(multiply(left, arranged(right)));
  }

 private:
  Tensor padded(const Tensor& images, const Strided& placement, const Shape& shape) const {
    const Strided unmoved{Shape(images.ndim(), 0), Shape(images.ndim(), 1)};
    if (shape == images.shape() && placement.starts == unmoved.starts &&
        placement.steps == unmoved.steps) {
      return images;
    }
    const Tensor result = make_tensor({Op::Pad, {images}, placement, shape});
    return target_.stores_padded_images ? make_tensor({Op::Materialize, {result}}) : result;
  }

  Tensor arranged(const Tensor& weights) const {
    return target_.stores_arranged_weights ? make_tensor({Op::Materialize, {weights}}) : weights;
  }

  Tensor input_patches(const Tensor& images, const Shape& kernel) const {
    Strided placement{Shape(images.ndim(), 0), Shape(images.ndim(), 1)};
    Shape shape = images.shape();
    for (int axis = 0; axis < dimensions_; ++axis) {
      placement.starts[axis + 1] = convolution_.padding[axis];
      shape[axis + 1] += 2 * convolution_.padding[axis];
    }
    return patches(padded(images, placement, shape), kernel, convolution_.strides);
  }

  /// [groups, images * places, taps * channels of a group]
  Tensor patches(Tensor images, const Shape& kernel, const Shape& strides) const {
    Axes places{0};
    Axes taps;
    for (int axis = 0; axis < dimensions_; ++axis) {
      images = windows(images,
                       {2 * axis + 1, kernel[axis], strides[axis], convolution_.dilations[axis]});
      places.push_back(2 * axis + 1);
      taps.push_back(2 * axis + 2);
    }
    const int group_axis = images.ndim() - 1;
    const std::int64_t groups = convolution_.groups;
    const Shape shape =
        joined(with_length(images.shape(), group_axis, groups), {images.dim(-1) / groups});
    const Axes order = joined(joined(joined({group_axis}, places), taps), {group_axis + 1});
    return reshape(permute_dims(reshape(images, shape), order),
                   {groups, element_count(pick(shape, places)), -1});
  }

  /// From [..., channels] to [groups, ..., channels of a group].
  Tensor grouped(const Tensor& x) const {
    const std::int64_t groups = convolution_.groups;
    return permute_dims(reshape(x, {-1, groups, x.dim(-1) / groups}), {1, 0, 2});
  }

  Tensor ungrouped(const Tensor& x) const {
    return reshape(permute_dims(x, {1, 0, 2}), operation_.shape);
  }

  const Operation& operation_;
  const Convolution& convolution_;
  const Target& target_;
  int dimensions_;
};

}  // namespace

Tensors expand(const Tensors& outputs, const Target& target) {
  return rewrite(outputs, [&](Operation operation, Device device) {
    switch (operation.op) {
      case Op::Matmul: return multiply(operation.inputs[0], operation.inputs[1]);
      case Op::Fold: return expand_fold(operation);
      case Op::Conv: return ConvolutionExpander(operation, target).forward();
      case Op::ConvInputGradient: return ConvolutionExpander(operation, target).input_gradient();
      case Op::ConvWeightGradient: return ConvolutionExpander(operation, target).weight_gradient();
      default: return make_tensor(std::move(operation), device);
    }
  });
}

}  // namespace winesap::compiler
