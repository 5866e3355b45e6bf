/// A matmul of two plain matrices that goes to `cblas_sgemm` a slab at a time. The stores run on
/// each slab in turn, so a fused gradient is still never stored whole.
#include <algorithm>
#include <limits>

#include "cpu/job.hpp"
#include "cpu/matmul/factor.hpp"
#include "cpu/matmul/finisher.hpp"
#include "platform/forks.hpp"
#include "support/text.hpp"

namespace winesap::cpu {
namespace {

constexpr int kCblasRowMajor = 101;
constexpr int kCblasNoTrans = 111;
constexpr int kCblasTrans = 112;

constexpr std::int64_t kSlabSide = 1024;

/// The distance between the contiguous runs of a factor, which go along `axis` of its offsets.
/// Zero if it is not such a matrix, or is too large for the library's `int`.
int leading_stride(const Factor& factor, int axis, std::int64_t inner) {
  const int other = Factor::kStepAxis + Factor::kLineAxis - axis;
  if (!factor.is_usable_in_place()) return 0;
  const Offsets& offsets = factor.offsets();
  if (!offsets.is_contiguous_along(axis) || !offsets.is_linear_in(other)) return 0;
  const std::int64_t stride = offsets.stride(other);
  const std::int64_t run = axis == Factor::kStepAxis ? inner : factor.line_count();
  constexpr std::int64_t kLargest = std::numeric_limits<int>::max();
  return stride >= run && std::max(stride, inner) <= kLargest ? static_cast<int>(stride) : 0;
}

/// An operand as the library takes it.
struct Matrix {
  /// The library takes the operand as it is if its runs go along `upright_axis`.
  Matrix(const Source& source, compiler::ExpressionId value, int line_axis, int upright_axis)
      : factor(source, value, line_axis),
        stride(leading_stride(factor, upright_axis, source.group.inner)) {
    if (stride != 0) return;
    transpose = kCblasTrans;
    stride = leading_stride(factor, Factor::kStepAxis + Factor::kLineAxis - upright_axis,
                            source.group.inner);
  }

  const float* at(const Context& context, std::int64_t batch, std::int64_t line) const {
    const Offsets& offsets = factor.offsets();
    return reinterpret_cast<const float*>(context.buffers[factor.buffer()]) +
           (offsets.constant() + offsets.along(Factor::kBatchAxis, batch) +
            offsets.along(Factor::kLineAxis, line));
  }

  Factor factor;
  int stride;
  int transpose = kCblasNoTrans;
};

Matrix left_matrix(const Source& source) {
  return {source, source.group.left, compiler::kRow, Factor::kStepAxis};
}
Matrix right_matrix(const Source& source) {
  return {source, source.group.right, compiler::kColumn, Factor::kLineAxis};
}

class AcceleratedJob final : public Job {
 public:
  AcceleratedJob(const Source& source, Sgemm sgemm)
      : group_(source.group),
        buffers_(source.buffers),
        sgemm_(sgemm),
        left_(left_matrix(source)),
        right_(right_matrix(source)),
        height_(std::min<std::int64_t>(group_.rows, kSlabSide)),
        width_(std::min<std::int64_t>(group_.columns, kSlabSide * kSlabSide / height_)),
        epilogue_(source, width_) {}

  void run(const Context& context) const override {
    // Accelerate crashes there, in libdispatch, whose threads did not come along.
    if (is_forked_child()) {
      if (!own_job_) own_job_ = make_tiled_job({group_, buffers_}, context.pool.thread_count());
      own_job_->run(context);
      return;
    }
    const Memory sums = allocate_memory(height_ * width_ * sizeof(float));
    Box slab = epilogue_.nest.whole();
    const Tiling slabs(slab, slab.axes(), PerAxis{{1, height_, width_}});
    for (std::int64_t number = 0; number < slabs.block_count(); ++number) {
      context.pool.check_for_stop();
      slabs.place(number, slab);
      sgemm_(kCblasRowMajor, left_.transpose, right_.transpose, static_cast<int>(slab.size[kRows]),
             static_cast<int>(slab.size[kColumns]), static_cast<int>(group_.inner), 1,
             left_.at(context, slab.start[0], slab.start[kRows]), left_.stride,
             right_.at(context, slab.start[0], slab.start[kColumns]), right_.stride, 0,
             reinterpret_cast<float*>(sums.get()), static_cast<int>(width_));
      finish(context, slab, sums.get());
    }
  }

  std::string describe() const override {
    return text("Accelerate, slabs of {}x{}, stores in {} passes", height_, width_,
                epilogue_.routine.pass_count());
  }

 private:
  // The axes of a box of outputs.
  static constexpr int kRows = 1;
  static constexpr int kColumns = 2;

  void finish(const Context& context, const Box& slab, std::byte* sums) const {
    const Tiling bands(slab, {kRows, kRows + 1}, divide_up(4 * kBlockPoints, width_));
    context.share(
        bands.block_count(), estimate_cycles(epilogue_.routine, slab), [&](Worker& worker) {
          Finisher finisher(epilogue_, context, worker.scratch());
          Box band = slab;
          while (const std::optional<std::int64_t> item = worker.next()) {
            bands.place(*item, band);
            finisher.finish(
                band, sums + (band.start[kRows] - slab.start[kRows]) * width_ * sizeof(float));
          }
        });
  }

  /// Copies, as `own_job_` is made when the source may have other sizes.
  compiler::Group group_;
  std::vector<compiler::ProgramBuffer> buffers_;
  Sgemm sgemm_;
  Matrix left_;
  Matrix right_;
  std::int64_t height_;
  std::int64_t width_;
  Epilogue epilogue_;
  /// Takes over in a forked child.
  mutable std::unique_ptr<Job> own_job_;
};

}  // namespace

bool suits_accelerate(const Source& source) {
  return source.group.expressions[source.group.left].dtype == DType::Float32 &&
         left_matrix(source).stride != 0 && right_matrix(source).stride != 0;
}

std::unique_ptr<Job> make_accelerated_job(const Source& source, Sgemm sgemm) {
  return std::make_unique<AcceleratedJob>(source, sgemm);
}

}  // namespace winesap::cpu
