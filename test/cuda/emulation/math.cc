/* CUDA documents errors of an ulp or more for these functions. The linker sends the plugin's calls
 * here, so that the fault "low-powers" can make every result one ulp low. */
#include "emulation.h"

template <class Real>
static Real as_on_device(Real exact) {
  return emulation::has_fault("low-powers") && isnormal(exact) ? nextafter(exact, (Real)0) : exact;
}

#define WRAP(Real, name, parameters, arguments)   \
  extern "C" Real __real_##name parameters;       \
  extern "C" Real __wrap_##name parameters {      \
    return as_on_device(__real_##name arguments); \
  }
#define WRAP_BOTH(name) WRAP(double, name, (double x), (x)) WRAP(float, name##f, (float x), (x))

/* clang-format off */
WRAP(double, pow, (double x, double y), (x, y))
WRAP(float, powf, (float x, float y), (x, y))
WRAP_BOTH(exp2)
WRAP_BOTH(log2)
WRAP_BOTH(log10)
/* clang-format on */
