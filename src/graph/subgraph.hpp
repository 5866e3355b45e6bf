/// Finding a part of the graph, and copying it onto other inputs.
#pragma once

#include <functional>
#include <unordered_map>
#include <unordered_set>

#include "graph/node_map.hpp"

namespace winesap {

/// Every tensor that `edges` lead to from `roots`, and the roots, once each and the oldest first.
Tensors reachable(const Tensors& roots, const std::function<Tensors(const Node&)>& edges);

/// The nodes behind `results` that are computed from any of `sources`, and the sources.
std::unordered_set<const Node*> dependents_of(const Tensors& sources, const Tensors& results);

/// Tensors that stand in for others.
class Substitutes {
 public:
  void set(const Tensor& original, Tensor substitute);
  bool contains(const Tensor& original) const { return map_.contains(node_of(original)); }

  /// The substitute, or else the tensor itself.
  Tensor operator()(const Tensor& original) const;
  Tensors operator()(const Tensors& originals) const;

  /// Makes a node like `original`'s, on the substitutes of its inputs, the substitute of it.
  /// The copy of a custom derivative is its results alone, as its rule speaks of the original.
  void copy(const Tensor& original);
  /// The same, if any of its inputs has a substitute.
  void follow(const Tensor& original);

  /// Has `outputs` stand for those of `producer`, once they are copied or followed.
  void set_outputs(const Tensor& producer, Tensors outputs);

 private:
  NodeMap<Tensor> map_;
  std::unordered_map<const Node*, Tensors> outputs_;
};

}  // namespace winesap
