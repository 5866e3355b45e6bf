/// A matmul has its operands and its results in registers anyway, so it can sum them for nothing.
/// A bias gradient is the sum of an operand of the weight's gradient. The statistics of a batch
/// norm are over blocks of a convolution's results.
#include <algorithm>
#include <optional>
#include <utility>

#include "compiler/fuse/merging.hpp"

namespace winesap::compiler {
namespace {

constexpr std::size_t kMostBlockSums = 4;

bool only_sums(const Group& group) {
  const auto is_sum = [&](const Reduction& reduction) {
    return reduction.combine == Op::Add &&
           group.expressions[reduction.value].dtype == DType::Float32;
  };
  return group.anchor == Anchor::Reduce && group.element_stores.empty() &&
         group.reductions.size() <= kMostBlockSums && std::ranges::all_of(group.reductions, is_sum);
}

/// The reduction in the axes of the matmul, given where its rows and columns lie among them.
Group placed_at(Group reduce, const Index& row, const Index& column) {
  substitute_axes(reduce,
                  [&](int axis_id, std::int64_t) { return axis_id == kRow ? row : column; });
  return reduce;
}

bool reads_stores_of(const Group& reader, const Group& writer) {
  return std::ranges::any_of(reader.expressions, [&](const Expression& load) {
    return store_behind(writer, load) != nullptr;
  });
}

/// The matmul with the reduction in it, if that sums one of its operands over the inner axis.
std::optional<Group> with_operand_sum(const Group& matmul, const Group& reduce,
                                      EpilogueReduction side) {
  const int outer = side == EpilogueReduction::Left ? kRow : kColumn;
  if (reduce.reductions.size() != 1 || reduce.columns != matmul.inner ||
      reduce.rows != matmul.batches * matmul.extent(outer)) {
    return std::nullopt;
  }
  const Index row = matmul.axis(kBatch) * matmul.extent(outer) + matmul.axis(outer);
  Group host = matmul;
  const Group guest = adopt_expressions(host, placed_at(reduce, row, matmul.axis(kInner)), 1);
  if (guest.reductions[0].value != (side == EpilogueReduction::Left ? host.left : host.right))
    return std::nullopt;
  host.epilogue_reduction = side;
  host.reduction_stores = guest.stores;
  return host;
}

/// The same, if it sums each column of the matmul's results over blocks of rows.
std::optional<Group> with_block_sums(const Group& matmul, const Group& reduce) {
  const std::int64_t block = reduce.columns;
  if (matmul.batches != 1 || matmul.rows % block != 0 ||
      reduce.rows != matmul.rows / block * matmul.columns) {
    return std::nullopt;
  }
  const Index row = matmul.axis(kRow);
  const Group placed =
      placed_at(reduce, row / block * matmul.columns + matmul.axis(kColumn), row % block);
  if (!is_at_hand(matmul, placed)) return std::nullopt;
  Group host = matmul;
  const Group guest = adopt_expressions(host, placed, 1);
  host.epilogue_reduction = EpilogueReduction::RowBlocks;
  host.block_rows = block;
  host.reductions = guest.reductions;
  host.reduction_stores = guest.stores;
  return host;
}

/// Whether a group as large as the reduction waits for it. If none does, it runs beside the next
/// matmuls, which hides its time better than folding it would.
bool is_awaited(const GroupGraph& graph, int reduce) {
  std::set<int> large;
  for (int id = 0; id < std::ssize(graph.groups); ++id) {
    if (point_count(graph.groups[id]) >= point_count(graph.groups[reduce])) large.insert(id);
  }
  return graph.any_needs(large, reduce);
}

std::optional<Group> with_sums(const GroupGraph& graph, const Group& matmul, int guest,
                               const Target& target) {
  const Group& reduce = graph.groups[guest];
  if (reads_stores_of(reduce, matmul))
    return is_awaited(graph, guest) ? with_block_sums(matmul, reduce) : std::nullopt;
  if (point_count(matmul) > target.largest_summing_matmul) return std::nullopt;
  const std::optional<Group> host = with_operand_sum(matmul, reduce, EpilogueReduction::Left);
  return host ? host : with_operand_sum(matmul, reduce, EpilogueReduction::Right);
}

/// The matmuls that read or write something that the reduction reads are the only candidates.
std::vector<std::set<int>> matmuls_by_buffer(const GroupGraph& graph) {
  std::vector<std::set<int>> matmuls(graph.buffers.size());
  for (int id = 0; id < std::ssize(graph.groups); ++id) {
    const Group& group = graph.groups[id];
    if (group.anchor != Anchor::Matmul) continue;
    for (const auto& buffers : {loaded_buffers(group), stored_buffers(group)}) {
      for (const BufferId buffer : buffers) matmuls[buffer].insert(id);
    }
  }
  return matmuls;
}

}  // namespace

void fold_sums(GroupGraph& graph, const Target& target) {
  if (!target.affords_epilogue_reduction) return;
  const std::vector<std::set<int>> matmuls = matmuls_by_buffer(graph);
  for (int guest = 0; guest < std::ssize(graph.groups); ++guest) {
    const Group& reduce = graph.groups[guest];
    if (!only_sums(reduce)) continue;
    std::set<int> hosts;
    for (const ExpressionId id : reachable_expressions(reduce, {reduce.reductions[0].value})) {
      const BufferId buffer = reduce.expressions[id].buffer;
      if (buffer >= 0) hosts.insert(matmuls[buffer].begin(), matmuls[buffer].end());
    }
    for (const int host : hosts) {
      Group& matmul = graph.groups[host];
      if (matmul.epilogue_reduction != EpilogueReduction::None || !fit_one_kernel(matmul, reduce))
        continue;
      std::optional<Group> both = with_sums(graph, matmul, guest, target);
      if (!both || !can_run_next(graph, host, guest) ||
          !target.affords_epilogue_reduction(graph.buffers, *both))
        continue;
      matmul = std::move(*both);
      retire_guest(graph, host, guest);
      break;
    }
  }
}

}  // namespace winesap::compiler
