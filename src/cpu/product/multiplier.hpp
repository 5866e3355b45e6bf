/// Sums patches of a product on one thread: the loops around the tile kernels.
#pragma once

#include "cpu/product/factor.hpp"
#include "cpu/product/plan.hpp"

namespace winesap::cpu {

struct Patch {
  std::int64_t batch = 0;
  Stretch broadcast_lines;
  Stretch vector_lines;
  Stretch steps;
};

/// The offsets 0, `factor`, 2 * `factor` and so on.
const std::int64_t* list_multiples(Scratch& scratch, std::int64_t count, std::int64_t factor);

/// The distance between two steps of a packed broadcast operand.
std::int64_t packed_broadcast_stride(const ProductPlan& plan, const ProductKernels& kernels);

class Multiplier {
 public:
  Multiplier(const ProductPlan& plan, const ProductKernels& kernels, const Factor& broadcast,
             const Factor& vectors, const Context& context, Scratch& scratch);

  /// Gives the sums in `out`: a row of `plan.patch_width` for each broadcast line, and up to
  /// `kMostTileLines` further rows of no use.
  void multiply(const Patch& patch, std::byte* out);

 private:
  void load_broadcast(const Patch& patch, Stretch steps);
  void load_vectors(const Patch& patch, Stretch steps, bool already_packed);
  /// Multiplies one panel by the tile that starts at `line`, and returns the tile's height.
  std::int64_t multiply_tile(const Patch& patch, std::int64_t line, std::int64_t panel,
                             TileArguments& tile, std::byte* out) const;
  void multiply_stretch(const Patch& patch, Stretch steps, std::byte* out) const;

  const ProductPlan& plan_;
  const ProductKernels& kernels_;
  Scratch& scratch_;
  FactorReader broadcast_reader_;
  FactorReader vector_reader_;

  Panel broadcast_;
  std::byte* packed_broadcast_ = nullptr;
  /// The panels of the current stretch of steps.
  Panel* panels_;
  const std::int64_t* packed_vector_steps_;
  std::byte* packed_vectors_ = nullptr;
  std::int64_t packed_vector_bytes_ = 0;
  /// The patch whose vectors are kept.
  Patch kept_;
};

}  // namespace winesap::cpu
