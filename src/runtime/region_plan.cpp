#include "runtime/region_plan.hpp"

#include <set>
#include <unordered_set>

#include "graph/shape.hpp"
#include "graph/sizes.hpp"
#include "graph/walk.hpp"

namespace winesap {

// A live carry needs its next value, which may bring further carries to life.
LiveParts find_live_parts(const Node& node, const std::vector<std::size_t>& wanted_outputs) {
  const bool is_loop = node.op == Op::Loop;
  const std::size_t carry_count = is_loop ? loop_of(node).carry_count : 0;
  const Tensors& parameters = regions_of(node)[0].parameters;
  std::set<std::size_t> results(wanted_outputs.begin(), wanted_outputs.end());
  if (is_loop && !loop_of(node).iterations.length) results.insert(0);
  LiveParts live;
  while (live.results.size() < results.size()) {
    live = {{}, {results.begin(), results.end()}};
    Tensors roots;
    if (!is_loop) roots.push_back(parameters[0]);
    for (const Region& region : regions_of(node)) {
      for (const std::size_t index : results) roots.push_back(region.results[index]);
    }
    std::unordered_set<const Node*> used;
    for (const Tensor& tensor : pending_order(roots)) used.insert(&node_of(tensor));
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      const bool is_carry = index < carry_count;
      if (!used.contains(&node_of(parameters[index])) && !(is_carry && results.contains(index)))
        continue;
      live.parameters.push_back(index);
      if (is_carry) results.insert(index);
    }
  }
  return live;
}

Size padded_row_length(const Tensor& row) {
  const Size elements = element_count(row.shape());
  const Size multiple = compiler::kBufferAlignment / size_bytes(row.dtype());
  return is_known_multiple(elements, multiple) ? elements : round_up(elements, multiple);
}

Size tensor_bytes(const Tensor& tensor) {
  return element_count(tensor.shape()) * size_bytes(tensor.dtype());
}

bool read_predicate(Backend& backend, Placement predicate) {
  std::byte flag{};
  backend.read(predicate, {&flag, 1});
  return flag != std::byte{0};
}

}  // namespace winesap
