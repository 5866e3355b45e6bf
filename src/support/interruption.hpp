/// Lets a host language stop long work, as Python must for Ctrl-C.
#pragma once

namespace winesap {

/// `check` is called on the thread that started the work, at points where stopping loses nothing.
/// It stops the work by throwing.
void set_interruption_check(void (*check)());
void check_for_interruption();

}  // namespace winesap
