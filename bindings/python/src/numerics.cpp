/// Special functions, Fourier transforms, linear systems and moments.
#include <nanobind/stl/tuple.h>

#include "binding.hpp"
#include "graph/node.hpp"
#include "graph/shape.hpp"
#include "ops/composites/standardize.hpp"
#include "support/environment.hpp"
#include "winesap/ops/linalg.hpp"
#include "winesap/ops/signal.hpp"
#include "winesap/ops/special.hpp"

namespace winesap::python {
namespace {

void bind_signals(nb::module_& module) {
  define(module, "fft", [](const Tensor& real, const Tensor& imag, bool inverse) {
    const ComplexPair result = inverse ? ifft({real, imag}) : fft({real, imag});
    return std::pair(result.real, result.imag);
  });
  define(module, "sliding_windows", sliding_windows);
  define(module, "overlap_add", overlap_add);
}

void bind_linear_systems(nb::module_& module) {
  define(module, "lu_factor", [](const Tensor& a) {
    const LuFactors lu = lu_factor(a);
    return std::tuple(lu.factors, lu.pivots, lu.order);
  });
  define(module, "cholesky", cholesky);
  define(module, "solve", solve);
  define(module, "solve_triangular", solve_triangular);
  define(module, "det", det);
  define(module, "slogdet", [](const Tensor& a) {
    const SignedLogarithm found = slogdet(a);
    return std::pair(found.sign, found.logarithm);
  });
}

}  // namespace

void bind_numerics(nb::module_& module) {
  define(module, "erfc", winesap::erfc);
  define(module, "erfinv", erfinv);
  define(module, "i0", i0);
  define(module, "lgamma", winesap::lgamma);
  define(module, "digamma", digamma);
  define(module, "polygamma", polygamma);
  define(module, "fmod", winesap::fmod);
  define(module, "ldexp", winesap::ldexp);
  define(module, "bitcast", bitcast);
  bind_signals(module);
  bind_linear_systems(module);
  define(
      module, "standardize",
      [](const Tensor& x, const Axes& axes, double eps, const std::optional<Tensor>& factor) {
        const Standardized found =
            standardize(x, normalize_axes("moments", axes, x.ndim()), eps, or_undefined(factor));
        return std::tuple(found.values, found.average, found.variance);
      },
      nb::arg(), nb::arg(), nb::arg(), nb::arg().none());
  define(module, "same_value", same_node);
  module.def("log_info", [](const std::string& message) { log_line(LogLevel::Info, message); });
}

}  // namespace winesap::python
