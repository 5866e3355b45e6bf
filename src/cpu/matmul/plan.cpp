#include "cpu/matmul/plan.hpp"

#include <algorithm>
#include <bit>

#include "support/arithmetic.hpp"

namespace winesap::cpu {
namespace {

/// With no more broadcast lines than this, packing the vectors costs more than it saves.
constexpr std::int64_t kFewLines = 64;
/// What a thread's packed vectors may take of the L2 cache: for one stretch of steps, and in all.
constexpr std::int64_t kStretchBytes = 256 << 10;
constexpr std::int64_t kKeptBytes = 2 << 20;
/// A patch of this size is still in the L1 cache when the stores read it.
constexpr std::int64_t kSmallPatchBytes = 16 << 10;

/// The size of even pieces of `total` that are at most about `limit`, as a multiple of `multiple`.
std::int64_t even_piece(std::int64_t total, std::int64_t limit, std::int64_t multiple) {
  limit = std::max(limit / multiple, std::int64_t{1}) * multiple;
  return round_up(divide_up(total, divide_up(total, limit)), multiple);
}

double packing_cycles_per_element(const Factor& factor) {
  if (!factor.is_plain()) return 1.5;
  if (factor.has_adjacent_lines()) return 0.1;
  return factor.step_distance() == 1 ? 0.6 : 1.5;
}

/// Whether steps lie so far apart that the processor does not fetch them ahead.
bool jumps(const Factor& factor, const MatmulKernels& kernels) {
  return factor.is_plain() && factor.step_distance() * kernels.element_bytes >= 1024;
}

/// A rough cost for one batch, to choose which operand is broadcast.
double estimate_cycles(const Factor& broadcast, const Factor& vectors, std::int64_t inner,
                       const MatmulKernels& kernels, bool swapped) {
  const auto height = static_cast<double>(round_up<std::int64_t>(broadcast.line_count(), 4));
  const auto width = static_cast<double>(vectors.line_count());
  const auto vector_count = static_cast<double>(divide_up(vectors.line_count(), kernels.lanes));
  const double multiplying = height * vector_count * (vector_count == 1 ? 0.75 : 0.5);
  double broadcasting = jumps(broadcast, kernels) ? 0.3 : 0;
  if (!broadcast.is_usable_in_place()) broadcasting = broadcast.is_plain() ? 0.2 : 1.5;
  const double packing = width * packing_cycles_per_element(vectors) + height * broadcasting;
  return static_cast<double>(inner) * (multiplying + packing) +
         (swapped ? height * width * 0.6 : 0);
}

std::int64_t choose_parts(const compiler::Group& group) {
  constexpr std::int64_t kLargestOutput = 1 << 16;
  constexpr std::int64_t kShortestPart = 512;
  constexpr std::int64_t kMostParts = 16;
  if (group.batches * group.rows * group.columns > kLargestOutput) return 1;
  if (group.inner < 8 * std::max(group.rows, group.columns)) return 1;
  const std::int64_t parts = std::min(kMostParts / group.batches, group.inner / kShortestPart);
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(parts, 1)));
}

class Planner {
 public:
  Planner(const compiler::Group& group, const Factor& broadcast, const Factor& vectors,
          const MatmulKernels& kernels, MatmulPlan& plan)
      : broadcast_(broadcast),
        vectors_(vectors),
        kernels_(kernels),
        plan_(plan),
        height_(broadcast.line_count()),
        width_(vectors.line_count()),
        part_steps_(divide_up(group.inner, plan.parts)),
        layers_(group.batches * plan.parts) {}

  void run(int thread_count) {
    const std::int64_t vector_count =
        even_piece(divide_up(width_, kernels_.lanes), kernels_.tile_vectors, 1);
    plan_.panel_width = vector_count * kernels_.lanes;
    // A transposed patch is turned a square of vectors at a time.
    height_unit_ = plan_.swapped ? std::max(kernels_.lanes, kMostTileLines)
                                 : kernels_.tall[vector_count - 1].line_count;
    const bool narrow = width_ <= 2 * plan_.panel_width;
    plan_.packs_vectors = !vectors_.is_usable_in_place() || !vectors_.has_adjacent_lines() ||
                          (height_ > kFewLines && !narrow);
    plan_.streams_vectors = !plan_.packs_vectors && !narrow;
    choose_width_and_steps();
    choose_height();
    if (thread_count > 1) spread_over(thread_count);
    const bool is_worth_packing =
        jumps(broadcast_, kernels_) || (broadcast_.has_runs_of_lines() && width_ >= 128);
    plan_.packs_broadcast =
        !broadcast_.is_usable_in_place() || (is_worth_packing && plan_.step_count > 64 && !narrow);
    plan_.fetches_vectors =
        plan_.streams_vectors && width_ * part_steps_ * kernels_.element_bytes > kStreamBytes;
  }

 private:
  void choose_width_and_steps() {
    const std::int64_t bytes = kernels_.element_bytes;
    std::int64_t step_limit = 256;
    if (plan_.streams_vectors) step_limit = 64;
    // Long stretches let the processor prefetch a large broadcast operand.
    if (height_ > width_ && broadcast_.is_plain() && broadcast_.step_distance() == 1) {
      step_limit = std::clamp(kStretchBytes / (round_up(width_, kernels_.lanes) * bytes),
                              step_limit, kMostSteps);
    }
    plan_.step_count = std::min(part_steps_, even_piece(part_steps_, step_limit, 16));
    // A stream shares the cache with its next stretch.
    const std::int64_t stretch_bytes = plan_.streams_vectors ? kStretchBytes / 2 : kStretchBytes;
    plan_.patch_width =
        even_piece(width_, std::min(kMostLines, stretch_bytes / (plan_.step_count * bytes)),
                   plan_.panel_width);
    // Widened vectors that meet only a few lines are used once.
    const bool is_used_again = vectors_.is_usable_in_place() || height_ > kFewLines;
    plan_.keeps_vectors = plan_.packs_vectors && is_used_again &&
                          part_steps_ * plan_.patch_width * bytes <= kKeptBytes;
  }

  void choose_height() {
    std::int64_t limit = kSmallPatchBytes / (plan_.patch_width * kernels_.element_bytes);
    // Whatever is read again for each patch must be used by many tiles.
    if (plan_.step_count < part_steps_ || plan_.streams_vectors)
      limit = std::max<std::int64_t>(limit, 96);
    if (!plan_.keeps_vectors)
      limit = std::max<std::int64_t>(limit, plan_.packs_vectors || plan_.parts > 1 ? 384 : 96);
    plan_.patch_height = even_piece(height_, std::min(limit, kMostLines), height_unit_);
  }

  /// Makes patches smaller until every thread has some, and about as many as the others.
  void spread_over(std::int64_t thread_count) {
    const bool cuts_width = plan_.streams_vectors || (plan_.packs_vectors && width_ > height_);
    std::int64_t& size = cuts_width ? plan_.patch_width : plan_.patch_height;
    const std::int64_t extent = cuts_width ? width_ : height_;
    const std::int64_t others = layers_ * (cuts_width ? divide_up(height_, plan_.patch_height)
                                                      : divide_up(width_, plan_.patch_width));
    std::int64_t pieces = divide_up(extent, size);
    if (pieces * others >= 8 * thread_count) return;
    while ((pieces * others) % thread_count != 0) ++pieces;
    size = round_up(divide_up(extent, pieces), cuts_width ? plan_.panel_width : height_unit_);
  }

  const Factor& broadcast_;
  const Factor& vectors_;
  const MatmulKernels& kernels_;
  MatmulPlan& plan_;
  std::int64_t height_;
  std::int64_t width_;
  std::int64_t part_steps_;
  /// Batches times parts.
  std::int64_t layers_;
  std::int64_t height_unit_ = 1;
};

}  // namespace

MatmulPlan plan_matmul(const compiler::Group& group, const Factor& left, const Factor& right,
                       const MatmulKernels& kernels, int thread_count) {
  MatmulPlan plan;
  plan.swapped = estimate_cycles(right, left, group.inner, kernels, true) <
                 estimate_cycles(left, right, group.inner, kernels, false);
  plan.parts = choose_parts(group);
  Planner(group, plan.swapped ? right : left, plan.swapped ? left : right, kernels, plan)
      .run(thread_count);
  return plan;
}

}  // namespace winesap::cpu
