/// 3x3 convolutions and their gradients by Winograd's F(2x2, 3x3): 16 multiplications for each 2x2
/// tile of results, in place of 36. The transforms are small products themselves.
///
/// Larger tiles would save more, but lose three bits. These transforms only add, subtract and
/// halve, so they round about as the direct sum does, and keep small whole numbers exact.
#include <array>

#include "compiler/convolutions.hpp"
#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "platform/arithmetic.hpp"
#include "winesap/ops.hpp"

namespace winesap::compiler {
namespace {

/// The sides of a tile of results, of the kernel, and of the part of the image under the tile.
constexpr std::int64_t kTile = 2;
constexpr std::int64_t kKernel = 3;
constexpr std::int64_t kWindow = 4;
constexpr std::int64_t kPoints = kWindow * kWindow;

/// From some places along one axis to the `kWindow` points at which the two sides are multiplied.
template <std::size_t kPlaces>
using Transform = std::array<std::array<float, kPlaces>, kWindow>;

constexpr Transform<kWindow> kOfImage{{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}};
constexpr Transform<kKernel> kOfKernel{{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}}};
constexpr Transform<kTile> kOfResult{{{1, 0}, {1, 1}, {1, -1}, {0, -1}}};

/// The transform along both axes, as [points, places]. With `kSign` -1 it is negated.
template <int kSign = 1, std::size_t kPlaces>
Tensor matrix_of(const Transform<kPlaces>& transform, Device device) {
  constexpr auto kColumns = static_cast<std::int64_t>(kPlaces);
  Tensor line = make_constant(0, {kWindow * kColumns}, DType::Float32, device);
  const Tensor positions = positions_along(line, 0, DType::Int32);
  for (std::int64_t entry = 0; entry < line.size(); ++entry) {
    const float value = transform[entry / kColumns][entry % kColumns];
    if (value == 0) continue;
    line = where(equal(positions, entry), make_constant(value, {}, DType::Float32, device), line);
  }
  const Tensor square =
      reshape(line, {kWindow, 1, kColumns, 1}) * reshape(line, {1, kWindow, 1, kColumns}) * kSign;
  return make_tensor({Op::Materialize, {reshape(square, {kPoints, -1})}});
}

/// From [count, places, channels] to [count, rows of the matrix, channels].
Tensor apply_matrix(const Tensor& matrix, const Tensor& x) {
  return multiply_matrices(broadcast_to(matrix, joined({x.dim(0)}, matrix.shape())), x);
}

Tensor swap_leading_axes(const Tensor& x) { return permute_dims(x, {1, 0, 2}); }

Shape tile_counts(const Shape& results) {
  return {divide_up(results[1], kTile), divide_up(results[2], kTile)};
}

/// [tiles, places, channels]: the square of `side` places at each tile's corner.
Tensor squares_of(const ConvolutionParts& parts, const Tensor& images, const Shape& padding,
                  const Shape& tiles, std::int64_t side) {
  Strided placement = unmoved(images);
  Shape shape = images.shape();
  for (int axis = 0; axis < 2; ++axis) {
    placement.starts[axis + 1] = padding[axis];
    shape[axis + 1] = (tiles[axis] - 1) * kTile + side;
  }
  const Tensor rows =
      parts.patches(parts.padded(images, placement, shape), {side, side}, {kTile, kTile});
  return reshape(rows, {-1, side * side, images.dim(-1)});
}

/// `weight` is [3, 3, channels, outputs].
Tensor convolve(const ConvolutionParts& parts, const Tensor& weight, const Shape& padding) {
  const Tensor& images = parts.operation.inputs[0];
  const Shape& shape = parts.operation.shape;
  const Device device = images.device();
  const Shape tiles = tile_counts(shape);
  const Tensor left =
      apply_matrix(matrix_of(kOfImage, device), squares_of(parts, images, padding, tiles, kWindow));
  const Tensor taps = swap_leading_axes(reshape(weight, {kKernel * kKernel, weight.dim(2), -1}));
  const Tensor right = apply_matrix(matrix_of(kOfKernel, device), taps);
  const Tensor points = multiply_matrices(swap_leading_axes(left), swap_leading_axes(right));
  const Tensor squares =
      apply_matrix(matrix_transpose(matrix_of(kOfResult, device)), swap_leading_axes(points));
  const Tensor whole = reshape(
      permute_dims(reshape(squares, {-1, tiles[1], kTile, kTile, shape[3]}), {0, 2, 1, 3, 4}),
      {shape[0], tiles[0] * kTile, tiles[1] * kTile, shape[3]});
  return whole.shape() == shape ? whole : make_tensor({Op::Slice, {whole}, unmoved(whole), shape});
}

// Two signs that cancel keep the image's transform apart from that of the forward pass. It is four
// times the image, and would otherwise hold its memory from there to here.
Tensor weight_gradient(const ConvolutionParts& parts) {
  const Tensor& images = parts.operation.inputs[0];
  const Tensor& grad = parts.operation.inputs[1];
  const Device device = images.device();
  const Shape tiles = tile_counts(grad.shape());
  const Tensor left =
      apply_matrix(matrix_of<-1>(kOfImage, device),
                   squares_of(parts, images, parts.convolution.padding, tiles, kWindow));
  const Tensor right =
      apply_matrix(matrix_of<-1>(kOfResult, device), squares_of(parts, grad, {0, 0}, tiles, kTile));
  // With the outputs outermost, an optimizer's update sweeps the weights in their usual order.
  const Tensor points = multiply_matrices(permute_dims(right, {1, 2, 0}), swap_leading_axes(left));
  const Tensor taps =
      apply_matrix(matrix_transpose(matrix_of(kOfKernel, device)), swap_leading_axes(points));
  return permute_dims(taps, {1, 2, 0});
}

}  // namespace

bool winograd_pays(const ConvolutionParts& parts) {
  const Operation& operation = parts.operation;
  const Convolution& convolution = parts.convolution;
  const bool is_weight_gradient = operation.op == Op::ConvWeightGradient;
  const Shape& weight = is_weight_gradient ? operation.shape : operation.inputs[1].shape();
  const Shape& results = is_weight_gradient ? operation.inputs[1].shape() : operation.shape;
  const Shape ones{1, 1};
  if (parts.target.transform_cost <= 0 || operation.dtype != DType::Float32 ||
      convolution.groups != 1 || convolution.strides != ones || convolution.dilations != ones ||
      weight[0] != kKernel || weight[1] != kKernel) {
    return false;
  }
  const auto tiles = static_cast<double>(results[0] * element_count(tile_counts(results)));
  const auto pairs = static_cast<double>(weight[2] * weight[3]);
  const double transformed = tiles * static_cast<double>(weight[2] + weight[3]) + 1.5 * pairs;
  const double cost = kPoints * (tiles * pairs + parts.target.transform_cost * transformed);
  const auto places = static_cast<double>(results[0] * results[1] * results[2]);
  // The direct product wins a close call, as it needs less memory and fewer launches.
  return cost < 0.92 * kKernel * kKernel * places * pairs;
}

Tensor expand_by_winograd(const ConvolutionParts& parts) {
  const Tensor& second = parts.operation.inputs[1];
  const Shape& padding = parts.convolution.padding;
  if (parts.operation.op == Op::ConvWeightGradient) return weight_gradient(parts);
  if (parts.operation.op == Op::Conv) return convolve(parts, second, padding);
  return convolve(parts, matrix_transpose(flip(second, {0, 1})),
                  {kKernel - 1 - padding[0], kKernel - 1 - padding[1]});
}

}  // namespace winesap::compiler
