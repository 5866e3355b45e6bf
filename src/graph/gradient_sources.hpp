/// Which values carry a gradient. One that left for the host would lose it, so such reads throw.
#pragma once

#include "graph/node.hpp"

namespace winesap {

/// A node of its own for `input`, by which the innermost gradient differentiates.
Tensor make_gradient_source(const Tensor& input);
/// Called as a gradient ends.
void forget_closed_gradient_sources();

/// Whether a gradient in progress on this thread would flow back from `tensor` to one of its
/// sources, or to the carry or the row of a loop.
bool carries_gradient(const Tensor& tensor);

/// Throws UsageError if the tensor carries a gradient, and no permit covers the read.
void require_readable(const Tensor& tensor);

/// While one lives, this thread may read what carries a first derivative: for code that gives the
/// derivative itself, or that only looks.
class ReadPermit {
 public:
  ReadPermit();
  ~ReadPermit();
  ReadPermit(const ReadPermit&) = delete;
  ReadPermit& operator=(const ReadPermit&) = delete;
};

}  // namespace winesap
