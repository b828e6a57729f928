/* Chooses the commands for the next plan. They move to the tape's front, in order, and each
 * function returns how many they are. */
#ifndef CN_COMPILE_CHOICE_H
#define CN_COMPILE_CHOICE_H

#include "core/context.h"

/* All of the pool's. Commands of different pools never depend on each other. */
size_t cn_choose_for_pool(cn_ctx *cx, const cn_pool *pool);
/* At least those that must run before the storage is read, or also written. */
size_t cn_choose_for_storage(cn_ctx *cx, cn_storage *storage, bool writes);

#endif
