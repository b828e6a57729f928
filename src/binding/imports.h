/* The Node-API functions that the addon calls, on systems where the loader does not find them. */
#ifndef CN_BINDING_IMPORTS_H
#define CN_BINDING_IMPORTS_H

#include <stdbool.h>

/* Call before any of them. False if the running program lacks one. */
bool cn_find_imports(void);

#endif
