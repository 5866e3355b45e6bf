#include "compiler/lower/convolutions.hpp"

#include <algorithm>

#include "graph/scalar.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

bool has_narrow_groups(const ConvolutionParts& parts, const Shape& weight) {
  const std::int64_t groups = parts.convolution.groups;
  return groups > 1 && std::min(weight.back() / groups, weight[weight.size() - 2]) <
                           parts.target.costs.narrow_group;
}

/// Whether a result with so many channels in a group is best summed over sliding windows.
bool is_stencil(const ConvolutionParts& parts, Size channels) {
  return parts.target.filling_stencil_sums > 0 && parts.convolution.groups > 1 &&
         channels.estimate() < parts.target.costs.narrow_group;
}

Tensor input_patches(const ConvolutionParts& parts, const Shape& kernel) {
  const Tensor& images = parts.operation.inputs[0];
  Strided placement = unmoved(images);
  Shape shape = images.shape();
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    placement.starts[axis + 1] = parts.convolution.padding[axis];
    shape[axis + 1] += 2 * parts.convolution.padding[axis];
  }
  return parts.patches(parts.padded(images, placement, shape), kernel, parts.convolution.strides);
}

/// From [..., channels] to [groups, ..., channels of a group].
Tensor by_group(const Tensor& x, std::int64_t groups) {
  return permute_dims(reshape(x, {-1, groups, x.length(-1) / groups}), {1, 0, 2});
}

/// A convolution of the spread-out gradient with the mirrored weights.
Tensor spread_input_gradient(const ConvolutionParts& parts) {
  const Convolution& convolution = parts.convolution;
  const Tensor& grad = parts.operation.inputs[0];
  const Tensor weight = parts.weight();
  Strided placement = unmoved(grad);
  Shape shape = grad.shape();
  for (int axis = 0; axis < parts.dimensions; ++axis) {
    const Size reach = (weight.length(axis) - 1) * convolution.dilations[axis];
    placement.starts[axis + 1] = reach - convolution.padding[axis];
    placement.steps[axis + 1] = convolution.strides[axis];
    shape[axis + 1] = parts.operation.shape[axis + 1] + reach;
  }
  const Tensor left = parts.patches(parts.padded(grad, placement, shape), weight.shape(),
                                    Shape(parts.dimensions, 1));
  const std::int64_t groups = convolution.groups;
  const Tensor taps = reshape(flip(weight, all_axes(parts.dimensions)),
                              {-1, weight.length(-2), groups, weight.length(-1) / groups});
  const Tensor right = reshape(permute_dims(taps, {2, 0, 3, 1}), {groups, -1, weight.length(-2)});
  return parts.grouped_matmul(left, right);
}

Tensor expand_to_any_shape(const ConvolutionParts& parts) {
  if (winograd_pays(parts)) return expand_by_winograd(parts);
  const Tensor& second = parts.operation.inputs[1];
  const Convolution& convolution = parts.convolution;
  if (parts.operation.op == Op::Conv) {
    return parts.grouped_matmul(input_patches(parts, second.shape()),
                                by_group(parts.weight(), convolution.groups));
  }
  if (parts.operation.op == Op::ConvWeightGradient) {
    const Tensor patches = input_patches(parts, parts.operation.shape);
    const Tensor gradient = by_group(second, convolution.groups);
    if (is_stencil(parts, gradient.length(2)))
      return depthwise_weight_gradient(parts, patches, gradient);
    if (!parts.target.stores_weights_by_output || has_narrow_groups(parts, parts.operation.shape)) {
      return parts.grouped_matmul(matrix_transpose(patches), gradient);
    }
    return permute_dims(multiply_matrices(matrix_transpose(gradient), patches), {2, 0, 1});
  }
  const Shape ones(parts.dimensions, 1);
  if (convolution.strides == ones || convolution.dilations != ones)
    return spread_input_gradient(parts);
  return is_stencil(parts, second.length(-2)) ? strided_depthwise_gradient(parts)
                                              : strided_input_gradient(parts);
}

}  // namespace

Tensor multiply_matrices(const Tensor& a, const Tensor& b) {
  // A matmul with a side of length 1 reuses nothing.
  if (!is_same(a.length(1), 1) && !is_same(a.length(2), 1) && !is_same(b.length(2), 1))
    return make_tensor({Op::Matmul, {a, b}});
  const DType wide = compute_type(a.dtype());
  const Tensor terms = expand_dims(astype(a, wide), 3) * expand_dims(astype(b, wide), 1);
  return astype(sum(terms, {2}), a.dtype());
}

Tensor multiply_with_fallback(const Tensor& a, const Tensor& b, const Tensor& left,
                              const Tensor& right) {
  return make_tensor({Op::Matmul, {a, b, left, right}});
}

// Narrow groups, as in a depthwise convolution, lie side by side in memory, and are summed so.
Tensor ConvolutionParts::grouped_matmul(const Tensor& a, const Tensor& b) const {
  if (is_same(a.length(0), 1) || b.length(2).estimate() >= target.costs.narrow_group)
    return permute_dims(multiply_matrices(a, b), {1, 0, 2});
  const DType wide = compute_type(a.dtype());
  const Tensor terms = expand_dims(permute_dims(astype(a, wide), {1, 2, 0}), 3) *
                       expand_dims(permute_dims(astype(b, wide), {1, 0, 2}), 0);
  return astype(sum(terms, {1}), a.dtype());
}

Strided unmoved(const Tensor& x) { return {Shape(x.ndim(), 0), Shape(x.ndim(), 1)}; }

Tensor placed(const Tensor& x, const Strided& placement, const Shape& shape) {
  const Strided still = unmoved(x);
  const bool stays = is_same(shape, x.shape()) && is_same(placement.starts, still.starts) &&
                     is_same(placement.steps, still.steps);
  return stays ? x : make_tensor({Op::Pad, {x}, placement, shape});
}

Tensor ConvolutionParts::padded(const Tensor& images, const Strided& placement,
                                const Shape& shape) const {
  const Tensor result = placed(images, placement, shape);
  const bool is_stored = target.stores_padded_images && !same_node(result, images);
  return is_stored ? make_tensor({Op::Materialize, {result}}) : result;
}

Tensor ConvolutionParts::weight() const {
  const Tensor& given = operation.inputs[1];
  if (has_narrow_groups(*this, given.shape())) return make_tensor({Op::Materialize, {given}});
  if (!target.stores_weights_by_output) return given;
  const bool has_one_tap = is_same(element_count(given), given.length(-1) * given.length(-2));
  return has_one_tap ? given
                     : moveaxis(make_tensor({Op::Materialize, {moveaxis(given, -1, 0)}}), 0, -1);
}

Tensor ConvolutionParts::patches(Tensor images, const Shape& kernel, const Shape& strides) const {
  Axes places{0};
  Axes taps;
  for (int axis = 0; axis < dimensions; ++axis) {
    images =
        windows(images, {2 * axis + 1, kernel[axis], strides[axis], convolution.dilations[axis]});
    places.push_back(2 * axis + 1);
    taps.push_back(2 * axis + 2);
  }
  const int group_axis = images.ndim() - 1;
  const std::int64_t groups = convolution.groups;
  const Shape shape =
      joined(with_length(images.shape(), group_axis, groups), {images.length(-1) / groups});
  const Axes order = joined(joined(joined({group_axis}, places), taps), {group_axis + 1});
  return reshape(permute_dims(reshape(images, shape), order),
                 {groups, element_count(pick(shape, places)), -1});
}

Tensor expand_convolution(const ConvolutionParts& parts) {
  return reshape(expand_to_any_shape(parts), parts.operation.shape);
}

}  // namespace winesap::compiler
