/* The plugin's entry point, and how a rank joins its job and leaves it. MPI belongs to the whole
 * process, and so does the state here. */
#include "mpi/plugin.h"
#include "abi.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Before ending the job, in seconds: time for other ranks to print the errors that they have met.
 */
static const double GRACE_AFTER_FAILURE = 0.3, GRACE_AFTER_EARLY_EXIT = 2;

static cn_place own_place;
static atomic_bool has_started;
static double start_patience;
static int exit_status = EXIT_FAILURE;

static const char *library(void) {
  static char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Get_library_version(version, &length);
  version[strcspn(version, ",\n")] = '\0';
  return version;
}

static void end_job(int status, double grace) {
  cn_mpi_sleep(grace);
  MPI_Abort(MPI_COMM_WORLD, status);
}

/* Whether every other rank is exiting too. It waits until each does, or starts a collective. */
static bool all_are_exiting(void) {
  cn_error error = {CN_OK};
  cn_intent *all = calloc((size_t)own_place.size, sizeof *all);
  if (!all) return false;
  cn_mpi_share_intents(&(cn_intent){.call = ""}, all, &error);
  for (int rank = 0; rank < own_place.size; rank++) {
    if (all[rank].call[0])
      cn_error_set(&error, CN_ERR_DISTRIBUTED, "rank %d waits for it in %s.", rank, all[rank].call);
  }
  free(all);
  if (error.code != CN_OK)
    fprintf(stderr, "catniff-native: rank %d exited early: %s\n", own_place.rank, error.message);
  return error.code == CN_OK;
}

/* A C exit handler runs after Node has printed an uncaught error and run the script's own handlers.
 * A failing rank must not finalize, which would wait for ranks that are waiting for it. */
static void leave(void) {
  if (exit_status != EXIT_SUCCESS) {
    /* Open MPI's own notice is sometimes lost on its way to mpirun. */
    fprintf(stderr, "catniff-native: rank %d exited with status %d, which ends the job.\n",
            own_place.rank, exit_status);
    end_job(exit_status, GRACE_AFTER_FAILURE);
  } else if (!all_are_exiting()) {
    end_job(EXIT_FAILURE, GRACE_AFTER_EARLY_EXIT);
  } else {
    cn_mpi_close_meetings();
    MPI_Finalize();
  }
}

/* A launcher sees nothing wrong in a rank that exits with status 0 before any other has started
 * MPI, and MPI_Init would then wait for ever. */
static void *watch_start(void *unused) {
  cn_mpi_sleep(start_patience);
  if (has_started) return NULL;
  fprintf(stderr,
          "catniff-native: the other ranks have not all called init() after %g seconds. One may "
          "have exited; if they need longer, raise CATNIFF_INIT_TIMEOUT.\n",
          start_patience);
  _exit(EXIT_FAILURE);
}

static bool start(double patience, cn_error *error) {
  pthread_t watcher;
  start_patience = patience;
  if (pthread_create(&watcher, NULL, watch_start, NULL) == 0) pthread_detach(watcher);
  int provided;
  int status = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
  has_started = true;
  if (!cn_mpi_check(status, "starting", error)) return false;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  atexit(leave);
  return true;
}

static void join(cn_place *place, double patience, cn_error *error) {
  if (!has_started && start(patience, error) && cn_mpi_open_meetings(error))
    cn_mpi_find_place(&own_place, error);
  *place = own_place;
}

static void announce(const cn_intent *mine, cn_intent *all, cn_error *error) {
  cn_mpi_share_intents(mine, all, error);
  for (int rank = 0; rank < own_place.size && error->code == CN_OK; rank++) {
    if (all[rank].call[0]) continue;
    cn_error_set(
        error, CN_ERR_DISTRIBUTED,
        "rank %d has exited, and rank %d waits for it in %s. Every rank must make the same "
        "calls, in the same order.",
        rank, own_place.rank, mine->call);
  }
}

static void expect_exit(int status) {
  exit_status = status;
}

__attribute__((visibility("default"))) const cn_transport *catniff_transport(void) {
  static const cn_transport transport = {
      .abi = CN_TRANSPORT_ABI,
      .library = library,
      .join = join,
      .announce = announce,
      .broadcast = cn_mpi_broadcast,
      .all_gather = cn_mpi_all_gather,
      .all_to_all = cn_mpi_all_to_all,
      .meet = cn_mpi_meet,
      .expect_exit = expect_exit,
  };
  return &transport;
}
