/// The composite behind `cumulative_sum` and its relatives.
#pragma once

#include "graph/composite.hpp"

namespace winesap {

/// How an earlier state joins a later one. Each way is associative, so a kernel may take a line in
/// any number of parts.
enum class ScanKind : std::uint8_t {
  Sum,
  Product,
  Maximum,
  Minimum,
  /// The state is (m, s), and stands for m + log(s). The larger m is kept, and both s are rescaled
  /// to it. So nothing overflows, and a large result is rounded only once.
  LogSumExp,
  /// The recurrence h[i] = a[i] * h[i - 1] + b[i], from the inputs a and b. The state is (a, h).
  /// Here zero times anything is zero, so that nothing passes an `a` of zero, not even a NaN.
  Linear,
};

/// The inclusive scan of [batches, length, columns] along its middle axis. The dtype has 32 or 64
/// bits, and is floating for the last two kinds.
class PrefixScan final : public Composite {
 public:
  explicit PrefixScan(ScanKind how) : kind(how) {}

  std::string_view name() const override { return "prefix_scan"; }
  std::vector<Field> fields() const override;
  TensorTypes output_types(const Tensors& inputs) const override { return {type_of(inputs[0])}; }
  Tensors decompose(const Tensors& inputs) const override;
  Tensors vjp(const VjpArguments& call) const override;
  bool is_batched_along(int axis, const Tensors& /*inputs*/) const override { return axis != 1; }

  /// A kernel scans the state of each element, and the output follows from the scanned states.
  Tensors states_from(const Tensors& inputs) const;
  Tensors outputs_from(const Tensors& states) const;

  ScanKind kind;
};

/// The state that changes no other.
std::vector<Scalar> scan_identity(ScanKind kind, DType dtype);
/// The primitive that joins the first parts of two states.
Op scan_primitive(ScanKind kind);

}  // namespace winesap
