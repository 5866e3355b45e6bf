/// Which SIMD instructions the kernels use.
#pragma once

#include <string>
#include <vector>

namespace winesap::cpu {

/// Those that were compiled and that this processor has, best first, such as "AVX2" or "NEON".
std::vector<std::string> instruction_sets();

/// The one that kernels are being chosen from.
std::string instruction_set();

/// For tests: programs prepared from now on use `name`. An unknown name restores the best.
void use_instruction_set(const std::string& name);

}  // namespace winesap::cpu
