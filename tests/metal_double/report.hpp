/// Counts what the program did, so that a test can tell which paths it took. At exit the counts are
/// appended to the file that WINESAP_METAL_REPORT names, a line each: the count, a tab, the name.
#pragma once

#include <cstdint>
#include <string>

namespace metal_double {

/// The double's lock must be held.
void tally(const std::string& name, std::uint64_t count = 1);

}  // namespace metal_double
