/* A stable radix sort of each row, on integer keys that order as the numbers do. When only a few
 * elements are wanted, the rest are filtered out first. */
#include "cpu/kernels/variant.h"

#if CN_REAL_BITS == 32
typedef uint32_t sort_key;
#else
typedef uint64_t sort_key;
#endif

enum { SHORT_ROW = 40, DIGIT_VALUES = 256, FILTER_BLOCK = 16, LEAST_FILTERED_SHARE = 8 };

typedef struct item {
  sort_key key;
  uint32_t position;
} item;

typedef struct sort_job {
  const cn_command *command;
  cn_scratch scratch;
} sort_job;

CN_SHARED sort_key key_of(real value) {
  const sort_key sign = (sort_key)1 << (CN_REAL_BITS - 1);
  sort_key bits;
  memcpy(&bits, &value, sizeof bits);
  sort_key key = value < 0 ? ~bits : bits | sign;
  return value != value ? ~(sort_key)0 : key;
}

static item *insertion_sort(item *items, int64_t count) {
  for (int64_t i = 1; i < count; i++) {
    item moving = items[i];
    int64_t place = i;
    for (; place > 0 && items[place - 1].key > moving.key; place--) items[place] = items[place - 1];
    items[place] = moving;
  }
  return items;
}

CN_SHARED size_t digit_of(sort_key key, size_t place) {
  return (key >> (8 * place)) % DIGIT_VALUES;
}

/* Returns whichever of the two arrays ends up sorted. */
static item *radix_sort(item *items, item *spare, int64_t count) {
  uint32_t counts[sizeof(sort_key)][DIGIT_VALUES] = {{0}};
  for (int64_t i = 0; i < count; i++) {
    for (size_t place = 0; place < sizeof(sort_key); place++)
      counts[place][digit_of(items[i].key, place)]++;
  }
  for (size_t place = 0; place < sizeof(sort_key); place++) {
    uint32_t *starts = counts[place];
    if (starts[digit_of(items[0].key, place)] == count) continue;
    uint32_t total = 0;
    for (int digit = 0; digit < DIGIT_VALUES; digit++) {
      uint32_t here = starts[digit];
      starts[digit] = total;
      total += here;
    }
    for (int64_t i = 0; i < count; i++) spare[starts[digit_of(items[i].key, place)]++] = items[i];
    item *sorted = spare;
    spare = items;
    items = sorted;
  }
  return items;
}

/* Appends the elements of one block whose keys are under the bar, and returns how many. */
CN_SHARED int64_t admit(item *to, const real *in, int64_t first, sort_key flip, sort_key bar) {
  sort_key keys[FILTER_BLOCK], any = 0;
#pragma GCC unroll 1
  for (int i = 0; i < FILTER_BLOCK; i++) {
    keys[i] = key_of(in[first + i]) ^ flip;
    any |= keys[i] < bar;
  }
  if (!any) return 0;
  int64_t admitted = 0;
  for (int i = 0; i < FILTER_BLOCK; i++) {
    to[admitted] = (item){keys[i], (uint32_t)(first + i)};
    admitted += keys[i] < bar;
  }
  return admitted;
}

/* The first `count` of a row, in order. `items` has room for twice the row. */
static const item *sort_row(item *items, const real *in, int64_t size, int64_t count,
                            sort_key flip) {
  bool filters = count * LEAST_FILTERED_SHARE <= size;
  if (filters) cn_note_path(CN_PATH_FILTERED);
  int64_t held = filters ? count + (size - count) % FILTER_BLOCK : size;
  for (int64_t i = 0; i < held; i++) items[i] = (item){key_of(in[i]) ^ flip, (uint32_t)i};
  /* Insertion costs little after each block; a radix sort waits until it has enough to do. */
  bool inserts = (filters ? count : size) <= SHORT_ROW;
  int64_t enough = inserts ? count + 1 : 2 * count;
  for (int64_t next = held, admitted = 0;;) {
    const item *sorted =
        inserts ? insertion_sort(items, held) : radix_sort(items, items + size, held);
    if (next == size) return sorted;
    if (sorted != items) memcpy(items, sorted, (size_t)count * sizeof(item));
    /* In a row that is in the opposite order, everything passes. Sort the rest at once. */
    admitted += held - count;
    if (admitted * LEAST_FILTERED_SHARE > size) {
      enough = size;
      inserts = false;
    }
    /* An equal key comes later, and so loses. */
    sort_key bar = items[count - 1].key;
    for (held = count; next < size && held < enough; next += FILTER_BLOCK)
      held += admit(items + held, in, next, flip, bar);
  }
}

static void sort_rows(const void *job_address, int64_t begin, int64_t end, int worker) {
  const sort_job *job = job_address;
  const cn_command *command = job->command;
  int64_t size = command->attrs.sort.extent.size, count = command->attrs.sort.count;
  sort_key flip = command->attrs.sort.descending ? ~(sort_key)0 : 0;
  int64_t *positions = command->out[1].data;
  for (int64_t row = begin; row < end; row++) {
    const real *in = (const real *)command->in[0].data + row * size;
    real *out = (real *)command->out[0].data + row * count;
    const item *sorted = sort_row(cn_scratch_of(&job->scratch, worker), in, size, count, flip);
    for (int64_t i = 0; i < count; i++) out[i] = in[sorted[i].position];
    for (int64_t i = 0; positions && i < count; i++)
      positions[row * count + i] = sorted[i].position;
  }
}

void VARIANT(sort)(const cn_command *command, cn_workspace *workspace) {
  cn_extent extent = command->attrs.sort.extent;
  int64_t grain = cn_grain(16 * extent.size);
  sort_job job = {command, cn_borrow_scratch(workspace, cn_ceil_div(extent.outer, grain),
                                             2 * (size_t)extent.size * sizeof(item))};
  if (job.scratch.memory) cn_parallel_on(job.scratch.workers, extent.outer, grain, sort_rows, &job);
}
