/* What the commands of linear algebra share. They follow LAPACK, as cuSOLVER does. */
#ifndef CN_DEVICE_LINALG_H
#define CN_DEVICE_LINALG_H

#include "device/error.h"

/* Of one matrix. Both libraries count its elements, and their workspaces, in an int. */
enum { CN_MOST_MATRIX_ELEMENTS = 1 << 28 };

/* `count` matrices [m, n], and the columns of the other operand that goes with each. */
typedef struct cn_matrices {
  int64_t count;
  int m, n, columns;
  bool transposed, refuses_singular;
} cn_matrices;

typedef enum cn_matrix_fault { CN_SINGULAR, CN_NOT_DEFINITE, CN_NOT_CONVERGED } cn_matrix_fault;

/* Reports the first matrix whose status, which is LAPACK's `info`, is not 0. */
static inline void cn_check_statuses(const int *statuses, int64_t count, cn_matrix_fault fault,
                                     cn_error *error) {
  int64_t at = 0;
  while (at < count && statuses[at] == 0) at++;
  if (at == count) return;
  char matrix[64] = "the matrix";
  if (count > 1) snprintf(matrix, sizeof matrix, "matrix %" PRId64 " of the batch", at);
  int status = statuses[at];
  if (status < 0) {
    cn_error_set(error, CN_ERR_DEVICE, "the library refused argument %d for %s.", -status, matrix);
  } else if (fault == CN_SINGULAR) {
    cn_error_set(error, CN_ERR_VALUE, "%s is singular: pivot %d is 0.", matrix, status - 1);
  } else if (fault == CN_NOT_DEFINITE) {
    cn_error_set(error, CN_ERR_VALUE,
                 "%s is not positive definite: its leading %d by %d block is not.", matrix, status,
                 status);
  } else {
    cn_error_set(error, CN_ERR_VALUE, "the iteration did not converge for %s.", matrix);
  }
}

#endif
