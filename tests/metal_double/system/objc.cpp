/// Stands in for libobjc. Like Apple's, objc_msgSend finds the method and jumps to it with the
/// caller's registers and stack untouched, so a wrong prototype does here what it does there.
#include "metal_double/system/exports.hpp"

DOUBLE_EXPORT void* objc_getClass(const char* name) { return metal_double_find_class(name); }
DOUBLE_EXPORT const void* sel_registerName(const char* name) {
  return metal_double_find_selector(name);
}
DOUBLE_EXPORT void* objc_autoreleasePoolPush() { return metal_double_push_pool(); }
DOUBLE_EXPORT void objc_autoreleasePoolPop(void* token) { metal_double_pop_pool(token); }

// No method of the tables takes a floating-point argument, so those registers are not saved.
#if defined(__x86_64__)
asm(R"(
.macro define_send name, receiver, selector, is_stret
  .globl \name
  .type \name, @function
\name:
  test \receiver, \receiver
  jz 1f
  push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax
  mov \receiver, %rdi
  mov \selector, %rsi
  mov $\is_stret, %edx
  call metal_double_find_method@PLT
  mov %rax, %r11
  pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi
  jmp *%r11
1:
  xor %eax, %eax
  xorps %xmm0, %xmm0
  ret
.endm
.pushsection .text
define_send objc_msgSend, %rdi, %rsi, 0
define_send objc_msgSend_stret, %rsi, %rdx, 1
.popsection
)");
#elif defined(__aarch64__)
asm(R"(
.pushsection .text
  .p2align 2
  .globl objc_msgSend
  .type objc_msgSend, %function
objc_msgSend:
  cbz x0, 1f
  stp x8, x30, [sp, #-80]!
  stp x0, x1, [sp, #16]; stp x2, x3, [sp, #32]; stp x4, x5, [sp, #48]; stp x6, x7, [sp, #64]
  mov w2, #0
  bl metal_double_find_method
  mov x16, x0
  ldp x0, x1, [sp, #16]; ldp x2, x3, [sp, #32]; ldp x4, x5, [sp, #48]; ldp x6, x7, [sp, #64]
  ldp x8, x30, [sp], #80
  br x16
1:
  movi d0, #0
  ret
.popsection
)");
#else
#error "The Metal double needs x86-64 or aarch64."
#endif
