#include "graph_templates.hpp"

#include "../callback.hpp"
#include "graph/subgraph.hpp"

namespace winesap::python::pytorch {

Tensors GraphTemplates::apply(std::int64_t form, const Tensors& inputs, const Function& build) {
  std::string key;
  append_bytes(key, form);
  for (const Tensor& input : inputs) {
    append_bytes(key, input.dtype());
    append_bytes(key, input.ndim());
    for (const Size length : input.shape()) append_bytes(key, length.identity());
  }
  auto known = templates_.find(key);
  if (known == templates_.end())
    known = templates_.emplace(std::move(key), make(inputs, build)).first;

  const Template& graph = known->second;
  Substitutes copies;
  for (std::size_t i = 0; i < inputs.size(); ++i) copies.set(graph.placeholders[i], inputs[i]);
  for (const Tensor& node : graph.nodes) copies.follow(node);
  return copies(graph.results);
}

GraphTemplates::Template GraphTemplates::make(const Tensors& inputs, const Function& build) {
  const std::uint64_t first_serial = next_serial();
  Template graph;
  for (const Tensor& input : inputs) graph.placeholders.push_back(make_placeholder(input));
  graph.results = build(graph.placeholders);
  graph.nodes = reachable(graph.results, [&](const Node& node) {
    return node.serial < first_serial ? Tensors() : node.inputs;
  });
  return graph;
}

void bind_graph_templates(nb::module_& module) {
  nb::class_<GraphTemplates> templates(module, "TorchTemplates");
  templates.def(nb::init<>());
  define(templates, "apply", &GraphTemplates::apply, nb::arg("form"), nb::arg("inputs"),
         nb::arg("build"));
}

}  // namespace winesap::python::pytorch
