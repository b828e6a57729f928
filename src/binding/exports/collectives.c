/* Loading the MPI plugin, joining a job, and collectives across its ranks. */
#include <dlfcn.h>
#include <stdlib.h>

#include "abi.h"
#include "binding/call.h"
#include "cpu/cpu.h"
#include "platform/platform.h"

/* (path): the name of the MPI library. */
static napi_value load_transport(cn_call *call) {
  /* Some MPI libraries open parts of themselves that expect to find their symbols. */
  cn_transport_entry *entry = (cn_transport_entry *)cn_open_library(
      call->instance, call->args[0], CN_TRANSPORT_ENTRY, RTLD_GLOBAL);
  if (!entry) return NULL;
  const cn_transport *transport = entry();
  if (transport->abi != CN_TRANSPORT_ABI) {
    return cn_fail(call->cx, CN_ERR_DISTRIBUTED,
                   "it was built for interface %x, and this version has %x", transport->abi,
                   CN_TRANSPORT_ABI);
  }
  if (!call->instance->job.place.size) call->instance->job.transport = transport;
  return cn_js_string(call, transport->library());
}

/* Ranks divide the cores that they are bound to. A CPU quota below that covers all of them. */
static int share_of_cores(const cn_place *place) {
  int usable = cn_usable_cores(), share = place->cores / place->core_sharers;
  if (usable < place->cores) share = (int)cn_min(share, usable / place->local_size);
  return (int)cn_clamp(share, 1, CN_MAX_THREADS);
}

/* (patience, Float64Array): writes the rank, the size, the local rank and the share of the cores.
 */
static napi_value join_job(cn_call *call) {
  cn_job *job = &call->instance->job;
  double patience = CN_NUMBER_ARG(0, "the patience");
  if (!job->transport) return cn_fail(call->cx, CN_ERR_DISTRIBUTED, "no plugin is loaded.");
  if (cn_failed(call->cx)) return NULL;
  job->transport->join(&job->place, patience, &call->cx->error);
  if (job->place.core_sharers == 0)
    return cn_fail(call->cx, CN_ERR_DISTRIBUTED, "MPI did not start.");
  const double numbers[] = {job->place.rank, job->place.size, job->place.local_rank,
                            share_of_cores(&job->place)};
  size_t length;
  void *out = cn_read_typed_array(call, call->args[1], &length);
  if (length >= (size_t)CN_COUNT_OF(numbers)) memcpy(out, numbers, sizeof numbers);
  return NULL;
}

static napi_value usable_cores(cn_call *call) {
  return cn_js_number(call, (double)cn_min(cn_usable_cores(), CN_MAX_THREADS));
}

/* (status) */
static napi_value expect_exit(cn_call *call) {
  const cn_job *job = &call->instance->job;
  int status = (int)(CN_INTEGER_ARG(0, "the status") & 0xff);
  if (job->transport) job->transport->expect_exit(status ? status : job->is_broken);
  return NULL;
}

/* What the script called, in the `call` of an intent that is otherwise empty. */
static cn_intent call_arg(cn_call *call, int index) {
  cn_intent named = {0};
  napi_get_value_string_utf8(call->env, call->args[index], named.call, sizeof named.call, NULL);
  return named;
}

/* (call) */
static napi_value barrier(cn_call *call) {
  cn_agree(call->cx, &call->instance->job, call_arg(call, 0).call, NULL);
  return NULL;
}

/* (tensor, call, combination) */
static cn_tensor *all_reduce(cn_call *call) {
  int64_t how = cn_clamp(CN_INTEGER_ARG(2, "op"), CN_COMBINE_SUM, CN_COMBINE_MIN);
  return cn_all_reduce(call->cx, &call->instance->job, call_arg(call, 1).call, CN_TENSOR_ARG(0),
                       (cn_combination)how);
}

/* (tensor, call, root) */
static cn_tensor *broadcast(cn_call *call) {
  int root = (int)CN_INTEGER_ARG(2, "root");
  return cn_broadcast_from(call->cx, &call->instance->job, call_arg(call, 1).call, CN_TENSOR_ARG(0),
                           root);
}

/* (tensor, call) */
static cn_tensor *all_gather(cn_call *call) {
  return cn_all_gather(call->cx, &call->instance->job, call_arg(call, 1).call, CN_TENSOR_ARG(0));
}

/* (means, gradients): two lists of slots. */
static napi_value average_gradients(cn_call *call) {
  int count;
  cn_tensor **means = cn_tensor_list_arg(call, 0, &count);
  cn_tensor **gradients = cn_malloc(call->cx, (size_t)count * sizeof *gradients);
  for (int i = 0; gradients && i < count; i++) {
    napi_value slot = cn_read_element(call, call->args[1], (uint32_t)i);
    gradients[i] = cn_optional_tensor_in_slot(call, cn_read_integer(call, slot, "a gradient"));
  }
  cn_average_gradients(call->cx, &call->instance->job, means, gradients, count);
  free(means);
  free(gradients);
  return NULL;
}

const cn_export cn_collective_exports[] = {
    {"loadTransport", .function = load_transport},
    {"joinJob", .function = join_job},
    {"usableCores", .function = usable_cores},
    {"expectExit", .function = expect_exit},
    {"barrier", .function = barrier, .profiled_as = "barrier"},
    {"allReduce", all_reduce},
    {"broadcast", broadcast},
    {"allGather", all_gather},
    {"averageGradients", .function = average_gradients, .profiled_as = "synchronize"},
    {NULL},
};
