#include "compiler/fuse/view_indices.hpp"

#include "graph/shape.hpp"
#include "support/text.hpp"
#include "winesap/error.hpp"

namespace winesap::compiler {
namespace {

/// The `i` for which `offset` is `i * step`, with `source` masked to where there is one in range.
Index exact_quotient(const Index& offset, Size step, Size count, ViewSource& source) {
  restrict_mask(source.mask, offset % step, 1);
  restrict_mask(source.mask, offset / step, count);
  return offset / step;
}

ViewSource pad_source(const Node& pad, const Coordinates& at) {
  const auto& placement = pad.get<Strided>();
  const Shape& input = pad.inputs[0].shape();
  ViewSource source{at};
  for (std::size_t axis = 0; axis < at.size(); ++axis) {
    const bool untouched = is_same(placement.starts[axis], 0) &&
                           is_same(placement.steps[axis], 1) &&
                           is_known_at_most(pad.shape[axis], input[axis]);
    if (untouched) continue;
    source.at[axis] = exact_quotient(at[axis] - placement.starts[axis], placement.steps[axis],
                                     input[axis], source);
  }
  return source;
}

/// Term `t` of a place comes from the t-th last window that covers it or, with dilation, from tap
/// `t`.
ViewSource spread_source(const Node& spread, const Coordinates& at) {
  const auto& window = spread.get<Window>();
  const Size count = spread.inputs[0].length(window.axis);
  const Index& place = at[window.axis];
  const Index& term = at[window.axis + 1];
  ViewSource source{at};
  if (window.dilation > 1) {
    source.at[window.axis] =
        exact_quotient(place - term * window.dilation, window.stride, count, source);
    return source;
  }
  source.at[window.axis] = place / window.stride - term;
  source.at[window.axis + 1] = place % window.stride + term * window.stride;
  restrict_mask(source.mask, source.at[window.axis], count);
  restrict_mask(source.mask, source.at[window.axis + 1], window.size);
  return source;
}

}  // namespace

ViewSource view_source(const Node& view, const Coordinates& at) {
  const Shape& input = view.inputs[0].shape();
  Coordinates source = at;
  switch (view.op) {
    case Op::Barrier: return {source};
    case Op::Reshape: return {reshape_coordinates(at, view.shape, input)};
    case Op::Permute: return {pick(at, inverse_permutation(view.get<Axes>()))};
    case Op::Pad: return pad_source(view, at);
    case Op::Spread: return spread_source(view, at);
    case Op::Broadcast:
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        if (input[axis] == 1) source[axis] = 0;
      }
      return {source};
    case Op::Flip:
      for (const int axis : view.get<Axes>()) source[axis] = Index(input[axis] - 1) - at[axis];
      return {source};
    case Op::Slice:
      for (std::size_t axis = 0; axis < at.size(); ++axis) {
        source[axis] =
            at[axis] * view.get<Strided>().steps[axis] + view.get<Strided>().starts[axis];
      }
      return {source};
    case Op::Windows: {
      const auto& window = view.get<Window>();
      source[window.axis] = at[window.axis] * window.stride + at[window.axis + 1] * window.dilation;
      source.erase(source.begin() + window.axis + 1);
      return {source};
    }
    default: throw InternalError(text("{} is not a view", to_string(view.op)));
  }
}

}  // namespace winesap::compiler
