#include "verify/reference/reference.hpp"

#include <algorithm>
#include <map>

#include "graph/scalar.hpp"
#include "support/text.hpp"
#include "verify/reference/primitives.hpp"
#include "verify/reference/to_primitives.hpp"
#include "winesap/error.hpp"

namespace winesap::verify {
namespace {

struct Entry {
  Tensor tensor;
  int reads_left = 0;
  Array array = {};
  bool is_lost = false;
};

/// By serial number, which puts inputs first.
using Entries = std::map<std::uint64_t, Entry>;

Entries collect_nodes(const Tensors& roots) {
  Entries entries;
  Tensors unvisited = roots;
  while (!unvisited.empty()) {
    const Tensor tensor = unvisited.back();
    unvisited.pop_back();
    const Node& node = node_of(tensor);
    Entry& entry = entries.try_emplace(node.serial, Entry{tensor}).first->second;
    if (entry.reads_left++ == 0 && node.buffer == nullptr) {
      unvisited.insert(unvisited.end(), node.inputs.begin(), node.inputs.end());
    }
  }
  return entries;
}

bool is_evidence(const Element& element) { return element.value.as<bool>(); }

void compute_node(const Operation& node, const Operands& operands, bool inputs_are_lost,
                  Array& result) {
  switch (node.op) {
    case Op::Data:
    case Op::Placeholder:
    case Op::Spread:
    case Op::Barrier:
    case Op::Materialize:
      throw InternalError(text("the reference cannot compute {}", to_string(node.op)));
    case Op::Constant:
      result.elements.assign(result.elements.size(),
                             {convert_scalar(node.get<Scalar>(), node.dtype)});
      break;
    case Op::Iota:
      for (std::size_t i = 0; i < result.elements.size(); ++i) {
        result.elements[i].value = convert_scalar(i, node.dtype);
      }
      break;
    case Op::Reshape:
    case Op::Broadcast:
    case Op::Permute:
    case Op::Flip:
    case Op::Slice:
    case Op::Pad:
    case Op::Windows: compute_view(node, *operands[0], result); break;
    case Op::Fold: compute_fold(node.get<Window>(), *operands[0], result); break;
    case Op::ReduceSum:
    case Op::ReduceProduct:
    case Op::ReduceMax:
    case Op::ReduceMin:
    case Op::ReduceFirstMax: compute_reduction(node, *operands[0], result); break;
    case Op::Matmul: compute_matmul(*operands[0], *operands[1], result); break;
    case Op::Conv:
    case Op::ConvInputGradient:
    case Op::ConvWeightGradient: compute_convolution(node, operands, result); break;
    case Op::Gather: compute_gather(node.get<Axes>().front(), operands, result); break;
    case Op::ScatterSet:
    case Op::ScatterAdd: compute_scatter(node, operands, result); break;
    case Op::Check:
      result.elements[0].value =
          convert_scalar(std::ranges::any_of(operands[0]->elements, is_evidence), node.dtype);
      break;
    case Op::Failed: result.elements[0].value = convert_scalar(inputs_are_lost, node.dtype); break;
    case Op::Recover:
      result.elements = operands[is_evidence(operands[2]->elements[0]) ? 1 : 0]->elements;
      break;
    case Op::Depend: result.elements = operands[0]->elements; break;
    default: compute_elementwise(node, operands, result);
  }
}

}  // namespace

Reference compute_reference(const Tensors& tensors) {
  Reference reference;
  const Tensors roots = to_primitives(tensors);
  Entries entries = collect_nodes(roots);
  const auto entry_of = [&](const Tensor& tensor) -> Entry& {
    return entries.at(node_of(tensor).serial);
  };
  for (auto& numbered : entries) {
    Entry& entry = numbered.second;
    const Node& node = node_of(entry.tensor);
    if (node.buffer != nullptr) {
      entry.array = Array::read(entry.tensor);
      continue;
    }
    Operands operands;
    for (const Tensor& input : node.inputs) operands.push_back(&entry_of(input).array);
    entry.array = Array::make(node.shape, node.dtype);
    const bool inputs_are_lost =
        std::ranges::any_of(node.inputs, [&](const Tensor& x) { return entry_of(x).is_lost; });
    compute_node(node, operands, inputs_are_lost, entry.array);
    const bool fails = node.op == Op::Check && is_evidence(entry.array.elements[0]);
    entry.is_lost = fails || (inputs_are_lost && node.op != Op::Failed && node.op != Op::Recover);
    reference.index_error |= fails;
    for (const Tensor& input : node.inputs) {
      if (--entry_of(input).reads_left == 0) entry_of(input).array = {};
    }
  }
  for (const Tensor& tensor : roots) reference.arrays.push_back(entry_of(tensor).array);
  return reference;
}

}  // namespace winesap::verify
