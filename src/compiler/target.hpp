/// What a back end tells the compiler about the groups that it runs well.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "compiler/device_costs.hpp"
#include "compiler/ir/program.hpp"
#include "graph/composite.hpp"
#include "winesap/dtype.hpp"

namespace winesap::compiler {

struct MatmulSize {
  std::int64_t batches = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t inner = 1;
  /// Of the operands.
  DType dtype = DType::Float32;
};

struct Target {
  /// Split-K: into how many parts to split a matmul's K axis. The parts become batches, and a
  /// reduction sums them. Unset, or 1, leaves the matmul whole.
  std::function<std::int64_t(const MatmulSize&)> matmul_parts;
  /// Likewise for the columns of a reduction, given its rows and columns.
  std::function<std::int64_t(std::int64_t, std::int64_t)> reduction_parts;
  /// Whether such a reduction needs no parts after all if its columns are neighbours in memory.
  std::function<bool(std::int64_t, std::int64_t)> keeps_rows_whole = nullptr;
  /// At most how many tables an adding scatter fills side by side, given the elements of the table
  /// and the length of the updates.
  std::function<std::int64_t(std::int64_t, std::int64_t)> scatter_parts;

  /// The outputs of a composite from native kernels, or none if its decomposition is to run.
  std::function<Tensors(const Composite&, const Tensors& inputs)> lower_natively = nullptr;
  /// For a composite that has such kernels. Unset, they are taken to be fast.
  KernelFit native_fit = nullptr;

  /// Whether a matmul is better off with its epilogue reduction than without. Unset, it never has
  /// any.
  std::function<bool(std::span<const ProgramBuffer>, const Group&)> affords_epilogue_reduction;
  /// The most multiplications of a matmul that sums an operand.
  std::int64_t largest_summing_matmul = 0;
  /// Whether a matmul may store each of its results to several places of one buffer.
  bool has_epilogue_broadcast = false;

  /// The bytes of memory traffic that take as long as the host's wait for a value from the device.
  /// 0 where the host does not run ahead of the device.
  double wait_cost = 0;

  /// The most reductions that share a launch.
  std::size_t most_shared_reductions = SIZE_MAX;

  /// What it costs to take one value through a transform of Winograd's and through memory, in
  /// multiplications of a large matmul. 0 keeps every convolution direct.
  double transform_cost = 0;
  /// The most terms that a matmul's `Fallback` may have.
  std::int64_t longest_fallback = INT64_MAX;

  /// How many sums over sliding windows fill the device, where it shares their loads between
  /// neighbours. The gradients of depthwise convolutions and of pooling are then each one such sum.
  std::int64_t filling_stencil_sums = 0;

  /// Whether a convolution's image is stored with its padding, so that its loads need no mask.
  bool stores_padded_images = false;
  /// Whether a convolution's weights are stored as [out, taps, channels], and their gradient
  /// computed so. Both directions then load runs of channels.
  bool stores_weights_by_output = false;
  /// Whether scattered accesses cost so much that a large transpose should be a group of its own.
  bool needs_contiguous_stores = false;
  /// Whether a group may store over a large temporary that it is the last to read.
  bool overwrites_temporaries = true;
  /// If not, Op::QuickDivide becomes Op::Divide.
  bool has_quick_divide = false;
  /// Whether light arithmetic may be repeated in a matmul's loads. If not, operands are views.
  bool computes_in_operands = true;
  /// Whether a program whose sizes vary must round exactly as one for fixed sizes does. A choice
  /// that changes the order of a sum then takes a guard.
  bool rounds_as_if_fixed = false;

  DeviceCosts costs = {};

  /// For a choice that changes the order of a sum.
  bool exceeds(Size size, std::int64_t limit) const {
    return rounds_as_if_fixed ? size > limit : size.estimate() > limit;
  }
};

}  // namespace winesap::compiler
