/* Runs a grid, with a fiber for each thread of a block.
 *
 * The schedule is as unkind as CUDA allows: a warp runs all the way to its next barrier before
 * another starts, and the order of blocks, warps and lanes is reversed at every other launch. A
 * missing barrier then gives wrong numbers.
 */
#include "emulation.h"
#include "fiber.h"

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulation {

constexpr unsigned WARP = 32, MAX_THREADS = 1024;
/* Not a round size, so that the tops of the stacks fall in different cache sets. */
constexpr size_t STACK_BYTES = (128 << 10) + 320;

enum class Stop { FINISHED, AT_BARRIER, AT_WARP_ACTION };

struct Thread {
  Fiber fiber;
  char *stack;
  Stop stop;
  WarpAction *action;
  void *operands;
};

static Thread threads[MAX_THREADS];
static Fiber scheduler;
static const std::function<void()> *body;
static bool reversed;

static unsigned in_order(unsigned turn, unsigned count) {
  return reversed ? count - 1 - turn : turn;
}

static void pause(Stop reason) {
  Thread &thread = threads[threadIdx.x];
  thread.stop = reason;
  switch_fiber(&thread.fiber, &scheduler);
}

static void thread_main() {
  for (;;) {
    (*body)();
    pause(Stop::FINISHED);
  }
}

static void resume(unsigned number) {
  Thread &thread = threads[number];
  if (!thread.stack) {
    thread.stack = new char[STACK_BYTES];
    prepare_fiber(&thread.fiber, thread.stack, STACK_BYTES, thread_main);
  }
  threadIdx.x = number;
  switch_fiber(&scheduler, &thread.fiber);
}

static Stop run_warp(unsigned warp) {
  Thread *lanes = &threads[warp * WARP];
  for (;;) {
    for (unsigned turn = 0; turn < WARP; turn++) resume(warp * WARP + in_order(turn, WARP));
    for (unsigned lane = 1; lane < WARP; lane++) {
      if (lanes[lane].stop != lanes[0].stop ||
          (lanes[0].stop == Stop::AT_WARP_ACTION && lanes[lane].action != lanes[0].action))
        misuse("only some lanes of warp %u reached a shuffle or a barrier", warp);
    }
    if (lanes[0].stop != Stop::AT_WARP_ACTION) return lanes[0].stop;
    void *operands[WARP];
    for (unsigned lane = 0; lane < WARP; lane++) operands[lane] = lanes[lane].operands;
    lanes[0].action(operands);
  }
}

static void run_block() {
  unsigned warps = blockDim.x / WARP;
  for (;;) {
    unsigned finished = 0;
    for (unsigned turn = 0; turn < warps; turn++)
      finished += run_warp(in_order(turn, warps)) == Stop::FINISHED;
    if (finished == warps) return;
    if (finished > 0) misuse("only some warps of a block reached a barrier");
  }
}

void run_grid(dim3 grid, dim3 block, size_t shared_bytes,
              const std::function<void()> &thread_body) {
  if (block.x % WARP != 0) misuse("only blocks of whole warps are emulated");
  gridDim = grid;
  blockDim = block;
  body = &thread_body;
  reversed = !reversed;
  for (unsigned turn = 0; turn < grid.x; turn++) {
    blockIdx.x = in_order(turn, grid.x);
    with_shared_memory(shared_bytes, run_block);
  }
}

void act_as_warp(WarpAction *action, void *operands) {
  threads[threadIdx.x].action = action;
  threads[threadIdx.x].operands = operands;
  pause(Stop::AT_WARP_ACTION);
}

struct Shuffle {
  unsigned offered;
  int distance;
  unsigned received;
};

static void shuffle_together(void *const *lanes) {
  for (unsigned lane = 0; lane < WARP; lane++) {
    auto &shuffle = *static_cast<Shuffle *>(lanes[lane]);
    shuffle.received = static_cast<Shuffle *>(lanes[lane ^ shuffle.distance])->offered;
  }
}

}  // namespace emulation

using namespace emulation;

void __syncthreads() {
  pause(Stop::AT_BARRIER);
}

void __syncwarp() {
  act_as_warp([](void *const *) {}, nullptr);
}

unsigned __shfl_xor_sync(unsigned mask, unsigned value, int distance) {
  if (mask != ~0U || distance < 0 || distance >= (int)WARP)
    misuse("only shuffles within a whole warp are emulated");
  Shuffle shuffle = {value, distance};
  act_as_warp(shuffle_together, &shuffle);
  return shuffle.received;
}
