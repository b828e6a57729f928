// Measures what the machine can do at best, and prints one number.
//   peaks fma THREADS          float32 FLOPs a second
//   peaks copy THREADS BYTES   bytes read plus written a second, by copies that move BYTES in all

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// Enough independent chains to hide the FMA latency, and few enough to stay in registers.
#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, CHAINS = 12 };
#elif defined(__AVX__)
enum { VECTOR_BYTES = 32, CHAINS = 12 };
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, CHAINS = 24 };
#else
enum { VECTOR_BYTES = 16, CHAINS = 12 };
#endif

enum { LANES = VECTOR_BYTES / sizeof(float), FMA_ROUNDS = 100000 };
// On a shared machine, two threads may get only one core's time for several trials in a row.
enum { FMA_TRIALS = 50, COPY_TRIALS = 5 };
static const double TRIAL_SECONDS = 0.04;

typedef float vector __attribute__((vector_size(VECTOR_BYTES)));

typedef struct task {
  double (*run)(struct task *);  // Returns the work that it did.
  char *source, *target;
  size_t length;
  double deadline, work;
  volatile float opaque;  // Keeps the compiler from folding or dropping the arithmetic.
  pthread_t thread;
} task;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void require(int condition, const char *failure) {
  if (condition) return;
  fprintf(stderr, "peaks: %s\n", failure);
  exit(EXIT_FAILURE);
}

static double run_fma(task *self) {
  const vector zero = {0}, scale = zero + self->opaque, shift = zero + self->opaque;
  vector chains[CHAINS];
  for (int i = 0; i < CHAINS; i++) chains[i] = shift + (float)i;
  for (int round = 0; round < FMA_ROUNDS; round++) {
#pragma GCC unroll 24
    for (int i = 0; i < CHAINS; i++) chains[i] = chains[i] * scale + shift;
  }
  vector total = zero;
  for (int i = 0; i < CHAINS; i++) total += chains[i];
  for (int lane = 0; lane < LANES; lane++) self->opaque = total[lane];
  self->opaque = 0.5f;
  return 2.0 * LANES * CHAINS * FMA_ROUNDS;
}

static double run_copy(task *self) {
  memcpy(self->target, self->source, self->length);
  return 2.0 * (double)self->length;
}

static void *run_until_deadline(void *argument) {
  task *self = argument;
  self->work = 0;
  do {
    self->work += self->run(self);
  } while (now() < self->deadline);
  return NULL;
}

static double trial_rate(task *tasks, int threads) {
  double start = now(), work = 0;
  for (int i = 0; i < threads; i++) {
    tasks[i].deadline = start + TRIAL_SECONDS;
    require(pthread_create(&tasks[i].thread, NULL, run_until_deadline, &tasks[i]) == 0,
            "cannot start a thread");
  }
  for (int i = 0; i < threads; i++) {
    pthread_join(tasks[i].thread, NULL);
    work += tasks[i].work;
  }
  return work / (now() - start);
}

static task copy_task(size_t length) {
  char *buffer = malloc(2 * length);
  require(buffer != NULL, "out of memory");
  // Untouched pages would all be one shared page of zeros.
  memset(buffer, 1, 2 * length);
  return (task){.run = run_copy, .source = buffer, .target = buffer + length, .length = length};
}

int main(int argc, char **argv) {
  int is_fma = argc == 3 && strcmp(argv[1], "fma") == 0;
  int is_copy = argc == 4 && strcmp(argv[1], "copy") == 0;
  require(is_fma || is_copy, "usage: peaks fma THREADS | peaks copy THREADS BYTES");
  int threads = atoi(argv[2]);
  require(threads > 0, "THREADS must be positive");

  task *tasks = calloc((size_t)threads, sizeof *tasks);
  require(tasks != NULL, "out of memory");
  for (int i = 0; i < threads; i++) {
    tasks[i] = is_fma ? (task){.run = run_fma, .opaque = 0.5f}
                      : copy_task(strtoull(argv[3], NULL, 10) / 2 / (size_t)threads + 1);
  }

  double best = 0;
  for (int trial = 0; trial < (is_fma ? FMA_TRIALS : COPY_TRIALS); trial++) {
    double rate = trial_rate(tasks, threads);
    if (rate > best) best = rate;
  }
  printf("%.0f\n", best);

  for (int i = 0; i < threads; i++) free(tasks[i].source);
  free(tasks);
  return EXIT_SUCCESS;
}
