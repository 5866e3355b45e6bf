/// Graphs that are built once, on placeholders, and then copied onto other inputs. A copy takes a
/// small part of the time that Python needs to build the graph.
#pragma once

#include <functional>
#include <unordered_map>

#include "pytorch.hpp"

namespace winesap::python::pytorch {

/// It needs the graph lock, and serves one trace.
class GraphTemplates {
 public:
  using Function = std::function<Tensors(const Tensors&)>;

  /// What `build` gives for the inputs. It must give the same for all calls with one `form`.
  Tensors apply(std::int64_t form, const Tensors& inputs, const Function& build);

 private:
  struct Template {
    Tensors placeholders;
    Tensors results;
    /// The oldest first. All copies share those that are not computed from a placeholder.
    Tensors nodes;
  };

  static Template make(const Tensors& inputs, const Function& build);

  /// By the form, and the shapes and dtypes of the inputs.
  std::unordered_map<std::string, Template> templates_;
};

void bind_graph_templates(nb::module_& module);

}  // namespace winesap::python::pytorch
