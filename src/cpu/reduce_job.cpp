/// Reductions. A block holds some rows by some columns, with whichever is contiguous inside.
///
/// Where a block holds whole rows, one routine does all the reductions and the element stores, so
/// a softmax loads and exponentiates once. Otherwise each takes a pass over the columns. Where
/// there are too few rows to share out, the columns are cut into parts, by the sizes alone.
#include <algorithm>
#include <cstring>
#include <limits>

#include "cpu/evaluator.hpp"
#include "cpu/job.hpp"
#include "graph/scalar.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

using compiler::Group;
using compiler::kColumn;
using compiler::kRow;

/// Of the loads that vary along both rows and columns, the one from the largest buffer, or null.
const compiler::Expression* main_load(const Source& source) {
  const compiler::Expression* found = nullptr;
  for (const compiler::Expression& load : source.group.expressions) {
    const bool sweeps = load.kind == compiler::Expression::Kind::Load &&
                        load.index.depends_on(kRow) && load.index.depends_on(kColumn);
    if (sweeps && (found == nullptr ||
                   source.buffers[load.buffer].elements > source.buffers[found->buffer].elements))
      found = &load;
  }
  return found;
}

std::int64_t shortest_distance(const PerAxis& distances, AxisRange axes) {
  std::int64_t shortest = std::numeric_limits<std::int64_t>::max();
  for (int axis = axes.first; axis < axes.end; ++axis) {
    if (distances[axis] != 0) shortest = std::min(shortest, distances[axis]);
  }
  return shortest;
}

struct LoopOrder {
  FoldLayout layout;
  Nest nest;
};

LoopOrder order_loops(const Group& group, FoldLayout layout, const compiler::Expression* load) {
  Nest nest = layout == FoldLayout::RowsOutside ? Nest(group, {kRow, kColumn})
                                                : Nest(group, {kColumn, kRow});
  nest.split_axes(group);
  if (load != nullptr) {
    nest.follow_memory(nest.pieces(kRow), load->index);
    nest.follow_memory(nest.pieces(kColumn), load->index);
  }
  return {layout, nest};
}

LoopOrder choose_order(const Source& source) {
  const Group& group = source.group;
  const compiler::Expression* const load = main_load(source);
  if (group.rows > 1 && group.columns <= 4) return order_loops(group, FoldLayout::RowsInside, load);
  const LoopOrder outside = order_loops(group, FoldLayout::RowsOutside, load);
  if (load == nullptr) return outside;
  const PerAxis distances = outside.nest.distances(load->index);
  const bool inside = shortest_distance(distances, outside.nest.pieces(kRow)) <
                      shortest_distance(distances, outside.nest.pieces(kColumn));
  return inside ? order_loops(group, FoldLayout::RowsInside, load) : outside;
}

std::int64_t row_limit(const Group& group, FoldLayout layout) {
  const bool several_passes = group.reductions.size() > 1 || !group.element_stores.empty();
  const bool whole_rows =
      layout == FoldLayout::RowsOutside || (several_passes && group.columns <= 32);
  return whole_rows ? kBlockPoints / group.columns.current() : kBlockPoints;
}

/// What one reduction starts from, and how its parts are put together.
struct Total {
  std::int64_t value_bytes = 0;
  std::uint64_t identity_bits = 0;
  LoadKernel load = nullptr;
  FoldKernel combine_parts = nullptr;

  void reset(std::byte* totals, std::int64_t rows) const {
    const std::int64_t start = 0;
    load(totals, &identity_bits, {&start, 1, rows, 0});
  }
};

Total make_total(const Group& group, const compiler::Reduction& reduction) {
  const DType dtype = group.expressions[reduction.value].dtype;
  Total total{value_bytes(dtype), 0, load_kernel(dtype),
              fold_kernel(reduction.combine, dtype, FoldLayout::RowsInside)};
  store_scalar(reinterpret_cast<std::byte*>(&total.identity_bits), dtype,
               compiler::reduction_identity(reduction.combine, dtype));
  return total;
}

class ReduceJob final : public Job {
 public:
  ReduceJob(const Source& source, const LoopOrder& order)
      : rows_(source.group.rows),
        layout_(order.layout),
        nest_(order.nest),
        row_tiling_(nest_.whole(), nest_.pieces(kRow), row_limit(source.group, layout_)),
        column_tiling_(nest_.whole(), nest_.pieces(kColumn),
                       kBlockPoints / row_tiling_.largest_block_points()),
        finish_(source, nest_,
                {.stores = source.group.stores, .result_index = nest_.position(kRow)}) {
    const Group& group = source.group;
    for (const compiler::Reduction& reduction : group.reductions)
      totals_.push_back(make_total(group, reduction));
    make_passes(source);
    for (const Routine& pass : passes_) cycles_ += estimate_cycles(pass, nest_.whole());
    constexpr std::int64_t kItemsWanted = 64;
    constexpr std::int64_t kFewestPartBlocks = 8;
    parts_ = std::max<std::int64_t>(1, std::min(kItemsWanted / row_tiling_.block_count(),
                                                column_tiling_.block_count() / kFewestPartBlocks));
  }

  void run(const Context& context) const override {
    if (parts_ > 1) {
      run_in_parts(context);
    } else {
      run_by_rows(context);
    }
  }

  std::string describe() const override {
    return text("blocks of {} rows {} {} columns, {} sweeps, {} parts",
                row_tiling_.largest_block_points(),
                layout_ == FoldLayout::RowsOutside ? "outside" : "inside",
                column_tiling_.largest_block_points(), passes_.size(), parts_);
  }

 private:
  /// Room for `rows` values of any type, for each reduction.
  struct Results {
    std::byte* data;
    std::int64_t rows;
    std::byte* of(std::int64_t reduction) const { return data + reduction * rows * 8; }
  };

  void make_passes(const Source& source) {
    const Group& group = source.group;
    const bool one_pass = column_tiling_.block_count() == 1;
    Duties duties{.fold_layout = layout_,
                  .result_index = nest_.position(kRow),
                  .hoists_rows = true,
                  .keeps_rows = !one_pass,
                  .fetches_ahead = true};
    for (int reduction = 0; reduction < std::ssize(group.reductions); ++reduction) {
      duties.reductions.push_back(reduction);
      if (one_pass) continue;
      passes_.emplace_back(source, nest_, duties);
      duties.reductions.clear();
    }
    duties.stores = group.element_stores;
    if (one_pass || !duties.stores.empty()) passes_.emplace_back(source, nest_, duties);
  }

  void bind(Evaluator& evaluator, const Results& results, std::int64_t first_row) const {
    for (int i = 0; i < std::ssize(totals_); ++i) evaluator.bind(i, results.of(i), first_row);
  }

  void sweep(Evaluator& evaluator, Box block, std::int64_t part) const {
    const std::int64_t count = column_tiling_.block_count();
    for (std::int64_t i = count * part / parts_; i < count * (part + 1) / parts_; ++i) {
      column_tiling_.place(i, block);
      evaluator.run_block(block);
    }
  }

  Box row_block(std::int64_t number) const {
    Box block{.rank = nest_.whole().rank, .start = {}, .size = {}};
    block.size.values.fill(1);
    row_tiling_.place(number, block);
    return block;
  }

  void run_by_rows(const Context& context) const {
    context.share(row_tiling_.block_count(), cycles_, [&](Worker& worker) {
      Scratch& scratch = worker.scratch();
      const std::int64_t most_rows = round_up<std::int64_t>(row_tiling_.largest_block_points(), 8);
      const Results results{scratch.take(std::ssize(totals_) * most_rows * 8), most_rows};
      std::vector<Evaluator> sweepers;
      for (const Routine& pass : passes_) sweepers.emplace_back(pass, context, scratch);
      Evaluator finisher(finish_, context, scratch);
      while (const std::optional<std::int64_t> item = worker.next()) {
        const Box block = row_block(*item);
        const std::int64_t first_row = nest_.position(block, kRow);
        for (int i = 0; i < std::ssize(totals_); ++i)
          totals_[i].reset(results.of(i), block.point_count(block.axes()));
        for (Evaluator& sweeper : sweepers) {
          bind(sweeper, results, first_row);
          sweep(sweeper, block, 0);
        }
        bind(finisher, results, first_row);
        finisher.run_block(block);
      }
    });
  }

  /// Pass `number` folds reduction `number`, if there is one, into a row of `partials` for each
  /// part.
  void sweep_parts(const Context& context, int number, const Results& results,
                   std::byte* partials) const {
    const double cycles = estimate_cycles(passes_[number], nest_.whole());
    context.share(parts_ * row_tiling_.block_count(), cycles, [&](Worker& worker) {
      Evaluator sweeper(passes_[number], context, worker.scratch());
      bind(sweeper, results, 0);
      // Summed apart from the others, which would share its cache lines.
      std::byte* const own = worker.scratch().take(kBlockPoints * 8);
      sweeper.bind(number, own, 0);
      while (const std::optional<std::int64_t> item = worker.next()) {
        const Box block = row_block(*item % row_tiling_.block_count());
        const std::int64_t part = *item / row_tiling_.block_count();
        const std::int64_t rows = block.point_count(block.axes());
        const Total* const total = number < std::ssize(totals_) ? &totals_[number] : nullptr;
        if (total != nullptr) total->reset(own, rows);
        sweep(sweeper, block, part);
        if (total == nullptr) continue;
        std::memcpy(partials + (part * rows_ + nest_.position(block, kRow)) * total->value_bytes,
                    own, rows * total->value_bytes);
      }
    });
  }

  void run_in_parts(const Context& context) const {
    const Memory memory = allocate_memory((std::ssize(totals_) + parts_) * rows_ * 8);
    const Results results{memory.get(), rows_};
    std::byte* const partials = results.of(std::ssize(totals_));
    for (int number = 0; number < std::ssize(passes_); ++number) {
      sweep_parts(context, number, results, partials);
      if (number == std::ssize(totals_)) break;
      const FloatMode mode(context.flushes_subnormals);
      totals_[number].reset(results.of(number), rows_);
      totals_[number].combine_parts(results.of(number), partials, rows_, parts_);
    }
    context.share(row_tiling_.block_count(), 0, [&](Worker& worker) {
      Evaluator finisher(finish_, context, worker.scratch());
      bind(finisher, results, 0);
      while (const std::optional<std::int64_t> item = worker.next())
        finisher.run_block(row_block(*item));
    });
  }

  std::int64_t rows_;
  FoldLayout layout_;
  Nest nest_;
  Tiling row_tiling_;
  Tiling column_tiling_;
  std::vector<Total> totals_;
  std::vector<Routine> passes_;
  Routine finish_;
  double cycles_ = 0;
  std::int64_t parts_ = 1;
};

}  // namespace

std::unique_ptr<Job> make_reduce_job(const Source& source) {
  return std::make_unique<ReduceJob>(source, choose_order(source));
}

}  // namespace winesap::cpu
