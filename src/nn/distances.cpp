#include "winesap/nn/distances.hpp"

#include <cmath>

#include "nn/loss_parts.hpp"
#include "nn/options.hpp"
#include "ops/autocast.hpp"
#include "ops/common.hpp"
#include "ops/statistics.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn::functional {
namespace {

Tensor vector_length(std::string_view op, const Tensor& x, double p, int dim, bool keepdim) {
  return vector_norm(x, std::isinf(p) && p > 0 ? p : nn::positive(op, "p", p), {dim}, keepdim);
}

/// Unlike `relu`, it keeps the gradient at zero, as PyTorch's losses do.
Tensor hinge(const Tensor& x) { return where(x < 0, 0, x); }

}  // namespace

Tensor normalize(const Tensor& input, double p, int dim, double eps) {
  return astype(input / maximum(vector_length("normalize", input, p, dim, true), eps),
                floating_dtype(input));
}

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int dim, double eps) {
  const Shape shape = broadcast_for("cosine_similarity", x1.shape(), x2.shape());
  const auto direction = [&](const Tensor& x) {
    return normalize(as_wide_floating(broadcast_to(x, shape)), 2, dim, eps);
  };
  return astype(sum(direction(x1) * direction(x2), {dim}), floating_dtype(autocast_wide(x1) * x2));
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  const Tensor difference = autocast_wide(x1) - x2 + eps;
  return astype(vector_length("pairwise_distance", difference, p, -1, keepdim), difference.dtype());
}

Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           double margin, Reduction reduction) {
  require_equal_shapes("margin_ranking_loss", input1, input2);
  require_equal_shapes("margin_ranking_loss", input1, target);
  return reduce(hinge(margin - (autocast_wide(input1) - input2) * target), reduction);
}

Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target, double margin,
                            Reduction reduction) {
  require_equal_shapes("hinge_embedding_loss", input, target);
  const Tensor distance = autocast_wide(input);
  return reduce(where(target > 0, distance, hinge(margin - distance)), reduction);
}

Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             double margin, Reduction reduction) {
  const Tensor cosine = cosine_similarity(input1, input2, -1);
  require_equal_shapes("cosine_embedding_loss", cosine, target);
  return reduce(where(target > 0, 1 - cosine, hinge(cosine - margin)), reduction);
}

Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginOptions& options) {
  nn::positive("triplet_margin_loss", "margin", options.margin);
  const auto distance = [&](const Tensor& a, const Tensor& b) {
    return pairwise_distance(a, b, options.p, options.eps);
  };
  Tensor apart = distance(anchor, negative);
  if (options.swap) apart = minimum(apart, distance(positive, negative));
  return reduce(hinge(options.margin + distance(anchor, positive) - apart), options.reduction);
}

}  // namespace winesap::nn::functional
