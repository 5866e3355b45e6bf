/// Runs clang and the linker, behind a cache on disk. Threads and processes may do so at once.
#pragma once

#include <string>

namespace metal_double {

/// The path of a shared library built from translated source. Throws CompileError.
std::string build_shared_library(const std::string& code);

}  // namespace metal_double
