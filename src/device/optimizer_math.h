/* One element's optimizer step, for both devices. There is no include guard: a device includes this
 * once for each precision, having defined `real` and LIBM as for elementwise_math.h. */

/* cn_step_rates and the remaining options, in the kernel's precision. */
typedef struct step_rates {
  real step_size, decay, shrink, beta1, intake1, beta2, intake2, unbias, eps;
  real least_velocity;
  bool nesterov;
} step_rates;

/* Which formula runs. A loop is vectorized only if this is known when compiling. */
typedef struct step_form {
  cn_optimizer optimizer;
  bool has_momentum, is_centred;
} step_form;

/* State that the optimizer does not keep starts each step at zero. */
typedef struct step_state {
  real param, momentum, velocity, mean;
} step_state;

#define CN_LEAST_NORMAL ((real)(sizeof(real) == sizeof(float) ? 0x1p-126 : 0x1p-1022))
#define CN_PRECISION ((real)(sizeof(real) == sizeof(float) ? 0x1p-23 : 0x1p-52))

static inline step_rates rates_for(cn_optimizer optimizer, const cn_step_entry *entry) {
  cn_step_rates rates = cn_step_rates_for(optimizer, entry->options);
  /* A mean square is a divisor, so it may be dropped only if eps hides its root. Dropping a centred
   * one could leave it below the square of the mean. */
  bool drops_velocity = (real)entry->options->eps >= (real)1e-10 && !entry->after[CN_STEP_MEAN];
  step_rates narrowed = {(real)rates.step_size,     (real)rates.decay,
                         (real)rates.shrink,        (real)rates.beta1,
                         (real)rates.intake1,       (real)rates.beta2,
                         (real)rates.intake2,       (real)rates.unbias,
                         (real)entry->options->eps, drops_velocity ? CN_LEAST_NORMAL : 0,
                         entry->options->nesterov};
  return narrowed;
}

/* Once a unit stops firing, its averages decay until rounding holds them at a subnormal for good.
 * That triples a step's time on Intel's processors, so they are stored as zero instead. */
CN_SHARED real zero_below(real least, real average) {
  return LIBM(fabs)(average) < least ? 0 : average;
}

CN_SHARED step_state stepped(step_form form, step_rates rates, step_state was, real grad) {
  step_state next = was;
  grad = rates.decay != 0 ? grad + rates.decay * was.param : grad;
  next.velocity = rates.beta2 * was.velocity + rates.intake2 * (grad * grad);
  next.momentum = rates.beta1 * was.momentum + rates.intake1 * grad;
  if (form.optimizer == CN_SGD) {
    if (form.has_momentum)
      grad = rates.nesterov ? grad + rates.beta1 * next.momentum : next.momentum;
    next.param -= rates.step_size * grad;
  } else if (form.optimizer == CN_ADAM || form.optimizer == CN_ADAMW) {
    real kept = rates.shrink != 0 ? was.param - rates.shrink * was.param : was.param;
    next.param = kept - rates.step_size * next.momentum /
                            (LIBM(sqrt)(next.velocity * rates.unbias) + rates.eps);
  } else {
    real spread = next.velocity;
    if (form.is_centred) {
      /* On a steady gradient only the two averages' rounding is left, which may be negative. */
      next.mean += rates.intake2 * (grad - was.mean);
      spread -= next.mean * next.mean;
      spread = spread < CN_PRECISION * next.velocity ? CN_PRECISION * next.velocity : spread;
    }
    next.momentum = grad / (LIBM(sqrt)(spread) + rates.eps);
    if (form.has_momentum) next.momentum += rates.beta1 * was.momentum;
    next.param -= rates.step_size * next.momentum;
  }
  next.momentum = zero_below(CN_LEAST_NORMAL, next.momentum);
  next.velocity = zero_below(rates.least_velocity, next.velocity);
  next.mean = zero_below(CN_LEAST_NORMAL, next.mean);
  return next;
}
