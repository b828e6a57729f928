/* Sends a plan to a plugin's device. Only the engine's own thread may. */
#ifndef CN_COMPILE_LAUNCH_H
#define CN_COMPILE_LAUNCH_H

#include "compile/plan.h"

/* For a plan that has just been made. False if none of it has run. */
bool cn_launch_as_graph(cn_plan *plan);
/* Command by command. After an error, a later call goes on from there. Returns whether it is done.
 */
bool cn_launch_plan(cn_plan *plan);

#endif
