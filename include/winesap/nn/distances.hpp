/// Distances between vectors, and the losses that train embeddings by them. Where a target says
/// whether two things are alike, it holds 1 or -1.
#pragma once

#include "winesap/nn/functional.hpp"

namespace winesap::nn {

struct TripletMarginOptions {
  double margin = 1;
  double p = 2;
  double eps = 1e-6;
  /// Measures the negative from the positive too, and takes the shorter distance.
  bool swap = false;
  Reduction reduction = Reduction::Mean;
};

namespace functional {

/// Divides by the `p`-norm along `dim`, or by `eps` if that is larger.
Tensor normalize(const Tensor& input, double p = 2, int dim = 1, double eps = 1e-12);
Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int dim = 1, double eps = 1e-8);
/// The `p`-norm of `x1 - x2 + eps` along the last axis.
Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p = 2, double eps = 1e-6,
                         bool keepdim = false);

/// The target says whether `input1` should be the larger.
Tensor margin_ranking_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                           double margin = 0, Reduction reduction = Reduction::Mean);
/// `input` holds distances.
Tensor hinge_embedding_loss(const Tensor& input, const Tensor& target, double margin = 1,
                            Reduction reduction = Reduction::Mean);
Tensor cosine_embedding_loss(const Tensor& input1, const Tensor& input2, const Tensor& target,
                             double margin = 0, Reduction reduction = Reduction::Mean);
Tensor triplet_margin_loss(const Tensor& anchor, const Tensor& positive, const Tensor& negative,
                           const TripletMarginOptions& options = {});

}  // namespace functional
}  // namespace winesap::nn
