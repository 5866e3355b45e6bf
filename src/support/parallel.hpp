/// Threads for occasional slow work, such as compiling kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>

namespace winesap {

/// Calls `task` with each number below `count`, on at most `most_threads` threads, of which this is
/// one. Once all have ended it throws the first exception, if a task threw.
void run_side_by_side(std::size_t count, const std::function<void(std::size_t)>& task,
                      std::size_t most_threads = SIZE_MAX);

}  // namespace winesap
