/* How the memory-bound kernels walk a dense [outer, size, inner].
 *
 * A line is the `size` elements at one outer and inner position. A team takes one part of a few
 * neighbouring lines, and each thread takes its share a pack at a time. A pack is one of these:
 *
 *   neighbours along a line    if inner is 1, and lines are whole packs      one 16-byte access
 *   neighbours across lines    if inner is whole packs                       one 16-byte access
 *   elements a team apart      otherwise, so that a warp's loads are dense   one access for each
 *
 * The shape alone decides which. An operand that is not aligned is read an element at a time, and
 * gives the same bits.
 */
#ifndef CN_CUDA_LINES_CUH
#define CN_CUDA_LINES_CUH

#include "kernels/team.cuh"

/* The elements in a pack. */
template <class T>
constexpr int WIDTH = PACK_BYTES % sizeof(T) == 0 ? PACK_BYTES / sizeof(T) : 1;

/* The packs that a thread loads before it uses any, which keeps enough bytes in flight. */
template <class T>
constexpr int TURN = sizeof(T) == 2 ? 2 : 4;

template <class T>
using PackOf = Pack<T, WIDTH<T>>;

#define UNROLLED _Pragma("unroll")

#define FOR_EACH_IN_PACK(j, slot) UNROLLED for (int j = 0; j < (slot).SIZE; j++) if ((slot).has(j))

/* In some kernels, nvcc splits a plain assignment into a store for each element. */
template <class T>
DEVICE_INLINE void store_pack(T *to, const PackOf<T> &pack) {
#ifdef __CUDA_ARCH__
  uint4 bits;
  memcpy(&bits, &pack, sizeof bits);
  __stwb(reinterpret_cast<uint4 *>(to), bits);
#else
  *reinterpret_cast<PackOf<T> *>(to) = pack;
#endif
}

/* Where one pack lies. */
template <class T>
struct Slot {
  static constexpr int SIZE = WIDTH<T>;
  int64_t offset, gap; /* In memory: the first element, and the distance to the next. */
  int64_t position;    /* The same two along the line. */
  int step;
  int left; /* Positions up to the end of the share. */

  DEVICE_INLINE bool has(int j) const {
    return j * step < left;
  }
  DEVICE_INLINE bool is_one_access(const T *data) const {
    return SIZE > 1 && gap == 1 && has(SIZE - 1) && is_pack_aligned(data + offset);
  }

  DEVICE_INLINE PackOf<T> load(const T *data) const {
    if (is_one_access(data)) return *reinterpret_cast<const PackOf<T> *>(data + offset);
    PackOf<T> pack = {};
    FOR_EACH_IN_PACK(j, *this) pack.at[j] = data[offset + j * gap];
    return pack;
  }
  DEVICE_INLINE void store(T *data, const PackOf<T> &pack) const {
    if (is_one_access(data)) {
      store_pack(data + offset, pack);
    } else {
      FOR_EACH_IN_PACK(j, *this) data[offset + j * gap] = pack.at[j];
    }
  }

  /* The same positions in the row that starts at `start`. Only if inner is 1. */
  DEVICE_INLINE Slot in_row_at(int64_t start) const {
    return {start + position, gap, position, step, left};
  }
};

/* One thread's packs: those at `first`, `first + advance` and so on, below `end`. */
template <class T>
struct Share {
  int64_t first, end;
  int advance, step;
  int64_t start, stride; /* The line's first element, and the distance between its positions. */
  int64_t line, part;    /* Lines count through [outer, inner]. A pack across has this one first. */
  bool leads;            /* One thread of each line stores its result. */

  DEVICE_INLINE Slot<T> slot_at(int64_t position) const {
    return {start + position * stride, step == 0 ? 1 : step * stride, position, step,
            (int)cn_clamp(end - position, 0, INT32_MAX)};
  }
};

struct Lines {
  cn_extent extent;
  bool goes_across;
  int columns, depth; /* A team's threads across the lines, and along them. Powers of two. */
  int64_t column_groups, parts, part_size, teams, blocks;
  bool is_short; /* One turn of a team holds a whole line. */

  __host__ DEVICE_INLINE int team_size() const {
    return columns * depth;
  }

  template <class T>
  DEVICE_INLINE Share<T> share_in(int64_t block) const {
    int member = threadIdx.x & (team_size() - 1), lane = member / columns;
    int64_t team = block * (BLOCK / team_size()) + threadIdx.x / team_size();
    int64_t outer = column_groups == 1 ? team : team / column_groups;
    int64_t inner = (team - outer * column_groups) * columns + (member & (columns - 1));
    int64_t part = parts == 1 ? 0 : outer % parts, begin = part * part_size;
    if (parts > 1) outer /= parts;
    if (goes_across) inner *= WIDTH<T>;

    int step = goes_across ? 0 : extent.inner == 1 && extent.size % WIDTH<T> == 0 ? 1 : depth;
    Share<T> share = {begin + lane * (step == 1 ? WIDTH<T> : 1),
                      0,
                      goes_across ? depth : depth * WIDTH<T>,
                      step,
                      0,
                      extent.inner};
    /* A spare thread gets an empty share of line 0, so that whatever it looks up is in bounds. */
    if (team >= teams || inner >= extent.inner) return share;
    share.end = cn_min(begin + part_size, extent.size);
    share.start = outer * extent.size * extent.inner + inner;
    share.line = outer * extent.inner + inner;
    share.part = part;
    share.leads = lane == 0;
    return share;
  }

  /* The sum of a line's states, for each of its threads. All of a block must call this. */
  template <class State>
  DEVICE_INLINE State sum(State state) const {
    return combine_team(state, Add(), team_size(), columns);
  }
};

/* A few long lines are cut into parts, to make about `wanted_blocks`. */
template <class T>
Lines plan_lines(cn_extent extent, bool may_go_across = false, int64_t wanted_blocks = 1) {
  constexpr int LEAST_PACKS_IN_A_PART = 16; /* For each thread. */
  Lines lines = {extent, may_go_across && extent.inner > 1 && extent.inner % WIDTH<T> == 0};
  int64_t across = lines.goes_across ? extent.inner / WIDTH<T> : extent.inner;
  int64_t along = lines.goes_across ? extent.size : cn_ceil_div(extent.size, WIDTH<T>);
  lines.columns = power_of_two_for(across, WARP);
  lines.depth = power_of_two_for(cn_ceil_div(along, TURN<T>), BLOCK / lines.columns);
  lines.is_short = along <= lines.depth * TURN<T>;
  lines.column_groups = cn_ceil_div(across, lines.columns);
  int64_t whole_teams = extent.outer * lines.column_groups;
  lines.parts = cn_max(1, cn_min(wanted_blocks / cn_max(whole_teams, 1),
                                 along / (lines.depth * LEAST_PACKS_IN_A_PART)));
  lines.part_size = cn_round_up(cn_ceil_div(extent.size, lines.parts), WIDTH<T>);
  lines.teams = whole_teams * lines.parts;
  lines.blocks = cn_ceil_div(lines.teams, BLOCK / lines.team_size());
  return lines;
}

inline int64_t blocks_to_fill(const Instance &device) {
  return 8 * device.multiprocessors;
}

/* Operands of one shape, which are walked together. */
template <class T, int COUNT>
struct Inputs {
  using Element = T;
  static constexpr int INPUTS = COUNT;
  const T *inputs[COUNT];
};

/* One pack of each. */
template <class T, int COUNT>
struct Packs {
  PackOf<T> of[COUNT];

  DEVICE_INLINE Pack<T, COUNT> elements(int j) const {
    Pack<T, COUNT> all;
    UNROLLED for (int i = 0; i < COUNT; i++) all.at[i] = of[i].at[j];
    return all;
  }
};

/* The next few packs of a share, in registers. */
template <class T, int COUNT>
struct Turn {
  Share<T> share;
  Packs<T, COUNT> packs[TURN<T>];

  DEVICE_INLINE Turn(const Share<T> &from, const Inputs<T, COUNT> &operands) : share(from) {
    UNROLLED for (int k = 0; k < TURN<T>; k++) {
      UNROLLED for (int i = 0; i < COUNT; i++) packs[k].of[i] = slot(k).load(operands.inputs[i]);
    }
  }
  DEVICE_INLINE Slot<T> slot(int k) const {
    return share.slot_at(share.first + k * share.advance);
  }
  /* Calls visit(slot, packs) for each that lies within the share. */
  template <class Visit>
  DEVICE_INLINE void each(Visit visit) const {
    UNROLLED for (int k = 0; k < TURN<T>; k++) {
      if (slot(k).has(0)) visit(slot(k), packs[k]);
    }
  }
};

/* As a Turn, for a share of any length, which is read again at each visit. */
template <class T, int COUNT>
struct Turns {
  Share<T> share;
  Inputs<T, COUNT> operands;

  template <class Visit>
  DEVICE_INLINE void each(Visit visit) const {
    for (Share<T> rest = share; rest.first < rest.end; rest.first += TURN<T> * rest.advance)
      Turn<T, COUNT>(rest, operands).each(visit);
  }
};

#endif
