#ifndef CN_CPU_ATTENTION_ROWS_H
#define CN_CPU_ATTENTION_ROWS_H

#include "cpu/kernels/variant.h"

/* With more, it is quicker to give each query a lane. */
enum { MOST_ROW_QUERIES = 6 };

#define attend_by_rows VARIANT(attend_by_rows)
/* CN_ATTENTION for that many queries at most, and no dropout. */
cn_kernel attend_by_rows;

#endif
