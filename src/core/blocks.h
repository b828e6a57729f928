/* Recycles the small host blocks that tensors, nodes and a step's lists live in. A tiny op makes
 * several, and they die by the thousand, which is malloc's slowest pattern. */
#ifndef CN_CORE_BLOCKS_H
#define CN_CORE_BLOCKS_H

#include <stdlib.h>

#include "device/base.h"

enum { CN_BLOCK_UNIT = 32, CN_BLOCK_SIZES = 256 };
/* AddressSanitizer must see every free. */
#ifdef __SANITIZE_ADDRESS__
enum { CN_MOST_SPARE_BYTES = 0 };
#else
enum { CN_MOST_SPARE_BYTES = 8 << 20 };
#endif

typedef struct cn_spare_block {
  struct cn_spare_block *next;
} cn_spare_block;

typedef struct cn_blocks {
  cn_spare_block *spare[CN_BLOCK_SIZES];
  size_t bytes;
} cn_blocks;

static inline size_t cn_block_size_index(size_t bytes) {
  return bytes ? (bytes - 1) / CN_BLOCK_UNIT : 0;
}

/* The bytes to ask malloc for when cn_take_block has nothing. */
static inline size_t cn_block_bytes(size_t bytes) {
  return (cn_block_size_index(bytes) + 1) * CN_BLOCK_UNIT;
}

/* Blocks die in bulk, so the one to be taken next has usually left the nearest cache. */
CN_SHARED void cn_prefetch_block(const void *block, size_t bytes) {
  enum { LINE = 64, MOST_BYTES = 4 * LINE };
  for (size_t at = 0; block && at < bytes && at < MOST_BYTES; at += LINE)
    __builtin_prefetch((const char *)block + at, 1);
}

static inline void *cn_take_block(cn_blocks *blocks, size_t bytes) {
  size_t index = cn_block_size_index(bytes);
  cn_spare_block *block = index < CN_BLOCK_SIZES ? blocks->spare[index] : NULL;
  if (!block) return NULL;
  blocks->spare[index] = block->next;
  blocks->bytes -= cn_block_bytes(bytes);
  cn_prefetch_block(block->next, bytes);
  return block;
}

static inline void cn_return_block(cn_blocks *blocks, void *memory, size_t bytes) {
  size_t index = cn_block_size_index(bytes);
  if (!memory || index >= CN_BLOCK_SIZES || blocks->bytes + bytes > CN_MOST_SPARE_BYTES) {
    free(memory);
    return;
  }
  cn_spare_block *block = memory;
  block->next = blocks->spare[index];
  blocks->spare[index] = block;
  blocks->bytes += cn_block_bytes(bytes);
}

static inline void cn_free_spare_blocks(cn_blocks *blocks) {
  for (size_t bytes = CN_BLOCK_UNIT; blocks->bytes > 0; bytes += CN_BLOCK_UNIT) {
    for (void *block; (block = cn_take_block(blocks, bytes));) free(block);
  }
}

#endif
