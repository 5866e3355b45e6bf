/// The reference's loops for each family of primitives. Each fills `result`, which starts as zeros
/// of the node's shape and dtype.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "graph/node.hpp"
#include "verify/array.hpp"

namespace winesap::verify {

using Operands = std::vector<const Array*>;

void compute_elementwise(const Operation& node, const Operands& operands, Array& result);
void compute_view(const Operation& node, const Array& input, Array& result);
void compute_fold(const Window& window, const Array& input, Array& result);
void compute_reduction(const Operation& node, const Array& input, Array& result);
void compute_matmul(const Array& left, const Array& right, Array& result);
void compute_convolution(const Operation& node, const Operands& operands, Array& result);
void compute_gather(int axis, const Operands& operands, Array& result);
void compute_scatter(const Operation& node, const Operands& operands, Array& result);

/// One element of an elementwise op whose operands have the float type `dtype`.
Element compute_real(Op op, const Element& first, const Element& second, DType dtype);
/// One element of an elementwise op whose operands have the bool or integer type `dtype`.
Scalar compute_integer(Op op, Scalar first, Scalar second, DType dtype);

/// Philox 4x32-10.
std::array<std::uint32_t, 4> philox_block(std::array<std::uint32_t, 4> counter,
                                          std::array<std::uint32_t, 2> key);

}  // namespace winesap::verify
