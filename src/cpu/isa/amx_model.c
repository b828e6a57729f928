/* The AMX kernel on a scalar model of its instructions, for tests on any processor. A tile that is
 * not configured has no rows, so a product that the processor would refuse writes nothing. */
#include "cpu/isa/bfloat16.h"
#include "cpu/isa/model.h"

#define TARGET

enum { TILES = 8, SIDE = 16, ROW_BYTES_AT = 16, ROWS_AT = 48 };

typedef struct tile {
  int rows, columns;
  float at[SIDE][SIDE];
} tile;

static _Thread_local tile tiles[TILES];

static void tile_release(void) {
  memset(tiles, 0, sizeof tiles);
}

static void tile_configure(const void *config) {
  const uint8_t *bytes = config;
  tile_release();
  for (int i = 0; i < TILES && bytes[0] == 1; i++) {
    tiles[i].rows = bytes[ROWS_AT + i];
    tiles[i].columns = bytes[ROW_BYTES_AT + 2 * i] / (int)sizeof(float);
  }
}

static void tile_zero(int number) {
  memset(tiles[number].at, 0, sizeof tiles[number].at);
}

static void tile_load(int number, const void *from, int64_t stride) {
  tile *t = &tiles[number];
  for (int row = 0; row < t->rows; row++)
    memcpy(t->at[row], (const char *)from + row * stride, (size_t)t->columns * sizeof(float));
}

#define tile_stream tile_load

static void tile_store(int number, void *to, int64_t stride) {
  const tile *t = &tiles[number];
  for (int row = 0; row < t->rows; row++)
    memcpy((char *)to + row * stride, t->at[row], (size_t)t->columns * sizeof(float));
}

/* TDPBF16PS sums the low and the high halves apart. */
static void tile_dot(int result, int left, int right) {
  tile *c = &tiles[result];
  const tile *a = &tiles[left], *b = &tiles[right];
  for (int row = 0; row < c->rows; row++) {
    float lows[SIDE] = {0}, highs[SIDE] = {0};
    for (int k = 0; k < a->columns; k++) {
      for (int i = 0; i < SIDE; i++) {
        lows[i] = add_product(lows[i], a->at[row][k], b->at[k][i], LOW);
        highs[i] = add_product(highs[i], a->at[row][k], b->at[k][i], HIGH);
      }
    }
    for (int i = 0; i < SIDE; i++)
      c->at[row][i] = flushed(flushed(c->at[row][i]) + flushed(lows[i] + highs[i]));
  }
}

#include "cpu/isa/amx_kernel.h"

const cn_pair_kernel cn_amx_model = {"amx-model", SPEEDUP, multiply, begin, end};
