/* Includes the header that FORMULAS names in the namespaces float32 and float64, each with its own
 * `real` and LIBM. There is no include guard. */
#include "kernels/exact_powers.cuh"

namespace float32 {
using real = float;
using exact::exp2f, exact::log10f, exact::log2f, exact::powf;
#define LIBM(name) name##f
#include FORMULAS
#undef LIBM
}  // namespace float32

namespace float64 {
using real = double;
using exact::exp2, exact::log10, exact::log2, exact::pow;
#define LIBM(name) name
#include FORMULAS
#undef LIBM
}  // namespace float64

#undef FORMULAS
