/* Lets the ranks agree to do something now, without the risk of waiting for one that never comes.
 *
 * A rank cannot withdraw from a collective, so a meeting has two. The first shows who has come. In
 * the second each says whether it saw everybody in time. A rank that did may safely wait for the
 * second, since all are there; one that did not already knows the answer. */
#include <math.h>

#include "mpi/plugin.h"

enum { ARRIVAL, DECISION };

/* Their own, so that they are not matched with the collectives between them. */
static MPI_Comm meetings;
/* A rank may leave these running until the next meeting. */
static MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
static int votes[2];

bool cn_mpi_open_meetings(cn_error *error) {
  return cn_mpi_check(MPI_Comm_dup(MPI_COMM_WORLD, &meetings), "starting", error);
}

/* Whether all the ranks say yes, if this one hears so in time. */
static bool vote(int stage, bool yes, double patience, cn_error *error) {
  votes[stage] = yes;
  int status =
      MPI_Iallreduce(MPI_IN_PLACE, &votes[stage], 1, MPI_INT, MPI_LAND, meetings, &requests[stage]);
  return cn_mpi_check(status, "meeting the other ranks", error) && yes &&
         cn_mpi_wait(&requests[stage], patience, error) && votes[stage];
}

static bool finish_last_meeting(cn_error *error) {
  return cn_mpi_wait(&requests[ARRIVAL], INFINITY, error) &&
         cn_mpi_wait(&requests[DECISION], INFINITY, error);
}

bool cn_mpi_meet(bool is_willing, double patience, cn_error *error) {
  return finish_last_meeting(error) &&
         vote(DECISION, vote(ARRIVAL, is_willing, patience, error), INFINITY, error);
}

void cn_mpi_close_meetings(void) {
  finish_last_meeting(&(cn_error){CN_OK});
}
