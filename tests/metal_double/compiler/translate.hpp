/// Wraps MSL so that clang can compile it as C++.
///
/// The result holds the source twice. In namespace `checked` it has real address spaces, and is
/// only type-checked, since ASan does not see accesses through one. In namespace `erased` it has
/// none, and is what runs. Lines keep their numbers.
#pragma once

#include <string>
#include <vector>

#include "metal_double/compiler/kernels.hpp"

namespace metal_double {

/// Kernel number n gets the entry point `entry_n`.
std::string translate(const Tokens& tokens, const std::vector<Kernel>& kernels);

}  // namespace metal_double
