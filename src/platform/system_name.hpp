/// The operating system, as a bug report should name it.
#pragma once

#include <string>

namespace winesap {

/// Such as "macOS 14.5 on arm64" or "Linux 6.1.0 on x86_64".
std::string describe_system();

}  // namespace winesap
