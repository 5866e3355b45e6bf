#include "runtime/tier_choice.hpp"

#include <algorithm>

#include "graph/primitive.hpp"

namespace winesap {
namespace {

thread_local int heavy_scopes = 0;

/// Whether a GPU is done with the node in tens of microseconds, even with a kernel that fits badly.
bool is_light_work(const Tensor& tensor) {
  constexpr std::int64_t kElements = 1 << 20;
  constexpr std::int64_t kProducts = 1 << 25;
  constexpr std::int64_t kTerms = 1 << 13;
  constexpr std::int64_t kTermsOfOneSum = 1 << 17;
  constexpr std::int64_t kSums = 1 << 15;
  constexpr std::int64_t kUpdates = 1 << 10;
  const Node& node = node_of(tensor);
  if (node.buffer) return true;
  const std::int64_t size = std::max<std::int64_t>(tensor.size(), 1);
  if (size > kElements) return false;
  if (node.op == Op::Matmul) {
    const std::int64_t terms = node.inputs[0].dim(-1);
    return terms <= kTerms && size * terms <= kProducts;
  }
  switch (fusion_of(node)) {
    case Fusion::Reduce:
      return size <= kSums && node.inputs[0].size() <= (size == 1 ? kTermsOfOneSum : size * kTerms);
    case Fusion::Scatter: return node.inputs[1].dim(node.get<Axes>()[0]) <= kUpdates;
    case Fusion::Check: return node.op != Op::Check || node.inputs[0].size() <= kTermsOfOneSum;
    default: return fusion_of(node) != Fusion::Expanded;
  }
}

}  // namespace

Tier choose_uncompiled_tier(const Tensors& order) {
  return heavy_scopes == 0 && std::ranges::all_of(order, is_light_work) ? Tier::Light
                                                                        : Tier::Generic;
}

bool AsIfHeavy::is_active() { return heavy_scopes > 0; }
AsIfHeavy::AsIfHeavy() { ++heavy_scopes; }
AsIfHeavy::~AsIfHeavy() { --heavy_scopes; }

}  // namespace winesap
