/* Which element-wise commands are computed on 32-bit words. */
#ifndef CN_CPU_WORDS_H
#define CN_CPU_WORDS_H

#include "cpu/kernel.h"

/* A product is not here, since in JavaScript it rounds before it wraps. */
#define CN_FOR_EACH_WORD_OP(X)       \
  X(add, a + b)                      \
  X(sub, a - b)                      \
  X(bitwiseNot, ~a)                  \
  X(bitwiseAnd, (a & b))             \
  X(bitwiseOr, a | b)                \
  X(bitwiseXor, a ^ b)               \
  X(bitwiseLeftShift, a << (b & 31)) \
  X(bitwiseRightShift, (int32_t)a >> (b & 31))

static inline bool cn_holds_words(const cn_view *view) {
  if (!view->present) return true;
  return view->is_constant ? view->constant == cn_wrap_int32(view->constant)
                           : view->dtype == CN_INT32;
}

static inline bool cn_maps_words(const cn_command *command) {
  cn_map_op op = command->attrs.map.op;
#define CN_IS_OP(name, expression) op == CN_MAP_##name ||
  return command->out[0].dtype == CN_INT32 && (CN_FOR_EACH_WORD_OP(CN_IS_OP) false) &&
         cn_holds_words(&command->in[CN_MAP_A]) && cn_holds_words(&command->in[CN_MAP_B]);
#undef CN_IS_OP
}

#endif
