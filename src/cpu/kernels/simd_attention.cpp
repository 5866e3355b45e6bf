#include "cpu/kernels/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/simd_attention.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/kernels/attention_kernels.hpp"
#include "cpu/kernels/simd_exponential-inl.hpp"
#include "cpu/kernels/simd_shorts-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {
namespace {

constexpr float kHidden = -std::numeric_limits<float>::infinity();

/// e^x, for an x that is not much above 0. What would be subnormal is 0.
HWY_INLINE Floats probability_of(Floats x) {
  const SplitExponential split = split_exponential(x);
  return hn::IfThenZeroElse(hn::Lt(x, splat(-87)),
                            hn::Mul(split.fraction, power_of_two(split.power)));
}

template <class Integers>
HWY_INLINE Truths inside(Integers first, Integers position, Integers end) {
  return hn::RebindMask(kFloats, hn::AndNot(hn::Lt(position, first), hn::Lt(position, end)));
}

HWY_INLINE Truths is_within_reach(const ScoreRow& row, std::int64_t key) {
  if (row.firsts != nullptr) {
    return inside(hn::LoadU(kIntegers, row.firsts + key), hn::Set(kIntegers, row.query),
                  hn::LoadU(kIntegers, row.ends + key));
  }
  const auto keys =
      hn::Add(hn::Iota(kIntegers, 0), hn::Set(kIntegers, static_cast<std::int32_t>(key)));
  return inside(hn::Set(kIntegers, row.first), keys, hn::Set(kIntegers, row.end));
}

// The gradient must round as the forward pass did, or beside a large mask its probabilities would
// be far off.
HWY_INLINE Floats masked_scores(const ScoreRow& row, std::int64_t key, Truths is_seen) {
  Floats added = splat(-0.0F);
  if (row.mask != nullptr) {
    const Floats mask = hn::LoadU(kFloats, row.mask + key);
    if (row.adds_mask) {
      added = mask;
    } else {
      is_seen = hn::And(is_seen, hn::MaskFromVec(mask));
    }
  }
  const Floats products = hn::LoadU(kFloats, row.scores + key);
  return hn::IfThenElse(is_seen, hn::MulAdd(products, splat(row.scale), added), splat(kHidden));
}

HWY_INLINE Floats without_dropped(const ScoreRow& row, std::int64_t key, Floats values) {
  if (row.random_bits == nullptr) return values;
  const auto bits = hn::PromoteTo(kIntegers, hn::LoadU(kShorts, row.random_bits + key));
  const auto is_kept = hn::Lt(bits, hn::Set(kIntegers, row.threshold));
  return hn::IfThenElseZero(hn::RebindMask(kFloats, is_kept), values);
}

// The max passes over a NaN, which reaches the sum all the same.
float accumulate_row(const ScoreRow& given, RowTotals& totals) {
  // A copy, which no store can change.
  const ScoreRow row = given;
  Floats largest = splat(totals.max);
  for (std::int64_t key = 0; key < row.count; key += kLanes) {
    const Floats scores = masked_scores(row, key, is_within_reach(row, key));
    hn::StoreU(scores, kFloats, row.scores + key);
    largest = hn::IfThenElse(hn::Gt(scores, largest), scores, largest);
  }
  const float max = hn::GetLane(hn::MaxOfLanes(kFloats, largest));
  const Floats center = splat(max == kHidden ? 0 : max);
  Floats sums = hn::Zero(kFloats);
  for (std::int64_t key = 0; key < row.count; key += kLanes) {
    const Floats powers = probability_of(hn::Sub(hn::LoadU(kFloats, row.scores + key), center));
    sums = hn::Add(sums, powers);
    hn::StoreU(without_dropped(row, key, powers), kFloats, row.scores + key);
  }
  const float correction = hn::GetLane(probability_of(hn::Sub(splat(totals.max), center)));
  totals = {max, totals.sum * correction + hn::GetLane(hn::SumOfLanes(kFloats, sums))};
  return correction;
}

void differentiate_row(const ScoreRow& given, const RowStatistics& statistics, float* gradients) {
  const ScoreRow row = given;
  const auto [max, inverse_sum, given_delta, dropout_factor, has_all_keys] = statistics;
  const Floats factor = splat(dropout_factor);
  Floats sums = hn::Zero(kFloats);
  for (std::int64_t key = 0; key < row.count; key += kLanes) {
    const Truths is_seen = is_within_reach(row, key);
    const Floats probabilities = hn::Mul(
        probability_of(hn::Sub(masked_scores(row, key, is_seen), splat(max))), splat(inverse_sum));
    const Floats of_kept = without_dropped(row, key, hn::LoadU(kFloats, gradients + key));
    const Floats of_probabilities = hn::IfThenElseZero(is_seen, hn::Mul(of_kept, factor));
    sums = hn::MulAdd(probabilities, of_probabilities, sums);
    hn::StoreU(of_probabilities, kFloats, gradients + key);
    hn::StoreU(probabilities, kFloats, row.scores + key);
  }
  const Floats delta = has_all_keys ? hn::SumOfLanes(kFloats, sums) : splat(given_delta);
  for (std::int64_t key = 0; key < row.count; key += kLanes) {
    const Floats probabilities = hn::LoadU(kFloats, row.scores + key);
    const Floats of_scores =
        hn::Mul(probabilities, hn::Sub(hn::LoadU(kFloats, gradients + key), delta));
    hn::StoreU(hn::IfThenElseZero(is_within_reach(row, key), of_scores), kFloats, gradients + key);
    hn::StoreU(without_dropped(row, key, hn::Mul(probabilities, factor)), kFloats,
               row.scores + key);
  }
}

AttentionKernels find_attention_kernels() { return {accumulate_row, differentiate_row}; }

}  // namespace
}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winesap::cpu {

HWY_EXPORT(find_attention_kernels);

AttentionKernels attention_kernels() { return HWY_DYNAMIC_DISPATCH(find_attention_kernels)(); }

}  // namespace winesap::cpu
#endif
