/// The primitives that move elements: views, folding, gather and scatter.

#include "support/text.hpp"
#include "verify/reference/primitives.hpp"
#include "verify/reference/rounding.hpp"
#include "winesap/error.hpp"

namespace winesap::verify {
namespace {

Shape stride_position(const Strided& strided, Shape position) {
  for (std::size_t axis = 0; axis < position.size(); ++axis) {
    position[axis] = strided.starts[axis] + position[axis] * strided.steps[axis];
  }
  return position;
}

/// Merges a window's number and the place within it into the position that they stand for.
Shape unwindow_position(const Window& window, Shape position) {
  const auto within = position.begin() + window.axis + 1;
  position[window.axis] = position[window.axis] * window.stride + *within * window.dilation;
  position.erase(within);
  return position;
}

/// The position of the input that a view shows at `position`.
Shape viewed_position(const Operation& node, const Shape& input_shape, const Shape& position) {
  Shape source = position;
  switch (node.op) {
    case Op::Broadcast:
      for (std::size_t axis = 0; axis < source.size(); ++axis) {
        if (input_shape[axis] == 1) source[axis] = 0;
      }
      return source;
    case Op::Permute:
      for (std::size_t axis = 0; axis < source.size(); ++axis) {
        source[node.get<Axes>()[axis]] = position[axis];
      }
      return source;
    case Op::Flip:
      for (const int axis : node.get<Axes>()) source[axis] = input_shape[axis] - 1 - source[axis];
      return source;
    case Op::Slice: return stride_position(node.get<Strided>(), position);
    case Op::Windows: return unwindow_position(node.get<Window>(), position);
    default: throw InternalError(text("the reference has no view {}", to_string(node.op)));
  }
}

bool is_inside(const Shape& position, const Shape& shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (position[axis] < 0 || position[axis] >= shape[axis]) return false;
  }
  return true;
}

/// `position`, moved along `axis` to where the index that is stored at it points.
Shape indexed_position(const Array& indices, Shape position, int axis, const Shape& bounds) {
  position[axis] = indices.at(position).value.as<std::int64_t>();
  if (!is_inside(position, bounds)) {
    throw InternalError(text("the index {} was not checked against the shape {}",
                             to_string(position), to_string(bounds)));
  }
  return position;
}

}  // namespace

void compute_view(const Operation& node, const Array& input, Array& result) {
  if (node.op == Op::Reshape) {
    result.elements = input.elements;
  } else if (node.op == Op::Pad) {
    for_each_position(input.shape, [&](const Shape& position) {
      const Shape target = stride_position(node.get<Strided>(), position);
      if (is_inside(target, result.shape)) result.at(target) = input.at(position);
    });
  } else {
    for_each_position(result.shape, [&](const Shape& position) {
      result.at(position) = input.at(viewed_position(node, input.shape, position));
    });
  }
}

void compute_fold(const Window& window, const Array& input, Array& result) {
  std::vector<Sum> sums(result.elements.size());
  for_each_position(input.shape, [&](const Shape& position) {
    sums[result.offset(unwindow_position(window, position))].add(input.at(position));
  });
  store_sums(sums, result);
}

void compute_gather(int axis, const Operands& operands, Array& result) {
  const Array& source = *operands[0];
  const Array& indices = *operands[1];
  for_each_position(result.shape, [&](const Shape& position) {
    result.at(position) = source.at(indexed_position(indices, position, axis, source.shape));
    result.at(position).slack += indices.at(position).slack;
  });
}

void compute_scatter(const Operation& node, const Operands& operands, Array& result) {
  const int axis = node.get<Axes>().front();
  const Array& indices = *operands[1];
  const Array& updates = *operands[2];
  result.elements = operands[0]->elements;
  std::vector<Sum> sums(result.elements.size());
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i].add(result.elements[i]);

  double index_slack = 0;
  for_each_position(indices.shape, [&](const Shape& position) {
    const std::size_t target = result.offset(indexed_position(indices, position, axis, node.shape));
    result.elements[target] = updates.at(position);
    sums[target].add(updates.at(position));
    index_slack += indices.at(position).slack;
  });
  if (node.op == Op::ScatterAdd) store_sums(sums, result);
  for (Element& element : result.elements) element.slack += index_slack;
}

}  // namespace winesap::verify
