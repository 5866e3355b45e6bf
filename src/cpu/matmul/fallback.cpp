#include "cpu/matmul/fallback.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace winesap::cpu {
namespace {

// The axes of the nest of terms.
constexpr int kTermAxis = 2;
constexpr int kSumAxis = 3;

/// The sums, and the terms of each, in one block.
constexpr std::int64_t kBlockSums = 64;
constexpr std::int64_t kBlockTerms = kBlockPoints / kBlockSums;

compiler::Group with_fallback_axis(compiler::Group matmul) {
  matmul.inner = matmul.fallback.length;
  return matmul;
}

Duties fallback_duties(const compiler::Group& group) {
  const compiler::Index place =
      group.axis(compiler::kInner) * kBlockSums + group.axis(compiler::kColumn);
  return {.stores = {{local_buffer(0), place, group.fallback.left},
                     {local_buffer(1), place, group.fallback.right}}};
}

// With no early return, the compiler makes vectors of it.
bool are_finite(const float* values, std::int64_t count) {
  int others = 0;
  for (std::int64_t i = 0; i < count; ++i)
    others |= std::abs(values[i]) <= std::numeric_limits<float>::max() ? 0 : 1;
  return others == 0;
}

}  // namespace

FallbackTerms::FallbackTerms(const Source& source)
    : group(with_fallback_axis(source.group)),
      nest(group, {compiler::kBatch, compiler::kRow, compiler::kInner, compiler::kColumn}),
      routine({group, source.buffers, source.listings}, nest, fallback_duties(group)) {}

void FallbackSummer::repair(const Box& outputs, float* sums, std::int64_t stride) {
  const std::int64_t columns = outputs.size[2];
  for (std::int64_t row = 0; row < outputs.size[1]; ++row, sums += stride) {
    if (are_finite(sums, columns)) continue;
    for (std::int64_t first = 0; first < columns;) {
      std::int64_t count = 0;
      while (count < std::min(kBlockSums, columns - first) && !std::isfinite(sums[first + count]))
        ++count;
      if (count > 0) {
        sum_anew(
            {.rank = 4,
             .start = {{outputs.start[0], outputs.start[1] + row, 0, outputs.start[2] + first}},
             .size = {{1, 1, 0, count}}},
            sums + first);
      }
      first += std::max<std::int64_t>(count, 1);
    }
  }
}

void FallbackSummer::sum_anew(Box block, float* sums) {
  if (!evaluator_) {
    evaluator_.emplace(terms_.routine, context_, scratch_);
    left_ = scratch_.take<float>(kBlockPoints);
    right_ = scratch_.take<float>(kBlockPoints);
  }
  const std::int64_t count = block.size[kSumAxis];
  std::fill_n(sums, count, 0.0F);
  for (std::int64_t first = 0; first < terms_.group.inner; first += kBlockTerms) {
    block.start[kTermAxis] = first;
    block.size[kTermAxis] = std::min<std::int64_t>(kBlockTerms, terms_.group.inner - first);
    evaluator_->bind(0, left_, first * kBlockSums + block.start[kSumAxis]);
    evaluator_->bind(1, right_, first * kBlockSums + block.start[kSumAxis]);
    evaluator_->run_block(block);
    for (std::int64_t term = 0; term < block.size[kTermAxis]; ++term) {
      for (std::int64_t i = 0; i < count; ++i)
        sums[i] += left_[term * kBlockSums + i] * right_[term * kBlockSums + i];
    }
    // NaN stays NaN, and in a model that has diverged it comes with the first term.
    if (std::all_of(sums, sums + count, [](float sum) { return std::isnan(sum); })) return;
  }
}

}  // namespace winesap::cpu
