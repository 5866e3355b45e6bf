/// Keeps a compiled step that meets a bad index from changing any variable.
#pragma once

#include "compiler/compile.hpp"

namespace winesap {

/// Whether WINESAP_GUARD_STATE asks for it. It costs a reduction for each checked index.
bool wants_state_guard();

/// Makes each overwritten input keep its old value unless all indices outside loops are in range.
void guard_state(compiler::Computation& computation);

}  // namespace winesap
