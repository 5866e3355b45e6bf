/// Stacks, and a switch between them that makes no system call, as swapcontext's does.
#pragma once

#include <cstddef>
#include <cstdint>

namespace metal_double {

/// Saves this context's stack pointer in `from`, and goes on in the context that was saved as `to`.
extern "C" void metal_double_switch(void** from, void* to);

/// The end of a stack that nothing is using.
std::byte* take_stack();
void return_stack(std::byte* end);

/// A context that starts in `function`, which must never return.
void* new_context(std::byte* stack_end, void (*function)());

constexpr std::size_t kStackBytes = std::size_t{1} << 20U;
constexpr std::size_t kMaxGroupThreads = 1024;
/// All stacks lie side by side from here, once one has been taken.
inline std::byte* first_stack = nullptr;

inline bool is_on_a_stack(const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(first_stack) <
         kStackBytes * kMaxGroupThreads;
}

}  // namespace metal_double
