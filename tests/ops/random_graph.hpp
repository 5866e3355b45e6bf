/// Random functions of tensors and variables, for finding faults in the compiler and the kernels.
#pragma once

#include <cstdint>
#include <vector>

#include "verify/array.hpp"
#include "winesap/variable.hpp"

namespace winesap::verify {

/// The data that a random graph starts from.
struct GraphData {
  std::vector<Array> arguments;
  std::vector<Array> variables;
  std::uint64_t seed = 0;
  /// Whether the first argument may have any lengths from 1 up.
  bool varies = false;
  /// What was decided by looking at sizes. Other sizes then get the same ops.
  std::vector<std::int64_t> choices;
};

GraphData make_graph_data(std::uint64_t seed, bool varies);

/// Builds the graph on tensors and variables that have the shapes of its data. It assigns to the
/// variables, and returns some of the values that it computed.
Tensors build_random_graph(const GraphData& data, const Tensors& arguments,
                           const Variables& variables);

}  // namespace winesap::verify
