/// Running another program, with no shell in between.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace winesap {

/// Runs `words[0]` from the PATH and waits. It shares this process's standard streams.
/// Returns its exit code, or 128 plus the signal that ended it, or nothing if it cannot start.
std::optional<int> run_subprocess(std::vector<std::string> words);

}  // namespace winesap
