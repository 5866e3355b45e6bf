/// A transform is cut into short ones, and each of those is a matmul with a table from the host.
/// The factors and the tables depend on the transform's length, so that is pinned.
#include "winesap/ops/signal.hpp"

#include <bit>
#include <cmath>
#include <functional>
#include <numbers>

#include "graph/shape.hpp"
#include "ops/common.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

constexpr std::int64_t kLongestRadix = 32;
/// Beyond this, three transforms of a power of two cost less than one table.
constexpr std::int64_t kLongestDensePrime = 256;

ComplexPair on_both(const ComplexPair& x, const std::function<Tensor(const Tensor&)>& function) {
  return {function(x.real), function(x.imag)};
}

ComplexPair conjugate(const ComplexPair& x) { return {x.real, -x.imag}; }

ComplexPair complex_product(const ComplexPair& a, const ComplexPair& b) {
  return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

/// exp(-2 pi i * steps(position) / period), in the dtype of `model`.
ComplexPair roots_of_unity(const Tensor& model, const Shape& shape, std::int64_t period,
                           const std::function<std::int64_t(std::int64_t)>& steps) {
  std::vector<double> cosines;
  std::vector<double> sines;
  for (std::int64_t position = 0; position < element_count(shape); ++position) {
    const std::int64_t step = steps(position) % period;
    const double turns = static_cast<double>(step) / static_cast<double>(period);
    const double cosine = std::cos(2 * std::numbers::pi * turns);
    const double sine = -std::sin(2 * std::numbers::pi * turns);
    // On the axes the roots are exact, and their zeros should be too.
    const bool on_axis = 4 * step % period == 0;
    cosines.push_back(on_axis ? std::round(cosine) : cosine);
    sines.push_back(on_axis ? std::round(sine) : sine);
  }
  const auto upload = [&](const std::vector<double>& values) {
    if (model.dtype() == DType::Float64) return Tensor::from(values, shape);
    return Tensor::from(std::vector<float>(values.begin(), values.end()), shape);
  };
  return {upload(cosines), upload(sines)};
}

ComplexPair twiddles(const Tensor& model, std::int64_t rows, std::int64_t columns,
                     std::int64_t period) {
  return roots_of_unity(model, {rows, columns}, period, [&](std::int64_t position) {
    return position / columns * (position % columns);
  });
}

/// The largest factor that is a short radix, or else the smallest one.
std::int64_t first_radix(std::int64_t length) {
  for (std::int64_t radix = kLongestRadix; radix > 1; --radix) {
    if (length % radix == 0) return radix;
  }
  for (std::int64_t radix = kLongestRadix; radix * radix <= length; ++radix) {
    if (length % radix == 0) return radix;
  }
  return length;
}

ComplexPair transform_rows(const ComplexPair& x);

ComplexPair transform_densely(const ComplexPair& x) {
  const std::int64_t length = x.real.dim(-1);
  const ComplexPair table = twiddles(x.real, length, length, length);
  return {matmul(x.real, table.real) - matmul(x.imag, table.imag),
          matmul(x.real, table.imag) + matmul(x.imag, table.real)};
}

/// Cooley and Tukey: down the columns of [radix, rest], a twiddle, and then along the rows.
ComplexPair transform_in_two(const ComplexPair& x, std::int64_t radix) {
  const Shape shape = x.real.shape();
  const std::int64_t rest = shape.back() / radix;
  const Shape grid = joined(with_length(shape, x.real.ndim() - 1, radix), {rest});
  const ComplexPair columns = transform_rows(
      on_both(x, [&](const Tensor& part) { return matrix_transpose(reshape(part, grid)); }));
  const ComplexPair turned = complex_product(columns, twiddles(x.real, rest, radix, shape.back()));
  return on_both(transform_rows(on_both(turned, matrix_transpose)),
                 [&](const Tensor& part) { return reshape(matrix_transpose(part), shape); });
}

/// Bluestein: the transform is a convolution with a chirp, which can be padded to any length.
ComplexPair transform_by_chirp(const ComplexPair& x) {
  const std::int64_t length = x.real.dim(-1);
  const auto padded =
      static_cast<std::int64_t>(std::bit_ceil(2 * static_cast<std::uint64_t>(length)));
  const ComplexPair chirp = roots_of_unity(x.real, {length}, 2 * length,
                                           [](std::int64_t place) { return place * place; });
  const ComplexPair filter = roots_of_unity(x.real, {padded}, 2 * length, [&](std::int64_t place) {
    const std::int64_t distance = std::min(place, padded - place);
    return distance * distance;
  });
  Padding widths(x.real.ndim());
  widths.back().second = padded - length;
  const ComplexPair signal =
      on_both(complex_product(x, chirp), [&](const Tensor& part) { return pad(part, widths); });
  const ComplexPair filtered = ifft(complex_product(fft(signal), fft(conjugate(filter))));
  return complex_product(
      on_both(filtered, [&](const Tensor& part) { return slice(part, -1, 0, length); }), chirp);
}

ComplexPair transform_rows(const ComplexPair& x) {
  const std::int64_t length = x.real.dim(-1);
  const std::int64_t radix = first_radix(length);
  if (radix < length) return transform_in_two(x, radix);
  return length <= kLongestDensePrime ? transform_densely(x) : transform_by_chirp(x);
}

ComplexPair fourier(std::string_view op, const ComplexPair& x, bool divides) {
  if (x.real.shape() != x.imag.shape() || x.real.ndim() == 0 || x.real.length(-1) == 0) {
    throw ShapeError(
        text("{}: the parts {} and {} must have one shape, with a last axis of 1 or more", op,
             to_string(x.real.shape()), to_string(x.imag.shape())));
  }
  const DeviceScope device(x.real.device());
  const AutocastScope full_precision(DType::Float32);
  const DType dtype = promote_types(floating_dtype(x.real), floating_dtype(x.imag));
  const ComplexPair wide =
      on_both(x, [&](const Tensor& part) { return as_wide_floating(astype(part, dtype)); });
  return on_both(transform_rows(wide), [&](const Tensor& part) {
    return astype(divides ? part / part.length(-1) : part, dtype);
  });
}

Window checked_window(std::string_view op, const Window& window, Size length) {
  if (window.size < 1 || window.stride < 1 || window.dilation < 1 || length < 1 ||
      window.size - 1 > (length - 1) / window.dilation) {
    throw ShapeError(
        text("{}: no window of size {}, stride {} and dilation {} fits into {} elements", op,
             window.size, window.stride, window.dilation, length));
  }
  return window;
}

}  // namespace

ComplexPair fft(const ComplexPair& x) { return fourier("fft", x, false); }

ComplexPair ifft(const ComplexPair& x) { return conjugate(fourier("ifft", conjugate(x), true)); }

Tensor sliding_windows(const Tensor& x, int axis, Size size, Size stride, std::int64_t dilation) {
  constexpr std::string_view kOp = "sliding_windows";
  const int along = normalize_axis(kOp, axis, x.ndim());
  return windows(x, checked_window(kOp, {along, size, stride, dilation}, x.length(along)));
}

Tensor overlap_add(const Tensor& x, int axis, Size length, Size stride, std::int64_t dilation) {
  constexpr std::string_view kOp = "overlap_add";
  const int along = normalize_axis(kOp, axis, x.ndim());
  const Size size = x.length(normalize_axis(kOp, along + 1, x.ndim()));
  const Window window = checked_window(kOp, {along, size, stride, dilation}, length);
  if (window_count(length, size, stride, dilation) != x.length(along)) {
    throw ShapeError(text("{}: {} elements have {} windows, and {} holds {}", kOp, length,
                          window_count(length, size, stride, dilation), to_string(x.shape()),
                          x.length(along)));
  }
  Shape shape = with_length(x.shape(), along, length);
  shape.erase(shape.begin() + along + 1);
  // A sum over no axes only widens bools and narrow integers.
  return astype(make_tensor({Op::Fold, {sum(x, {})}, window, shape}), x.dtype());
}

}  // namespace winesap
