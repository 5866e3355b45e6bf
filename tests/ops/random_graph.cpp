#include "ops/random_graph.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "graph/shape.hpp"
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
  /// With `recorded`, the builder makes up its own arguments, variables and choices, and notes them
  /// there.
  GraphBuilder(const GraphData& data, Tensors arguments, Variables variables, GraphData* recorded)
      : data_(data),
        dice_(data.seed),
        data_dice_(~data.seed),
        arguments_(std::move(arguments)),
        variables_(std::move(variables)),
        recorded_(recorded) {}

  Tensors build() {
    Shape shape(roll(1, 5));
    for (Size& length : shape) length = roll_length(shape.size() > 2 ? 7 : 40);
    pool_.push_back(data_.varies ? stored(shape, false) : fresh(shape));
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

  /// What `choose` gave when the graph was first built.
  template <class Choose>
  std::int64_t planned(const Choose& choose) {
    if (recorded_ != nullptr) recorded_->choices.push_back(choose());
    return data_.choices[choices_used_++];
  }

  /// A new argument, or the value of a new variable, in the shape that it had at first.
  Tensor stored(const Shape& shape, bool is_variable) {
    if (recorded_ != nullptr) {
      const Array data = reals(shape).make(data_dice_);
      (is_variable ? recorded_->variables : recorded_->arguments).push_back(data);
      if (is_variable) variables_.emplace_back(data.upload());
      if (!is_variable) arguments_.push_back(data.upload());
    }
    return is_variable ? variables_[variables_used_++].value() : arguments_[arguments_used_++];
  }

  Tensor fresh(const Shape& shape) { return refit(stored(shape, one_in(3)), shape); }

  /// `x` in another shape, repeated or cut short as need be.
  static Tensor refit(const Tensor& x, const Shape& shape) {
    const Size size = element_count(shape);
    const Size given = element_count(x);
    if (is_same(size, given)) return reshape(x, shape);
    const Tensor repeated = broadcast_to(flatten(x), {divide_up(size, given), given});
    return reshape(slice(flatten(repeated), 0, 0, size), shape);
  }

  /// A value of the given shape, old or new.
  Tensor shaped(const Shape& shape) {
    Tensors matches = pool_;
    std::erase_if(matches,
                  [&](const Tensor& x) { return !planned([&] { return x.shape() == shape; }); });
    if (!matches.empty() && !one_in(3)) return refit(matches[roll(0, std::ssize(matches))], shape);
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
  Tensor indices(const Shape& shape, Size length) {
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
      const bool is_small = planned([&] { return result.size(); }) <= kMostElements;
      if (is_small && result.ndim() <= kMostAxes) pool_.push_back(result);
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
    const Size length = x.length(axis);
    const int amount = roll(0, 4);
    Shape shape = x.shape();
    switch (roll(0, 9)) {
      case 0: return flip(x, {axis});
      case 1: return flatten(x, axis);
      case 2: {
        const int start = roll(0, planned([&] { return x.dim(axis); }) / 2 + 1);
        return slice(x, axis, start % length, length, std::max(amount, 1));
      }
      case 3: {
        Padding widths(x.ndim());
        widths[axis] = {amount, roll(0, 5)};
        return pad(x, widths, roll(0, 2));
      }
      case 4:
        shape.insert(shape.begin() + axis, amount + 1);
        return broadcast_to(expand_dims(x, axis), shape);
      case 5: {
        const Size factor = planned([&] { return std::gcd(x.size(), std::int64_t{amount + 2}); });
        const Size rest = divide_up(element_count(x), factor);
        return refit(x, one_in(2) ? Shape{factor, rest} : Shape{rest, factor});
      }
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
    if (x.ndim() > 1 && one_in(6)) return matmul(matrix_transpose(x), x) / x.length(-2);
    const bool on_left = x.ndim() == 1 || one_in(2);
    Shape shape = x.ndim() > 2 && one_in(2) ? x.shape() : Shape(2);
    shape[shape.size() - (on_left ? 2 : 1)] = x.length(on_left ? -1 : -2);
    shape[shape.size() - (on_left ? 1 : 2)] =
        roll_length(planned([&] { return x.size(); }) > 200 ? 5 : 20);
    const Tensor other = shaped(shape);
    return (on_left ? matmul(x, other) : matmul(other, x)) / 2;
  }

  Tensor window(const Tensor& x) {
    Tensor image = x.ndim() == 4 ? x : shaped({roll(1, 3), roll_length(5), roll(2, 8), roll(2, 8)});
    const auto roll_kernel = [&](int axis) {
      return roll(1, planned([&] { return std::min<std::int64_t>(image.dim(axis), 3); }) + 1);
    };
    const Size2d kernel = {roll_kernel(2), roll_kernel(3)};
    const Size2d stride = {roll(1, 3), roll(1, 3)};
    const Size2d padding = {roll(0, kernel.height / 2 + 1), roll(0, kernel.width / 2 + 1)};
    image = pad(image, {{0, 0},
                        {0, 0},
                        {0, larger(kernel.height - image.length(2), 0)},
                        {0, larger(kernel.width - image.length(3), 0)}});
    if (one_in(3)) return max_pool2d(image, kernel, {stride, padding});
    if (one_in(4)) return avg_pool2d(image, kernel, {stride, padding});
    const std::int64_t groups = planned([&] { return image.dim(1) % 2; }) == 0 && one_in(3) ? 2 : 1;
    image = refit(image, with_length(image.shape(), 1, round_up(image.length(1), Size(groups))));
    const Tensor weight =
        shaped({groups * roll_length(5), image.length(1) / groups, kernel.height, kernel.width});
    return conv2d(image, weight, {}, {.stride = stride, .padding = padding, .groups = groups}) / 2;
  }

  Tensor indexed(const Tensor& x) {
    const int axis = roll_axis(x);
    Shape shape = x.shape();
    shape[axis] = roll_length(6);
    if (one_in(3)) return take(x, indices({shape[axis]}, x.length(axis)), axis);
    const Tensor positions = indices(shape, x.length(axis));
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

  const GraphData& data_;
  Dice dice_;
  Dice data_dice_;
  Tensors arguments_;
  Variables variables_;
  GraphData* recorded_;
  std::size_t choices_used_ = 0;
  std::size_t arguments_used_ = 0;
  std::size_t variables_used_ = 0;
  Tensors pool_;
  int nesting_ = 0;
  int gradients_open_ = 0;
};

}  // namespace

GraphData make_graph_data(std::uint64_t seed, bool varies) {
  GraphData data{{}, {}, seed, varies, {}};
  GraphBuilder(data, {}, {}, &data).build();
  return data;
}

Tensors build_random_graph(const GraphData& data, const Tensors& arguments,
                           const Variables& variables) {
  return GraphBuilder(data, arguments, variables, nullptr).build();
}

}  // namespace winesap::verify
