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
};

GraphData make_graph_data(std::uint64_t seed);

/// Builds the graph of `seed` on tensors and variables that have the shapes of its data. It
/// assigns to the variables, and returns some of the values that it computed.
Tensors build_random_graph(std::uint64_t seed, const Tensors& arguments,
                           const Variables& variables);

}  // namespace winesap::verify
