/// Apple's Accelerate, whose matmul reaches a matrix unit that SIMD code cannot.
///
/// Whether it is faster depends on the chip and on the matmul's proportions. So each kind of
/// matmul is checked and timed on first use, and the choice is stored, so that runs repeat.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "compiler/ir/group.hpp"

namespace winesap::cpu {

class ThreadPool;

/// `cblas_sgemm`.
using Sgemm = void (*)(int order, int transpose_a, int transpose_b, int rows, int columns,
                       int inner, float alpha, const float* a, int a_stride, const float* b,
                       int b_stride, float beta, float* c, int c_stride);

struct AccelerateOptions {
  /// Empty for none.
  std::string library_path;
  /// Where the choices are stored.
  std::string cache_directory;
  /// Well above 1, so that noise does not decide.
  double required_speedup = 1.2;
};

/// The system's library on a Mac, unless WINESAP_ACCELERATE is "off", and none elsewhere.
/// Throws UsageError if the variable is neither "on" nor "off".
AccelerateOptions default_accelerate_options();

class Accelerate {
 public:
  Accelerate(AccelerateOptions options, ThreadPool& pool)
      : options_(std::move(options)), pool_(pool) {}

  bool is_enabled() const { return !options_.library_path.empty(); }
  /// Whether a matmul is large enough to be offered to it.
  bool may_take(std::int64_t rows, std::int64_t columns, std::int64_t inner) const;
  /// Null if a float32 matmul of this size is to run on our own kernels.
  Sgemm choose(const compiler::Group& matmul);

 private:
  enum class Proportions : std::uint8_t { Square, FewLines, ShortInner };

  Sgemm open();
  bool recall_or_calibrate(Proportions proportions);
  bool calibrate(Proportions proportions);

  AccelerateOptions options_;
  ThreadPool& pool_;
  std::optional<Sgemm> sgemm_;
  std::array<std::optional<bool>, 3> is_faster_;
};

}  // namespace winesap::cpu
