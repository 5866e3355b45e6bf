/// A convolution and its gradients as matmuls of windows. As windows are views, no unfolded copy is
/// ever made.
#pragma once

#include "compiler/target.hpp"
#include "graph/node.hpp"

namespace winesap::compiler {

/// A batched matmul or, where tiles would only waste work, the same as a reduction.
Tensor multiply_matrices(const Tensor& a, const Tensor& b);
/// A matmul of float32 whose results, where they are not finite, are the sums of `left` times
/// `right` along their last axis instead. Those two broadcast to [batches, rows, columns, terms],
/// and are read only there.
Tensor multiply_with_fallback(const Tensor& a, const Tensor& b, const Tensor& left,
                              const Tensor& right);

Strided unmoved(const Tensor& x);
/// A Pad, unless it would change nothing.
Tensor placed(const Tensor& x, const Strided& placement, const Shape& shape);

/// The steps that the expansions of one Conv, ConvInputGradient or ConvWeightGradient share.
struct ConvolutionParts {
  const Operation& operation;
  const Target& target;
  const Convolution& convolution = operation.get<Convolution>();
  int dimensions = static_cast<int>(convolution.strides.size());

  /// It is stored if the target wants that.
  Tensor padded(const Tensor& images, const Strided& placement, const Shape& shape) const;
  /// The second input, as a view of the copy that the target wants.
  Tensor weight() const;
  /// [groups, images * places, taps * channels of a group]
  Tensor patches(Tensor images, const Shape& kernel, const Shape& strides) const;
  /// From [groups, rows, inner] and [groups, inner, columns] to [rows, groups, columns].
  Tensor grouped_matmul(const Tensor& a, const Tensor& b) const;
};

Tensor expand_convolution(const ConvolutionParts& parts);
/// Whether Winograd's method applies, and is estimated to be faster.
bool winograd_pays(const ConvolutionParts& parts);
Tensor expand_by_winograd(const ConvolutionParts& parts);
/// The input gradient of a convolution with strides and no dilation.
Tensor strided_input_gradient(const ConvolutionParts& parts);

/// The same for narrow groups, as one sum over sliding windows.
Tensor strided_depthwise_gradient(const ConvolutionParts& parts);
/// For narrow groups. `patches` and `gradient` are [groups, images * places, columns].
Tensor depthwise_weight_gradient(const ConvolutionParts& parts, const Tensor& patches,
                                 const Tensor& gradient);

}  // namespace winesap::compiler
