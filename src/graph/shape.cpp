#include "graph/shape.hpp"

#include <algorithm>
#include <numeric>

#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap {

std::string to_string(const Shape& shape) { return "[" + join(shape) + "]"; }

bool is_same(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](Size x, Size y) { return is_same(x, y); });
}

bool is_symbolic(const Shape& shape) { return std::ranges::any_of(shape, &Size::is_symbolic); }

Shape current_shape(const Shape& shape) {
  Shape lengths = shape;
  for (Size& length : lengths) length = length.current();
  return lengths;
}

Shape estimated_shape(const Shape& shape) {
  Shape lengths = shape;
  for (Size& length : lengths) length = length.estimate();
  return lengths;
}

Size element_count(const Shape& shape) {
  // Each product with a formula is a look-up, so the numbers go together.
  Size numbers = 1;
  Size varying = 1;
  for (const Size length : shape) {
    Size& product = length.is_symbolic() ? varying : numbers;
    product = product.identity() == 1 ? length : product * length;
  }
  return varying * numbers;
}

void check_shape(std::string_view op, const Shape& shape) {
  // Leaves room to count bytes and to add padding without overflow.
  constexpr std::int64_t kMaxElements = std::int64_t{1} << 56;
  std::int64_t count = 1;
  for (const Size size : shape) {
    const std::int64_t length = size.current();
    if (size < 0) throw ShapeError(text("{}: {} has a negative length", op, to_string(shape)));
    if (length > kMaxElements / count) {
      throw ShapeError(text("{}: {} has too many elements", op, to_string(shape)));
    }
    count *= std::max<std::int64_t>(length, 1);
  }
}

int normalize_axis(std::string_view op, int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    throw ShapeError(text("{}: axis {} is out of range for {} dimensions", op, axis, rank));
  }
  return axis < 0 ? axis + rank : axis;
}

Axes normalize_axes(std::string_view op, const Axes& axes, int rank) {
  Axes normalized;
  for (const int given : axes) {
    const int axis = normalize_axis(op, given, rank);
    if (std::find(normalized.begin(), normalized.end(), axis) != normalized.end()) {
      throw ShapeError(text("{}: axis {} is repeated in [{}]", op, axis, join(axes)));
    }
    normalized.push_back(axis);
  }
  return normalized;
}

Axes all_axes(int rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes other_axes(const Axes& axes, int rank) {
  Axes others = all_axes(rank);
  for (const int axis : axes) std::erase(others, axis);
  return others;
}

Axes inverse_permutation(const Axes& order) {
  Axes inverse(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    inverse[order[place]] = static_cast<int>(place);
  }
  return inverse;
}

Shape with_length(Shape shape, int axis, Size length) {
  shape[axis] = length;
  return shape;
}

Shape collapsed(Shape shape, const Axes& axes) {
  for (const int axis : axes) shape[axis] = 1;
  return shape;
}

Size window_count(Size length, Size size, Size stride, Size dilation) {
  const Size span = (size - 1) * dilation + 1;
  return length < span ? Size(0) : (length - span) / stride + 1;
}

}  // namespace winesap
