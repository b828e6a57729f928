/* Errors are values: the first one is recorded, and only the JS layer throws. */
#ifndef CN_DEVICE_ERROR_H
#define CN_DEVICE_ERROR_H

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "device/base.h"

/* X(name): scripts see the code "ERR_CATNIFF_" name. */
/* clang-format off */
#define CN_FOR_EACH_ERROR(X)                                                              \
  X(TYPE) X(VALUE) X(SHAPE) X(DIM) X(INDEX) X(SIZE) X(BOUNDS) X(DETACHED) X(DISPOSED)     \
  X(MEMORY) X(DEVICE) X(GRAPH) X(ANOMALY) X(DISTRIBUTED)
/* clang-format on */

#define CN_ERROR_CONSTANT(name) CN_ERR_##name,
typedef enum cn_error_code { CN_OK, CN_FOR_EACH_ERROR(CN_ERROR_CONSTANT) } cn_error_code;
#undef CN_ERROR_CONSTANT

typedef struct cn_error {
  cn_error_code code;
  char message[2048]; /* The JS layer puts the method's name in front. */
} cn_error;

/* Records an error unless one is recorded already. In the header so that plugins have it too. */
__attribute__((format(printf, 3, 4))) static inline void cn_error_set(cn_error *error,
                                                                      cn_error_code code,
                                                                      const char *format, ...) {
  if (error->code != CN_OK) return;
  error->code = code;
  va_list values;
  va_start(values, format);
  vsnprintf(error->message, sizeof error->message, format, values);
  va_end(values);
}

/* Returned by value so that it can be formatted inside an argument list. */
typedef struct cn_text {
  char text[CN_MAX_RANK * 22 + 4];
} cn_text;

/* "[2, 3]" */
cn_text cn_list_text(const int64_t *values, int count);
/* A number as JavaScript would spell it. */
cn_text cn_number_text(double value);
/* "ERR_CATNIFF_SHAPE" */
const char *cn_error_name(cn_error_code code);

#endif
