/// Sort by LSD radix sort, and top-k by one pass that keeps only what beats the k-th best so far.
/// Each thread takes whole lines.
#include "ops/composites/sort.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "cpu/native/native.hpp"

namespace winesap::cpu {
namespace {

/// Turns the bits of a number into an unsigned key that sorts as the number should.
template <class Bits>
class KeyCoder {
 public:
  using Key = std::conditional_t<sizeof(Bits) == 8, std::uint64_t, std::uint32_t>;

  KeyCoder(DType dtype, bool descending)
      : infinity_(infinity_bits(dtype)), flips_(descending ? kAllBits : 0) {
    if (dtype >= DType::Int8 && dtype <= DType::Int64) flips_ ^= kSign;
  }

  /// The two zeros get one key, and so do all NaNs.
  void encode(const Bits* numbers, std::int64_t count, Key* keys) const {
    const Key infinity = infinity_;
    const Key flips = flips_;
    if (infinity == 0) {
      for (std::int64_t i = 0; i < count; ++i) keys[i] = numbers[i] ^ flips;
      return;
    }
    for (std::int64_t i = 0; i < count; ++i) {
      const Key magnitude = numbers[i] & (kSign - 1);
      const Key key = numbers[i] < kSign ? kSign + magnitude : kSign - magnitude;
      keys[i] = (magnitude > infinity ? kAllBits : key) ^ flips;
    }
  }

 private:
  static constexpr Key kAllBits = std::numeric_limits<Bits>::max();
  static constexpr Key kSign = kAllBits / 2 + 1;

  /// 0 for an integer.
  static Key infinity_bits(DType dtype) {
    switch (dtype) {
      case DType::Float16: return 0x7C00;
      case DType::BFloat16: return 0x7F80;
      case DType::Float32: return 0x7F800000;
      case DType::Float64: return static_cast<Key>(0x7FF0000000000000);
      default: return 0;
    }
  }

  Key infinity_;
  Key flips_;
};

/// Sorts one line after another, in memory of its own.
template <class Bits>
class LineSorter {
 public:
  explicit LineSorter(const NativeRun& run)
      : pool_(run.context.pool),
        coder_(run.operand_dtype(0), run.group().native.options[0] != 0),
        length_(run.group().inner),
        count_(run.group().columns),
        selects_(length_ > kShortLine && count_ <= length_ / 16),
        room_(selects_ ? 2 * count_ + kBlock : 2 * length_),
        memory_(allocate_memory(room_ * sizeof(Entry))),
        entries_(reinterpret_cast<Entry*>(memory_.get())) {}

  /// Writes the positions of the line's first `count_` numbers in sorted order.
  void sort(const Bits* line, std::int64_t* positions) {
    const Entry* sorted = selects_ ? select_first(line) : sort_all(line);
    for (std::int64_t rank = 0; rank < count_; ++rank) positions[rank] = sorted[rank].position;
  }

 private:
  using Key = typename KeyCoder<Bits>::Key;
  struct Entry {
    Key key;
    std::uint32_t position;
    auto operator<=>(const Entry&) const = default;
  };

  static constexpr std::int64_t kShortLine = 32;
  static constexpr std::int64_t kBlock = 64;

  /// Calls `body` with the keys of each block of the line, and the position of the first.
  template <class Body>
  void for_each_block(const Bits* line, const Body& body) {
    for (std::int64_t first = 0; first < length_; first += kBlock) {
      const std::int64_t count = std::min(kBlock, length_ - first);
      coder_.encode(line + first, count, keys_.data());
      body(std::span(keys_).first(count), static_cast<std::uint32_t>(first));
    }
  }

  const Entry* sort_all(const Bits* line) {
    for_each_block(line, [&](std::span<const Key> keys, std::uint32_t position) {
      for (const Key key : keys) {
        entries_[position] = {key, position};
        ++position;
      }
    });
    if (length_ > kShortLine) return radix_sort();
    // Counting has no branch to mispredict.
    Entry* const sorted = entries_ + length_;
    for (std::int64_t own = 0; own < length_; ++own) {
      const Key key = entries_[own].key;
      std::int32_t rank = 0;
      for (std::int64_t other = 0; other < own; ++other) rank += entries_[other].key <= key;
      for (std::int64_t other = own; other < length_; ++other) rank += entries_[other].key < key;
      sorted[rank] = entries_[own];
    }
    return sorted;
  }

  const Entry* radix_sort() {
    constexpr std::int64_t kLongLine = 1 << 16;
    const auto digit = [](const Entry& entry, std::size_t byte) {
      return static_cast<std::uint8_t>(entry.key >> (8 * byte));
    };
    std::span source(entries_, length_);
    std::span target(entries_ + length_, length_);
    std::array<std::array<std::uint32_t, 256>, sizeof(Bits)> counts{};
    for (const Entry& entry : source) {
      for (std::size_t byte = 0; byte < sizeof(Bits); ++byte) ++counts[byte][digit(entry, byte)];
    }
    for (std::size_t byte = 0; byte < sizeof(Bits); ++byte) {
      auto& offsets = counts[byte];
      if (offsets[digit(source[0], byte)] == length_) continue;
      if (length_ > kLongLine) pool_.check_for_stop();
      std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), 0U);
      for (const Entry entry : source) target[offsets[digit(entry, byte)]++] = entry;
      std::swap(source, target);
    }
    return source.data();
  }

  // A key that equals the threshold comes later than the entry that set it, and so loses to it.
  const Entry* select_first(const Bits* line) {
    std::int64_t held = 0;
    std::optional<Key> threshold;
    const auto keep_best = [&] {
      std::nth_element(entries_, entries_ + count_ - 1, entries_ + held);
      threshold = entries_[count_ - 1].key;
      held = count_;
    };
    for_each_block(line, [&](std::span<const Key> keys, std::uint32_t position) {
      const Key bound = threshold.value_or(0);
      std::uint32_t winners = threshold ? 0 : 1;
      for (const Key key : keys) winners += key < bound;
      if (winners == 0) return;
      for (const Key key : keys) {
        entries_[held] = {key, position++};
        held += !threshold || key < bound;
      }
      if (held >= 2 * count_) keep_best();
    });
    keep_best();
    std::sort(entries_, entries_ + count_);
    return entries_;
  }

  const ThreadPool& pool_;
  KeyCoder<Bits> coder_;
  std::int64_t length_;
  std::int64_t count_;
  bool selects_;
  std::int64_t room_;
  /// Not the thread's scratch, which would hold on to it for good.
  Memory memory_;
  Entry* entries_;
  std::array<Key, kBlock> keys_{};
};

template <class Bits>
void sort_lines(const NativeRun& run) {
  constexpr std::int64_t kElementsInItem = 4096;
  constexpr double kCyclesPerElement = 8;
  const std::int64_t lines = run.group().batches;
  const std::int64_t length = run.group().inner;
  const std::int64_t count = run.group().columns;
  const std::int64_t in_item = divide_up(kElementsInItem, length);
  const Bits* const numbers = run.operand<Bits>(0);
  auto* const positions = run.result<std::int64_t>(0);
  const double cycles = kCyclesPerElement * static_cast<double>(lines * length);
  run.context.share(divide_up(lines, in_item), cycles, [&](Worker& worker) {
    std::optional<LineSorter<Bits>> sorter;
    while (const std::optional<std::int64_t> item = worker.next()) {
      if (!sorter) sorter.emplace(run);
      run.context.pool.check_for_stop();
      const std::int64_t end = std::min((*item + 1) * in_item, lines);
      for (std::int64_t line = *item * in_item; line < end; ++line)
        sorter->sort(numbers + line * length, positions + line * count);
    }
  });
}

}  // namespace

void run_sort(const NativeRun& run) {
  switch (size_bytes(run.operand_dtype(0))) {
    case 1: sort_lines<std::uint8_t>(run); break;
    case 2: sort_lines<std::uint16_t>(run); break;
    case 4: sort_lines<std::uint32_t>(run); break;
    default: sort_lines<std::uint64_t>(run);
  }
}

Tensors lower_sort(const Composite& composite, const Tensors& inputs) {
  const Shape& shape = inputs[0].shape();
  if (shape[1].upper_bound() > UINT32_MAX) return {};
  const auto& wanted = static_cast<const Sort&>(composite);
  const KernelSpec spec{.family = "sort", .name = "sort", .options = {wanted.descending ? 1 : 0}};
  const Tensors order = call_kernel({.spec = spec,
                                     .batches = shape[0],
                                     .columns = wanted.count,
                                     .inner = shape[1],
                                     .operand_axes = {"bi"},
                                     .results = {{"bc", DType::Int64}},
                                     .reads_memory = true},
                                    inputs);
  return Sort::outputs_from(inputs[0], order[0]);
}

}  // namespace winesap::cpu
