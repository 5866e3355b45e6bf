/// The ways in which MSL is stricter than the C++ that clang would take.
#pragma once

#include "metal_double/compiler/tokens.hpp"

namespace metal_double {

/// What a source uses that only some GPUs have.
struct Features {
  bool matrices = false;
  bool simd_functions = false;
  bool bfloat = false;
  bool long_integers = false;
};

/// Throws CompileError at the first breach. `language` is 10 * major + minor.
Features check_dialect(const Tokens& tokens, int language);

}  // namespace metal_double
