#include "graph/loop.hpp"

#include <unordered_map>

#include "graph/shape.hpp"
#include "graph/walk.hpp"
#include "support/text.hpp"

namespace winesap {
namespace {

std::string loop_key(const Loop& loop) {
  std::string key =
      text("{} {} {} {} {}:", loop.iterations.length.value_or(-1), loop.iterations.reverse,
           loop.carry_count, loop.sequence_count, loop.parameters.size());
  std::unordered_map<const Node*, std::size_t> numbers;
  const auto number = [&](const Tensor& x) { return std::to_string(numbers.at(&node_of(x))); };
  for (const Tensor& tensor : pending_order(joined(loop.parameters, loop.results))) {
    numbers.emplace(&node_of(tensor), numbers.size());
    append_key(key, node_of(tensor));
    key += join(node_of(tensor).inputs, ",", number) + ';';
  }
  return key + join(loop.results, ",", number) + '.';
}

}  // namespace

Tensors make_loop_results(Loop loop, Tensors inputs, Device device) {
  loop.key = loop_key(loop);
  const auto shared = std::make_shared<Loop>(std::move(loop));
  const Tensor node = make_tensor(
      {Op::Loop, std::move(inputs), std::shared_ptr<const Loop>(shared), {}, DType::Bool}, device);
  Tensors results;
  for (const Tensor& result : shared->results) {
    const bool stacked = results.size() >= shared->carry_count;
    Shape shape = stacked ? joined({*shared->iterations.length}, result.shape()) : result.shape();
    const Axes place{static_cast<int>(results.size())};
    results.push_back(
        make_tensor({Op::LoopResult, {node}, place, std::move(shape), result.dtype()}));
    shared->made_results.push_back(TensorAccess::pointer(results.back()));
  }
  return results;
}

Tensors pending_loop_results(const Tensors& order) {
  Tensors pending;
  for (const Tensor& tensor : order) {
    if (node_of(tensor).op != Op::Loop) continue;
    for (const std::weak_ptr<Node>& made : loop_of(node_of(tensor)).made_results) {
      Tensor result;
      TensorAccess::pointer(result) = made.lock();
      // A copy of the loop's node shares its body, but not its results.
      if (result.defined() && !node_of(result).buffer &&
          same_node(node_of(result).inputs[0], tensor)) {
        pending.push_back(std::move(result));
      }
    }
  }
  return pending;
}

}  // namespace winesap
