#include "winesap/nn/init.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>

#include "graph/shape.hpp"
#include "nn/state.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::nn::init {
namespace {

void fill(const Variable& variable, const std::function<Tensor(const Shape&)>& make) {
  if (!is_floating(variable.dtype())) {
    throw TypeError(
        text("init: the variable is {}, but must be floating", to_string(variable.dtype())));
  }
  if (element_count(variable.shape()) == 0) return;
  const DeviceScope scope(variable.device());
  assign_converted(variable, make(variable.shape()));
}

void require_two_axes(const Variable& variable, bool or_more) {
  const std::size_t axes = variable.shape().size();
  if (axes == 2 || (or_more && axes > 2)) return;
  throw ShapeError(text("init: the variable is {}, but must have two axes{}",
                        to_string(variable.shape()), or_more ? " or more" : ""));
}

double fan_of(const Variable& variable, Fan mode) {
  require_two_axes(variable, true);
  return static_cast<double>(
      element_count(with_length(variable.shape(), mode == Fan::In ? 0 : 1, 1)));
}

double xavier_deviation(const Variable& variable, double gain) {
  return gain * std::sqrt(2 / (fan_of(variable, Fan::In) + fan_of(variable, Fan::Out)));
}

void uniform_with_deviation(const Variable& variable, double deviation) {
  uniform_(variable, -deviation * std::numbers::sqrt3, deviation * std::numbers::sqrt3);
}

/// Gram and Schmidt's method, on rows that are no more than their length.
void orthonormalize(std::vector<double>& rows, std::int64_t length) {
  const auto dot = [&](auto a, auto b) { return std::transform_reduce(a, a + length, b, 0.0); };
  for (auto row = rows.begin(); row != rows.end(); row += length) {
    for (auto earlier = rows.begin(); earlier != row; earlier += length) {
      const double shared = dot(row, earlier);
      for (std::int64_t i = 0; i < length; ++i) row[i] -= shared * earlier[i];
    }
    const double norm = std::sqrt(dot(row, row));
    std::for_each(row, row + length, [&](double& element) { element /= norm; });
  }
}

}  // namespace

double calculate_gain(std::string_view nonlinearity, std::optional<double> param) {
  if (nonlinearity == "linear" || nonlinearity == "sigmoid" || nonlinearity.starts_with("conv")) {
    return 1;
  }
  if (nonlinearity == "tanh") return 5.0 / 3;
  if (nonlinearity == "relu") return std::numbers::sqrt2;
  if (nonlinearity == "selu") return 0.75;
  if (nonlinearity == "leaky_relu") return std::sqrt(2 / (1 + std::pow(param.value_or(0.01), 2)));
  throw UsageError(
      text("init: no gain is known for \"{}\"; use linear, sigmoid, tanh, relu, leaky_relu or selu",
           nonlinearity));
}

void constant_(const Variable& variable, double value) {
  fill(variable, [&](const Shape& shape) { return full(shape, value, variable.dtype()); });
}

void uniform_(const Variable& variable, double a, double b) {
  fill(variable, [&](const Shape& shape) { return random::uniform(shape, a, b); });
}

void normal_(const Variable& variable, double mean, double deviation) {
  fill(variable, [&](const Shape& shape) { return random::normal(shape, mean, deviation); });
}

void trunc_normal_(const Variable& variable, double mean, double deviation, double a, double b) {
  fill(variable,
       [&](const Shape& shape) { return random::truncated_normal(shape, mean, deviation, a, b); });
}

void eye_(const Variable& variable) {
  require_two_axes(variable, false);
  fill(variable, [](const Shape& shape) {
    return equal(expand_dims(arange(shape[0]), 1), arange(shape[1]));
  });
}

void xavier_uniform_(const Variable& variable, double gain) {
  uniform_with_deviation(variable, xavier_deviation(variable, gain));
}

void xavier_normal_(const Variable& variable, double gain) {
  normal_(variable, 0, xavier_deviation(variable, gain));
}

void kaiming_uniform_(const Variable& variable, double a, Fan mode, std::string_view nonlinearity) {
  uniform_with_deviation(variable,
                         calculate_gain(nonlinearity, a) / std::sqrt(fan_of(variable, mode)));
}

void kaiming_normal_(const Variable& variable, double a, Fan mode, std::string_view nonlinearity) {
  normal_(variable, 0, calculate_gain(nonlinearity, a) / std::sqrt(fan_of(variable, mode)));
}

void orthogonal_(const Variable& variable, double gain) {
  require_two_axes(variable, true);
  fill(variable, [&](const Shape& shape) {
    const std::int64_t columns = element_count(shape) / shape[0];
    const Shape wide{std::min<Size>(shape[0], columns), std::max<Size>(shape[0], columns)};
    std::vector<double> rows = random::normal(wide).to_vector<double>();
    orthonormalize(rows, wide[1]);
    const Tensor basis = upload_reals(rows, wide, variable.dtype(), variable.device());
    return reshape(shape[0] > columns ? matrix_transpose(basis) : basis, shape) * gain;
  });
}

}  // namespace winesap::nn::init
