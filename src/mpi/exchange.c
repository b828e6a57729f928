/* Moving bytes between the ranks. */
#include <errno.h>
#include <math.h>
#include <sched.h>
#include <time.h>

#include "mpi/plugin.h"

bool cn_mpi_check(int status, const char *action, cn_error *error) {
  if (status == MPI_SUCCESS) return true;
  char reason[MPI_MAX_ERROR_STRING] = "";
  int length;
  MPI_Error_string(status, reason, &length);
  cn_error_set(error, CN_ERR_DISTRIBUTED, "MPI failed while %s: %s.", action, reason);
  return false;
}

void cn_mpi_sleep(double seconds) {
  struct timespec left = {(time_t)seconds, (long)(fmod(seconds, 1) * 1e9)};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

/* MPI's own waits spin, and rank 0 may spend minutes by itself. These naps add a small fraction to
 * the time that has been waited anyway. */
static void idle(double waited) {
  const double spinning = 5e-3, fraction = 0.01, longest_nap = 2e-3;
  if (waited < spinning) {
    sched_yield();
  } else {
    cn_mpi_sleep(fmin(waited * fraction, longest_nap));
  }
}

bool cn_mpi_wait(MPI_Request *request, double patience, cn_error *error) {
  double start = MPI_Wtime();
  int done = 0;
  while (cn_mpi_check(MPI_Test(request, &done, MPI_STATUS_IGNORE), "waiting for the other ranks",
                      error) &&
         !done && MPI_Wtime() - start < patience)
    idle(MPI_Wtime() - start);
  return done;
}

void cn_mpi_share_intents(const cn_intent *mine, cn_intent *all, cn_error *error) {
  MPI_Request request;
  int status = MPI_Iallgather(mine, sizeof *mine, MPI_BYTE, all, sizeof *mine, MPI_BYTE,
                              MPI_COMM_WORLD, &request);
  /* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): MPI_Test completes the request. */
  if (cn_mpi_check(status, "waiting for the other ranks", error))
    cn_mpi_wait(&request, INFINITY, error);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

/* A number of bytes as MPI takes it. Its counts are ints, so a large message is one item of a type
 * made for it. That starts well short of the limit, at a size that everyday tests can reach. */
typedef struct span {
  int count;
  MPI_Datatype type;
} span;

static span span_of(size_t bytes) {
  enum { BLOCK_BYTES = 1 << 20, LARGE_BYTES = 32 << 20 };
  if (bytes <= LARGE_BYTES) return (span){(int)bytes, MPI_BYTE};
  MPI_Datatype types[] = {MPI_DATATYPE_NULL, MPI_BYTE}, whole = MPI_DATATYPE_NULL;
  int counts[] = {(int)(bytes / BLOCK_BYTES), (int)(bytes % BLOCK_BYTES)};
  MPI_Aint starts[] = {0, (MPI_Aint)(bytes - bytes % BLOCK_BYTES)};
  /* If one of these fails, so does the call that is given the type. */
  MPI_Type_contiguous(BLOCK_BYTES, MPI_BYTE, &types[0]);
  MPI_Type_create_struct(2, counts, starts, types, &whole);
  MPI_Type_commit(&whole);
  MPI_Type_free(&types[0]);
  return (span){1, whole};
}

static void free_span(span part) {
  if (part.type != MPI_BYTE) MPI_Type_free(&part.type);
}

void cn_mpi_broadcast(void *data, size_t bytes, int root, cn_error *error) {
  span part = span_of(bytes);
  cn_mpi_check(MPI_Bcast(data, part.count, part.type, root, MPI_COMM_WORLD), "broadcasting", error);
  free_span(part);
}

void cn_mpi_all_gather(const void *mine, void *all, size_t bytes, cn_error *error) {
  span part = span_of(bytes);
  cn_mpi_check(
      MPI_Allgather(mine, part.count, part.type, all, part.count, part.type, MPI_COMM_WORLD),
      "gathering", error);
  free_span(part);
}

void cn_mpi_all_to_all(const void *all_sent, void *all_received, size_t bytes, cn_error *error) {
  span part = span_of(bytes);
  cn_mpi_check(MPI_Alltoall(all_sent, part.count, part.type, all_received, part.count, part.type,
                            MPI_COMM_WORLD),
               "scattering", error);
  free_span(part);
}
