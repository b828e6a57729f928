#include "cpu/simd.h"

#include "cpu/cpu.h"
#include "platform/platform.h"

/* A processor that has one level has all those before it. */
enum { BASELINE, AVX2, AVX512 };

/* Every arm64 processor has NEON, so there the baseline's kernels are written for it. */
#if defined(__aarch64__)
#define BASELINE_NAME "neon"
enum { BASELINE_IS_TUNED = true };
#else
#define BASELINE_NAME "baseline"
enum { BASELINE_IS_TUNED = false };
#endif

#if defined(__x86_64__)
static const cn_kernel_table products_f64_avx512 = {
    {[CN_MATMUL] = cn_matmul_f64_avx512, [CN_PRODUCT_SUM] = cn_product_sum_f64_avx512}};
#endif

static const struct {
  const char *name;
  const cn_kernel_table *f32, *f64;
} levels[] = {
    [BASELINE] = {BASELINE_NAME, &cn_kernels_f32_baseline, &cn_kernels_f64_baseline},
#if defined(__x86_64__)
    [AVX2] = {"avx2", &cn_kernels_f32_avx2, &cn_kernels_f64_avx2},
    [AVX512] = {"avx512", &cn_kernels_f32_avx512, &products_f64_avx512},
#endif
};

static int chosen = BASELINE;

bool cn_choose_simd(const char *wanted, cn_error *error) {
  static const char *const offers[] = {[BASELINE] = "\"" BASELINE_NAME "\" only",
                                       [AVX2] = "\"baseline\" and \"avx2\"",
                                       [AVX512] = "\"baseline\", \"avx2\" and \"avx512\""};
  int widest = cn_cpu_has_avx512() ? AVX512 : cn_cpu_has_avx2_fma() ? AVX2 : BASELINE;
  if (wanted && strcmp(wanted, "baseline") == 0) wanted = BASELINE_NAME;
  for (int level = BASELINE; level < CN_COUNT_OF(levels) && level <= widest; level++) {
    if (wanted ? strcmp(wanted, levels[level].name) != 0 : level != widest) continue;
    chosen = level;
    return (level != BASELINE || BASELINE_IS_TUNED) && level == widest;
  }
  cn_error_set(error, CN_ERR_VALUE, "CATNIFF_SIMD is \"%.64s\", but this processor offers %s.",
               wanted, offers[widest]);
  return false;
}

const char *cn_cpu_simd_name(void) {
  return levels[chosen].name;
}

/* Any of a product's sizes may be the one that its vectors run along, unless it is 1. */
static bool product_fills(const cn_command *command, int64_t lanes) {
  const cn_view *a = &command->in[0], *b = &command->in[1];
  int64_t m = a->shape[a->rank - 2], k = a->shape[a->rank - 1], n = b->shape[b->rank - 1];
  bool spares_m = m == 1 || cn_is_narrow_float(b->dtype);
  return (spares_m || m >= lanes) && (k == 1 || k >= lanes) && (n == 1 || n >= lanes);
}

/* `image` is the operand that has the channels which the vectors would run across. */
static bool conv_fills(const cn_command *command, const cn_view *image, const cn_view *weight,
                       int64_t lanes) {
  int64_t groups = command->attrs.conv.groups, channels = image->shape[1] / groups;
  if (cn_channels_fill_vectors(channels, lanes)) return true;
  if (groups > 1)
    return !cn_channels_fill_vectors(channels, lanes / 2) && cn_groups_fill_vectors(groups, lanes);
  return weight->shape[2] * weight->shape[3] == 1 &&
         cn_positions_fill_vectors(image->shape[2] * image->shape[3], lanes);
}

/* Shorter rows fall to scalar loops or padding, where narrower vectors would still be full. */
static bool fills_vectors(const cn_command *command, int64_t lanes) {
  const cn_attrs *attrs = &command->attrs;
  const cn_view *first = &command->in[0];
  switch (command->kind) {
    case CN_MATMUL: return product_fills(command, lanes);
    case CN_PRODUCT_SUM: return command->out[0].shape[1] >= lanes;
    case CN_CONV:
    case CN_CONV_INPUT_GRAD: return conv_fills(command, &command->out[0], &command->in[1], lanes);
    case CN_CONV_WEIGHT_GRAD: return conv_fills(command, first, &command->out[0], lanes);
    case CN_ATTENTION:
    case CN_ATTENTION_BACKWARD: /* A block of queries is four vectors wide. */
      return first->shape[first->rank - 2] > 3 * lanes && first->shape[first->rank - 1] >= lanes;
    case CN_REDUCE:
    case CN_ARG_REDUCE: /* A reduction of columns pays for their remainder again in every row. */
      return attrs->reduce.extent.inner == 1 ? attrs->reduce.extent.size >= lanes
                                             : attrs->reduce.extent.inner >= 8 * lanes;
    case CN_SOFTMAX:
    case CN_SOFTMAX_BACKWARD:
      return attrs->softmax.extent.size >= lanes || attrs->softmax.extent.inner > 1;
    case CN_CROSS_ENTROPY:
    case CN_CROSS_ENTROPY_BACKWARD: return attrs->extent.size >= lanes;
    case CN_ROW_NORM:
    case CN_ROW_NORM_BACKWARD: return attrs->norm.extent.size >= lanes;
    case CN_GROUP_NORM:
    case CN_GROUP_NORM_BACKWARD: return attrs->norm.extent.inner >= lanes;
    case CN_CHANNEL_MOMENTS:
    case CN_CHANNEL_FIT:
    case CN_CHANNEL_AFFINE:
    case CN_CHANNEL_NORM:
    case CN_CHANNEL_NORM_BACKWARD:
      return (attrs->norm.extent.inner == 1 ? attrs->norm.extent.size : attrs->norm.extent.inner) >=
             lanes;
    case CN_RECURRENCE:
    case CN_RECURRENCE_BACKWARD: return attrs->recurrence.size >= lanes;
    case CN_MAX_POOL:
    case CN_MAX_POOL_BACKWARD: return attrs->pooling.columns.out >= lanes;
    default: return true;
  }
}

const cn_kernel_table *cn_simd_kernels(const cn_command *command, bool in_float32) {
  int level = chosen;
  if (level == AVX512 && !in_float32 && !levels[level].f64->of[command->kind]) level = AVX2;
  if (level == AVX512 && !fills_vectors(command, in_float32 ? 16 : 8)) {
    level = AVX2;
    cn_note_path(CN_PATH_NARROWER);
  }
  return in_float32 ? levels[level].f32 : levels[level].f64;
}
