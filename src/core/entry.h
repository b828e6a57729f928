/* Makes and changes the tape's entries, and keeps their storages' counts right. */
#ifndef CN_CORE_ENTRY_H
#define CN_CORE_ENTRY_H

#include "core/context.h"

typedef struct cn_operand {
  cn_view view;
  cn_storage *storage;
  int64_t offset;
} cn_operand;

static inline cn_operand cn_operand_of(const cn_entry *entry, int i) {
  return (cn_operand){entry->views[i], entry->storages[i], entry->offsets[i]};
}

/* Puts a command on the tape before entry number `at`. It has CN_MAX_INPUTS and CN_MAX_OUTPUTS
 * operands. False after a failure. */
bool cn_insert_entry(cn_ctx *cx, size_t at, const cn_command *command, const cn_operand *operands);
void cn_remove_entry(cn_ctx *cx, size_t at);
/* For an entry that is leaving the tape. It still holds its storages. */
void cn_unqueue(const cn_entry *entry);
/* Lets an operand be the same elements of another storage. */
void cn_redirect(cn_ctx *cx, cn_entry *entry, int operand, cn_storage *storage);

#endif
