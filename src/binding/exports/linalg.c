/* Linear algebra. An op may have several results, so these take a list of blank handles. */
#include "binding/exports/macros.h"
#include "ops/ops.h"

enum { SOLVE, SOLVE_TRIANGULAR, INVERSE, SLOGDET, CHOLESKY, EIGH, QR, SVD, LSTSQ };
enum { BLANKS, CODES, A, B, FIRST_OPTION };

static cn_results compute(cn_call *call, cn_tensor *a, cn_tensor *b) {
#define FLAG(index) CN_FLAG_ARG(FIRST_OPTION + (index), "an option")
  switch (call->variant) {
    case SOLVE: return (cn_results){{cn_solve(CX, a, b, FLAG(0))}};
    case SOLVE_TRIANGULAR:
      return (cn_results){{cn_solve_triangular(CX, a, b, FLAG(0), FLAG(1), FLAG(2))}};
    case INVERSE: return (cn_results){{cn_inverse(CX, a)}};
    case SLOGDET: return cn_slogdet(CX, a);
    case CHOLESKY: return (cn_results){{cn_cholesky(CX, a, FLAG(0))}};
    case EIGH: return cn_eigh(CX, a, FLAG(0));
    case QR: return cn_qr(CX, a, FLAG(0));
    case SVD: return cn_svd(CX, a, FLAG(0));
    default: return cn_lstsq(CX, a, b, CN_NUMBER_ARG(FIRST_OPTION, "rcond"));
  }
#undef FLAG
}

/* A result as the script gets it: row-major, and alone in its storage. */
static cn_tensor *finished(cn_ctx *cx, cn_tensor *result, cn_dtype dtype) {
  if (cn_failed(cx) || !result) return NULL;
  return cn_is_float(result->dtype) && result->dtype != dtype ? cn_cast(cx, result, dtype)
                                                              : cn_clone(cx, result);
}

/* (blanks, a list for what an op would return for each, a, b?, options...) */
static napi_value linalg(cn_call *call) {
  cn_tensor *a = CN_TENSOR_ARG(A);
  bool takes_two =
      call->variant == SOLVE || call->variant == SOLVE_TRIANGULAR || call->variant == LSTSQ;
  cn_tensor *b = takes_two ? CN_TENSOR_ARG(B) : a;
  if (cn_failed(CX) || !cn_require_device(CX, b, a->pool)) return NULL;
  cn_dtype dtype = cn_promote(a->dtype, b->dtype), wide = cn_compute_dtype(dtype);
  /* Rounded products would undo what the factorizations get right. */
  bool autocast = cn_set_autocast(CX, false);
  cn_results results = compute(call, cn_cast(CX, a, wide), takes_two ? cn_cast(CX, b, wide) : NULL);
  cn_set_autocast(CX, autocast);
  for (int i = 0; i < CN_MOST_RESULTS; i++)
    results.at[i] = finished(CX, results.at[i], cn_real_dtype(dtype));
  for (uint32_t i = 0; i < CN_MOST_RESULTS && results.at[i] && !cn_failed(CX); i++) {
    napi_value code = cn_adopt(call, cn_read_element(call, call->args[BLANKS], i), results.at[i]);
    results.at[i]->first_slot = results.at[i]->slot;
    if (!cn_failed(CX)) napi_set_element(call->env, call->args[CODES], i, code);
  }
  return NULL;
}

#define LINALG(name, kind) \
  { name, .function = linalg, .variant = (kind), .profiled_as = (name) }

const cn_export cn_linalg_exports[] = {
    LINALG("solve", SOLVE),
    LINALG("solveTriangular", SOLVE_TRIANGULAR),
    LINALG("inv", INVERSE),
    LINALG("slogdet", SLOGDET),
    LINALG("cholesky", CHOLESKY),
    LINALG("eigh", EIGH),
    LINALG("qr", QR),
    LINALG("svd", SVD),
    LINALG("lstsq", LSTSQ),
    {NULL},
};
