#include "core/segments.h"

#include <stdlib.h>

#define MB ((size_t)1 << 20)
/* cuBLAS and cuDNN choose their kernels by alignment, up to this. */
#define BLOCK_UNIT ((size_t)256)
/* A GPU's page. */
#define SEGMENT_UNIT (2 * MB)
#define LARGEST_SMALL_BLOCK MB
#define LARGEST_LARGE_BLOCK (256 * MB)
#define LEAST_LARGE_SEGMENT (32 * MB)
#define MOST_LARGE_SEGMENT (1024 * MB)
#define MOST_SPARE_BYTES (2048 * MB)

static size_t round_up(size_t bytes, size_t unit) {
  return bytes ? (bytes + unit - 1) / unit * unit : unit;
}

static cn_magnitude magnitude_of(size_t bytes) {
  if (bytes <= LARGEST_SMALL_BLOCK) return CN_SMALL_BLOCK;
  return bytes <= LARGEST_LARGE_BLOCK ? CN_LARGE_BLOCK : CN_HUGE_BLOCK;
}

static bool comes_before(const cn_parcel *a, const cn_parcel *b) {
  if (a->magnitude != b->magnitude) return a->magnitude < b->magnitude;
  return a->bytes != b->bytes ? a->bytes < b->bytes : (uintptr_t)a->data < (uintptr_t)b->data;
}

/* Of the first free parcel that does not come before this one. */
static size_t position_of(const cn_segments *segments, const cn_parcel *parcel) {
  size_t low = 0, high = segments->free_count;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (comes_before(segments->free[middle], parcel)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void list_as_free(cn_segments *segments, cn_parcel *parcel) {
  size_t position = position_of(segments, parcel);
  cn_parcel **at = segments->free + position;
  memmove(at + 1, at, (segments->free_count++ - position) * sizeof(cn_parcel *));
  *at = parcel;
  parcel->is_free = true;
  segments->free_bytes += parcel->bytes;
  if (parcel->magnitude == CN_LARGE_BLOCK) segments->free_large_bytes += parcel->bytes;
}

static cn_parcel *unlist(cn_segments *segments, size_t position) {
  cn_parcel **at = segments->free + position, *parcel = *at;
  memmove(at, at + 1, (--segments->free_count - position) * sizeof(cn_parcel *));
  parcel->is_free = false;
  segments->free_bytes -= parcel->bytes;
  if (parcel->magnitude == CN_LARGE_BLOCK) segments->free_large_bytes -= parcel->bytes;
  return parcel;
}

static cn_parcel *new_parcel(cn_segments *segments) {
  if (segments->parcel_count == segments->capacity) {
    size_t capacity = 2 * segments->capacity + 64;
    cn_parcel **list = realloc(segments->free, capacity * sizeof(cn_parcel *));
    if (!list) return NULL;
    segments->free = list;
    segments->capacity = capacity;
  }
  cn_parcel *parcel = malloc(sizeof *parcel);
  if (parcel) segments->parcel_count++;
  return parcel;
}

static void delete_parcel(cn_segments *segments, cn_parcel *parcel) {
  free(parcel);
  segments->parcel_count--;
}

cn_parcel *cn_take_parcel(cn_segments *segments, size_t bytes) {
  cn_parcel wanted = {.bytes = round_up(bytes, BLOCK_UNIT), .magnitude = magnitude_of(bytes)};
  size_t position = position_of(segments, &wanted);
  if (position == segments->free_count || segments->free[position]->magnitude != wanted.magnitude)
    return NULL;
  cn_parcel *parcel = unlist(segments, position);
  /* With no record for the rest, the block is only larger than it need be. */
  cn_parcel *rest = parcel->bytes > wanted.bytes ? new_parcel(segments) : NULL;
  if (!rest) return parcel;
  *rest = (cn_parcel){parcel->data + wanted.bytes, parcel->bytes - wanted.bytes, parcel,
                      parcel->after, .magnitude = parcel->magnitude};
  if (rest->after) rest->after->before = rest;
  parcel->after = rest;
  parcel->bytes = wanted.bytes;
  list_as_free(segments, rest);
  return parcel;
}

static void absorb_next(cn_segments *segments, cn_parcel *parcel) {
  cn_parcel *next = parcel->after;
  parcel->bytes += next->bytes;
  parcel->after = next->after;
  if (parcel->after) parcel->after->before = parcel;
  delete_parcel(segments, next);
}

void cn_return_parcel(cn_segments *segments, cn_parcel *parcel) {
  if (parcel->after && parcel->after->is_free) {
    unlist(segments, position_of(segments, parcel->after));
    absorb_next(segments, parcel);
  }
  if (parcel->before && parcel->before->is_free) {
    parcel = unlist(segments, position_of(segments, parcel->before));
    absorb_next(segments, parcel);
  }
  list_as_free(segments, parcel);
}

static bool add_segment_of(cn_segments *segments, const cn_device *device, size_t bytes,
                           cn_magnitude magnitude) {
  cn_parcel *parcel = new_parcel(segments);
  if (!parcel) return false;
  *parcel = (cn_parcel){device->alloc(device, bytes), bytes, .magnitude = magnitude};
  if (!parcel->data) {
    delete_parcel(segments, parcel);
    return false;
  }
  segments->held_bytes += bytes;
  list_as_free(segments, parcel);
  return true;
}

static void free_unused_from(cn_segments *segments, const cn_device *device, cn_magnitude least) {
  for (size_t position = segments->free_count; position-- > 0;) {
    cn_parcel *parcel = segments->free[position];
    if (parcel->before || parcel->after || parcel->magnitude < least) continue;
    unlist(segments, position);
    device->free(device, parcel->data, parcel->bytes);
    segments->held_bytes -= parcel->bytes;
    delete_parcel(segments, parcel);
  }
}

/* Segments grow with what is held, so that there are few, and a step that needs a little more than
 * the last finds it there. */
static size_t generous_bytes(size_t held_bytes, cn_magnitude magnitude) {
  if (magnitude == CN_HUGE_BLOCK) return 0;
  if (magnitude == CN_SMALL_BLOCK) return held_bytes / 64;
  return (size_t)cn_clamp((int64_t)held_bytes / 2, LEAST_LARGE_SEGMENT, MOST_LARGE_SEGMENT);
}

bool cn_add_segment(cn_segments *segments, const cn_device *device, size_t bytes) {
  cn_magnitude magnitude = magnitude_of(bytes);
  /* The free ones have been outgrown. With ever longer batches they would pile up. */
  if (magnitude == CN_HUGE_BLOCK) free_unused_from(segments, device, CN_HUGE_BLOCK);
  size_t least = round_up(bytes, SEGMENT_UNIT);
  size_t generous = round_up(generous_bytes(segments->held_bytes, magnitude), SEGMENT_UNIT);
  if (magnitude == CN_LARGE_BLOCK) segments->is_growing = true;
  return (generous > least && add_segment_of(segments, device, generous, magnitude)) ||
         add_segment_of(segments, device, least, magnitude);
}

void cn_grow_ahead(cn_segments *segments, const cn_device *device) {
  if (!segments->is_growing) return;
  size_t spare = (size_t)cn_min((int64_t)segments->held_bytes / 4, MOST_SPARE_BYTES);
  size_t step = round_up(generous_bytes(segments->held_bytes, CN_LARGE_BLOCK), SEGMENT_UNIT);
  segments->is_growing = segments->free_large_bytes < spare
                             ? add_segment_of(segments, device, step, CN_LARGE_BLOCK)
                             : segments->free_large_bytes < spare + 2 * step;
}

void cn_free_unused_segments(cn_segments *segments, const cn_device *device) {
  segments->is_growing = false;
  free_unused_from(segments, device, CN_SMALL_BLOCK);
  if (segments->parcel_count > 0) return;
  free(segments->free);
  *segments = (cn_segments){0};
}
