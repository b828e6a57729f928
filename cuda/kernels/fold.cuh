/* Reduces the middle of [outer, size, inner], with no atomics, so that results repeat exactly.
 *
 * A Folder says what is reduced:
 *   State identity();
 *   State load(int64_t outer, int64_t position, int64_t inner);
 *   State operator()(State, State);   commutative
 *   void store(int64_t outer, int64_t inner, State);
 */
#ifndef CN_CUDA_FOLD_CUH
#define CN_CUDA_FOLD_CUH

#include "kernels/team.cuh"

/* A team takes up to a warp of neighbouring columns, so that its loads are contiguous, and one of
 * `parts` pieces of the reduced dimension. */
struct FoldPlan {
  cn_extent extent;
  int columns, team_size;
  int64_t column_groups, parts, part_size, teams, blocks;
};

inline FoldPlan plan_fold(cn_extent extent, int64_t wanted_blocks) {
  constexpr int LEAST_SPLIT_SHARE = 4 * ELEMENTS_PER_THREAD;
  FoldPlan plan = {extent};
  plan.columns = power_of_two_for(extent.inner, WARP);
  int depth = power_of_two_for(cn_ceil_div(extent.size, ELEMENTS_PER_THREAD), BLOCK / plan.columns);
  plan.team_size = plan.columns * depth;
  plan.column_groups = cn_ceil_div(extent.inner, plan.columns);
  int64_t whole_teams = extent.outer * plan.column_groups;
  /* A few long rows would leave most of the device idle. */
  plan.parts = cn_max(
      1, cn_min(wanted_blocks / cn_max(whole_teams, 1), extent.size / (depth * LEAST_SPLIT_SHARE)));
  plan.part_size = cn_ceil_div(extent.size, plan.parts);
  plan.teams = whole_teams * plan.parts;
  plan.blocks = cn_ceil_div(plan.teams, BLOCK / plan.team_size);
  return plan;
}

/* With `partials` [outer, parts, inner], the states go there instead of to the folder. */
template <class Folder>
KERNEL fold_parts(FoldPlan plan, Folder folder, typename Folder::State *partials) {
  int member = threadIdx.x % plan.team_size, depth = plan.team_size / plan.columns;
  FOR_EACH_BLOCK(block, plan.blocks) {
    int64_t team = block * (BLOCK / plan.team_size) + threadIdx.x / plan.team_size;
    int64_t inner = team % plan.column_groups * plan.columns + member % plan.columns;
    int64_t line = team / plan.column_groups;
    int64_t outer = line / plan.parts, begin = line % plan.parts * plan.part_size;
    bool has_work = team < plan.teams && inner < plan.extent.inner;
    int64_t end = has_work ? cn_min(begin + plan.part_size, plan.extent.size) : 0;

    typename Folder::State state = folder.identity();
#pragma unroll 4
    for (int64_t position = begin + member / plan.columns; position < end; position += depth)
      state = folder(state, folder.load(outer, position, inner));
    state = combine_team(state, folder, plan.team_size, plan.columns);

    if (!has_work || member >= plan.columns) continue;
    if (partials) {
      partials[line * plan.extent.inner + inner] = state;
    } else {
      folder.store(outer, inner, state);
    }
  }
}

/* The second pass of a split reduction. */
template <class Folder>
struct PartialsFolder : Folder {
  const typename Folder::State *partials;
  int64_t parts, width;

  DEVICE_INLINE typename Folder::State load(int64_t outer, int64_t part, int64_t inner) const {
    return partials[(outer * parts + part) * width + inner];
  }
};

template <class Folder>
void fold(const Call &call, cn_extent extent, Folder folder) {
  using State = typename Folder::State;
  constexpr int BLOCKS_TO_FILL_A_MULTIPROCESSOR = 8;
  State *const no_partials = nullptr;
  FoldPlan plan = plan_fold(extent, call.device.multiprocessors * BLOCKS_TO_FILL_A_MULTIPROCESSOR);
  if (plan.parts == 1)
    return call.launch_blocks(fold_parts<Folder>, plan.blocks, plan, folder, no_partials);

  State *partials = call.borrow<State>(extent.outer * plan.parts * extent.inner);
  call.launch_blocks(fold_parts<Folder>, plan.blocks, plan, folder, partials);
  FoldPlan last = plan_fold({extent.outer, plan.parts, extent.inner}, 1);
  call.launch_blocks(fold_parts<PartialsFolder<Folder>>, last.blocks, last,
                     PartialsFolder<Folder>{folder, partials, plan.parts, extent.inner},
                     no_partials);
}

/* The identity and combination of a folder that adds. */
template <class Sum>
struct Summing : Add {
  using State = Sum;

  DEVICE_INLINE State identity() const {
    return {};
  }
};

#endif
