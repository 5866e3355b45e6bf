/// Every step works on whole matrices under a mask, so that all steps share their kernels.
#include "winesap/ops/linalg.hpp"

#include <algorithm>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "ops/indexing.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

Tensor row_numbers(const Tensor& a) { return positions_along(a, a.ndim() - 2, DType::Int32); }
Tensor column_numbers(const Tensor& a) { return positions_along(a, a.ndim() - 1, DType::Int32); }
Tensor row_at(const Tensor& a, std::int64_t place) { return slice(a, -2, place, place + 1); }
Tensor column_at(const Tensor& a, std::int64_t place) { return slice(a, -1, place, place + 1); }

Tensor wide_matrices(std::string_view op, const Tensor& a) {
  if (a.ndim() >= 2 && a.dim(-1) > 0 && a.dim(-2) > 0) return as_wide_floating(a);
  throw ShapeError(
      text("{}: {} must end in the rows and the columns of a matrix, 1 or more of each", op,
           to_string(a.shape())));
}

Tensor square_matrices(std::string_view op, const Tensor& a) {
  Tensor wide = wide_matrices(op, a);
  if (a.dim(-1) == a.dim(-2)) return wide;
  throw ShapeError(text("{}: the matrices of {} are not square", op, to_string(a.shape())));
}

/// `b`, with the leading axes that it has together with `a`.
Tensor right_hand_sides(std::string_view op, const Tensor& a, const Tensor& b) {
  const Tensor wide = wide_matrices(op, b);
  if (b.dim(-2) != a.dim(-1)) {
    throw ShapeError(text("{}: {} and {} differ in their number of rows", op, to_string(a.shape()),
                          to_string(b.shape())));
  }
  return broadcast_to(wide, broadcast_for(op, with_length(a.shape(), a.ndim() - 1, 1), b.shape()));
}

Tensor substitute(const Tensor& a, Tensor b, bool lower) {
  const Tensor rows = row_numbers(a);
  const std::int64_t order = a.dim(-1);
  for (std::int64_t step = 0; step < order; ++step) {
    const std::int64_t place = lower ? step : order - 1 - step;
    const Tensor column = column_at(a, place);
    const Tensor solved = row_at(b, place) / row_at(column, place);
    const Tensor remains = lower ? rows > place : rows < place;
    b = where(remains, b - where(remains, column, 0) * solved,
              where(equal(rows, place), solved, b));
  }
  return b;
}

/// The diagonal of U, with a sign changed for each swap of two rows.
Tensor determinant_factors(std::string_view op, const Tensor& a) {
  const LuFactors lu = lu_factor(square_matrices(op, a));
  const Tensor diagonal = sum(where(equal(row_numbers(a), column_numbers(a)), lu.factors, 0), {-1});
  return where(equal(lu.pivots, column_numbers(lu.pivots)), diagonal, -diagonal);
}

}  // namespace

LuFactors lu_factor(const Tensor& a) {
  Tensor factors = wide_matrices("lu_factor", a);
  const Tensor rows = row_numbers(a);
  const Tensor columns = column_numbers(a);
  Tensor order = broadcast_to(rows, with_length(a.shape(), a.ndim() - 1, 1));
  Tensors pivots;
  for (std::int64_t place = 0; place < std::min(a.dim(-2), a.dim(-1)); ++place) {
    const Tensor sizes = where(rows >= place, abs(column_at(factors, place)), -1);
    const Tensor pivot = astype(argmax(sizes, -2, true), DType::Int32);
    const Tensor swap = where(equal(rows, place), pivot, where(equal(rows, pivot), place, rows));
    factors = take_along_axis_unchecked(factors, swap, -2);
    order = take_along_axis_unchecked(order, swap, -2);
    pivots.push_back(squeeze(pivot, -1));

    const Tensor column = column_at(factors, place);
    const Tensor divisor = row_at(column, place);
    // Below a pivot of zero all is zero, and nothing is left to eliminate.
    const Tensor multipliers = column / where(equal(divisor, 0), 1, divisor);
    const Tensor reduced =
        where(equal(columns, place), multipliers, factors - multipliers * row_at(factors, place));
    factors = where((rows > place) & (columns >= place), reduced, factors);
  }
  return {factors, concat(pivots, -1), squeeze(order, -1)};
}

Tensor cholesky(const Tensor& a) {
  Tensor factor = square_matrices("cholesky", a);
  const Tensor rows = row_numbers(a);
  const Tensor columns = column_numbers(a);
  for (std::int64_t place = 0; place < a.dim(-1); ++place) {
    const Tensor given = column_at(factor, place);
    const Tensor column = where(rows >= place, given, 0) / sqrt(row_at(given, place));
    factor = where(columns > place, factor - column * matrix_transpose(column),
                   where(equal(columns, place), column, factor));
  }
  return factor;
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
