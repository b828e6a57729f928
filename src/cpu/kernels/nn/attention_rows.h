#ifndef CN_CPU_ATTENTION_ROWS_H
#define CN_CPU_ATTENTION_ROWS_H

#include "cpu/kernels/variant.h"

/* A row costs each query a sum across lanes for every key, and some setting up. Giving each query a
 * lane instead costs a vector for every feature, however few the queries are. */
static inline bool suits_rows(const cn_command *command) {
  enum { MOST_QUERIES = 6, SIZE_PER_QUERY = 8 };
  const cn_view *query = &command->in[CN_QUERY];
  int64_t queries = query->shape[query->rank - 2], depth = query->shape[query->rank - 1];
  int64_t keys = command->in[CN_KEY].shape[query->rank - 2];
  return queries <= cn_min(1 + cn_min(depth, keys) / SIZE_PER_QUERY, MOST_QUERIES) &&
         !command->attrs.attention.dropout.is_on;
}

#define attend_by_rows VARIANT(attend_by_rows)
/* For a CN_ATTENTION that suits it. */
cn_kernel attend_by_rows;

#endif
