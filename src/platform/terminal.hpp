/// Whether a person is watching standard error.
#pragma once

#include <optional>

namespace winesap {

/// The width of the terminal, if standard error is one that can redraw a line.
std::optional<int> terminal_columns();

}  // namespace winesap
