/// WINESAP_TUNE=full: times the likeliest tilings of each matmul, and keeps the winners on disk.
#pragma once

#include "gpu/engine.hpp"

namespace winesap::gpu {

/// Throws UsageError if the variable has a value that means nothing.
bool wants_tuning();

/// An entry for each launch. A matmul that there is no room to try keeps its estimate.
std::vector<std::optional<kernels::Tiling>> tune_matmuls(Engine& engine,
                                                         const compiler::Program& program);

}  // namespace winesap::gpu
