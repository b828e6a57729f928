/* Every file in this folder is compiled for several pairs of CN_REAL_BITS and CN_ISA. */
#ifndef CN_CPU_VARIANT_H
#define CN_CPU_VARIANT_H

#include "cpu/kernel.h"
#include "cpu/threads.h"

#define CN_PASTE_NAME(name, bits, isa) cn_##name##_f##bits##_##isa
#define CN_EXPAND_NAME(name, bits, isa) CN_PASTE_NAME(name, bits, isa)
/* This variant's name for something that other files use. */
#define VARIANT(name) CN_EXPAND_NAME(name, CN_REAL_BITS, CN_ISA)

#if CN_REAL_BITS == 32
typedef float real;
typedef int32_t real_sized_int;
#define REAL_DTYPE CN_FLOAT32
#define LIBM(name) name##f
#else
typedef double real;
typedef int64_t real_sized_int;
#define REAL_DTYPE CN_FLOAT64
#define LIBM(name) name
#endif

/* Says that a loop's iterations are independent, even if its output is one of its inputs. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif

/* X(command, kernel) */
#define FOR_EACH_KERNEL(X)                             \
  X(CN_COPY, copy)                                     \
  X(CN_MAP, map)                                       \
  X(CN_SELECT, select)                                 \
  X(CN_REDUCE, reduce)                                 \
  X(CN_ARG_REDUCE, arg_reduce)                         \
  X(CN_SOFTMAX, softmax)                               \
  X(CN_SOFTMAX_BACKWARD, softmax_backward)             \
  X(CN_CROSS_ENTROPY, cross_entropy)                   \
  X(CN_CROSS_ENTROPY_BACKWARD, cross_entropy_backward) \
  X(CN_ROW_NORM, row_norm)                             \
  X(CN_ROW_NORM_BACKWARD, row_norm_backward)           \
  X(CN_CHANNEL_NORM, channel_norm)                     \
  X(CN_CHANNEL_NORM_BACKWARD, channel_norm_backward)   \
  X(CN_MATMUL, matmul)                                 \
  X(CN_PRODUCT_SUM, product_sum)                       \
  X(CN_ATTENTION, attention)                           \
  X(CN_ATTENTION_BACKWARD, attention_backward)         \
  X(CN_CONV, conv)                                     \
  X(CN_CONV_INPUT_GRAD, conv_input_grad)               \
  X(CN_CONV_WEIGHT_GRAD, conv_weight_grad)             \
  X(CN_MAX_POOL, max_pool)                             \
  X(CN_MAX_POOL_PICK, max_pool_pick)                   \
  X(CN_MAX_POOL_BACKWARD, max_pool_backward)           \
  X(CN_AVG_POOL, avg_pool)                             \
  X(CN_AVG_POOL_BACKWARD, avg_pool_backward)           \
  X(CN_CUMSUM, cumsum)                                 \
  X(CN_LSTM_GATES, lstm_gates)                         \
  X(CN_LSTM_GATES_BACKWARD, lstm_gates_backward)       \
  X(CN_PUT_ADD, put_add)                               \
  X(CN_SORT, sort)                                     \
  X(CN_SEQUENCE, sequence)                             \
  X(CN_RANDOM, random)                                 \
  X(CN_OPTIMIZER_STEP, optimizer_step)

#define DECLARE_KERNEL(command, name) cn_kernel VARIANT(name);
FOR_EACH_KERNEL(DECLARE_KERNEL)
#undef DECLARE_KERNEL

static inline real *borrow_reals(cn_workspace *workspace, int64_t count) {
  return workspace->borrow(workspace, (size_t)count * sizeof(real));
}

#endif
