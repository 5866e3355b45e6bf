/// Back ends keep a matmul's columns in neighbouring lanes. Where the result is stored transposed,
/// swapping the operands makes the stores, and the loads beside them, contiguous.
#include "compiler/fuse/embedding.hpp"
#include "compiler/passes.hpp"

namespace winesap::compiler {
namespace {

void transpose(Group& matmul) {
  substitute_axes(matmul, [](int id, Size extent) {
    if (id == kRow) return Index::axis(kColumn, extent);
    return Index::axis(id == kColumn ? kRow : id, extent);
  });
  std::swap(matmul.rows, matmul.columns);
  std::swap(matmul.left, matmul.right);
}

}  // namespace

void orient_matmuls(GroupGraph& graph) {
  for (Group& group : graph.groups) {
    if (group.anchor == Anchor::Matmul && group.stores[0].index.first_step(kRow) == 1) {
      transpose(group);
    }
  }
}

}  // namespace winesap::compiler
