#include "ops/random_graph.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/arithmetic.hpp"
#include "verify/inputs.hpp"
#include "winesap/compile.hpp"
#include "winesap/ops.hpp"

namespace winesap::verify {
namespace {

constexpr std::int64_t kMostElements = 3000;
constexpr int kMostAxes = 5;
constexpr int kDeepestNesting = 2;

/// Grows a pool of float32 values, each from earlier ones. The choices depend on the seed alone,
/// and no two are made within one expression, so every compiler builds the same graph.
class GraphBuilder {
 public:
  /// With `recorded`, the builder makes up its own arguments and variables, and notes them there.
  GraphBuilder(std::uint64_t seed, Tensors arguments, Variables variables, GraphData* recorded)
      : dice_(seed),
        data_dice_(~seed),
        arguments_(std::move(arguments)),
        variables_(std::move(variables)),
        recorded_(recorded) {}

  Tensors build() {
    Shape shape(roll(1, 5));
    for (Size& length : shape) length = roll_length(shape.size() > 2 ? 7 : 40);
    pool_.push_back(fresh(shape));
    Tensors results = {grow(roll(2, 14))};
    while (one_in(2)) results.push_back(pick());
    for (std::size_t i = 0; i < variables_used_; ++i) {
      if (!one_in(4)) update(variables_[i]);
    }
    return results;
  }

 private:
  int roll(std::int64_t low, std::int64_t high) {
    return static_cast<int>(dice_.integer(low, high));
  }
  bool one_in(int count) { return roll(0, count) == 0; }
  int roll_axis(const Tensor& x) { return roll(0, x.ndim()); }
  /// Half are multiples of four, for which kernels take other paths.
  std::int64_t roll_length(int longest) {
    return one_in(2) ? roll(1, longest) : round_up(roll(1, longest), 4);
  }

  Tensor pick() { return one_in(3) ? pool_[roll(0, std::ssize(pool_))] : pool_.back(); }

  /// A new argument, or the value of a new variable.
  Tensor fresh(const Shape& shape) {
    const bool is_variable = one_in(3);
    if (recorded_ != nullptr) {
      const Array data = reals(shape).make(data_dice_);
      (is_variable ? recorded_->variables : recorded_->arguments).push_back(data);
      if (is_variable) variables_.emplace_back(data.upload());
      if (!is_variable) arguments_.push_back(data.upload());
    }
    return is_variable ? variables_[variables_used_++].value() : arguments_[arguments_used_++];
  }

  /// `x` in another shape, repeated or cut short as need be.
  static Tensor refit(const Tensor& x, const Shape& shape) {
    const std::int64_t size =
        std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
    const Tensor repeated = broadcast_to(flatten(x), {divide_up(size, x.size()), x.size()});
    return reshape(slice(flatten(repeated), 0, 0, size), shape);
  }

  /// A value of the given shape, old or new.
  Tensor shaped(const Shape& shape) {
    Tensors matches = pool_;
    std::erase_if(matches, [&](const Tensor& x) { return x.shape() != shape; });
    if (!matches.empty() && !one_in(3)) return matches[roll(0, std::ssize(matches))];
    if (one_in(3)) return refit(pick(), shape);
    if (shape.size() < 2 || !one_in(3)) return fresh(shape);
    Shape transposed = shape;
    std::swap(transposed[shape.size() - 1], transposed[shape.size() - 2]);
    return matrix_transpose(fresh(transposed));
  }

  /// A value that broadcasts to the shape of `x`.
  Tensor beside(const Tensor& x) {
    Shape shape = x.shape();
    for (Size& length : shape) length = one_in(5) ? Size(1) : length;
    return shaped(shape);
  }

  /// Valid indices into `length` elements, some negative. They follow the data where they can.
  Tensor indices(const Shape& shape, std::int64_t length) {
    const Tensor source =
        one_in(2) ? fresh(shape) : refit(arange(17, DType::Float32) * 0.0625, shape);
    const DType dtype = one_in(2) ? DType::Int32 : DType::Int64;
    return astype(source * 64, dtype) % (2 * length) - length;
  }

  Tensor grow(int steps) {
    using Step = Tensor (GraphBuilder::*)(const Tensor&);
    static constexpr std::array<Step, 16> kSteps = {
        &GraphBuilder::unary,   &GraphBuilder::unary,   &GraphBuilder::binary,
        &GraphBuilder::binary,  &GraphBuilder::binary,  &GraphBuilder::view,
        &GraphBuilder::view,    &GraphBuilder::view,    &GraphBuilder::reduce,
        &GraphBuilder::reduce,  &GraphBuilder::product, &GraphBuilder::window,
        &GraphBuilder::indexed, &GraphBuilder::derive,  &GraphBuilder::branch,
        &GraphBuilder::product};
    for (int done = 0; done < steps; ++done) {
      const Step step = kSteps[roll(0, kSteps.size())];
      const Tensor x = pick();
      const Tensor result = (this->*step)(x.ndim() == 0 ? expand_dims(x, 0) : x);
      if (result.size() <= kMostElements && result.ndim() <= kMostAxes) pool_.push_back(result);
      if (variables_used_ > 0 && gradients_open_ == 0 && one_in(8)) {
        const Variable variable = variables_[roll(0, static_cast<int>(variables_used_))];
        update(variable);
        pool_.insert(pool_.begin(), variable.value());
      }
    }
    return pool_.back();
  }

  /// Grows a few values from `x`, and forgets all but the last.
  Tensor grow_apart(const Tensor& x) {
    const Tensors outside = pool_;
    pool_.push_back(x);
    ++nesting_;
    Tensor result = grow(roll(1, 6));
    --nesting_;
    pool_ = outside;
    return result;
  }

  /// Takes a copy, as finding the new value may add variables.
  void update(Variable variable) {  // NOLINT(performance-unnecessary-value-param)
    const Tensor old = variable.value();
    const Tensor change = shaped(old.shape());
    switch (roll(0, 4)) {
      case 0: variable.assign(change); break;
      case 1: variable.assign(old.ndim() == 0 ? -old : flip(old, {-1}) + change); break;
      default: variable.assign(old - 0.5 * change);
    }
  }

  Tensor unary(const Tensor& x) {
    switch (roll(0, 10)) {
      case 0: return tanh(x);
      case 1: return exp(minimum(x, 2));
      case 2: return log(square(x) + 1);
      case 3: return sqrt(abs(x) + 0.5);
      case 4: return maximum(x, 0);
      case 5: return -x;
      case 6: return astype(astype(x, DType::Float16), DType::Float32);
      case 7: return astype(astype(x * 50, DType::Int8) * 3, DType::Float32) / 128 + x;
      case 8: return x * roll(-1, 3);
      default: return x + roll(-1, 2);
    }
  }

  Tensor binary(const Tensor& x) {
    const Tensor y = beside(x);
    switch (roll(0, 7)) {
      case 0: return y - x;
      case 1: return x * y;
      case 2: return x / (square(y) + 1);
      case 3: return maximum(x, y);
      case 4: return where(y > 0.3, x, y * 2);
      case 5: return x * y + beside(x);
      default: return x + y;
    }
  }

  Tensor view(const Tensor& x) {
    const int axis = roll_axis(x);
    const std::int64_t length = x.dim(axis);
    const int amount = roll(0, 4);
    Shape shape = x.shape();
    switch (roll(0, 9)) {
      case 0: return flip(x, {axis});
      case 1: return flatten(x, axis);
      case 2: return slice(x, axis, roll(0, length / 2 + 1) % length, length, std::max(amount, 1));
      case 3: {
        Padding widths(x.ndim());
        widths[axis] = {amount, roll(0, 5)};
        return pad(x, widths, roll(0, 2));
      }
      case 4:
        shape.insert(shape.begin() + axis, amount + 1);
        return broadcast_to(expand_dims(x, axis), shape);
      case 5:
        shape[axis] = std::gcd(x.size(), std::int64_t{amount + 2});
        return reshape(x, one_in(2) ? Shape{shape[axis], -1} : Shape{-1, shape[axis]});
      case 6: shape[axis] = amount + 1; return concat({x, shaped(shape)}, axis);
      default: return moveaxis(x, axis, roll_axis(x));
    }
  }

  Tensor reduce(const Tensor& x) {
    Axes axes = {roll_axis(x)};
    const int second = roll_axis(x);
    if (second != axes[0] && one_in(2)) axes.push_back(second);
    const bool keepdims = one_in(2);
    switch (roll(0, 8)) {
      case 0: return max(x, axes, keepdims);
      case 1: return x - min(x, axes, true);
      case 2: return softmax(x, second);
      case 3: return (x - mean(x, axes, true)) / sqrt(var(x, axes, true) + 1);
      case 4: return prod(1 + tanh(x) / 64, axes, keepdims);
      case 5: return mean(x, axes, keepdims);
      default: return sum(x, axes, keepdims) / 4;
    }
  }

  Tensor product(const Tensor& x) {
    if (x.ndim() > 1 && one_in(6)) return matmul(matrix_transpose(x), x) / x.dim(-2);
    const bool on_left = x.ndim() == 1 || one_in(2);
    Shape shape = x.ndim() > 2 && one_in(2) ? x.shape() : Shape(2);
    shape[shape.size() - (on_left ? 2 : 1)] = x.dim(on_left ? -1 : -2);
    shape[shape.size() - (on_left ? 1 : 2)] = roll_length(x.size() > 200 ? 5 : 20);
    const Tensor other = shaped(shape);
    return (on_left ? matmul(x, other) : matmul(other, x)) / 2;
  }

  Tensor window(const Tensor& x) {
    const Tensor image =
        x.ndim() == 4 ? x : shaped({roll(1, 3), roll_length(5), roll(2, 8), roll(2, 8)});
    const Size2d kernel = {roll(1, std::min<std::int64_t>(image.dim(2), 3) + 1),
                           roll(1, std::min<std::int64_t>(image.dim(3), 3) + 1)};
    const Size2d stride = {roll(1, 3), roll(1, 3)};
    const Size2d padding = {roll(0, kernel.height / 2 + 1), roll(0, kernel.width / 2 + 1)};
    if (one_in(3)) return max_pool2d(image, kernel, {stride, padding});
    if (one_in(4)) return avg_pool2d(image, kernel, {stride, padding});
    const std::int64_t groups = image.dim(1) % 2 == 0 && one_in(3) ? 2 : 1;
    const Tensor weight =
        shaped({groups * roll_length(5), image.dim(1) / groups, kernel.height, kernel.width});
    return conv2d(image, weight, {}, {.stride = stride, .padding = padding, .groups = groups}) / 2;
  }

  Tensor indexed(const Tensor& x) {
    const int axis = roll_axis(x);
    Shape shape = x.shape();
    shape[axis] = roll_length(6);
    if (one_in(3)) return take(x, indices({shape[axis]}, x.dim(axis)), axis);
    const Tensor positions = indices(shape, x.dim(axis));
    if (one_in(3)) return take_along_axis(x, positions, axis);
    const Tensor updates = shaped(shape);
    return one_in(2) ? scatter(x, positions, updates, axis)
                     : scatter_add(x, positions, updates, axis);
  }

  Tensor derive(const Tensor& x) {
    if (nesting_ == kDeepestNesting) return x;
    ++gradients_open_;
    const auto loss = [&](const Tensors& inputs) {
      const Tensor result = grow_apart(inputs[0]);
      return sum(result * beside(result));
    };
    const Tensor gradient = grad(loss, {x})[0];
    --gradients_open_;
    return one_in(2) ? x - 0.5 * gradient : gradient;
  }

  Tensor branch(const Tensor& x) {
    if (nesting_ == kDeepestNesting) return x;
    const Tensor predicate = fresh({}) > 0;
    const auto side = [&]() -> Tensors { return {refit(grow_apart(x), x.shape())}; };
    return cond(predicate, side, side)[0];
  }

  Dice dice_;
  Dice data_dice_;
  Tensors arguments_;
  Variables variables_;
  GraphData* recorded_;
  std::size_t arguments_used_ = 0;
  std::size_t variables_used_ = 0;
  Tensors pool_;
  int nesting_ = 0;
  int gradients_open_ = 0;
};

}  // namespace

GraphData make_graph_data(std::uint64_t seed) {
  GraphData data;
  GraphBuilder(seed, {}, {}, &data).build();
  return data;
}

Tensors build_random_graph(std::uint64_t seed, const Tensors& arguments,
                           const Variables& variables) {
  return GraphBuilder(seed, arguments, variables, nullptr).build();
}

}  // namespace winesap::verify
