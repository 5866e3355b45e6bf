#include "runtime/cuts.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/shape.hpp"
#include "graph/sizes.hpp"
#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "support/text.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

using RegionCuts = std::unordered_map<const Node*, Cut>;

/// Drops from `order` what only the dead parts of loops and branches need.
RegionCuts find_live_regions(Tensors& order, const Tensors& outputs) {
  std::unordered_set<const Node*> needed;
  for (const Tensor& output : outputs) needed.insert(&node_of(output));
  std::unordered_map<const Node*, std::vector<std::size_t>> wanted;
  RegionCuts cuts;
  for (auto tensor = order.rbegin(); tensor != order.rend(); ++tensor) {
    const Node& node = node_of(*tensor);
    if (!needed.contains(&node) || node.buffer) continue;
    if (has_outputs(node.op)) {
      const LiveParts live = find_live_parts(node, wanted.at(&node));
      for (const std::size_t i : live.parameters) needed.insert(&node_of(node.inputs[i]));
      cuts.emplace(&node, Cut{*tensor, live});
      continue;
    }
    if (node.op == Op::Output) wanted[&producer_of(node)].push_back(output_index(node));
    for (const Tensor& input : node.inputs) needed.insert(&node_of(input));
  }
  std::erase_if(order, [&](const Tensor& tensor) {
    return !needed.contains(&node_of(tensor)) || node_of(tensor).buffer;
  });
  return cuts;
}

/// Pads or slices the rows of a matrix to `length`. It compares no sizes, so it adds no guard.
Tensor with_row_length(Op op, const Tensor& rows, Size length) {
  if (is_same(rows.length(1), length)) return rows;
  return make_tensor({op, {rows}, Strided{{0, 0}, {1, 1}}, {rows.length(0), length}});
}

Tensor input_of(const Node& node, std::size_t index, const Substitutes& substitutes) {
  Tensor input = substitutes(node.inputs[index]);
  if (node.op == Op::Loop && loop_of(node).is_sequence(index)) {
    const Tensor& row = loop_of(node).body.parameters[index];
    input = with_row_length(Op::Pad, reshape(input, {input.length(0), element_count(row.shape())}),
                            padded_row_length(row));
  }
  while (const Tensor* renamed = renamed_by(node_of(input))) input = Tensor(*renamed);
  return input;
}

/// Fills in the inputs and the placeholders, and has the latter stand for the node's outputs.
void cut_out(Cut& cut, Substitutes& substitutes) {
  const Node& node = node_of(cut.node);
  for (const std::size_t i : cut.live.parameters)
    cut.inputs.push_back(input_of(node, i, substitutes));
  const Tensors& results = regions_of(node)[0].results;
  Tensors outputs(results.size());
  for (const std::size_t i : cut.live.results) {
    const Tensor& row = results[i];
    if (node.op == Op::Cond || i < loop_of(node).carry_count) {
      outputs[i] = cut.placeholders.emplace_back(make_placeholder(row));
      continue;
    }
    const Size length = loop_of(node).iterations.length.value_or(0);
    const Tensor& stored = cut.placeholders.emplace_back(make_tensor(
        {.op = Op::Placeholder, .shape = {length, padded_row_length(row)}, .dtype = row.dtype()},
        node.device));
    outputs[i] = reshape(with_row_length(Op::Slice, stored, element_count(row.shape())),
                         joined(Shape{length}, row.shape()));
  }
  substitutes.set_outputs(cut.node, std::move(outputs));
}

/// Puts off each exchange until all that can run without one has, so that many go together.
void gather_exchanges(Tensors& order) {
  std::unordered_map<const Node*, int> rounds;
  for (const Tensor& tensor : order) {
    const Node& node = node_of(tensor);
    int round = 0;
    for (const Tensor& input : node.inputs) round = std::max(round, rounds[&node_of(input)]);
    rounds[&node] = node.op == Op::Exchange ? round + 1 : round;
  }
  const auto rank = [&](const Tensor& tensor) {
    return 2 * rounds.at(&node_of(tensor)) - (node_of(tensor).op == Op::Exchange ? 1 : 0);
  };
  std::ranges::stable_sort(order, {}, rank);
}

/// The first exchanges of `order` that do not depend on each other.
Tensors leading_exchanges(std::span<const Tensor> order) {
  Tensors found;
  std::unordered_set<const Node*> taken;
  for (const Tensor& tensor : order) {
    const Node& node = node_of(tensor);
    if (node.op != Op::Exchange || taken.contains(&node_of(node.inputs[0]))) break;
    taken.insert(&node);
    found.push_back(tensor);
  }
  return found;
}

Cut cut_exchanges(const Tensors& exchanges, Substitutes& substitutes) {
  Cut cut{.buckets = fill_buckets(exchanges)};
  for (const Bucket& bucket : cut.buckets) {
    const DType dtype = bucket.transfer.dtype;
    const auto elements = [&](std::uint64_t bytes) {
      return static_cast<std::int64_t>(bytes / size_bytes(dtype));
    };
    const Tensor& whole = cut.placeholders.emplace_back(
        make_tensor({.op = Op::Placeholder, .shape = {elements(bucket.size_bytes)}, .dtype = dtype},
                    exchanges[0].device()));
    for (std::size_t index = 0; index < bucket.members.size(); ++index) {
      const Tensor& member = bucket.members[index];
      const std::int64_t start = elements(bucket.offsets_bytes[index]);
      cut.inputs.push_back(substitutes(node_of(member).inputs[0]));
      substitutes.set(member,
                      reshape(slice(whole, 0, start, start + member.size()), member.shape()));
    }
  }
  return cut;
}

}  // namespace

bool is_cut(const Node& node) { return has_outputs(node.op) || node.op == Op::Exchange; }

Tensors share_equal_nodes(const Tensors& outputs) {
  const SymbolicScope symbolic;
  Substitutes shared;
  std::unordered_map<std::string, Tensor> known;
  for (const Tensor& tensor : pending_order(outputs)) {
    const Node& node = node_of(tensor);
    if (node.buffer || node.op == Op::Placeholder) continue;
    if (node.op == Op::Identity || node.op == Op::StopGradient) {
      shared.set(tensor, shared(node.inputs[0]));
      continue;
    }
    // Exchanges leave in the order of their serials, which must not depend on what a rank merges.
    if (node.op == Op::Exchange) {
      shared.copy(tensor);
      continue;
    }
    shared.follow(tensor);
    std::string key;
    append_key(key, node);
    for (const Tensor& input : shared(node.inputs)) key += text("{},", node_of(input).serial);
    const auto [first, is_new] = known.try_emplace(std::move(key), shared(tensor));
    if (!is_new) shared.set(tensor, first->second);
  }
  return shared(outputs);
}

std::vector<Cut> take_out_cuts(Tensors& outputs) {
  const SymbolicScope symbolic;
  Tensors order = pending_order(outputs);
  RegionCuts regions = find_live_regions(order, outputs);
  gather_exchanges(order);
  std::vector<Cut> cuts;
  Substitutes substitutes;
  for (std::size_t index = 0; index < order.size(); ++index) {
    const Tensor& tensor = order[index];
    const Node& node = node_of(tensor);
    if (node.op == Op::Exchange) {
      const Tensors exchanges = leading_exchanges(std::span(order).subspan(index));
      cuts.push_back(cut_exchanges(exchanges, substitutes));
      index += exchanges.size() - 1;
    } else if (has_outputs(node.op)) {
      cut_out(cuts.emplace_back(regions.at(&node)), substitutes);
    } else {
      substitutes.follow(tensor);
    }
  }
  outputs = substitutes(outputs);
  return cuts;
}

}  // namespace winesap
