#include "graph/outputs.hpp"

#include "graph/composite.hpp"
#include "graph/scopes.hpp"

namespace winesap {
namespace {

Tensor lock(const std::weak_ptr<Node>& weak) {
  Tensor tensor;
  TensorAccess::pointer(tensor) = weak.lock();
  return tensor;
}

}  // namespace

Tensors make_outputs(Operation operation, const TensorTypes& types, std::optional<Device> device) {
  operation.shape = {};
  operation.dtype = DType::Bool;
  Tensors outputs = outputs_of(make_tensor(std::move(operation), device), types);
  // A derivative may need an output that the caller drops, and must not compute it again.
  if (outputs.size() > 1) GradientScope::keep_alive(outputs);
  for (const Tensor& output : outputs) evaluate_if_overdue(output);
  return outputs;
}

Tensors outputs_of(const Tensor& producer, const TensorTypes& types) {
  Tensors outputs(types.size());
  for (const std::weak_ptr<Node>& made : node_of(producer).outputs) {
    if (const Tensor output = lock(made); output.defined())
      outputs[output_index(node_of(output))] = output;
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (outputs[i].defined()) continue;
    outputs[i] =
        make_tensor({Op::Output, {producer}, OutputIndex{i}, types[i].shape, types[i].dtype});
  }
  return outputs;
}

Tensors pending_outputs(const Tensors& order) {
  Tensors pending;
  for (const Tensor& tensor : order) {
    // Its outputs share no work.
    if (node_of(tensor).op == Op::CustomVjp) continue;
    for (const std::weak_ptr<Node>& made : node_of(tensor).outputs) {
      Tensor output = lock(made);
      if (output.defined() && !node_of(output).buffer) pending.push_back(std::move(output));
    }
  }
  return pending;
}

const Tensor* renamed_by(const Node& node) {
  if (node.buffer) return nullptr;
  if (node.op == Op::Reshape || node.op == Op::Identity || node.op == Op::StopGradient)
    return node.inputs.data();
  if (node.op == Op::Output && producer_of(node).op == Op::CustomVjp)
    return &producer_of(node).inputs[output_index(node)];
  return nullptr;
}

Tensors make_composite(std::shared_ptr<const Composite> composite, Tensors inputs) {
  const TensorTypes types = composite->output_types(inputs);
  return make_outputs({Op::Composite, std::move(inputs), std::move(composite)}, types);
}

}  // namespace winesap
