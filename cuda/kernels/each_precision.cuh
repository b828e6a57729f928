/* Includes the header that FORMULAS names in the namespaces float32 and float64, each with its own
 * `real` and LIBM. There is no include guard. */

namespace float32 {
using real = float;
#define LIBM(name) ::name##f
#include FORMULAS
#undef LIBM
}  // namespace float32

namespace float64 {
using real = double;
#define LIBM(name) ::name
#include FORMULAS
#undef LIBM
}  // namespace float64

#undef FORMULAS
