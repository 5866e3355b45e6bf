/// Linear systems, on the last two axes. The others broadcast, and results have at least 32 bits.
///
/// Each column is a few whole-matrix steps, so these run on every device, and can be compiled and
/// differentiated. They loop over the columns, and suit many small matrices better than a large
/// one.
#pragma once

#include "winesap/tensor.hpp"

namespace winesap {

struct LuFactors {
  /// U, and below its diagonal L, whose own diagonal is ones.
  Tensor factors;
  /// Step i swapped the rows i and pivots[i].
  Tensor pivots;
  /// Row i of L @ U is row order[i] of the matrix.
  Tensor order;
};

/// Gaussian elimination with partial pivoting.
LuFactors lu_factor(const Tensor& a);
/// The lower triangular L with L @ transpose(L) = a, from the lower triangle of `a`. It holds NaN
/// if `a` is not positive definite.
Tensor cholesky(const Tensor& a);

/// The matrix x with a @ x = b. A singular `a` gives infinities or NaN.
Tensor solve(const Tensor& a, const Tensor& b);
/// As `solve`, but reads only one triangle of `a`.
Tensor solve_triangular(const Tensor& a, const Tensor& b, bool lower);

Tensor det(const Tensor& a);

struct SignedLogarithm {
  Tensor sign;
  Tensor logarithm;
};

/// The determinant as `sign * exp(logarithm)`, which cannot overflow.
SignedLogarithm slogdet(const Tensor& a);

}  // namespace winesap
