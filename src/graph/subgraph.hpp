/// Finding a part of the graph, and copying it onto other inputs.
#pragma once

#include <functional>
#include <unordered_map>

#include "graph/node.hpp"

namespace winesap {

/// Every tensor that `edges` lead to from `roots`, and the roots, once each and the oldest first.
Tensors reachable(const Tensors& roots, const std::function<Tensors(const Node&)>& edges);

/// Tensors that stand in for others.
class Substitutes {
 public:
  void set(const Tensor& original, Tensor substitute);
  bool contains(const Tensor& original) const { return map_.contains(&node_of(original)); }

  /// The substitute, or else the tensor itself.
  Tensor operator()(const Tensor& original) const;
  Tensors operator()(const Tensors& originals) const;

  /// Makes a node like `original`'s, on the substitutes of its inputs, the substitute of it.
  void copy(const Tensor& original);
  /// The same, if any of its inputs has a substitute.
  void follow(const Tensor& original);

 private:
  std::unordered_map<const Node*, Tensor> map_;
};

}  // namespace winesap
