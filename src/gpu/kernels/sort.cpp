/// Sort and top-k, by merge sort with merge paths.
///
/// "sort tiles" sorts each tile of a line in shared memory, and each "merge" then doubles the
/// length of the sorted runs. For top-k a tile keeps only its first k, and the survivors of many
/// tiles meet in the next launch, as in a tournament. Unlike a radix sort this needs no atomics, no
/// ballots and no particular subgroup width, and 64-bit keys take no more passes.
#include "ops/composites/sort.hpp"

#include <algorithm>
#include <bit>

#include "gpu/kernels/lane_sums.hpp"
#include "gpu/kernels/native_access.hpp"
#include "graph/sizes.hpp"
#include "winesap/ops.hpp"

namespace winesap::gpu::kernels {
namespace {

using compiler::kBatch;
using compiler::kColumn;
using compiler::kInner;

/// The u32 words of a key, from the most significant on, and then the element's position. Items
/// compare word by word, so no two are equal and the sort is stable.
using Item = Values;

constexpr std::string_view kSortTiles = "sort tiles";
constexpr std::string_view kMerge = "merge";

enum SortOption : std::uint8_t {
  kItemWords,
  /// How often the runs double within a tile, or have doubled in earlier merges.
  kDoublings,
  /// How many items a tile keeps.
  kKeptItems,
  kIsDescending,
};

Value precedes(const Item& a, const Item& b) {
  Value is_less = a.back() < b.back();
  for (std::size_t word = a.size() - 1; word-- > 0;)
    is_less = (a[word] < b[word]) | (equal(a[word], b[word]) & is_less);
  return is_less;
}

/// Words whose unsigned order is that of the numbers. The two zeros are equal, and NaN is last.
Values to_key_words(Value x) {
  constexpr std::uint32_t kSign = 1U << 31U;
  constexpr std::uint32_t kInfinityBits = 0x7F800000;
  if (x.type == ir::kF32) {
    const Value bits = bitcast(x, ir::kU32);
    const Value magnitude = bits & ~kSign;
    const Value key = select(bits < kSign, kSign + magnitude, kSign - magnitude);
    return {select(magnitude > kInfinityBits, UINT32_MAX, key)};
  }
  if (x.type == ir::kBool) return {convert(x, ir::kU32)};
  const std::uint32_t offset = ir::is_signed(x.type.element) ? kSign : 0;
  if (ir::size_bytes(x.type.element) == 4) return {bitcast(x, ir::kU32) ^ offset};
  const Value bits = bitcast(x, ir::kU64);
  return {convert(bits >> 32, ir::kU32) ^ offset, convert(bits, ir::kU32)};
}

/// Batcher's odd-even merge sort.
void sort_in_registers(std::vector<Item>& items) {
  const std::size_t count = items.size();
  for (std::size_t run = 1; run < count; run *= 2) {
    for (std::size_t gap = run; gap > 0; gap /= 2) {
      for (std::size_t low = gap % run; low + gap < count; ++low) {
        const std::size_t high = low + gap;
        if ((low - gap % run) / gap % 2 != 0 || low / (2 * run) != high / (2 * run)) continue;
        const Value swaps = precedes(items[high], items[low]);
        const Item first = select_all(swaps, items[high], items[low]);
        items[high] = select_all(swaps, items[low], items[high]);
        items[low] = first;
      }
    }
  }
}

/// A sorted range of positions.
struct SortedRun {
  Value start;
  Value length;
};

class SortWriter {
 public:
  explicit SortWriter(const Request& request)
      : group_(request.groups[0]),
        writer_(request, group_.native.name == kMerge ? "merge" : "sort_tiles",
                request.machine->group_threads()),
        code_(writer_.code()),
        access_(writer_, group_),
        words_(static_cast<std::uint32_t>(group_.native.options[kItemWords])),
        per_thread_(elements_per_thread(*request.machine, 4 * words_)),
        tile_(per_thread_ * writer_.threads()),
        pairs_(code_.add_shared_array({ir::Element::U32, 2}, tile_)),
        third_words_(words_ > 2 ? code_.add_shared_array(ir::kU32, tile_) : -1) {}

  /// A team of threads sorts a tile. Short lines have small teams, and share a threadgroup.
  LaunchKernel write_tiles() {
    const Value doublings = option(kDoublings);
    const Value kept = option(kKeptItems);
    const Value team = code_.u32(1) << doublings;
    const Value member = code_.thread_id() & (team - 1);
    const Size tiles = divide_up(group_.inner, Size(tile_));
    const Value tile = start_tile(tiles, code_.u32(writer_.threads()) >> doublings,
                                  code_.thread_id() >> doublings);

    std::vector<Item> items = load_items(striped(tile * tile_ + member, team));
    sort_in_registers(items);
    write_own_slots(items);
    code_.barrier();
    code_.loop(0, doublings, 1, [&](Value round) { merge_neighbours(round, kept); });

    const Values ranks = striped(member, team);
    Values positions;
    for (std::size_t place = 0; place < per_thread_; ++place) {
      items[place] = read_slot((code_.thread_id() - member) * per_thread_ + ranks[place]);
      positions.push_back(select(ranks[place] < kept, tile * kept + ranks[place], UINT32_MAX));
    }
    access_.store(kColumn, positions, items);
    const std::int64_t lines = writer_.threads() >> group_.native.options[kDoublings];
    return writer_.finish(divide_up(group_.batches, Size(lines)) * tiles);
  }

  /// A threadgroup gives one tile of the result, from the parts of two runs that belong there.
  LaunchKernel write_merge() {
    const Size tiles = divide_up(group_.columns, Size(tile_));
    const Value tile = start_tile(tiles, code_.u32(1), code_.u32(0));
    // As a parameter, it lets all the merges of a compiled sort share one kernel.
    const Value doublings =
        writer_.parameter(static_cast<std::uint32_t>(group_.native.options[kDoublings]));
    const Value length = access_.extent(kInner);
    const Value run = code_.u32(tile_) << doublings;
    const Value start = (tile >> (doublings + 1)) * 2 * run;
    const SortedRun left{start, minimum(run, length - start)};
    const SortedRun right{start + left.length, minimum(run, length - start - left.length)};
    const Value before = tile * tile_ - start;
    const Value count = minimum(length - tile * tile_, tile_);
    const auto [left_first, left_end] = split_runs(left, right, before, count, doublings);
    const Value from_left = left_end - left_first;

    const Values slots = striped(code_.thread_id(), code_.u32(writer_.threads()));
    Values sources;
    for (const Value& slot : slots) {
      sources.push_back(slot + select(slot < from_left, left.start + left_first,
                                      right.start + before - left_end));
    }
    std::vector<Item> items = access_.load(kInner, sources, 0, words_);
    for (std::size_t place = 0; place < per_thread_; ++place)
      write_slot(slots[place], items[place]);
    code_.barrier();
    items = merge_slots({code_.u32(0), from_left}, {from_left, count - from_left},
                        minimum(code_.thread_id() * per_thread_, count),
                        code_.u32(std::bit_width(tile_ / 2)));
    code_.barrier();
    write_own_slots(items);
    code_.barrier();
    for (std::size_t place = 0; place < per_thread_; ++place)
      items[place] = read_slot(slots[place]);
    access_.store(kColumn, striped(tile * tile_ + slots[0], code_.u32(writer_.threads())), items);
    return writer_.finish(group_.batches * tiles);
  }

 private:
  Value option(SortOption which) { return writer_.number(ir::kU32, group_.native.options[which]); }

  /// Fixes the thread's line, and gives its tile within that.
  Value start_tile(Size tiles, Value lines_in_group, Value line_in_group) {
    const Value count = convert(writer_.extent(tiles).value, ir::kU32);
    const Value block = code_.group_id() / count;
    access_.fix(kBatch, writer_.as_index(block) * writer_.as_index(lines_in_group) +
                            writer_.as_index(line_in_group));
    return code_.group_id() - block * count;
  }

  /// A thread's positions, such that neighbouring threads touch neighbouring memory.
  Values striped(Value first, Value step) const {
    Values positions{first};
    while (positions.size() < per_thread_) positions.push_back(positions.back() + step);
    return positions;
  }

  /// The operands are the numbers themselves, or the items of an earlier launch. Beyond the end of
  /// the line lie items that sort last.
  std::vector<Item> load_items(const Values& positions) {
    const std::size_t operands = group_.native_operands.size();
    std::vector<Item> items = access_.load(kInner, positions, 0, operands);
    const Value flips = 0 - option(kIsDescending);
    for (std::size_t place = 0; place < per_thread_; ++place) {
      Item& item = items[place];
      if (operands == 1) {
        item = to_key_words(item[0]);
        for (Value& word : item) word = word ^ flips;
        item.push_back(positions[place]);
      }
      for (Value& word : item)
        word = select(positions[place] < access_.extent(kInner), word, UINT32_MAX);
    }
    return items;
  }

  Item read_slot(Value slot) {
    const Value pair = code_.shared_load(pairs_, slot);
    Item item{lane(pair, 0), lane(pair, 1)};
    if (words_ > 2) item.push_back(code_.shared_load(third_words_, slot));
    return item;
  }

  void write_slot(Value slot, const Item& item) {
    code_.shared_store(pairs_, slot, ir::make_vector({item[0], item[1]}));
    if (words_ > 2) code_.shared_store(third_words_, slot, item[2]);
  }

  void write_own_slots(const std::vector<Item>& items) {
    for (std::uint32_t place = 0; place < per_thread_; ++place)
      write_slot(code_.thread_id() * per_thread_ + place, items[place]);
  }

  /// Merges pairs of runs in shared memory, as far as their first `kept` items.
  void merge_neighbours(Value round, Value kept) {
    const Value run = code_.u32(per_thread_) << round;
    const Value before = (code_.thread_id() & ((code_.u32(2) << round) - 1)) * per_thread_;
    const Value start = code_.thread_id() * per_thread_ - before;
    const Value length = minimum(run, kept);
    std::vector<LocalValues> merged;
    while (merged.size() < per_thread_) merged.emplace_back(Item(words_, code_.u32(0)));
    code_.when(before < kept, [&] {
      const std::vector<Item> items = merge_slots({start, length}, {start + run, length}, before,
                                                  round + std::bit_width(per_thread_));
      for (std::size_t place = 0; place < per_thread_; ++place) merged[place].set(items[place]);
    });
    code_.barrier();
    code_.when(before < kept, [&] {
      std::vector<Item> items;
      for (const LocalValues& item : merged) items.push_back(item.get());
      write_own_slots(items);
    });
    code_.barrier();
  }

  Item read_clamped(Value slot) { return read_slot(minimum(slot, tile_ - 1)); }

  /// How many of the first `before` items of a merge come from `left`, by a binary search along
  /// the merge path's diagonal. `steps` is at least the bit width of the shorter run's length.
  Value split_slots(const SortedRun& left, const SortedRun& right, Value before, Value steps) {
    const ir::Local low(before - minimum(before, right.length));
    const ir::Local high(minimum(before, left.length));
    code_.loop(0, steps, 1, [&](Value /*step*/) {
      const Value middle = (low.get() + high.get()) >> 1;
      const Value is_taken =
          (middle < high.get()) & precedes(read_clamped(left.start + middle),
                                           read_clamped(right.start + before - middle - 1));
      low.set(select(is_taken, middle + 1, low.get()));
      high.set(select(is_taken, high.get(), middle));
    });
    return low.get();
  }

  /// The thread's items of the merge of two runs in shared memory: those after the first `before`.
  std::vector<Item> merge_slots(const SortedRun& left, const SortedRun& right, Value before,
                                Value steps) {
    const Value taken = split_slots(left, right, before, steps);
    Value left_slot = left.start + taken;
    Value right_slot = right.start + before - taken;
    Item left_item = read_clamped(left_slot);
    Item right_item = read_clamped(right_slot);
    std::vector<Item> items;
    while (items.size() < per_thread_) {
      const Value takes_left =
          (right_slot >= right.start + right.length) |
          ((left_slot < left.start + left.length) & precedes(left_item, right_item));
      items.push_back(select_all(takes_left, left_item, right_item));
      const Value slot = select(takes_left, left_slot, right_slot) + 1;
      const Item next = read_clamped(slot);
      left_slot = select(takes_left, slot, left_slot);
      right_slot = select(takes_left, right_slot, slot);
      left_item = select_all(takes_left, next, left_item);
      right_item = select_all(takes_left, right_item, next);
    }
    return items;
  }

  /// As `split_slots`, for runs in device memory, and for both ends of the threadgroup's tile. Each
  /// step waits for memory, so a team of threads probes several points of a diagonal at once.
  std::pair<Value, Value> split_runs(const SortedRun& left, const SortedRun& right, Value first,
                                     Value count, Value doublings) {
    const std::uint32_t probe_bits = writer_.machine().profile.lines.probe_bits;
    const std::uint32_t probes = 1U << probe_bits;
    const Value team = code_.thread_id() / probes;
    const Value member = code_.thread_id() % probes;
    // The other teams have nothing to search, and all read the same two items.
    const Value before = select(team < 2, first + team * count, 0);
    const ir::Local low(before - minimum(before, right.length));
    const ir::Local high(minimum(before, left.length));
    const Value steps = (doublings + (std::bit_width(tile_) + probe_bits - 1)) / probe_bits;
    code_.loop(0, steps, 1, [&](Value /*step*/) {
      const Value stride = (high.get() - low.get()) / probes + 1;
      const Value probe = low.get() + (member + 1) * stride - 1;
      const Value held = minimum(probe, high.get());
      const std::vector<Item> items =
          access_.load(kInner, {left.start + held, right.start + before - held - 1}, 0, words_);
      const Value is_taken = (probe < high.get()) & precedes(items[0], items[1]);
      const Value taken =
          combine_in_team(writer_, {probes, 1}, Op::Add, {convert(is_taken, ir::kU32)})[0];
      low.set(low.get() + taken * stride);
      high.set(minimum(high.get(), low.get() + stride - 1));
    });
    const int splits = code_.add_shared_array(ir::kU32, 2);
    code_.when((team < 2) & equal(member, 0), [&] { code_.shared_store(splits, team, low.get()); });
    code_.barrier();
    return {code_.shared_load(splits, code_.u32(0)), code_.shared_load(splits, code_.u32(1))};
  }

  const compiler::Group& group_;
  Writer writer_;
  ir::Builder& code_;
  NativeAccess access_;
  std::uint32_t words_;
  std::uint32_t per_thread_;
  std::uint32_t tile_;
  /// A tile of items in shared memory.
  int pairs_;
  int third_words_;
};

/// Gives a tensor of [lines, count] for each word of the items.
Tensors call_sort_kernel(const Profile::Lines& tuned, std::string_view name,
                         std::vector<std::int64_t> options, const Tensors& operands, Size count) {
  const auto words = static_cast<std::size_t>(options[kItemWords]);
  return call_kernel(
      {.spec = {.family = "sort",
                .name = name,
                .options = std::move(options),
                .cost_per_point = name == kMerge ? tuned.merge_operations : tuned.sort_operations},
       .batches = operands[0].shape()[0],
       .columns = count,
       .inner = operands[0].shape()[1],
       .operand_axes = std::vector<std::string_view>(operands.size(), "bi"),
       .results = std::vector<KernelCall::Result>(words, {"bc", DType::UInt32})},
      operands);
}

}  // namespace

LaunchKernel write_sort(const Request& request) {
  SortWriter writer(request);
  return request.groups[0].native.name == kMerge ? writer.write_merge() : writer.write_tiles();
}

// The launches are chosen for the longest line that a symbolic size allows, and serve any shorter.
Tensors lower_sort(const Machine& machine, const Composite& composite, const Tensors& inputs) {
  const auto& wanted = static_cast<const Sort&>(composite);
  Tensors items = inputs;
  const auto length = [&] { return items[0].shape()[1]; };
  if (length().upper_bound() > INT32_MAX) return {};
  const std::uint32_t words = size_bytes(items[0].dtype()) == 8 ? 3 : 2;
  const std::int64_t per_thread = elements_per_thread(machine, 4 * words);
  const std::int64_t tile = per_thread * machine.group_threads();
  const auto sort_tiles = [&](std::int64_t kept, Size count) {
    const int doublings = doublings_to_reach(per_thread, std::min(length().upper_bound(), tile));
    items = call_sort_kernel(machine.profile.lines, kSortTiles,
                             {words, doublings, kept, wanted.descending ? 1 : 0}, items, count);
  };

  const std::int64_t most = wanted.count.upper_bound();
  while (length().upper_bound() > tile && most <= tile / 4)
    sort_tiles(most, divide_up(length(), Size(tile)) * most);
  const int merges = doublings_to_reach(tile, length().upper_bound());
  merges == 0 ? sort_tiles(most, wanted.count) : sort_tiles(tile, length());
  for (int merge = 0; merge < merges; ++merge) {
    const Size count = merge + 1 < merges ? length() : wanted.count;
    items = call_sort_kernel(machine.profile.lines, kMerge, {words, merge}, items, count);
  }
  return Sort::outputs_from(inputs[0], astype(items.back(), DType::Int32));
}

}  // namespace winesap::gpu::kernels
