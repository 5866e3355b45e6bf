#include "metal_double/executor/coroutine.hpp"

#include <sys/mman.h>

#include <vector>

#include "metal_double/executor/watched_memory.hpp"

#if defined(__x86_64__)
asm(R"(
.pushsection .text
  .globl metal_double_switch
  .hidden metal_double_switch
metal_double_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
.popsection
)");
#else
asm(R"(
.pushsection .text
  .p2align 2
  .globl metal_double_switch
  .hidden metal_double_switch
metal_double_switch:
  stp x29, x30, [sp, #-160]!
  stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]; stp x23, x24, [sp, #48]
  stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]
  stp d8, d9, [sp, #96]; stp d10, d11, [sp, #112]; stp d12, d13, [sp, #128]; stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]; ldp x23, x24, [sp, #48]
  ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]
  ldp d8, d9, [sp, #96]; ldp d10, d11, [sp, #112]; ldp d12, d13, [sp, #128]; ldp d14, d15, [sp, #144]
  ldp x29, x30, [sp], #160
  ret
.popsection
)");
#endif

namespace metal_double {
namespace {

/// What the switch pops, in words, and which of them is the address that it returns to.
#if defined(__x86_64__)
constexpr std::size_t kContextWords = 8;
constexpr std::size_t kReturnWord = 6;
#else
constexpr std::size_t kContextWords = 20;
constexpr std::size_t kReturnWord = 1;
#endif

std::vector<std::byte*>& free_stacks() {
  static auto* const stacks = new std::vector<std::byte*>;
  return *stacks;
}

}  // namespace

std::byte* take_stack() {
  if (!free_stacks().empty()) {
    std::byte* end = free_stacks().back();
    free_stacks().pop_back();
    return end;
  }
  static const auto* const all = new Mapping(kStackBytes * kMaxGroupThreads);
  static std::size_t count = 0;
  first_stack = all->start();
  mprotect(first_stack + (count * kStackBytes), 1, PROT_NONE);
  ++count;
  // The ends are staggered, or all threads' variables would compete for the same cache lines.
  return first_stack + (count * kStackBytes) - (count % 128 * 1088);
}

void return_stack(std::byte* end) { free_stacks().push_back(end); }

void* new_context(std::byte* stack_end, void (*function)()) {
  void** words = reinterpret_cast<void**>(stack_end) - kContextWords;
  words[kReturnWord] = reinterpret_cast<void*>(function);
  return static_cast<void*>(words);
}

}  // namespace metal_double
