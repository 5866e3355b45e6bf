/// Scatters. Each thread takes whole batches or columns, so updates land in order with no atomics.
#include "cpu/evaluator.hpp"
#include "cpu/job.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

using compiler::Group;
using compiler::kBatch;
using compiler::kColumn;
using compiler::kInner;

// The axes of the nest of updates.
constexpr int kUpdateBatchAxis = 0;
constexpr int kUpdateInnerAxis = 1;
constexpr int kUpdateColumnAxis = 2;

constexpr int kTargets = 0;
constexpr int kUpdates = 1;

PerAxis choose_block_size(const Group& group) {
  PerAxis size;
  size[kUpdateColumnAxis] = std::min<std::int64_t>(group.columns, 128);
  size[kUpdateInnerAxis] =
      std::min<std::int64_t>(group.inner, kBlockPoints / size[kUpdateColumnAxis]);
  size[kUpdateBatchAxis] = std::min<std::int64_t>(
      group.batches, kBlockPoints / (size[kUpdateColumnAxis] * size[kUpdateInnerAxis]));
  return size;
}

/// Targets and updates go to locals that are laid out as a whole block.
Duties make_duties(const Group& group, const PerAxis& size) {
  const compiler::Index place =
      (group.axis(kBatch) * size[kUpdateInnerAxis] + group.axis(kInner)) * size[kUpdateColumnAxis] +
      group.axis(kColumn);
  return {.stores = {{local_buffer(kTargets), place, group.target},
                     {local_buffer(kUpdates), place, group.update}}};
}

class ScatterJob final : public Job {
 public:
  explicit ScatterJob(const Source& source)
      : group_(source.group),
        base_(make_map_job(source, {kBatch, compiler::kRow, kColumn}, {.stores = group_.stores})),
        nest_(group_, {kBatch, kInner, kColumn}),
        block_size_(choose_block_size(group_)),
        routine_(source, nest_, make_duties(group_, block_size_)),
        land_((group_.accumulates ? accumulate_kernel
                                  : store_kernel)(source.buffers[group_.stores[0].buffer].dtype)) {}

  void run(const Context& context) const override {
    base_->run(context);
    const Box& whole = nest_.whole();
    const Tiling batches(whole, {kUpdateBatchAxis, kUpdateBatchAxis + 1}, block_size_);
    const Tiling steps(whole, {kUpdateInnerAxis, kUpdateInnerAxis + 1}, block_size_);
    const Tiling columns(whole, {kUpdateColumnAxis, kUpdateColumnAxis + 1}, block_size_);
    const double cycles = 4 * estimate_cycles(routine_, whole);
    context.share(batches.block_count() * columns.block_count(), cycles, [&](Worker& worker) {
      Scratch& scratch = worker.scratch();
      Evaluator evaluator(routine_, context, scratch);
      const Room room{scratch.take(kBlockPoints * 8), scratch.take(kBlockPoints * 8),
                      scratch.take<std::int64_t>(kBlockPoints)};
      Box block = whole;
      while (const std::optional<std::int64_t> item = worker.next()) {
        batches.place(*item / columns.block_count(), block);
        columns.place(*item % columns.block_count(), block);
        for (std::int64_t step = 0; step < steps.block_count(); ++step) {
          steps.place(step, block);
          const std::int64_t first =
              place_of(block.start[kUpdateBatchAxis], block.start[kUpdateInnerAxis]) +
              block.start[kUpdateColumnAxis];
          evaluator.bind(kTargets, room.targets, first);
          evaluator.bind(kUpdates, room.updates, first);
          evaluator.run_block(block);
          land_block(block, room, context.buffers[group_.stores[0].buffer]);
        }
      }
    });
  }

  std::string describe() const override {
    return text("base in {}; updates in {} passes", base_->describe(), routine_.pass_count());
  }

 private:
  struct Room {
    void* targets;
    std::byte* updates;
    std::int64_t* offsets;
  };

  std::int64_t place_of(std::int64_t batch, std::int64_t step) const {
    return (batch * block_size_[kUpdateInnerAxis] + step) * block_size_[kUpdateColumnAxis];
  }

  void land_block(const Box& block, const Room& room, std::byte* buffer) const {
    const bool wide_targets = group_.expressions[group_.target].dtype == DType::Int64;
    const std::int64_t update_bytes = value_bytes(group_.expressions[group_.update].dtype);
    const std::int64_t width = block.size[kUpdateColumnAxis];
    const Runs runs =
        moves_whole_rows_ ? Runs{room.offsets, 1, width, 1} : Runs{room.offsets, width, 1, 0};
    for (std::int64_t batch = 0; batch < block.size[kUpdateBatchAxis]; ++batch) {
      const std::int64_t first_row = (block.start[kUpdateBatchAxis] + batch) * group_.rows;
      for (std::int64_t step = 0; step < block.size[kUpdateInnerAxis]; ++step) {
        const std::int64_t place = place_of(batch, step);
        for (std::int64_t i = 0; i < runs.count; ++i) {
          const std::int64_t row = wide_targets
                                       ? static_cast<const std::int64_t*>(room.targets)[place + i]
                                       : static_cast<const std::int32_t*>(room.targets)[place + i];
          room.offsets[i] = (first_row + row) * group_.columns + block.start[kUpdateColumnAxis] + i;
        }
        land_(buffer, room.updates + place * update_bytes, runs);
      }
    }
  }

  const Group& group_;
  std::unique_ptr<Job> base_;
  Nest nest_;
  PerAxis block_size_;
  Routine routine_;
  StoreKernel land_;
  /// Whether all columns have the same target, as in the gradient of an embedding.
  bool moves_whole_rows_ =
      ((routine_.listing->steps[routine_.listing->stores[kTargets].value].axis_bits >>
        kUpdateColumnAxis) &
       1U) == 0;
};

}  // namespace

std::unique_ptr<Job> make_scatter_job(const Source& source) {
  return std::make_unique<ScatterJob>(source);
}

}  // namespace winesap::cpu
