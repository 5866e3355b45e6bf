/// Philox for counters that follow each other, as dropout's do.
#include "cpu/kernels/simd_targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/simd_random.cpp"
#include <hwy/foreach_target.h>

#include <algorithm>

#include "cpu/kernels/simd_loop-inl.hpp"
#include "cpu/kernels/versions.hpp"

HWY_BEFORE_NAMESPACE();
namespace winesap::cpu::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<std::uint64_t> kLongs;
constexpr std::int64_t kCounters = kLanesOf<std::uint64_t>;
using Longs = hn::Vec<hn::ScalableTag<std::uint64_t>>;

HWY_INLINE Longs times_low_half(Longs a, std::uint32_t b) {
#if HWY_TARGET == HWY_SCALAR
  // A vector has one lane here, so a cast to narrower lanes would write past its result.
  return hn::Set(kLongs, (hn::GetLane(a) & 0xFFFFFFFFU) * b);
#else
  const hn::ScalableTag<std::uint32_t> words;
  return hn::MulEven(hn::BitCast(words, a), hn::Set(words, b));
#endif
}

HWY_INLINE Longs join_halves(Longs low, Longs high) {
  return hn::Or(hn::And(low, hn::Set(kLongs, 0xFFFFFFFF)), hn::ShiftLeft<32>(high));
}

// Each word lies in the low half of a 64-bit lane, and the high half is ignored. Two sets of
// counters go side by side, as each round waits for the one before.
void philox_blocks(const PhiloxRun& run, void* out) {
  constexpr int kSets = 2;
  static_assert(kSets * kCounters <= kPhiloxBatch);
  for (std::int64_t first = 0; first < run.count; first += kSets * kCounters) {
    Longs words[kSets][4];
    for (int set = 0; set < kSets; ++set) {
      const std::uint64_t counter =
          run.counter + static_cast<std::uint64_t>(first + set * kCounters);
      words[set][0] = hn::Add(hn::Iota(kLongs, 0), hn::Set(kLongs, counter));
      words[set][1] = hn::ShiftRight<32>(words[set][0]);
      words[set][2] = hn::Set(kLongs, run.stream);
      words[set][3] = hn::Set(kLongs, run.stream >> 32U);
    }
    Longs low_key = hn::Set(kLongs, run.seed);
    Longs high_key = hn::Set(kLongs, run.seed >> 32U);
    for (int round = 0; round < 10; ++round) {
      HWY_UNROLL(2)
      for (auto& word : words) {
        const Longs left = times_low_half(word[0], 0xD2511F53);
        const Longs right = times_low_half(word[2], 0xCD9E8D57);
        word[0] = hn::Xor(hn::ShiftRight<32>(right), hn::Xor(word[1], low_key));
        word[1] = right;
        word[2] = hn::Xor(hn::ShiftRight<32>(left), hn::Xor(word[3], high_key));
        word[3] = left;
      }
      low_key = hn::Add(low_key, hn::Set(kLongs, 0x9E3779B9));
      high_key = hn::Add(high_key, hn::Set(kLongs, 0xBB67AE85));
    }
    std::array<std::uint64_t, 2 * kCounters * kSets> pairs{};
    for (int set = 0; set < kSets; ++set) {
      hn::StoreInterleaved2(join_halves(words[set][0], words[set][1]),
                            join_halves(words[set][2], words[set][3]), kLongs,
                            pairs.data() + 2 * kCounters * set);
    }
    std::memcpy(static_cast<std::byte*>(out) + first * 16, pairs.data(), sizeof(pairs));
  }
}

/// The length of the run of consecutive positions at the start, up to `count`.
std::int64_t consecutive_length(const std::uint64_t* positions, std::int64_t count) {
  std::int64_t length = 1;
  for (; length + kCounters <= count; length += kCounters) {
    const Longs next = hn::Add(hn::LoadU(kLongs, positions + length - 1), hn::Set(kLongs, 1));
    if (!hn::AllTrue(kLongs, hn::Eq(hn::LoadU(kLongs, positions + length), next))) break;
  }
  while (length < count && positions[length] == positions[length - 1] + 1) ++length;
  return length;
}

void random_runs(const ElementArguments& arguments) {
  constexpr std::int64_t kShortestRun = 32;
  constexpr std::int64_t kLongestRun = 1024;
  const Operand& seed = arguments.in[0];
  const Operand& stream = arguments.in[1];
  const bool may_have_runs =
      seed.is_uniform() && stream.is_uniform() && !arguments.in[2].is_uniform();
  ElementArguments rest = arguments;
  while (may_have_runs && rest.count > 0) {
    const auto* const positions = rest.in[2].from<std::uint64_t>(0);
    const std::int64_t length = consecutive_length(positions, std::min(rest.count, kLongestRun));
    // Positions that wrap around do not take the counters with them.
    if (length < kShortestRun || positions[length - 1] < positions[0]) break;
    const auto skipped = static_cast<std::int64_t>(positions[0] % 4);
    std::uint32_t words[kLongestRun + 4 * kPhiloxBatch];
    philox_blocks({*seed.from<std::uint64_t>(0), *stream.from<std::uint64_t>(0), positions[0] / 4,
                   (skipped + length + 3) / 4},
                  words);
    rest.out = std::copy_n(words + skipped, length, static_cast<std::uint32_t*>(rest.out));
    rest.in[2].data = positions + length;
    rest.count -= length;
  }
  if (rest.count > 0) portable::element_kernel(Op::RandomBits, DType::UInt64)(rest);
}

PhiloxKernel find_philox_kernel() { return philox_blocks; }
ElementKernel find_random_kernel() { return random_runs; }

}  // namespace
}  // namespace winesap::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace winesap::cpu {

HWY_EXPORT(find_philox_kernel);
HWY_EXPORT(find_random_kernel);

PhiloxKernel philox_kernel() { return HWY_DYNAMIC_DISPATCH(find_philox_kernel)(); }
ElementKernel simd::random_kernel() { return HWY_DYNAMIC_DISPATCH(find_random_kernel)(); }

}  // namespace winesap::cpu
#endif
