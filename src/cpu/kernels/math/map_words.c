/* The element-wise ops that wrap, on int32 operands. Converting those to float64 and back would
 * take several times as long, and give the same. The tile driver only moves bits, so here the
 * integers pass for float32. */
#include "cpu/kernels/simd/tiles.h"
#include "cpu/words.h"

#if CN_REAL_BITS == 32

typedef uint32_t word __attribute__((may_alias));

#define WORD_TILE(name, expression)                                                     \
  static void name##_tile(const tile *given) {                                          \
    const tile t = *given;                                                              \
    for (int64_t row = 0; row < t.rows; row++) {                                        \
      const word *left = (const word *)t.in[CN_MAP_A] + row * t.row_strides[CN_MAP_A];  \
      const word *right = (const word *)t.in[CN_MAP_B] + row * t.row_strides[CN_MAP_B]; \
      word *results = (word *)t.out + row * t.row_strides[CN_LOOP_OUT];                 \
      INDEPENDENT                                                                       \
      for (int64_t i = 0; i < t.columns; i++) {                                         \
        uint32_t a = left[i], b = right[i];                                             \
        (void)b;                                                                        \
        results[i] = (uint32_t)(expression);                                            \
      }                                                                                 \
    }                                                                                   \
  }
CN_FOR_EACH_WORD_OP(WORD_TILE)

void map_words(const cn_command *command) {
  cn_note_path(CN_PATH_WORDS);
  cn_view in[CN_MAX_INPUTS] = {command->in[CN_MAP_A], command->in[CN_MAP_B]}, out = command->out[0];
  int32_t constants[2];
  for (int i = 0; i < 2; i++) {
    in[i].dtype = out.dtype = REAL_DTYPE;
    if (!in[i].is_constant) continue;
    constants[i] = (int32_t)in[i].constant;
    in[i] = (cn_view){.present = true, .dtype = REAL_DTYPE, .data = &constants[i], .numel = 1};
  }
  tile_forms forms = {0};
#define CHOOSE(name, expression) \
  if (command->attrs.map.op == CN_MAP_##name) forms.general = name##_tile;
  CN_FOR_EACH_WORD_OP(CHOOSE)
  run_tiles(&(cn_command){CN_MAP, in, &out}, &forms, 0, 0);
}

#endif
