#include "graph/regions.hpp"

#include <unordered_map>
#include <unordered_set>

#include "graph/shape.hpp"
#include "graph/subgraph.hpp"
#include "graph/walk.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

std::string region_key(const Region& region) {
  std::string key = text("{}:", region.parameters.size());
  std::unordered_map<const Node*, std::size_t> numbers;
  const auto number = [&](const Tensor& x) { return std::to_string(numbers.at(&node_of(x))); };
  for (const Tensor& tensor : pending_order(joined(region.parameters, region.results))) {
    numbers.emplace(&node_of(tensor), numbers.size());
    append_key(key, node_of(tensor));
    key += join(node_of(tensor).inputs, ",", number) + ';';
  }
  return key + join(region.results, ",", number) + '.';
}

/// Storing these outside a region would cost more than repeating them in it.
bool is_free_to_repeat(const Node& node) {
  return node.op == Op::Constant || node.op == Op::Iota || node.op == Op::Broadcast;
}

}  // namespace

std::span<const Region> regions_of(const Operation& node) {
  if (node.op == Op::Loop) return {&loop_of(node).body, 1};
  if (node.op == Op::Cond) return cond_of(node).branches;
  return {};
}

Tensors make_loop_node(Loop loop, Tensors inputs, Device device) {
  const Size length = loop.iterations.length.value_or(-1);
  loop.key = text("{} {} {} {} ", simplest(length).identity(), loop.iterations.reverse,
                  loop.carry_count, loop.sequence_count) +
             region_key(loop.body);
  TensorTypes types = types_of(loop.body.results);
  for (TensorType& stacked : std::span(types).subspan(loop.carry_count))
    stacked.shape.insert(stacked.shape.begin(), length);
  return make_outputs({Op::Loop, std::move(inputs), std::make_shared<const Loop>(std::move(loop))},
                      types, device);
}

Tensors make_cond_node(Cond cond, Tensors inputs) {
  cond.key = region_key(cond.branches[0]) + region_key(cond.branches[1]);
  const TensorTypes types = types_of(cond.branches[0].results);
  return make_outputs({Op::Cond, std::move(inputs), std::make_shared<const Cond>(std::move(cond))},
                      types);
}

ClosedRegion close_region(const Tensors& given, const Tensors& results, const NodeTest& is_inside) {
  const std::scoped_lock lock(graph_mutex());
  const SymbolicScope symbolic;
  ClosedRegion closed;
  Substitutes inside;
  const auto add_parameter = [&](const Tensor& tensor) {
    inside.set(tensor, closed.region.parameters.emplace_back(make_placeholder(tensor)));
  };
  std::unordered_set<const Node*> given_nodes;
  for (const Tensor& tensor : given) {
    given_nodes.insert(&node_of(tensor));
    add_parameter(tensor);
  }
  const auto is_copied = [&](const Node& node) {
    if (node.buffer || node.op == Op::Placeholder || given_nodes.contains(&node)) return false;
    return is_free_to_repeat(node) || is_inside(node.op == Op::Output ? producer_of(node) : node);
  };
  for (const Tensor& tensor : topological_order(results, std::not_fn(is_copied))) {
    if (is_copied(node_of(tensor))) {
      inside.copy(tensor);
    } else if (!inside.contains(tensor)) {
      add_parameter(closed.captured.emplace_back(tensor));
    }
  }
  closed.region.results = inside(results);
  return closed;
}

Tensors close_cond(const Tensor& predicate, const std::array<Tensors, 2>& results,
                   const NodeTest& is_inside) {
  std::vector<std::size_t> differing;
  std::array<Tensors, 2> own;
  for (std::size_t i = 0; i < results[0].size(); ++i) {
    if (same_node(results[0][i], results[1][i])) continue;
    differing.push_back(i);
    for (const std::size_t side : {0, 1}) own[side].push_back(results[side][i]);
  }
  Tensors outputs = results[0];
  if (differing.empty()) return outputs;
  const auto [both, captured] = close_region({predicate}, joined(own[0], own[1]), is_inside);
  const auto middle = both.results.begin() + std::ssize(differing);
  const Tensors chosen = make_cond_node({{Region{both.parameters, {both.results.begin(), middle}},
                                          Region{both.parameters, {middle, both.results.end()}}}},
                                        joined({predicate}, captured));
  for (std::size_t i = 0; i < chosen.size(); ++i) outputs[differing[i]] = chosen[i];
  return outputs;
}

Tensors inline_region(const Region& region, const Tensors& arguments) {
  Substitutes copies;
  for (std::size_t i = 0; i < arguments.size(); ++i) copies.set(region.parameters[i], arguments[i]);
  for (const Tensor& tensor : pending_order(region.results)) {
    if (!copies.contains(tensor)) copies.copy(tensor);
  }
  return copies(region.results);
}

Tensors inline_as_select(const Cond& cond, const Tensors& inputs) {
  Tensors outputs = inline_region(cond.branches[0], inputs);
  const Tensors otherwise = inline_region(cond.branches[1], inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Shape& shape = otherwise[i].shape();
    const Tensor single =
        make_tensor({.op = Op::Reshape, .inputs = {inputs[0]}, .shape = Shape(shape.size(), 1)});
    const Tensor test = make_tensor({.op = Op::Broadcast, .inputs = {single}, .shape = shape});
    outputs[i] = make_tensor({Op::Where, {test, outputs[i], otherwise[i]}});
  }
  return outputs;
}

}  // namespace winesap
