#include "graph/subgraph.hpp"

#include <algorithm>
#include <unordered_set>

namespace winesap {

Tensors reachable(const Tensors& roots, const std::function<Tensors(const Node&)>& edges) {
  Tensors found;
  std::unordered_set<const Node*> seen;
  const auto enter = [&](const Tensors& tensors) {
    for (const Tensor& tensor : tensors) {
      if (seen.insert(&node_of(tensor)).second) found.push_back(tensor);
    }
  };
  enter(roots);
  for (std::size_t next = 0; next < found.size();) enter(edges(node_of(found[next++])));
  std::ranges::sort(found, {}, [](const Tensor& tensor) { return node_of(tensor).serial; });
  return found;
}

void Substitutes::set(const Tensor& original, Tensor substitute) {
  map_.insert_or_assign(&node_of(original), std::move(substitute));
}

Tensor Substitutes::operator()(const Tensor& original) const {
  const auto found = map_.find(&node_of(original));
  return found == map_.end() ? original : found->second;
}

Tensors Substitutes::operator()(const Tensors& originals) const {
  Tensors substitutes;
  for (const Tensor& original : originals) substitutes.push_back((*this)(original));
  return substitutes;
}

void Substitutes::copy(const Tensor& original) {
  const Node& node = node_of(original);
  set(original,
      make_tensor({node.op, (*this)(node.inputs), node.attributes, node.shape, node.dtype},
                  node.device));
}

void Substitutes::follow(const Tensor& original) {
  const auto has_substitute = [this](const Tensor& input) { return contains(input); };
  if (std::ranges::any_of(node_of(original).inputs, has_substitute)) copy(original);
}

}  // namespace winesap
