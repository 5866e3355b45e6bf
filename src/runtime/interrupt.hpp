/// Lets a front end stop a `while_loop`, the one kind of work that may never end.
#pragma once

namespace winesap {

/// `check` is called a few times a second while such a loop runs, with the graph lock held, and
/// stops it by throwing. The loop's results stay pending, and no variable has changed.
void set_interrupt_check(void (*check)());

}  // namespace winesap
