#include "models/op_workloads.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "support/text.hpp"
#include "winesap/autodiff.hpp"
#include "winesap/error.hpp"
#include "winesap/nn/attention.hpp"
#include "winesap/ops.hpp"
#include "winesap/random.hpp"

namespace winesap::nn {
namespace {

Tensor random_operand(const Shape& shape, DType dtype) {
  return astype(random::uniform(shape, -1, 1), dtype);
}

/// Each step leaves the results of `function` in variables.
Workload keeping_results(const Function& function, const Tensors& arguments, double flops) {
  Variables results;
  Tensors state = arguments;
  for (const Tensor& result : function(arguments))
    state.push_back(results.emplace_back(zeros_like(result)).value());
  evaluate(state);
  const auto step = [function, results](const Tensors& operands) {
    const Tensors values = function(operands);
    for (std::size_t place = 0; place < values.size(); ++place)
      results[place].assign(values[place]);
    return Tensors{};
  };
  return {compile(step), arguments, results[0], flops};
}

Workload with_gradients(const Function& function, Tensors arguments, double flops) {
  const Tensor model = function(arguments)[0];
  arguments.push_back(random_operand(model.shape(), model.dtype()));
  const auto both = [function](const Tensors& x) {
    ValuesAndGradients result = vjp(function, {x.begin(), x.end() - 1}, {x.back()});
    result.values.insert(result.values.end(), result.gradients.begin(), result.gradients.end());
    return result.values;
  };
  return keeping_results(both, arguments, flops);
}

double product_of(const Shape& sizes) {
  double product = 1;
  for (const std::int64_t size : sizes) product *= static_cast<double>(size);
  return product;
}

Workload sized_matmul(const Shape& sizes, DType dtype) {
  return keeping_results(
      [](const Tensors& x) -> Tensors { return {matmul(x[0], x[1])}; },
      {random_operand({sizes[0], sizes[2]}, dtype), random_operand({sizes[2], sizes[1]}, dtype)},
      2 * product_of(sizes));
}

/// The images are channels-last, as they are between the layers of a model.
Workload sized_convolution(const Shape& sizes, DType dtype) {
  const std::int64_t side = sizes[2];
  const std::int64_t kernel = sizes[4];
  const Conv2dOptions options{.stride = sizes[5], .padding = kernel / 2, .groups = sizes[6]};
  const Shape weight{sizes[3], sizes[1] / options.groups, kernel, kernel};
  const std::int64_t out_side = (side + kernel / 2 * 2 - kernel) / sizes[5] + 1;
  return with_gradients(
      [options](const Tensors& x) -> Tensors {
        return {moveaxis(conv2d(moveaxis(x[0], -1, 1), x[1], {}, options), 1, -1)};
      },
      {random_operand({sizes[0], side, side, sizes[1]}, dtype), random_operand(weight, dtype)},
      6 * product_of(weight) * product_of({sizes[0], out_side, out_side}));
}

Workload sized_attention(const Shape& sizes, DType dtype) {
  return with_gradients(
      [](const Tensors& x) -> Tensors {
        return {functional::scaled_dot_product_attention(x[0], x[1], x[2], {.is_causal = true})};
      },
      {random_operand(sizes, dtype), random_operand(sizes, dtype), random_operand(sizes, dtype)},
      0);
}

struct OpForm {
  std::string_view prefix;
  std::string_view sizes;
  Workload (*make)(const Shape&, DType);
};

constexpr std::array<OpForm, 3> kOpForms{
    {{"matmul-", "ROWSxCOLUMNSxINNER", sized_matmul},
     {"conv-", "BATCHxINxSIDExOUTxKERNELxSTRIDExGROUPS", sized_convolution},
     {"attention-", "BATCHxHEADSxLENGTHxFEATURES", sized_attention}}};

const OpForm* find_op_form(std::string_view name) {
  const auto* form = std::ranges::find_if(
      kOpForms, [&](const OpForm& one) { return name.starts_with(one.prefix); });
  return form == kOpForms.end() ? nullptr : form;
}

Shape read_op_sizes(const OpForm& form, std::string_view name) {
  Shape sizes(std::ranges::count(form.sizes, 'x') + 1);
  const std::string numbers = text("{}x", name.substr(form.prefix.size()));
  const char* next = numbers.data();
  const char* const end = next + numbers.size();
  for (Size& size : sizes) {
    int number = 0;
    next = std::from_chars(next, end, number).ptr;
    if (next == end || *next != 'x') break;
    ++next;
    size = number;
  }
  if (next != end || std::ranges::min(sizes) < 1) {
    throw UsageError(text("\"{}\" is not a workload; write {}{}, with sizes from 1 up", name,
                          form.prefix, form.sizes));
  }
  return sizes;
}

}  // namespace

std::string describe_op_workloads() {
  return join(kOpForms, ", ",
              [](const OpForm& form) { return text("{}{}", form.prefix, form.sizes); });
}

bool is_op_workload(std::string_view name) {
  const OpForm* form = find_op_form(name);
  return form != nullptr && !read_op_sizes(*form, name).empty();
}

Workload make_op_workload(std::string_view name, DType precision) {
  const OpForm& form = *find_op_form(name);
  return form.make(read_op_sizes(form, name), precision);
}

}  // namespace winesap::nn
