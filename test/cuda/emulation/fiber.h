/* Switching between stacks. swapcontext makes a system call each time, and a test switches
 * hundreds of millions of times, so x86-64 has a switch of its own. */
#ifndef CN_EMULATION_FIBER_H
#define CN_EMULATION_FIBER_H

#include <stddef.h>

#if defined(__x86_64__)

struct Fiber {
  void *stack_pointer;
};

/* Saves the registers that a callee must keep on one stack, and restores them from the other. */
extern "C" __attribute__((visibility("hidden"))) void switch_fiber(Fiber *from, Fiber *to);
asm(".pushsection .text\n"
    ".globl switch_fiber\n"
    ".hidden switch_fiber\n"
    "switch_fiber:\n"
    "  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "  mov %rsp, (%rdi)\n"
    "  mov (%rsi), %rsp\n"
    "  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
    "  pop %rax\n"
    "  jmp *%rax\n"
    ".popsection\n");

/* `entry` must never return. The stack's end must be 16-byte aligned. */
inline void prepare_fiber(Fiber *fiber, char *stack, size_t bytes, void (*entry)()) {
  constexpr int SAVED_REGISTERS = 6;
  void **top = reinterpret_cast<void **>(stack + bytes);
  *--top = nullptr; /* Where a call would have left its return address. */
  *--top = reinterpret_cast<void *>(entry);
  fiber->stack_pointer = top - SAVED_REGISTERS;
}

#else

#include <ucontext.h>

using Fiber = ucontext_t;

inline void switch_fiber(Fiber *from, Fiber *to) {
  swapcontext(from, to);
}

inline void prepare_fiber(Fiber *fiber, char *stack, size_t bytes, void (*entry)()) {
  getcontext(fiber);
  fiber->uc_stack.ss_sp = stack;
  fiber->uc_stack.ss_size = bytes;
  makecontext(fiber, entry, 0);
}

#endif

#endif
