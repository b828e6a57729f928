/* While a test asks for it, a line for each command, which is also checked against commands.def:
 *
 *   MATMUL cpu float32 [64, 32] [32, 8] -> [64, 8] | SPARSE
 *
 * A map's kind is followed by its row, as in MAP:relu, and by ' if it computes a gradient. */
#ifndef CN_CORE_LOG_H
#define CN_CORE_LOG_H

#include "core/context.h"

void cn_log_command(cn_ctx *cx, const cn_pool *pool, const cn_command *command, const char *paths);
const char *cn_map_name(cn_map_op op);
/* Also turns it off. */
void cn_clear_log(cn_ctx *cx);

#endif
