/// Takes the place of dlopen, and answers for the paths of Apple's libraries.
#pragma once

#include <string>

namespace metal_double {

/// Whether the program has opened a framework, such as "CoreGraphics".
bool is_loaded(const std::string& framework);

}  // namespace metal_double
