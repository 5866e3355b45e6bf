#include "graph/subgraph.hpp"

#include <algorithm>

#include "graph/outputs.hpp"

namespace winesap {

Tensors reachable(const Tensors& roots, const std::function<Tensors(const Node&)>& edges) {
  Tensors found;
  NodeSet seen;
  const auto enter = [&](const Tensors& tensors) {
    for (const Tensor& tensor : tensors) {
      if (seen.insert(node_of(tensor))) found.push_back(tensor);
    }
  };
  enter(roots);
  for (std::size_t next = 0; next < found.size();) enter(edges(node_of(found[next++])));
  std::ranges::sort(found, {}, [](const Tensor& tensor) { return node_of(tensor).serial; });
  return found;
}

std::unordered_set<const Node*> dependents_of(const Tensors& sources, const Tensors& results) {
  std::unordered_set<const Node*> dependents;
  std::uint64_t oldest = UINT64_MAX;
  for (const Tensor& source : sources) {
    dependents.insert(&node_of(source));
    oldest = std::min(oldest, node_of(source).serial);
  }
  const auto edges = [&](const Node& node) {
    return node.serial > oldest && !dependents.contains(&node) ? node.inputs : Tensors();
  };
  const auto is_dependent = [&](const Tensor& x) { return dependents.contains(&node_of(x)); };
  for (const Tensor& tensor : reachable(results, edges)) {
    const Node& node = node_of(tensor);
    if (std::ranges::any_of(edges(node), is_dependent)) dependents.insert(&node);
  }
  return dependents;
}

void Substitutes::set_outputs(const Tensor& producer, Tensors outputs) {
  set(producer, producer);
  outputs_.insert_or_assign(&node_of(producer), std::move(outputs));
}

void Substitutes::set(const Tensor& original, Tensor substitute) {
  map_[node_of(original)] = std::move(substitute);
}

Tensor Substitutes::operator()(const Tensor& original) const {
  const Tensor* found = map_.find(node_of(original));
  return found != nullptr ? *found : original;
}

Tensors Substitutes::operator()(const Tensors& originals) const {
  Tensors substitutes;
  substitutes.reserve(originals.size());
  for (const Tensor& original : originals) substitutes.push_back((*this)(original));
  return substitutes;
}

void Substitutes::copy(const Tensor& original) {
  const Node& node = node_of(original);
  if (node.op == Op::CustomVjp) {
    set_outputs(original, (*this)(node.inputs));
    return;
  }
  if (node.op == Op::Output) {
    if (const auto known = outputs_.find(&producer_of(node)); known != outputs_.end()) {
      set(original, known->second[output_index(node)]);
      return;
    }
  }
  set(original,
      make_tensor({node.op, (*this)(node.inputs), node.attributes, node.shape, node.dtype},
                  node.device));
}

void Substitutes::follow(const Tensor& original) {
  const auto has_substitute = [this](const Tensor& input) { return contains(input); };
  if (std::ranges::any_of(node_of(original).inputs, has_substitute)) copy(original);
}

}  // namespace winesap
