/// Calls of native kernels: those that a back end writes by hand, as no fused group expresses them.
///
/// Lowering replaces a composite by one or more calls. The compiler learns all that it needs from
/// the call itself, so a new kernel changes nothing in it.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "winesap/tensor.hpp"

namespace winesap {

struct Operation;

/// Which kernel runs. The strings must be literals.
struct KernelSpec {
  /// A row in the back end's table of native kernels.
  std::string_view family;
  /// One of the family's kernels. Programs and profiles show it.
  std::string_view name;
  /// Only the kernel knows what they mean.
  std::vector<std::int64_t> options = {};
  /// The work grows with the points along these axes. Each takes about as long as `cost_per_point`
  /// multiply-adds of a matmul, which sizes a GPU's submissions. Profiles count the flops.
  std::string_view cost_axes = "bi";
  int cost_per_point = 1;
  int flops_per_point = 0;

  bool operator==(const KernelSpec&) const = default;
};

/// A call has four extents. The axes of its operands and results are spelled with their initials,
/// so "bic" is a tensor of [batches, inner, columns].
struct KernelCall {
  struct Result {
    std::string_view axes;
    DType dtype = DType::Float32;
  };

  KernelSpec spec;
  Size batches = 1;
  Size rows = 1;
  Size columns = 1;
  Size inner = 1;
  std::vector<std::string_view> operand_axes = {};
  std::vector<Result> results = {};
  /// Whether the operands must be row-major in memory. If not, views and light arithmetic are fused
  /// into the kernel's loads.
  bool reads_memory = false;

  Shape shape_of(std::string_view axes) const;
};

/// The initials of the extents, in the order of `compiler::Axis`.
constexpr std::string_view kKernelAxes = "brci";

/// An Op::Kernel node for each result. Those that nothing reads are not stored.
Tensors call_kernel(KernelCall call, const Tensors& operands);

const KernelCall& kernel_call_of(const Operation& kernel);
/// Bytes that are equal exactly when two calls are.
std::string to_key(const KernelCall& call);

}  // namespace winesap
