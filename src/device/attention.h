/* The operands and attributes of CN_ATTENTION and CN_ATTENTION_BACKWARD. */
#ifndef CN_DEVICE_ATTENTION_H
#define CN_DEVICE_ATTENTION_H

#include "device/random.h"

/* The inputs. The last three are only the backward command's. */
enum {
  CN_QUERY,
  CN_KEY,
  CN_VALUE,
  CN_SCORE_BIAS,
  CN_SCORE_MASK,
  CN_SCORE_STATS,
  CN_ATTENDED,
  CN_ATTENDED_GRAD
};

/* A score is scale * dot(query, key) + bias, or -Infinity where the key is hidden. */
typedef struct cn_attending {
  double scale;
  bool mask_keeps; /* The mask hides where it is 0. Otherwise it hides where it is not. */
  bool causal;     /* Query i sees only the keys up to i + diagonal, which may be none. */
  int64_t diagonal;
  cn_dropping dropout;
} cn_attending;

/* How many of the `keys` the queries before `end` can see between them. */
CN_SHARED int64_t cn_keys_seen(const cn_attending *attending, int64_t end, int64_t keys) {
  return attending->causal ? cn_clamp(end + attending->diagonal, 0, keys) : keys;
}

#endif
