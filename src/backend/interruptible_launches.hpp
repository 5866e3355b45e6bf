/// How much of a program the user may stop, given that no variable is ever left half updated.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "compiler/ir/program.hpp"

namespace winesap {

struct InterruptibleLaunches {
  /// They are the program's first.
  std::size_t count = 0;
  /// The variables that they write. These must be saved before a run, and put back if it stops.
  std::vector<compiler::BufferId> saved;
};

/// As many launches as write no more than `budget_bytes` of variables between them.
InterruptibleLaunches find_interruptible_launches(const compiler::Program& program,
                                                  std::uint64_t budget_bytes);

}  // namespace winesap
