/// One operand of a matmul, seen as lines (its rows or its columns) by steps of the K axis.
#pragma once

#include <optional>

#include "cpu/evaluator.hpp"
#include "cpu/kernels/matmul_kernels.hpp"
#include "cpu/routine.hpp"

namespace winesap::cpu {

/// The positions from `first` on along one axis.
struct Stretch {
  std::int64_t first = 0;
  std::int64_t count = 0;
  std::int64_t end() const { return first + count; }
  bool operator==(const Stretch&) const = default;
};

/// The most lines and steps that are read at a time.
constexpr std::int64_t kMostLines = 1024;
constexpr std::int64_t kMostSteps = 1024;

/// Adds the elements at `offsets`, which are separable, over one batch of a box of three axes.
/// Adds nothing unless they are contiguous along the last axis.
void announce_runs(const Offsets& offsets, const Box& box, const std::byte* data,
                   std::int64_t element_bytes, Lookahead& lookahead);

/// Most factors are plain: a load whose offset is a sum of a part for the batch, one for the line
/// and one for the step. Any other expression is evaluated as it is packed.
class Factor {
 public:
  // The axes of `offsets`.
  static constexpr int kBatchAxis = 0;
  static constexpr int kStepAxis = 1;
  static constexpr int kLineAxis = 2;

  /// `line_axis` is the group's row or column axis.
  Factor(const Source& source, compiler::ExpressionId value, int line_axis);

  std::int64_t line_count() const { return nest_.whole().size[kLineAxis]; }
  bool is_plain() const { return buffer_ >= 0; }
  /// Whether tiles can read it where it lies. Packing widens 16-bit floats.
  bool is_usable_in_place() const { return is_plain() && !is_widened_; }
  /// These two are for plain factors.
  compiler::BufferId buffer() const { return buffer_; }
  const Offsets& offsets() const { return offsets_; }
  bool has_adjacent_lines() const { return is_plain() && offsets_.is_contiguous_along(kLineAxis); }
  /// Whether most of its lines are neighbours, as the channels within a convolution's taps are.
  bool has_runs_of_lines() const;
  /// How far apart the first two steps of a plain factor lie.
  std::int64_t step_distance() const;

  /// For a factor that is not plain: makes it ready to be packed with this stride.
  void prepare_evaluation(const Source& source, std::int64_t packed_stride);

 private:
  friend class FactorReader;

  compiler::ExpressionId value_;
  int line_axis_;
  Nest nest_;
  compiler::BufferId buffer_ = -1;
  bool is_widened_ = false;
  PackKernels packing_;
  Offsets offsets_;
  std::optional<Routine> routine_;
};

/// One thread's way into a factor.
class FactorReader {
 public:
  FactorReader(const Factor& factor, const MatmulKernels& kernels, const Context& context,
               Scratch& scratch);

  /// Chooses what the calls below refer to.
  void select(std::int64_t batch, Stretch lines, Stretch steps);

  /// A plain factor where it lies. The last line is repeated to fill out a tile.
  Panel in_place() const { return {data_, line_offsets_, step_offsets_}; }

  /// Adds some of a plain factor's elements, if they lie in long runs.
  void announce(std::int64_t batch, Stretch lines, Stretch steps, Lookahead& lookahead) const;

  /// Packs some of the selected lines, counted from the first, as `MatmulKernels::pack` does.
  void pack(Stretch lines, std::byte* out, std::int64_t out_stride);
  /// Packs all of them, as `MatmulKernels::pack_panels` does. The factor must be plain.
  void pack_panels(std::byte* out, std::int64_t width, std::int64_t panel_stride) const;
  /// The same, as `out[line * out_stride + step]`.
  void pack_rows(std::byte* out, std::int64_t out_stride) const;

 private:
  const Factor& factor_;
  const MatmulKernels& kernels_;
  const std::byte* data_ = nullptr;
  std::int64_t* line_offsets_;
  std::int64_t* step_offsets_;
  std::optional<Evaluator> evaluator_;
  std::int64_t batch_ = -1;
  Stretch lines_;
  Stretch steps_;
};

}  // namespace winesap::cpu
