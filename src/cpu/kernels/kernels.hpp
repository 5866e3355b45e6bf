/// The loops that do the arithmetic, each over one block of values.
///
/// In a block, a value takes 8 bytes if its compute type does, and 4 otherwise. A bool is all
/// zeros or all ones, as SIMD comparisons leave it. Each look-up gives the version for the best
/// instruction set of this processor, or else a portable one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "graph/op.hpp"
#include "winesap/dtype.hpp"

namespace winesap::cpu {

constexpr std::int64_t value_bytes(DType compute) {
  const bool wide =
      compute == DType::Int64 || compute == DType::UInt64 || compute == DType::Float64;
  return wide ? 8 : 4;
}

/// A value that is the same all over a block is held as this many copies.
constexpr std::int64_t kUniformCopies = 64;
constexpr std::size_t kMostOperands = 14;
constexpr std::int64_t kVarying = -1;

struct Operand {
  const void* data;
  /// `kVarying`, or zero for a uniform value. So one loop serves both: see `from`.
  std::int64_t position_mask;

  bool is_uniform() const { return position_mask == 0; }
  /// The values from `position` on. At most `kUniformCopies` of them may be read.
  template <class T>
  const T* from(std::int64_t position) const {
    return static_cast<const T*>(data) + (position & position_mask);
  }
};

struct ElementArguments {
  /// It may be an operand whose values have the same size.
  void* out;
  std::int64_t count;
  std::array<Operand, kMostOperands> in;
};
using ElementKernel = void (*)(const ElementArguments&);

/// `dtype` is that of the op's last operand.
ElementKernel element_kernel(Op op, DType dtype);
ElementKernel cast_kernel(DType from, DType to);
ElementKernel narrow_kernel(DType narrow);

/// A tree of ops on 4-byte values that runs in one pass, and gives the same bits as the ops apart.
struct FusedKernel {
  struct Node {
    /// Identity stands for an operand of the kernel. It takes them in the order of the nodes.
    Op op = Op::Identity;
    /// That of the op's last operand.
    DType dtype = DType::Float32;
    /// Whether the kernel gives this op's values too. Room for them follows its operands.
    bool is_side_result = false;
  };
  /// Each op comes before its operands.
  std::vector<Node> tree;
  ElementKernel run = nullptr;
};
/// A tree comes before the smaller ones that have the same root.
const std::vector<FusedKernel>& fused_kernels();

/// Elements of a buffer: `count` runs of `width`, each from its start in steps of `stride`.
struct Runs {
  const std::int64_t* starts = nullptr;
  std::int64_t count = 1;
  std::int64_t width = 1;
  std::int64_t stride = 0;
};
/// The start of a run that loads as zeros.
constexpr std::int64_t kMaskedRun = -1;

using LoadKernel = void (*)(void* values, const void* buffer, const Runs& runs);
using StoreKernel = void (*)(void* buffer, const void* values, const Runs& runs);
LoadKernel load_kernel(DType stored);
StoreKernel store_kernel(DType stored);
/// Adds to the elements, in order.
StoreKernel accumulate_kernel(DType stored);
/// Gives the elements' positions, as int32 or int64, and reads no buffer.
LoadKernel position_kernel(DType dtype);

/// Philox's four words for each of `count` counters. They are written for up to `kPhiloxBatch - 1`
/// further counters too.
struct PhiloxRun {
  std::uint64_t seed = 0;
  std::uint64_t stream = 0;
  std::uint64_t counter = 0;
  std::int64_t count = 0;
};
constexpr std::int64_t kPhiloxBatch = 16;
using PhiloxKernel = void (*)(const PhiloxRun& run, void* words);
PhiloxKernel philox_kernel();

/// Where the rows of a reduction lie in a block.
enum class FoldLayout : std::uint8_t { RowsOutside, RowsInside };
/// Combines each row's columns into the row's total.
using FoldKernel = void (*)(void* totals, const void* values, std::int64_t rows,
                            std::int64_t columns);
FoldKernel fold_kernel(Op combine, DType dtype, FoldLayout layout);

}  // namespace winesap::cpu
