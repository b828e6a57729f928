/* Zig links its own plain versions of these unless something names the system's, which are tuned
 * for each processor. Naming one import makes every call use it. log2 stays Zig's, since
 * Wine's gives +Infinity for -0. */
/* clang-format off */
#define FOR_EACH_FUNCTION(X) \
  X(memcmp) X(memcpy) X(memmove) X(memset) X(exp) X(exp2) X(log) X(log10) X(sin) X(cos) X(tan) X(fmod)
/* clang-format on */

#define DECLARE(name) extern void (*__imp_##name)(void);
FOR_EACH_FUNCTION(DECLARE)

#define ADDRESS(name) &__imp_##name,
void (**const cn_system_functions[])(void) = {FOR_EACH_FUNCTION(ADDRESS)};
