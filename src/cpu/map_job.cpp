/// Elementwise work: the blocks of a nest, shared out among the threads.
#include <cstdlib>

#include "cpu/evaluator.hpp"
#include "cpu/job.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

/// The slower axis along which some load is contiguous although it jumps along the fastest one.
std::optional<int> find_transposed_axis(const Routine& routine, const Box& whole) {
  constexpr std::int64_t kLineElements = 16;
  const int fastest = whole.rank - 1;
  for (const Instruction& step : routine.listing->steps) {
    if (step.access < 0) continue;
    const Access& access = routine.accesses[step.access];
    if (std::abs(access.offsets.stride(fastest)) < kLineElements) continue;
    for (int axis = 0; axis < fastest; ++axis) {
      if (access.offsets.is_contiguous_along(axis) && whole.size[axis] >= kLineElements)
        return axis;
    }
  }
  return std::nullopt;
}

Tiling choose_tiling(const Routine& routine, const Box& whole) {
  constexpr std::int64_t kSquareSide = 32;
  const int fastest = whole.rank - 1;
  const std::optional<int> transposed = find_transposed_axis(routine, whole);
  if (!transposed || whole.size[fastest] < 2 * kSquareSide)
    return {whole, whole.axes(), kBlockPoints};
  // A square uses all of each cache line that it touches, on both sides of the transpose.
  PerAxis size;
  size.values.fill(1);
  size[*transposed] = std::min(kSquareSide, whole.size[*transposed]);
  size[fastest] = kBlockPoints / kSquareSide;
  return {whole, whole.axes(), size};
}

class MapJob final : public Job {
 public:
  MapJob(const Source& source, const Nest& nest, const Box& region, const Duties& duties)
      : region_(region),
        routine_(source, nest, duties),
        tiling_(choose_tiling(routine_, region_)) {}

  void run(const Context& context) const override {
    const std::int64_t blocks = tiling_.block_count();
    const std::int64_t item_blocks = std::clamp<std::int64_t>(blocks / 64, 1, 32);
    context.share(divide_up(blocks, item_blocks), estimate_cycles(routine_, region_),
                  [&](Worker& worker) {
                    Evaluator evaluator(routine_, context, worker.scratch());
                    Box block = region_;
                    while (const std::optional<std::int64_t> item = worker.next()) {
                      const std::int64_t end = std::min(blocks, (*item + 1) * item_blocks);
                      for (std::int64_t number = *item * item_blocks; number < end; ++number) {
                        tiling_.place(number, block);
                        evaluator.run_block(block);
                      }
                    }
                  });
  }

  std::string describe() const override {
    return text("{} blocks of {} over {} axes, {} passes", tiling_.block_count(),
                tiling_.largest_block_points(), region_.rank, routine_.pass_count());
  }

 private:
  Box region_;
  Routine routine_;
  Tiling tiling_;
};

}  // namespace

std::unique_ptr<Job> make_map_job(const Source& source, std::initializer_list<int> order,
                                  const Duties& duties) {
  Nest nest(source.group, order);
  nest.split_axes(source.group);
  return make_map_job(source, nest, nest.whole(), duties);
}

std::unique_ptr<Job> make_map_job(const Source& source, const Nest& nest, const Box& region,
                                  const Duties& duties) {
  return std::make_unique<MapJob>(source, nest, region, duties);
}

}  // namespace winesap::cpu
