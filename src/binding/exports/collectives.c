/* Loading the MPI plugin, joining a job, and collectives across its ranks. */
#include <stdlib.h>

#include "abi.h"
#include "binding/call.h"
#include "cpu/cpu.h"
#include "platform/platform.h"

/* (path): the name of the MPI library. */
static napi_value load_transport(cn_call *call) {
  /* Some MPI libraries open parts of themselves that expect to find their symbols. */
  cn_transport_entry *entry = (cn_transport_entry *)cn_open_library(
      call->instance, call->args[0], CN_TRANSPORT_ENTRY, CN_SYMBOLS_SHARED);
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

enum { EARLY = 1 };

/* (parameters, gradients): two lists of slots. */
static napi_value exchange_gradients(cn_call *call) {
  int count;
  cn_tensor **params = cn_tensor_list_arg(call, 0, &count);
  cn_tensor **gradients = cn_malloc(call->cx, (size_t)count * sizeof *gradients);
  for (int i = 0; gradients && i < count; i++) {
    napi_value slot = cn_read_element(call, call->args[1], (uint32_t)i);
    gradients[i] = cn_optional_tensor_in_slot(call, cn_read_integer(call, slot, "a gradient"));
  }
  (call->variant == EARLY ? cn_send_early : cn_average_gradients)(call->cx, &call->instance->job,
                                                                  params, gradients, count);
  free(params);
  free(gradients);
  return NULL;
}

static napi_value has_links(cn_call *call) {
  return cn_js_number(call, call->instance->job.linked != NULL);
}

/* (parameters, Int32Array): writes the size of each bucket and returns their number, which is 0
 * unless all would go over the links. */
static napi_value plan_buckets(cn_call *call) {
  int count, buckets = 0;
  size_t room;
  cn_tensor **params = cn_tensor_list_arg(call, 0, &count);
  int32_t *sizes = cn_read_typed_array(call, call->args[1], &room);
  bool is_linked = !cn_failed(call->cx) && room >= (size_t)count;
  for (int first = 0; is_linked && first < count; first += sizes[buckets++]) {
    is_linked = params[first]->pool == call->instance->job.linked;
    sizes[buckets] = cn_bucket_size(params + first, count - first);
  }
  free(params);
  return cn_js_number(call, is_linked ? buckets : 0);
}

/* (is willing, patience) */
static napi_value meet(cn_call *call) {
  const cn_job *job = &call->instance->job;
  bool is_willing = CN_FLAG_ARG(0, "the setting");
  double patience = CN_NUMBER_ARG(1, "the patience");
  return cn_js_number(call, job->linked && !job->is_broken && !cn_failed(call->cx) &&
                                job->transport->meet(is_willing, patience, &call->cx->error));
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
    {"averageGradients", .function = exchange_gradients, .profiled_as = "synchronize"},
    {"sendEarly", .function = exchange_gradients, .variant = EARLY, .profiled_as = "synchronize"},
    {"hasLinks", .function = has_links},
    {"planBuckets", .function = plan_buckets},
    {"meet", .function = meet, .profiled_as = "synchronize"},
    {NULL},
};
