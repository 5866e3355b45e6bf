/// The cache blocking of a GEMM: how it is cut up, so that each operand is read from the cache
/// level that suits it.
///
/// The output is cut into patches. One thread sums a patch in its own memory, a stretch of steps
/// at a time, and then runs the epilogue on it. Whatever changes the order of a sum
/// (`step_count` and `parts`) follows from the shapes alone, never from the number of threads.
#pragma once

#include <cstdint>

#include "cpu/matmul/factor.hpp"

namespace winesap::cpu {

struct MatmulPlan {
  /// Whether the right operand is the broadcast one, so that patches come out transposed.
  bool swapped = false;
  /// Split-K: the parts of the K axis. Their sums are added afterwards.
  std::int64_t parts = 1;

  /// A patch's lines of the broadcast operand, and of the vector operand.
  std::int64_t patch_height = 1;
  std::int64_t patch_width = 1;
  /// The lines of the vector operand that one tile spans.
  std::int64_t panel_width = 1;
  /// The steps that are summed in registers at a time.
  std::int64_t step_count = 1;

  bool packs_broadcast = false;
  bool packs_vectors = false;
  /// Whether a thread keeps the packed vectors of all steps, for the patches that follow.
  bool keeps_vectors = false;
  /// Whether a panel meets all of a patch's tiles before the next panel does. That suits a large
  /// vector operand that is read in place, and only once.
  bool streams_vectors = false;
  /// Whether the next stretch of such an operand is fetched during the current one.
  bool fetches_vectors = false;
};

MatmulPlan plan_matmul(const compiler::Group& group, const Factor& left, const Factor& right,
                       const MatmulKernels& kernels, int thread_count);

}  // namespace winesap::cpu
