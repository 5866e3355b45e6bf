#include "nn/standardize.hpp"

#include "graph/shape.hpp"
#include "runtime/collectives.hpp"
#include "transforms/custom_vjp.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/ops.hpp"

namespace winesap::nn {
namespace {

struct Moments {
  Tensor average;
  Tensor variance;
};

/// The mean of the squares less the square of the mean would cancel in float32.
Moments two_pass_moments(const Tensor& x, const Axes& axes) {
  const Tensor average = mean(x, axes, true);
  return {average, mean(square(x - average), axes, true)};
}

/// The samples of a block, which is short enough to stay in the cache for its second pass, or 0
/// where blocks would not pay.
std::int64_t block_length(std::int64_t samples, std::int64_t features) {
  constexpr std::int64_t kCachedElements = 1 << 17;
  if (samples * features <= kCachedElements || samples < 1024) return 0;
  // A block could lie across two ranks.
  if (distributed::WholeBatchScope::is_active()) return 0;
  for (std::int64_t length = 128; length >= 16; --length) {
    if (samples % length == 0) return length;
  }
  return 0;
}

// Over the leading axes, a second pass would go back to memory. The moments of blocks combine
// exactly instead: the variance is the mean of theirs plus the variance of their means.
Moments find_moments(const Tensor& x, const Axes& axes) {
  const Shape kept = collapsed(x.shape(), axes);
  const std::int64_t features = element_count(kept);
  const bool leads = axes == all_axes(static_cast<int>(axes.size()));
  const std::int64_t length =
      leads && features > 0 ? block_length(x.size() / features, features) : 0;
  if (length == 0) return two_pass_moments(x, axes);
  const Moments blocks = two_pass_moments(reshape(x, {-1, length, features}), {1});
  const Tensor average = mean(blocks.average, {0}, true);
  const Tensor variance = mean(blocks.variance + square(blocks.average - average), {0}, true);
  return {reshape(average, kept), reshape(variance, kept)};
}

}  // namespace

Standardized standardize(const Tensor& x, const Axes& axes, double eps, const Tensor& factor) {
  const Moments moments = find_moments(x, axes);
  const Tensor scale = 1 / sqrt(moments.variance + eps);
  const Tensor values = (x - moments.average) * scale;
  const auto count = static_cast<double>(element_count(pick(x.shape(), axes)));
  const Tensor gain = factor.defined() ? factor : ones_like(scale);
  // Composed from the steps above, the gradient's sums would each wait for the one before.
  const auto pull_back = [=](const Tensors& gradients) -> Tensors {
    const Tensor& gradient = gradients[0];
    const Tensor total = sum(gradient, axes, true);
    const Tensor along_values = sum(gradient * values, axes, true);
    return {(gradient - total / count - values * (along_values / count)) * (scale * gain),
            reshape(along_values, gain.shape())};
  };
  const Tensor scaled = factor.defined() ? values * factor : values;
  return {replace_vjp({x, gain}, {scaled}, pull_back)[0], moments.average, moments.variance};
}

}  // namespace winesap::nn
