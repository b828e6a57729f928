#include "cpu/isa/bfloat16.h"

#include "platform/platform.h"
#include "platform/threads.h"

static const cn_pair_kernel *chosen;
static cn_once tried = CN_ONCE_INIT;

static bool can_run(const cn_pair_kernel *kernel) {
  if (kernel == &cn_amx) return kernel->multiply && cn_cpu_has_amx_bf16();
  if (kernel == &cn_avx512_bf16) return kernel->multiply && cn_cpu_has_avx512_bf16();
  return true;
}

/* Intel's processors have AVX512-BF16 too, but there it is slower than float32. */
static const cn_pair_kernel *fastest(void) {
  if (can_run(&cn_amx)) return &cn_amx;
  return cn_cpu_is_amd() && can_run(&cn_avx512_bf16) ? &cn_avx512_bf16 : NULL;
}

void cn_choose_bfloat16(const char *wanted, bool has_avx512, cn_error *error) {
  static const cn_pair_kernel *const all[] = {&cn_amx, &cn_avx512_bf16, &cn_amx_model,
                                              &cn_avx512_bf16_model};
  if (!wanted) chosen = has_avx512 ? fastest() : NULL;
  if (!wanted || strcmp(wanted, "none") == 0) return;
  cn_text offers = {""};
  for (int i = 0; i < CN_COUNT_OF(all); i++) {
    if (!can_run(all[i])) continue;
    if (strcmp(wanted, all[i]->name) == 0) chosen = all[i];
    size_t length = strlen(offers.text);
    snprintf(offers.text + length, sizeof offers.text - length, "\"%s\", ", all[i]->name);
  }
  if (chosen) return;
  cn_error_set(error, CN_ERR_VALUE,
               "CATNIFF_BFLOAT16 is \"%.64s\", but this processor offers %sand \"none\".", wanted,
               offers.text);
}

/* Not at load: the leave to use AMX enlarges every signal frame of the process. */
static void try_chosen(void) {
  if (chosen == &cn_amx && !cn_request_amx()) chosen = NULL;
  if (chosen && !cn_passes_self_check(chosen)) chosen = NULL;
}

const cn_pair_kernel *cn_bfloat16_kernel(void) {
  cn_call_once(&tried, try_chosen);
  return chosen;
}
