/// Sums anew, by a matmul's `Fallback`, the results that are not finite.
#pragma once

#include <optional>

#include "cpu/evaluator.hpp"

namespace winesap::cpu {

/// Evaluates the two factors of a block of terms, for some columns of one row.
struct FallbackTerms {
  explicit FallbackTerms(const Source& source);

  /// The matmul, with the fallback's K axis in place of its own.
  compiler::Group group;
  Nest nest;
  Routine routine;
};

/// One thread's way to take the fallback. It costs next to nothing until a result needs it.
class FallbackSummer {
 public:
  FallbackSummer(const FallbackTerms& terms, const Context& context, Scratch& scratch)
      : terms_(terms), context_(context), scratch_(scratch) {}

  /// `sums` holds `outputs`, some rows and columns of one batch, in rows that lie `stride` apart.
  void repair(const Box& outputs, float* sums, std::int64_t stride);

 private:
  /// `block` names the batch, the row and the columns of `sums`.
  void sum_anew(Box block, float* sums);

  const FallbackTerms& terms_;
  const Context& context_;
  Scratch& scratch_;
  std::optional<Evaluator> evaluator_;
  float* left_ = nullptr;
  float* right_ = nullptr;
};

}  // namespace winesap::cpu
