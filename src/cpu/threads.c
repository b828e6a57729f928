#include "cpu/threads.h"

#include <stdatomic.h>

#include "platform/platform.h"
#include "platform/threads.h"

/* Long enough to bridge the JavaScript between two ops, and a scavenge. */
#define SPIN_SECONDS 1e-3
enum { SPINS_PER_YIELD = 256, WORKER_STACK_BYTES = 1 << 20 };

/* Each worker starts on its own run of chunks, so that consecutive ops find their data in the same
 * core's cache, and then helps the others. */
typedef struct share {
  _Alignas(64) _Atomic int64_t next;
  int64_t end;
  atomic_bool asleep;
  cn_condition wake;
} share;

static struct {
  _Alignas(64) atomic_int thread_count;
  _Alignas(64) atomic_bool taken; /* One region at a time, whichever JS thread starts it. */
  int started;

  /* Odd while a region is open. Helpers announce themselves in `inside` and then look again, so
   * the owner never waits for one that has not begun. */
  _Alignas(64) _Atomic uint64_t phase;
  atomic_int workers;
  cn_task *task;
  const void *_Atomic job;
  int64_t count, grain;
  _Alignas(64) atomic_int inside;

  cn_mutex sleep_lock;
  cn_thread threads[CN_MAX_THREADS];
  share shares[CN_MAX_THREADS];
} pool = {.thread_count = 1, .sleep_lock = CN_MUTEX_INIT};

int cn_thread_count(void) {
  return atomic_load_explicit(&pool.thread_count, memory_order_relaxed);
}

void cn_set_thread_count(int count) {
  pool.thread_count = (int)cn_clamp(count, 1, CN_MAX_THREADS);
}

static void run_chunks(int worker, int workers) {
  for (int i = 0; i < workers; i++) {
    share *from = &pool.shares[(worker + i) % workers];
    /* Looking first spares another worker's cache line, but would fetch our own twice. */
    while (i == 0 || atomic_load_explicit(&from->next, memory_order_relaxed) < from->end) {
      int64_t chunk = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
      if (chunk >= from->end) break;
      int64_t begin = chunk * pool.grain;
      pool.task(pool.job, begin, cn_min(begin + pool.grain, pool.count), worker);
    }
  }
}

/* Yielding now and then lets another process have a core that we only spin on. */
static bool spin_once(unsigned *spins) {
  cn_spin_hint();
  if (++*spins % SPINS_PER_YIELD != 0) return false;
  cn_yield();
  return true;
}

static bool has_work_for(int worker, uint64_t phase, uint64_t last_joined) {
  return phase % 2 == 1 && phase != last_joined && worker < pool.workers;
}

static void sleep_until_needed(int worker, uint64_t last_joined) {
  share *own = &pool.shares[worker];
  cn_lock(&pool.sleep_lock);
  own->asleep = true;
  if (!has_work_for(worker, pool.phase, last_joined))
    cn_wait_for_signal(&own->wake, &pool.sleep_lock);
  own->asleep = false;
  cn_unlock(&pool.sleep_lock);
}

static void wake_if_asleep(share *helper) {
  if (!helper->asleep) return;
  cn_lock(&pool.sleep_lock);
  helper->asleep = false;
  cn_signal(&helper->wake);
  cn_unlock(&pool.sleep_lock);
}

static uint64_t wait_for_region(int worker, uint64_t last_joined) {
  double deadline = cn_now() + SPIN_SECONDS;
  for (unsigned spins = 0;;) {
    uint64_t phase = pool.phase;
    if (has_work_for(worker, phase, last_joined)) return phase;
    if (spin_once(&spins) && cn_now() > deadline) {
      sleep_until_needed(worker, last_joined);
      deadline = cn_now() + SPIN_SECONDS;
    }
  }
}

/* Each line takes up to 200 ns to come from another core, so all are asked for at once. */
static void prefetch_region(int worker) {
  enum { JOB_BYTES = 256 };
  const char *job = atomic_load_explicit(&pool.job, memory_order_relaxed);
  __builtin_prefetch(&pool.shares[worker], 1);
  for (int at = 0; at < JOB_BYTES; at += 64) __builtin_prefetch(job + at);
}

static void helper_main(cn_thread *self) {
  int worker = (int)(self - pool.threads);
  for (uint64_t phase = 0;;) {
    phase = wait_for_region(worker, phase);
    prefetch_region(worker);
    pool.inside++;
    if (pool.phase == phase) run_chunks(worker, pool.workers);
    pool.inside--;
  }
}

/* Returns how many workers there are, which is fewer than asked if a thread cannot start. */
static int start_helpers(int workers) {
  for (int next = pool.started + 1; next < workers; next++) {
    pool.shares[next].wake = (cn_condition)CN_CONDITION_INIT;
    pool.threads[next].run = helper_main;
    if (!cn_start_thread(&pool.threads[next], WORKER_STACK_BYTES)) return next;
    pool.started = next;
  }
  return workers;
}

void cn_parallel_on(int workers, int64_t count, int64_t grain, cn_task *task, const void *job) {
  int64_t chunks = cn_ceil_div(count, grain);
  workers = (int)cn_min(workers, chunks);
  if (workers <= 1 || atomic_exchange(&pool.taken, true)) {
    for (int64_t begin = 0; begin < count; begin += grain)
      task(job, begin, cn_min(begin + grain, count), 0);
    return;
  }

  workers = start_helpers(workers);
  pool.task = task;
  atomic_store_explicit(&pool.job, job, memory_order_relaxed);
  pool.count = count;
  pool.grain = grain;
  atomic_store_explicit(&pool.workers, workers, memory_order_relaxed);
  for (int i = 0; i < workers; i++) {
    atomic_store_explicit(&pool.shares[i].next, chunks * i / workers, memory_order_relaxed);
    pool.shares[i].end = chunks * (i + 1) / workers;
  }
  pool.phase++;
  for (int i = 1; i < workers; i++) wake_if_asleep(&pool.shares[i]);

  run_chunks(0, workers);
  pool.phase++;
  for (unsigned spins = 0; pool.inside > 0;) spin_once(&spins);
  pool.taken = false;
}
