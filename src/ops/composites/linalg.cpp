/// Each factorization is a loop over the columns. A step works on whole matrices under a mask, so
/// one body serves all steps, and the graph does not grow with the order.
#include "winesap/ops/linalg.hpp"

#include "graph/shape.hpp"
#include "graph/sizes.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "support/text.hpp"
#include "winesap/compile.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor row_numbers(const Tensor& a) { return positions_along(a, a.ndim() - 2, DType::Int32); }
Tensor column_numbers(const Tensor& a) { return positions_along(a, a.ndim() - 1, DType::Int32); }
Tensor row_at(const Tensor& a, const Tensor& index) {
  return take_unchecked(a, reshape(index, {1}), a.ndim() - 2);
}
Tensor column_at(const Tensor& a, const Tensor& index) {
  return take_unchecked(a, reshape(index, {1}), a.ndim() - 1);
}

/// The indices of the diagonal of `a`, as the sequence of a loop.
Tensor diagonal_indices(const Tensor& a) {
  const Size count = smaller(a.length(-2), a.length(-1));
  return make_tensor({.op = Op::Iota, .shape = {count}, .dtype = DType::Int32}, a.device());
}

Tensor wide_matrices(std::string_view op, const Tensor& a) {
  if (a.ndim() >= 2 && a.length(-1) > 0 && a.length(-2) > 0) return as_wide_floating(a);
  throw ShapeError(
      text("{}: {} must end in the rows and the columns of a matrix, 1 or more of each", op,
           to_string(a.shape())));
}

Tensor square_matrices(std::string_view op, const Tensor& a) {
  Tensor wide = wide_matrices(op, a);
  if (a.length(-1) == a.length(-2)) return wide;
  throw ShapeError(text("{}: the matrices of {} are not square", op, to_string(a.shape())));
}

/// `b`, with the leading axes that it has together with `a`.
Tensor right_hand_sides(std::string_view op, const Tensor& a, const Tensor& b) {
  const Tensor wide = wide_matrices(op, b);
  if (b.length(-2) != a.length(-1)) {
    throw ShapeError(text("{}: {} and {} differ in their number of rows", op, to_string(a.shape()),
                          to_string(b.shape())));
  }
  return broadcast_to(wide, broadcast_for(op, with_length(a.shape(), a.ndim() - 1, 1), b.shape()));
}

Tensor substitute(const Tensor& a, const Tensor& b, bool lower) {
  const auto eliminate = [&](const Tensors& carry, const Tensors& indices) -> ScanResult {
    const Tensor& sides = carry[0];
    const Tensor& index = indices[0];
    const Tensor rows = row_numbers(a);
    const Tensor column = column_at(a, index);
    const Tensor solved = row_at(sides, index) / row_at(column, index);
    const Tensor remains = lower ? rows > index : rows < index;
    return {{where(remains, sides - where(remains, column, 0) * solved,
                   where(equal(rows, index), solved, sides))},
            {}};
  };
  const Tensor sides = astype(b, promote_types(a.dtype(), b.dtype()));
  return scan(eliminate, {sides}, {diagonal_indices(a)}, {.reverse = !lower}).carry[0];
}

/// One step of LU with partial pivoting. The carry is the factors and the order of the rows, and
/// the output is the pivot's row.
ScanResult eliminate_column(const Tensors& carry, const Tensors& indices) {
  const Tensor& index = indices[0];
  const Tensor rows = row_numbers(carry[0]);
  const Tensor columns = column_numbers(carry[0]);
  const Tensor sizes = where(rows >= index, abs(column_at(carry[0], index)), -1);
  const Tensor pivot = astype(argmax(sizes, -2, true), DType::Int32);
  const Tensor swap = where(equal(rows, index), pivot, where(equal(rows, pivot), index, rows));
  const Tensor factors = take_along_axis_unchecked(carry[0], swap, -2);

  const Tensor column = column_at(factors, index);
  const Tensor divisor = row_at(column, index);
  // Below a pivot of zero all is zero, and nothing is left to eliminate.
  const Tensor multipliers = column / where(equal(divisor, 0), 1, divisor);
  const Tensor reduced =
      where(equal(columns, index), multipliers, factors - multipliers * row_at(factors, index));
  return {{where((rows > index) & (columns >= index), reduced, factors),
           take_along_axis_unchecked(carry[1], swap, -2)},
          {squeeze(squeeze(pivot, -1), -1)}};
}

ScanResult cholesky_column(const Tensors& carry, const Tensors& indices) {
  const Tensor& factor = carry[0];
  const Tensor& index = indices[0];
  const Tensor columns = column_numbers(factor);
  const Tensor given = column_at(factor, index);
  const Tensor column = where(row_numbers(factor) >= index, given, 0) / sqrt(row_at(given, index));
  return {{where(columns > index, factor - column * matrix_transpose(column),
                 where(equal(columns, index), column, factor))},
          {}};
}

/// The diagonal of U, with a sign changed for each swap of two rows.
Tensor determinant_factors(std::string_view op, const Tensor& a) {
  const LuFactors lu = lu_factor(square_matrices(op, a));
  const Tensor diagonal = sum(where(equal(row_numbers(a), column_numbers(a)), lu.factors, 0), {-1});
  return where(equal(lu.pivots, column_numbers(lu.pivots)), diagonal, -diagonal);
}

}  // namespace

LuFactors lu_factor(const Tensor& a) {
  const Tensor order = broadcast_to(row_numbers(wide_matrices("lu_factor", a)),
                                    with_length(a.shape(), a.ndim() - 1, 1));
  const ScanResult lu = scan(eliminate_column, {as_wide_floating(a), order}, {diagonal_indices(a)});
  return {lu.carry[0], moveaxis(lu.outputs[0], 0, -1), squeeze(lu.carry[1], -1)};
}

Tensor cholesky(const Tensor& a) {
  const Tensor matrices = square_matrices("cholesky", a);
  return scan(cholesky_column, {matrices}, {diagonal_indices(a)}).carry[0];
}

Tensor solve(const Tensor& a, const Tensor& b) {
  const LuFactors lu = lu_factor(square_matrices("solve", a));
  const Tensor sides = right_hand_sides("solve", a, b);
  const Tensor order =
      broadcast_to(expand_dims(lu.order, -1), with_length(sides.shape(), sides.ndim() - 1, 1));
  const Tensor unit_lower = where(equal(row_numbers(a), column_numbers(a)), 1, lu.factors);
  return substitute(
      lu.factors, substitute(unit_lower, take_along_axis_unchecked(sides, order, -2), true), false);
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, bool lower) {
  const Tensor matrices = square_matrices("solve_triangular", a);
  return substitute(matrices, right_hand_sides("solve_triangular", a, b), lower);
}

Tensor det(const Tensor& a) { return prod(determinant_factors("det", a), {-1}); }

SignedLogarithm slogdet(const Tensor& a) {
  const Tensor factors = determinant_factors("slogdet", a);
  return {prod(sign(factors), {-1}), sum(log(abs(factors)), {-1})};
}

}  // namespace winesap
