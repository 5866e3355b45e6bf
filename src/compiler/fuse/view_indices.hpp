/// What each view does to coordinates.
#pragma once

#include "compiler/ir/index.hpp"
#include "graph/node.hpp"

namespace winesap::compiler {

struct ViewSource {
  Coordinates at;
  /// Where this fails, the view's element is zero.
  Mask mask = {};
};

/// The element of its input that `view` shows at `at`.
ViewSource view_source(const Node& view, const Coordinates& at);

}  // namespace winesap::compiler
