/* The loop nest of an element-wise command, with as few dimensions as its strides allow. */
#ifndef CN_DEVICE_LOOP_H
#define CN_DEVICE_LOOP_H

#include "device/command.h"

/* Operands are numbered as the command's inputs, followed by its output. */
enum { CN_LOOP_OUT = CN_MAP_INPUTS, CN_LOOP_OPERANDS };

typedef struct cn_loop {
  int rank; /* At least 1. Dimension 0 is the innermost. */
  int64_t shape[CN_MAX_RANK];
  int64_t strides[CN_LOOP_OPERANDS][CN_MAX_RANK];
} cn_loop;

/* A view's stride along the dimension that is `depth` from the last, after broadcasting. */
static inline int64_t cn_broadcast_stride(const cn_view *view, int depth) {
  if (!view->present || view->is_constant || depth >= view->rank) return 0;
  int dim = view->rank - 1 - depth;
  return view->shape[dim] == 1 ? 0 : view->strides[dim];
}

static inline void cn_plan_loop(const cn_command *command, cn_loop *loop) {
  const cn_view *out = &command->out[0];
  loop->rank = 0;
  for (int depth = 0; depth < out->rank; depth++) {
    int64_t size = out->shape[out->rank - 1 - depth];
    if (size == 1) continue;
    int next = loop->rank;
    bool continues = next > 0;
    for (int i = 0; i < CN_LOOP_OPERANDS; i++) {
      int64_t stride = cn_broadcast_stride(i == CN_LOOP_OUT ? out : &command->in[i], depth);
      loop->strides[i][next] = stride;
      continues = continues && stride == loop->strides[i][next - 1] * loop->shape[next - 1];
    }
    if (continues) {
      loop->shape[next - 1] *= size;
    } else {
      loop->shape[loop->rank++] = size;
    }
  }
  if (loop->rank == 0) {
    loop->rank = 1;
    loop->shape[0] = 1;
    for (int i = 0; i < CN_LOOP_OPERANDS; i++) loop->strides[i][0] = 1;
  }
}

#endif
