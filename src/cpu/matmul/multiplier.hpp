/// Sums patches of a matmul on one thread: the loops around the tile kernels.
#pragma once

#include "cpu/matmul/factor.hpp"
#include "cpu/matmul/finisher.hpp"
#include "cpu/matmul/plan.hpp"

namespace winesap::cpu {

struct Patch {
  std::int64_t batch = 0;
  Stretch broadcast_lines;
  Stretch vector_lines;
  Stretch steps;

  /// The part of the output, as a box of batches, rows and columns.
  Box outputs(bool swapped) const {
    const Stretch& rows = swapped ? vector_lines : broadcast_lines;
    const Stretch& columns = swapped ? broadcast_lines : vector_lines;
    return {.rank = 3,
            .start = {{batch, rows.first, columns.first}},
            .size = {{1, rows.count, columns.count}}};
  }
};

/// The offsets 0, `factor`, 2 * `factor` and so on.
const std::int64_t* list_multiples(Scratch& scratch, std::int64_t count, std::int64_t factor);

/// The distance between two steps of a packed broadcast operand.
std::int64_t packed_broadcast_stride(const MatmulPlan& plan, const MatmulKernels& kernels);

class Multiplier {
 public:
  Multiplier(const MatmulPlan& plan, const MatmulKernels& kernels, const Factor& broadcast,
             const Factor& vectors, const Context& context, Scratch& scratch);

  /// Gives the sums in `out`: a row of `plan.patch_width` for each broadcast line, and up to
  /// `kMostTileLines` further rows of no use.
  /// Meanwhile it fetches what `finisher` will need, if one is given.
  void multiply(const Patch& patch, std::byte* out, const Finisher* finisher);

 private:
  std::int64_t tile_height() const;
  void make_room_for_broadcast(bool in_tiles);
  void make_room_for_rows();
  void load_broadcast(const Patch& patch, Stretch steps);
  void load_vectors(const Patch& patch, Stretch steps, bool already_packed);
  void plan_lookahead(const Patch& patch, Stretch steps, const Finisher* finisher);
  /// Multiplies some panels, of `width` lines each, by all the broadcast lines.
  void multiply_panels(const Patch& patch, Stretch panels, std::int64_t width, TileArguments& tile,
                       std::byte* out) const;
  void multiply_stretch(const Patch& patch, Stretch steps, std::byte* out);

  const MatmulPlan& plan_;
  const MatmulKernels& kernels_;
  Scratch& scratch_;
  /// A stretch of steps takes from one to some hundred microseconds.
  StopPoll poll_;
  FactorReader broadcast_reader_;
  FactorReader vector_reader_;

  Lookahead lookahead_;
  Panel broadcast_;
  std::byte* packed_broadcast_ = nullptr;
  /// 0 unless the broadcast operand is packed a tile at a time.
  std::int64_t broadcast_tile_stride_ = 0;
  /// 0 unless it is packed a line at a time.
  std::int64_t broadcast_row_stride_ = 0;
  /// The panels of the current stretch of steps.
  Panel* panels_;
  const std::int64_t* packed_vector_steps_;
  bool packs_vectors_together_;
  std::byte* packed_vectors_ = nullptr;
  std::int64_t packed_vector_bytes_ = 0;
  /// The patch whose vectors are kept.
  Patch kept_;
};

}  // namespace winesap::cpu
