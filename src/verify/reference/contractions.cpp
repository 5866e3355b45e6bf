/// The primitives that combine many elements into one: reductions, products and convolution.

#include <algorithm>

#include "graph/scalar.hpp"
#include "verify/reference/primitives.hpp"
#include "verify/reference/rounding.hpp"

namespace winesap::verify {
namespace {

/// Calls `visit` with each element of `input` and the offset of the result that it goes into.
template <class Visit>
void for_each_reduced(const Array& input, const Axes& axes, const Visit& visit) {
  for_each_position(input.shape, [&](const Shape& position) {
    std::size_t offset = 0;
    for (int axis = 0; axis < std::ssize(position); ++axis) {
      if (std::find(axes.begin(), axes.end(), axis) != axes.end()) continue;
      offset = offset * input.shape[axis] + position[axis];
    }
    visit(input.at(position), offset);
  });
}

Element multiply_elements(const Element& first, const Element& second, DType dtype) {
  Sum product;
  product.add_product(first, second);
  return product.result(dtype);
}

/// Calls `visit` with the offsets in the image, the weight and the output of each term.
template <class Visit>
void for_each_term(const Convolution& convolution, const Array& image, const Array& weight,
                   const Array& output, const Visit& visit) {
  const Shape kernel(weight.shape.begin(), weight.shape.end() - 2);
  const std::int64_t group_inputs = weight.shape[kernel.size()];
  const std::int64_t outputs = weight.shape.back();
  const std::int64_t group_outputs = outputs / convolution.groups;

  Shape pixels = output.shape;
  pixels.back() = 1;
  for_each_position(pixels, [&](const Shape& pixel) {
    const std::size_t output_start = output.offset(pixel);
    for_each_position(kernel, [&](const Shape& tap) {
      Shape source = pixel;
      for (std::size_t axis = 0; axis < kernel.size(); ++axis) {
        source[axis + 1] = pixel[axis + 1] * convolution.strides[axis] +
                           tap[axis] * convolution.dilations[axis] - convolution.padding[axis];
        if (source[axis + 1] < 0 || source[axis + 1] >= image.shape[axis + 1]) return;
      }
      Shape first_weight = tap;
      first_weight.resize(weight.shape.size());
      const std::size_t image_start = image.offset(source);
      const std::size_t weight_start = weight.offset(first_weight);
      for (std::int64_t in = 0; in < group_inputs; ++in) {
        for (std::int64_t out = 0; out < outputs; ++out) {
          visit(image_start + out / group_outputs * group_inputs + in,
                weight_start + in * outputs + out, output_start + out);
        }
      }
    });
  });
}

}  // namespace

void compute_reduction(const Operation& node, const Array& input, Array& result) {
  const Axes& axes = node.get<Axes>();
  std::vector<Element>& results = result.elements;
  if (node.op == Op::ReduceSum) {
    std::vector<Sum> sums(results.size());
    for_each_reduced(input, axes, [&](const Element& x, std::size_t i) { sums[i].add(x); });
    store_sums(sums, result);
  } else if (node.op == Op::ReduceProduct) {
    const DType accumulated = compute_type(node.dtype);
    std::fill(results.begin(), results.end(), Element{convert_scalar(1, accumulated)});
    for_each_reduced(input, axes, [&](const Element& x, std::size_t i) {
      results[i] = multiply_elements(results[i], x, accumulated);
    });
    const Element one = {convert_scalar(1, accumulated)};
    for (Element& product : results) product = multiply_elements(product, one, node.dtype);
  } else {
    const bool larger = node.op != Op::ReduceMin;
    const Element start = {larger ? lowest_value(node.dtype) : highest_value(node.dtype)};
    std::fill(results.begin(), results.end(), start);
    for_each_reduced(input, axes, [&](const Element& x, std::size_t i) {
      results[i] = extreme(results[i], x, larger);
    });
  }
}

void compute_matmul(const Array& left, const Array& right, Array& result) {
  const std::int64_t rows = result.shape[1];
  const std::int64_t columns = result.shape[2];
  const std::int64_t inner = left.shape[2];
  for (std::int64_t row = 0; row < result.shape[0] * rows; ++row) {
    const std::int64_t batch = row / rows;
    std::vector<Sum> sums(columns);
    for (std::int64_t k = 0; k < inner; ++k) {
      for (std::int64_t column = 0; column < columns; ++column) {
        sums[column].add_product(left.elements[row * inner + k],
                                 right.elements[(batch * inner + k) * columns + column]);
      }
    }
    for (std::int64_t column = 0; column < columns; ++column) {
      result.elements[row * columns + column] = sums[column].result(result.dtype);
    }
  }
}

void compute_convolution(const Operation& node, const Operands& operands, Array& result) {
  const auto& convolution = node.get<Convolution>();
  const Array& first = *operands[0];
  const Array& second = *operands[1];
  std::vector<Sum> sums(result.elements.size());
  const auto add = [&](std::size_t in_first, std::size_t in_second, std::size_t in_result) {
    sums[in_result].add_product(first.elements[in_first], second.elements[in_second]);
  };
  // The three primitives have the same terms, and differ in which array is summed into.
  if (node.op == Op::Conv) {
    for_each_term(convolution, first, second, result, add);
  } else if (node.op == Op::ConvInputGradient) {
    for_each_term(convolution, result, second, first,
                  [&](auto image, auto weight, auto output) { add(output, weight, image); });
  } else {
    for_each_term(convolution, first, result, second,
                  [&](auto image, auto weight, auto output) { add(image, output, weight); });
  }
  store_sums(sums, result);
}

}  // namespace winesap::verify
