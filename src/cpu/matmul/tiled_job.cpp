/// GEMM, for matmul, convolution and their gradients. Threads sum patches of the output, and run
/// the epilogue, which is the group's stores, on each while it is in cache.
#include "cpu/job.hpp"
#include "cpu/matmul/multiplier.hpp"
#include "support/arithmetic.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

using compiler::Group;
using compiler::kColumn;
using compiler::kRow;

class TiledJob final : public Job {
 public:
  TiledJob(const Source& source, int thread_count)
      : group_(source.group),
        dtype_(group_.expressions[group_.left].dtype),
        kernels_(matmul_kernels(dtype_)),
        add_parts_(element_kernel(Op::Add, dtype_)),
        left_(source, group_.left, kRow),
        right_(source, group_.right, kColumn),
        plan_(plan_matmul(group_, left_, right_, kernels_, thread_count)),
        broadcast_(plan_.swapped ? right_ : left_),
        vectors_(plan_.swapped ? left_ : right_),
        heights_(divide_up(broadcast_.line_count(), plan_.patch_height)),
        widths_(divide_up(vectors_.line_count(), plan_.patch_width)),
        result_stride_(plan_.swapped ? round_up(plan_.patch_height, kernels_.lanes)
                                     : plan_.patch_width),
        epilogue_(source, result_stride_) {
    broadcast_.prepare_evaluation(source, packed_broadcast_stride(plan_, kernels_));
    vectors_.prepare_evaluation(source, plan_.panel_width);
  }

  void run(const Context& context) const override {
    const double storing = epilogue_.cycles;
    const double multiplying =
        0.5 *
        static_cast<double>(group_.batches * broadcast_.line_count() *
                            divide_up(vectors_.line_count(), kernels_.lanes)) *
        static_cast<double>(group_.inner);
    if (plan_.parts > 1) {
      run_in_parts(context, multiplying, storing);
      return;
    }
    context.share(patch_count(), multiplying + storing, [&](Worker& worker) {
      Multiplier multiplier(plan_, kernels_, broadcast_, vectors_, context, worker.scratch());
      Finisher finisher(epilogue_, context, worker.scratch());
      const Turner turner(*this, worker.scratch());
      std::byte* const sums = worker.scratch().take(patch_bytes());
      while (const std::optional<std::int64_t> item = worker.next()) {
        const Patch patch = patch_at(*item, 0);
        multiplier.multiply(patch, sums, &finisher);
        finisher.finish(patch.outputs(plan_.swapped), turner.upright(patch, sums));
      }
    });
  }

  std::string describe() const override {
    const auto reading = [](bool packs, const Factor& factor) {
      if (!factor.is_plain()) return "evaluated";
      return packs ? "packed" : "in place";
    };
    return text("{} {} broadcast, vectors {}{}, patches of {}x{}x{}, {} parts, stores in {} passes",
                plan_.swapped ? "right" : "left", reading(plan_.packs_broadcast, broadcast_),
                reading(plan_.packs_vectors, vectors_), plan_.keeps_vectors ? " and kept" : "",
                plan_.patch_height, plan_.patch_width, plan_.step_count, plan_.parts,
                epilogue_.routine.pass_count());
  }

 private:
  /// Transposes one thread's patches, if they come out with rows and columns swapped.
  class Turner {
   public:
    Turner(const TiledJob& job, Scratch& scratch) : job_(job) {
      const MatmulPlan& plan = job.plan_;
      if (!plan.swapped) return;
      turned_ = scratch.take(plan.patch_width * job.result_stride_ * job.kernels_.element_bytes);
      lines_ = list_multiples(scratch, plan.patch_height, plan.patch_width);
      steps_ = list_multiples(scratch, plan.patch_width, 1);
    }

    std::byte* upright(const Patch& patch, std::byte* sums) const {
      if (!job_.plan_.swapped) return sums;
      job_.kernels_.pack({sums, lines_, steps_}, patch.broadcast_lines.count,
                         patch.vector_lines.count, turned_, job_.result_stride_);
      return turned_;
    }

   private:
    const TiledJob& job_;
    std::byte* turned_ = nullptr;
    const std::int64_t* lines_ = nullptr;
    const std::int64_t* steps_ = nullptr;
  };

  std::int64_t patch_count() const { return group_.batches * widths_ * heights_; }
  std::int64_t patch_bytes() const {
    return (plan_.patch_height + kMostTileLines) * plan_.patch_width * kernels_.element_bytes;
  }

  /// Patches that follow each other share their vectors.
  Patch patch_at(std::int64_t number, std::int64_t part) const {
    const auto piece = [](std::int64_t place, std::int64_t size, const Factor& factor) {
      return Stretch{place * size, std::min(size, factor.line_count() - place * size)};
    };
    const std::int64_t first_step = group_.inner * part / plan_.parts;
    return {number / (heights_ * widths_),
            piece(number % heights_, plan_.patch_height, broadcast_),
            piece(number / heights_ % widths_, plan_.patch_width, vectors_),
            {first_step, group_.inner * (part + 1) / plan_.parts - first_step}};
  }

  void run_in_parts(const Context& context, double multiplying_cycles,
                    double storing_cycles) const {
    const Memory partials = allocate_memory(plan_.parts * patch_count() * patch_bytes());
    const auto sums_of = [&](std::int64_t patch, std::int64_t part) {
      return partials.get() + (part * patch_count() + patch) * patch_bytes();
    };
    context.share(plan_.parts * patch_count(), multiplying_cycles, [&](Worker& worker) {
      Multiplier multiplier(plan_, kernels_, broadcast_, vectors_, context, worker.scratch());
      while (const std::optional<std::int64_t> item = worker.next()) {
        const std::int64_t number = *item % patch_count();
        const std::int64_t part = *item / patch_count();
        multiplier.multiply(patch_at(number, part), sums_of(number, part), nullptr);
      }
    });
    context.share(patch_count(), 2 * storing_cycles, [&](Worker& worker) {
      Finisher finisher(epilogue_, context, worker.scratch());
      const Turner turner(*this, worker.scratch());
      while (const std::optional<std::int64_t> item = worker.next()) {
        const Patch patch = patch_at(*item, 0);
        const std::int64_t count = patch.broadcast_lines.count * plan_.patch_width;
        std::byte* const total = sums_of(*item, 0);
        for (std::int64_t part = 1; part < plan_.parts; ++part) {
          add_parts_({total, count, {{{total, kVarying}, {sums_of(*item, part), kVarying}}}});
        }
        finisher.finish(patch.outputs(plan_.swapped), turner.upright(patch, total));
      }
    });
  }

  const Group& group_;
  DType dtype_;
  MatmulKernels kernels_;
  ElementKernel add_parts_;
  Factor left_;
  Factor right_;
  MatmulPlan plan_;
  Factor& broadcast_;
  Factor& vectors_;
  /// The number of patches along each operand's lines.
  std::int64_t heights_;
  std::int64_t widths_;
  /// The distance between two rows of the patch that the stores read.
  std::int64_t result_stride_;
  Epilogue epilogue_;
};

}  // namespace

std::unique_ptr<Job> make_tiled_job(const Source& source, int thread_count) {
  return std::make_unique<TiledJob>(source, thread_count);
}

}  // namespace winesap::cpu
