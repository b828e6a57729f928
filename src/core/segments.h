/* Divides large segments of a device's memory into blocks. A request gets the smallest free block
 * that fits, and free neighbours merge, so tensors whose sizes keep changing reuse the same memory.
 * All the records are on the host. */
#ifndef CN_CORE_SEGMENTS_H
#define CN_CORE_SEGMENTS_H

#include "device/device.h"

/* Each has segments of its own, so that a long-lived block cannot split the room for a far larger
 * one. */
typedef enum cn_magnitude { CN_SMALL_BLOCK, CN_LARGE_BLOCK, CN_HUGE_BLOCK } cn_magnitude;

typedef struct cn_parcel {
  char *data;
  size_t bytes;
  struct cn_parcel *before, *after; /* Its neighbours in the same segment. */
  bool is_free;
  cn_magnitude magnitude;
} cn_parcel;

typedef struct cn_segments {
  size_t held_bytes, free_bytes, free_large_bytes;
  bool is_growing;  /* Use has not fallen since the last segment for large blocks was needed. */
  cn_parcel **free; /* Sorted: by magnitude, then by size, then by address. */
  size_t free_count;
  size_t parcel_count, capacity; /* `free` has room for every parcel, so a return cannot fail. */
} cn_segments;

/* NULL if no free block is large enough. */
cn_parcel *cn_take_parcel(cn_segments *segments, size_t bytes);
void cn_return_parcel(cn_segments *segments, cn_parcel *parcel);
/* Gets a segment that can hold `bytes`, and leaves it free. False if the device has no room. */
bool cn_add_segment(cn_segments *segments, const cn_device *device, size_t bytes);
/* While use grows, keeps the segments well ahead of it. Later steps, whose blocks happen to lie
 * less neatly, then need no more. */
void cn_grow_ahead(cn_segments *segments, const cn_device *device);
/* Gives the device back the segments that are wholly free. */
void cn_free_unused_segments(cn_segments *segments, const cn_device *device);

#endif
