#include "gpu/kernels/stencil.hpp"

#include <algorithm>
#include <utility>

#include "gpu/kernels/evaluation.hpp"
#include "gpu/kernels/operations.hpp"

namespace winesap::gpu::kernels {
namespace {

using BlockPlaces = std::vector<Coordinate>;

/// Each of `places` at each place of block `number` along `axis`. The given ones change fastest.
BlockPlaces across_block(Frame& frame, const BlockPlaces& places, const StencilAxis& axis,
                         Value number) {
  Writer& writer = frame.writer();
  const bool is_whole = is_known_multiple(axis.count, axis.block);
  const Value own_start = number * axis.block;
  const Coordinate start =
      is_whole ? frame.declare(number, axis.blocks()) * axis.block
               : frame.declare(minimum(own_start, writer.extent(axis.count - axis.block).value),
                               axis.count - axis.block + 1);
  const Value divisor = writer.extent(axis.divisor).value;
  BlockPlaces block;
  for (int offset = 0; offset < axis.block; ++offset) {
    const Coordinate digit = start + offset;
    // What the block before has taken is not taken again.
    const bool is_new = is_whole || offset + 1 == axis.block;
    const Coordinate part{digit.index * axis.divisor, digit.value * divisor,
                          is_new ? digit.is_real : digit.value >= own_start};
    for (const Coordinate& place : places) block.push_back(place + part);
  }
  return block;
}

class StencilWriter {
 public:
  StencilWriter(Writer& writer, const compiler::Group& reduce, const StencilLayout& layout)
      : writer_(writer), code_(writer.code()), reduce_(reduce), layout_(layout), frame_(writer) {}

  void write(Value group_number) {
    const Value thread =
        writer_.as_index(group_number) * writer_.threads() + writer_.as_index(code_.thread_id());
    code_.when(thread < writer_.extent(layout_.threads()).value, [&] {
      const Values numbers = own_blocks(thread);
      rows_ = {frame_.constant(0)};
      for (std::size_t axis = 0; axis < numbers.size(); ++axis)
        rows_ = across_block(frame_, rows_, layout_.rows[axis], numbers[axis]);
      for (const compiler::Reduction& reduction : reduce_.reductions)
        sums_.push_back(filled(rows_.size(), identity_of(reduction)));
      accumulate_within(frame_, {frame_.constant(0)}, layout_.columns.size());
      store();
    });
  }

 private:
  /// How many blocks of the innermost axis neighbouring threads take.
  Size adjacent_blocks() const {
    const StencilAxis& channels = layout_.rows[0];
    const std::int64_t most = writer_.machine().profile.stencil.adjacent_channels;
    for (std::int64_t run = most; run >= most / 2; run -= most / 4) {
      if (run % channels.block == 0 && is_known_multiple(channels.count, run))
        return run / channels.block;
    }
    return channels.blocks();
  }

  /// The thread's block along each axis of the rows. A threadgroup takes a few channels of many
  /// places, and not many of a few, so that the windows of its threads overlap in the cache.
  Values own_blocks(Value thread) const {
    const auto take = [&](Size count) {
      const Value above = writer_.quotient(thread, layout_.threads(), count);
      return std::exchange(thread, above) - above * writer_.extent(count).value;
    };
    const Size adjacent = adjacent_blocks();
    Values numbers{take(adjacent)};
    std::int64_t covered = adjacent.estimate();
    const auto take_next = [&] {
      const Size blocks = layout_.rows[numbers.size()].blocks();
      covered *= blocks.estimate();
      numbers.push_back(take(blocks));
    };
    while (numbers.size() < layout_.rows.size() && covered < writer_.threads()) take_next();
    const Value run = take(floor_divide(layout_.rows[0].blocks(), adjacent));
    numbers[0] = numbers[0] + run * writer_.extent(adjacent).value;
    while (numbers.size() < layout_.rows.size()) take_next();
    return numbers;
  }

  Value identity_of(const compiler::Reduction& reduction) const {
    const DType dtype = reduce_.expressions[reduction.value].dtype;
    return code_.constant(computed_type(dtype),
                          compiler::reduction_identity(reduction.combine, dtype));
  }

  /// Loops over the blocks of the innermost `axes` of the columns.
  void accumulate_within(const Frame& frame, const BlockPlaces& columns, std::size_t axes) {
    if (axes == 0) return accumulate(frame, columns);
    const StencilAxis& axis = layout_.columns[axes - 1];
    const auto take_block = [&](Value number) {
      Frame inner = frame;
      const BlockPlaces block = across_block(inner, columns, axis, number);
      accumulate_within(inner, block, axes - 1);
    };
    if (is_same(axis.blocks(), 1)) return take_block(writer_.literal(0));
    code_.loop(0, writer_.extent(axis.blocks()).value, 1, take_block);
  }

  void accumulate(const Frame& frame, const BlockPlaces& columns) {
    const Points points =
        spread(spread(frame.origin(), compiler::kColumn, columns), compiler::kRow, rows_);
    Evaluation block(reduce_, frame, points);
    for (std::size_t number = 0; number < sums_.size(); ++number) {
      const compiler::Reduction& reduction = reduce_.reductions[number];
      const Values& terms = block.values(reduction.value);
      Values sums = read(sums_[number]);
      for (std::size_t point = 0; point < terms.size(); ++point) {
        Value& sum = sums[point % rows_.size()];
        sum = select(points[point][compiler::kColumn].is_real,
                     apply_primitive(reduction.combine, sum.type, {sum, terms[point]}), sum);
      }
      assign(sums_[number], sums);
    }
  }

  /// Beside sums in patches, as each point takes a register for each load of the stores.
  void store() {
    const auto count = std::ssize(rows_);
    const std::ptrdiff_t patch =
        sums_.empty() ? count : writer_.machine().profile.tilings.patch_points / 4 * 4;
    for (std::ptrdiff_t first = 0; first < count; first += patch) {
      const std::ptrdiff_t end = std::min(first + patch, count);
      const BlockPlaces rows(rows_.begin() + first, rows_.begin() + end);
      Evaluation results(reduce_, frame_, spread(frame_.origin(), compiler::kRow, rows));
      for (int number = 0; number < std::ssize(sums_); ++number) {
        const auto sums = sums_[number].begin();
        results.set_result(number, read(Locals(sums + first, sums + end)));
      }
      results.store(reduce_.stores);
    }
  }

  Writer& writer_;
  ir::Builder& code_;
  const compiler::Group& reduce_;
  const StencilLayout& layout_;
  Frame frame_;
  BlockPlaces rows_;
  /// For each reduction, one for each of `rows_`.
  std::vector<Locals> sums_;
};

}  // namespace

void write_stencil(Writer& writer, const compiler::Group& reduce, const StencilLayout& layout,
                   Value group_number) {
  StencilWriter(writer, reduce, layout).write(group_number);
}

}  // namespace winesap::gpu::kernels
