/* A shared library that moves bytes between the processes of a job. It exports one function,
 * CN_TRANSPORT_ENTRY, and is used by one thread. It knows nothing of tensors or arithmetic. */
#ifndef CN_DEVICE_TRANSPORT_H
#define CN_DEVICE_TRANSPORT_H

#include "device/error.h"

typedef struct cn_place {
  int rank, size;
  int local_rank, local_size; /* Among the ranks on this machine. */
  int cores;                  /* That the launcher lets this rank run on. */
  int core_sharers;           /* The ranks that may run on any of them, this one included. */
} cn_place;

/* What a rank is about to do. It has one size for every collective, so ranks can always compare
 * theirs, however much they disagree. */
typedef struct cn_intent {
  char call[120]; /* As in "allReduce(sum)". Empty if the rank is exiting. */
  int32_t dtype, route;
  int64_t dimensions, shape[CN_MAX_RANK];
} cn_intent;

/* Every rank calls each function that takes a cn_error. A buffer called `all` has one part for each
 * rank, in order, and `bytes` is the size of one part. */
typedef struct cn_transport {
  int abi; /* CN_TRANSPORT_ABI, from the generated abi.h. Always the first field. */
  /* The name and version of the library underneath. It needs no job. */
  const char *(*library)(void);
  /* Ends the process if the other ranks have not all joined within `patience` seconds. */
  void (*join)(cn_place *place, double patience, cn_error *error);
  /* Waits for the others for as long as they take, and fails if one of them is exiting. */
  void (*announce)(const cn_intent *mine, cn_intent *all, cn_error *error);
  void (*broadcast)(void *data, size_t bytes, int root, cn_error *error);
  void (*all_gather)(const void *mine, void *all, size_t bytes, cn_error *error);
  /* Sends part N to rank N. */
  void (*all_to_all)(const void *all_sent, void *all_received, size_t bytes, cn_error *error);
  /* Whether every rank is willing, and has said so within `patience` seconds of each other. All get
   * the same answer, and one that is not willing does not wait. Ranks make the same number of these
   * calls, but need not keep them in order with the others. */
  bool (*meet)(bool is_willing, double patience, cn_error *error);
  /* Says how the process is about to exit. With status 0 it then waits for the other ranks to exit
   * too. With any other, or with no such notice, it ends the job. */
  void (*expect_exit)(int status);
} cn_transport;

#define CN_TRANSPORT_ENTRY "catniff_transport"
typedef const cn_transport *cn_transport_entry(void);

#endif
