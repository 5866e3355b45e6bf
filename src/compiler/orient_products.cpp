/// Back ends keep a product's columns in neighbouring lanes. Where the result is stored transposed,
/// swapping the operands makes the stores, and the loads beside them, contiguous.
#include "compiler/merging.hpp"

namespace winesap::compiler {
namespace {

void transpose(Group& product) {
  substitute_axes(product, [](int id, std::int64_t extent) {
    if (id == kRow) return Index::axis(kColumn, extent);
    return Index::axis(id == kColumn ? kRow : id, extent);
  });
  std::swap(product.rows, product.columns);
  std::swap(product.left, product.right);
}

}  // namespace

void orient_products(GroupGraph& graph) {
  for (Group& group : graph.groups) {
    if (group.anchor == Anchor::Product && group.stores[0].index.first_step(kRow) == 1) {
      transpose(group);
    }
  }
}

}  // namespace winesap::compiler
