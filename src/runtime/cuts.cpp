#include "runtime/cuts.hpp"

#include <algorithm>
#include <unordered_set>

#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "winesap/ops.hpp"

namespace winesap {
namespace {

using CutLoops = std::unordered_map<const Node*, Cut>;

/// Drops from `order` what only the dead parts of loops need.
CutLoops find_live_loops(Tensors& order, const Tensors& outputs) {
  std::unordered_set<const Node*> needed;
  for (const Tensor& output : outputs) needed.insert(&node_of(output));
  std::unordered_map<const Node*, std::vector<std::size_t>> wanted;
  CutLoops loops;
  for (auto tensor = order.rbegin(); tensor != order.rend(); ++tensor) {
    const Node& node = node_of(*tensor);
    if (!needed.contains(&node) || node.buffer) continue;
    if (node.op == Op::Loop) {
      const LiveParts live = find_live_parts(loop_of(node), wanted.at(&node));
      for (const std::size_t place : live.parameters) needed.insert(&node_of(node.inputs[place]));
      loops.emplace(&node, Cut{*tensor, live});
      continue;
    }
    if (node.op == Op::LoopResult) wanted[&node_of(node.inputs[0])].push_back(result_place(node));
    for (const Tensor& input : node.inputs) needed.insert(&node_of(input));
  }
  std::erase_if(order, [&](const Tensor& tensor) {
    return !needed.contains(&node_of(tensor)) || node_of(tensor).buffer;
  });
  return loops;
}

void cut_out(Cut& cut, const Substitutes& substitutes) {
  const Node& node = node_of(cut.loop);
  const Loop& loop = loop_of(node);
  const std::int64_t length = loop.iterations.length.value_or(0);
  for (const std::size_t place : cut.live.parameters) {
    Tensor input = substitutes(node.inputs[place]);
    if (place >= loop.carry_count && place < loop.carry_count + loop.sequence_count) {
      const Tensor& row = loop.parameters[place];
      const std::int64_t extra = padded_sequence_shape(length, row)[1] - row.size();
      input = pad(reshape(input, {length, row.size()}), {{0, 0}, {0, extra}});
    }
    while (!node_of(input).buffer && only_renames(node_of(input))) {
      input = Tensor(node_of(input).inputs[0]);
    }
    cut.inputs.push_back(input);
  }
  for (const std::size_t place : cut.live.results) {
    const Tensor& row = loop.results[place];
    Shape shape = place < loop.carry_count ? row.shape() : padded_sequence_shape(length, row);
    cut.placeholders.push_back(make_tensor(
        {.op = Op::Placeholder, .shape = std::move(shape), .dtype = row.dtype()}, node.device));
  }
}

/// What stands for a LoopResult.
Tensor result_of(const Cut& cut, const Node& result) {
  const Loop& loop = loop_of(node_of(cut.loop));
  const std::size_t place = result_place(result);
  const Tensor& stored =
      cut.placeholders[std::ranges::find(cut.live.results, place) - cut.live.results.begin()];
  if (place < loop.carry_count) return stored;
  return reshape(slice(stored, 1, 0, loop.results[place].size()), result.shape);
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
  const auto place = [&](const Tensor& tensor) {
    return 2 * rounds.at(&node_of(tensor)) - (node_of(tensor).op == Op::Exchange ? 1 : 0);
  };
  std::ranges::stable_sort(order, {}, place);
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
    for (std::size_t place = 0; place < bucket.members.size(); ++place) {
      const Tensor& member = bucket.members[place];
      const std::int64_t start = elements(bucket.offsets_bytes[place]);
      cut.inputs.push_back(substitutes(node_of(member).inputs[0]));
      substitutes.set(member,
                      reshape(slice(whole, 0, start, start + member.size()), member.shape()));
    }
  }
  return cut;
}

}  // namespace

bool is_cut(const Node& node) { return node.op == Op::Loop || node.op == Op::Exchange; }

bool only_renames(const Node& node) {
  return node.op == Op::Reshape || node.op == Op::Identity || node.op == Op::StopGradient;
}

std::vector<Cut> take_out_cuts(Tensors& outputs) {
  const SymbolicScope symbolic;
  Tensors order = pending_order(outputs);
  CutLoops loops = find_live_loops(order, outputs);
  gather_exchanges(order);
  std::vector<Cut> cuts;
  Substitutes substitutes;
  for (std::size_t place = 0; place < order.size(); ++place) {
    const Tensor& tensor = order[place];
    const Node& node = node_of(tensor);
    if (node.op == Op::Exchange) {
      const Tensors exchanges = leading_exchanges(std::span(order).subspan(place));
      cuts.push_back(cut_exchanges(exchanges, substitutes));
      place += exchanges.size() - 1;
    } else if (node.op == Op::Loop) {
      cut_out(loops.at(&node), substitutes);
      cuts.push_back(loops.at(&node));
    } else if (node.op == Op::LoopResult) {
      substitutes.set(tensor, result_of(loops.at(&node_of(node.inputs[0])), node));
    } else {
      substitutes.follow(tensor);
    }
  }
  outputs = substitutes(outputs);
  return cuts;
}

}  // namespace winesap
