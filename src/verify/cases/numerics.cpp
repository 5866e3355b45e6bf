/// Special functions, Fourier transforms and linear systems.

#include "verify/cases/table.hpp"
#include "winesap/ops/linalg.hpp"
#include "winesap/ops/signal.hpp"
#include "winesap/ops/special.hpp"

namespace winesap::verify {
namespace {

void add_special_function_cases(const Family& family) {
  family
      .add("erfc and i0", {listed({0.5, 1.5, 3}), listed({0.25, -1, 15})},
           [](const Tensors& x) -> Tensors {
             return {erfc(x[0]) * exp(square(x[0])), log(i0(x[1]))};
           })
      .with_gradients()
      .gives(
          {{0.6156903442, 0.3215854165, 0.1790011512}, {0.0155643846, 0.2359143585, 12.7356691095}},
          2e-6);
  family
      .add("erfinv", {listed({0.25, -0.9, 0.001})},
           [](const Tensors& x) -> Tensors { return {erfinv(x[0])}; })
      .gives({{0.2253120550, -1.1630871537, 0.0008862272}}, 1e-6);
  // The reference's bounds grow too wide over Newton's steps to judge a gradient. It is known:
  // exp(erfinv(x)^2) sqrt(pi) / 2.
  family
      .add("the slope of erfinv", {listed({0.25, -0.9, 0.001})},
           [](const Tensors& x) {
             const auto inverse = [](const Tensors& y) { return Tensors{erfinv(y[0])}; };
             return vjp(inverse, x, {ones_like(x[0])}).gradients;
           })
      .gives({{0.932378235, 3.428042812, 0.886227621}}, 5e-6);
  family
      .add("the gamma function's relatives", {listed({0.3, 1.2, 12.5, -1.4})},
           [](const Tensors& x) -> Tensors {
             return {lgamma(x[0]), digamma(x[0]), polygamma(2, x[0])};
           })
      .with_gradients()
      .gives({{1.095798, -0.08537409, 18.73435, 0.9780524},
              {-3.502524, -0.2890399, 2.485196, 1.673667},
              {-75.27254, -1.478036, -0.006932437, 22.01603}},
             5e-6);
  family
      .add("floats from bits", {listed({0x3F800000, -0x3FE00000, 0x7F800000}, DType::Int32)},
           [](const Tensors& x) -> Tensors {
             const Tensor floats = bitcast(x[0], DType::Float32);
             return {floats, bitcast(x[0], DType::Int16)};
           })
      .gives({{1, -2.5, kInfinity}, {0, 0x3F80, 0, -0x3FE0, 0, 0x7F80}});
}

void add_signal_cases(const Family& family) {
  family
      .add("known spectrum", {listed({1, 2, 0, -1}), listed({0, 1, 0, 0})},
           [](const Tensors& x) -> Tensors {
             const ComplexPair spectrum = fft({x[0], x[1]});
             return {spectrum.real, spectrum.imag, ifft(spectrum).real};
           })
      .gives({{2, 2, 0, 0}, {1, -3, -1, 3}, {1, 2, 0, -1}}, 1e-6);
  family
      .add("transform in two steps", {reals({2, 35}), reals({2, 35})},
           [](const Tensors& x) -> Tensors { return {fft({x[0], x[1]}).imag}; })
      .with_gradients();
  family
      .add("overlapping windows", {listed({1, 2, 3, 4, 5, 6})},
           [](const Tensors& x) -> Tensors {
             const Tensor cut = sliding_windows(x[0], 0, 3, 2);
             return {cut, overlap_add(cut, 0, 6, 2)};
           })
      .with_gradients()
      .gives({{1, 2, 3, 3, 4, 5}, {1, 2, 6, 4, 5, 0}});
}

void add_linear_system_cases(const Family& family) {
  family
      .add("solve with a swap", {listed({2, 2}, {1, 2, 4, 3}), listed({2, 1}, {5, 10})},
           [](const Tensors& x) -> Tensors { return {solve(x[0], x[1]), det(x[0])}; })
      .with_gradients()
      .gives({{1, 2}, {-5}}, 1e-6);
  family
      .add("cholesky", {listed({2, 2}, {4, 2, 2, 10})},
           [](const Tensors& x) -> Tensors { return {cholesky(x[0])}; })
      .with_gradients()
      .gives({{2, 0, 1, 3}}, 1e-6);
}

}  // namespace

void add_numerics_cases(const Family& family) {
  add_special_function_cases(family);
  add_signal_cases(family);
  add_linear_system_cases(family);
}

}  // namespace winesap::verify
