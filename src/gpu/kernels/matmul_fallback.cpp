#include "gpu/kernels/matmul_fallback.hpp"

#include <cmath>

namespace winesap::gpu::kernels {
namespace {

void add_fallback_terms(const compiler::Group& matmul, const Frame& frame, const Points& points,
                        const std::vector<ir::Local>& totals) {
  Evaluation terms(matmul, frame, points);
  const Values& left = terms.values(matmul.fallback.left);
  const Values& right = terms.values(matmul.fallback.right);
  for (std::size_t point = 0; point < points.size(); ++point)
    totals[point].set(multiply_add(left[point], right[point], totals[point].get()));
}

}  // namespace

// All the points share one loop and reuse their own registers, so that the branch, which is nearly
// never taken, adds little to the kernel.
Values with_fallback(const compiler::Group& matmul, const Frame& frame, const Points& points,
                     const Values& sums) {
  if (is_same(matmul.fallback.length, 0)) return sums;
  ir::Builder& code = frame.writer().code();
  const std::vector<ir::Local> totals(sums.begin(), sums.end());
  Value is_needed = code.constant(ir::kBool, false);
  for (std::size_t point = 0; point < points.size(); ++point)
    is_needed = is_needed | (is_real(points[point]) & ~(abs(sums[point]) < HUGE_VAL));
  code.when(is_needed, [&] {
    for (const ir::Local& total : totals) total.set(code.f32(0));
    const Extent length = frame.writer().extent(matmul.fallback.length);
    code.loop(0, length.value, 1, [&](Value term) {
      // NaN stays NaN, and in a model that has diverged it comes with the first term.
      Value may_change = code.constant(ir::kBool, false);
      for (const ir::Local& total : totals) {
        const Value sum = total.get();
        may_change = may_change | equal(sum, sum);
      }
      code.when(may_change, [&] {
        Frame own = frame;
        const Points at = spread(points, compiler::kInner, {own.declare(term, length.count)});
        add_fallback_terms(matmul, own, at, totals);
      });
    });
  });
  Values results;
  for (const ir::Local& total : totals) results.push_back(total.get());
  return results;
}

}  // namespace winesap::gpu::kernels
