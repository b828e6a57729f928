/* What the parts of the MPI plugin share. core/transport.h describes the functions. */
#ifndef CN_MPI_PLUGIN_H
#define CN_MPI_PLUGIN_H

#include <mpi.h>

#include "device/transport.h"

/* Records a failed MPI call. Returns whether it succeeded. */
bool cn_mpi_check(int status, const char *action, cn_error *error);
void cn_mpi_sleep(double seconds);

/* exchange.c */
/* Whether the request completed within `patience` seconds. */
bool cn_mpi_wait(MPI_Request *request, double patience, cn_error *error);
/* Like `announce`, but a rank that is exiting is no error. */
void cn_mpi_share_intents(const cn_intent *mine, cn_intent *all, cn_error *error);
void cn_mpi_broadcast(void *data, size_t bytes, int root, cn_error *error);
void cn_mpi_all_gather(const void *mine, void *all, size_t bytes, cn_error *error);
void cn_mpi_all_to_all(const void *all_sent, void *all_received, size_t bytes, cn_error *error);

/* meeting.c */
bool cn_mpi_open_meetings(cn_error *error);
bool cn_mpi_meet(bool is_willing, double patience, cn_error *error);
void cn_mpi_close_meetings(void);

/* place.c */
void cn_mpi_find_place(cn_place *place, cn_error *error);

#endif
