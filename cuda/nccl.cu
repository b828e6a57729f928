/* NCCL is opened on first use. It is no part of the toolkit, so the little that is needed of its
 * interface is declared here; all of NCCL 2 has kept these values and signatures. */
#include "nccl.cuh"

#include <dlfcn.h>
#include <sched.h>

#include <type_traits>

#include "device.cuh"
#include "kernels.cuh"

enum NcclStatus : int { NCCL_SUCCESS = 0, NCCL_IN_PROGRESS = 7 };
enum NcclType : int { NCCL_UINT8 = 1, NCCL_FLOAT32 = 7, NCCL_FLOAT64 = 8 };
enum NcclReduction : int { NCCL_SUM = 0 };
struct ncclComm;
static_assert(sizeof(cn_invitation) == 128, "it stands for ncclUniqueId");

struct Nccl {
  const char *(*status_text)(NcclStatus);
  NcclStatus (*make_id)(cn_invitation *);
  NcclStatus (*join)(ncclComm **, int size, cn_invitation, int rank);
  NcclStatus (*broadcast)(const void *, void *, size_t, NcclType, int root, ncclComm *,
                          cudaStream_t);
  NcclStatus (*all_gather)(const void *, void *, size_t, NcclType, ncclComm *, cudaStream_t);
  NcclStatus (*all_reduce)(const void *, void *, size_t, NcclType, NcclReduction, ncclComm *,
                           cudaStream_t);
  NcclStatus (*async_status)(ncclComm *, NcclStatus *);
  NcclStatus (*abort)(ncclComm *);
  bool loaded;
};

/* They last as long as the process. Destroying a communicator may wait for the other ranks, and a
 * rank that is failing must not. */
struct Links {
  ncclComm *others;        /* NULL once it has been aborted. */
  cudaStream_t background; /* For collectives that run beside the instance's own stream. */
  cudaEvent_t handover;
  bool needs_join; /* Whether the instance's stream has yet to follow the background's work. */
  cn_error fault;  /* Why it was aborted. Results since then are garbage, so this stays. */
};

static Nccl open_library() {
  Nccl found = {};
  void *handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  auto find = [handle](const char *name, auto &function) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(handle, name));
    return function != nullptr;
  };
  found.loaded =
      handle && find("ncclGetErrorString", found.status_text) &&
      find("ncclGetUniqueId", found.make_id) && find("ncclCommInitRank", found.join) &&
      find("ncclBroadcast", found.broadcast) && find("ncclAllGather", found.all_gather) &&
      find("ncclAllReduce", found.all_reduce) &&
      find("ncclCommGetAsyncError", found.async_status) && find("ncclCommAbort", found.abort);
  return found;
}

static const Nccl &nccl() {
  static const Nccl once = open_library();
  return once;
}

static void check_nccl(NcclStatus status, const char *action, cn_error *error) {
  if (status == NCCL_SUCCESS) return;
  cn_error_set(error, CN_ERR_DISTRIBUTED,
               "NCCL failed while %s: %s (status %d). NCCL_DEBUG=WARN makes it say more.", action,
               nccl().status_text(status), (int)status);
}

static bool identify(const cn_device *handle, cn_device_id *id) {
  cudaDeviceProp properties;
  static_assert(sizeof *id == sizeof properties.uuid);
  if (!nccl().loaded ||
      cudaGetDeviceProperties(&properties, instance_of(handle).index) != cudaSuccess)
    return false;
  memcpy(id, &properties.uuid, sizeof *id);
  return true;
}

static void invite(const cn_device *handle, cn_invitation *invitation, cn_error *error) {
  if (enter(instance_of(handle), error)) check_nccl(nccl().make_id(invitation), "starting", error);
}

static void link_to_others(const cn_device *handle, const cn_invitation *invitation, int rank,
                           int size, cn_error *error) {
  Instance &device = instance_of(handle);
  Links links = {};
  int least, greatest;
  /* The highest priority lets a collective start between the blocks of a long kernel. */
  if (!enter(device, error) ||
      !check(cudaDeviceGetStreamPriorityRange(&least, &greatest), "creating a stream", error) ||
      !check(cudaStreamCreateWithPriority(&links.background, cudaStreamNonBlocking, greatest),
             "creating a stream", error) ||
      !check(cudaEventCreateWithFlags(&links.handover, cudaEventDisableTiming), "creating an event",
             error))
    return;
  check_nccl(nccl().join(&links.others, size, *invitation, rank), "connecting the GPUs", error);
  if (error->code == CN_OK) device.links = new Links(links);
}

static bool is_sound(const Links &links, cn_error *error) {
  if (!links.others) cn_error_set(error, links.fault.code, "%s", links.fault.message);
  return links.others != nullptr;
}

/* After a fault in the network, a collective's kernel spins until its communicator is aborted. */
static void look_for_fault(Links &links) {
  NcclStatus found = NCCL_SUCCESS;
  NcclStatus status = nccl().async_status(links.others, &found);
  if (status == NCCL_SUCCESS) status = found;
  if (status == NCCL_SUCCESS || status == NCCL_IN_PROGRESS) return;
  check_nccl(status, "exchanging data with the other ranks", &links.fault);
  nccl().abort(links.others);
  links.others = nullptr;
}

bool wait_with_links(Instance &device, cn_error *error) {
  Links &links = *device.links;
  cudaError_t status = cudaErrorNotReady;
  while (links.others && status == cudaErrorNotReady) {
    status = cudaStreamQuery(device.stream);
    look_for_fault(links);
    if (status == cudaErrorNotReady) sched_yield();
  }
  (void)cudaGetLastError();
  /* An abort ends the collectives, but other work may still be using memory. */
  if (!is_sound(links, error)) status = cudaStreamSynchronize(device.stream);
  return check(status, "waiting for the device", error) && links.others;
}

/* Makes later work in `follower` wait for what `leader` has been given so far. */
static bool follow(Links &links, cudaStream_t follower, cudaStream_t leader, cn_error *error) {
  return check(cudaEventRecord(links.handover, leader), "ordering two streams", error) &&
         check(cudaStreamWaitEvent(follower, links.handover, 0), "ordering two streams", error);
}

static void join_background(const cn_device *handle, cn_error *error) {
  Instance &device = instance_of(handle);
  Links &links = *device.links;
  if (links.needs_join && enter(device, error))
    links.needs_join = !follow(links, device.stream, links.background, error);
}

void run_collective(const Call &call) {
  const cn_view &in = call.command.in[0], &out = call.command.out[0];
  Links &links = *call.device.links;
  ncclComm *others = links.others;
  cudaStream_t stream = call.device.stream;
  cn_error *error = call.workspace->error;
  if (!is_sound(links, error)) return;
  /* A communicator does one thing at a time. */
  if (!call.command.attrs.collective.in_background) {
    join_background(&call.device, error);
  } else if (follow(links, links.background, stream, error)) {
    stream = links.background;
    links.needs_join = true;
  }
  if (call.failed()) return;
  switch (call.command.kind) {
    case CN_BROADCAST:
      return check_nccl(nccl().broadcast(out.data, out.data, cn_view_bytes(&out), NCCL_UINT8,
                                         call.command.attrs.collective.root, others, stream),
                        "broadcasting", error);
    case CN_ALL_GATHER:
      return check_nccl(
          nccl().all_gather(in.data, out.data, cn_view_bytes(&in), NCCL_UINT8, others, stream),
          "gathering", error);
    case CN_ALL_SUM:
      return check_nccl(nccl().all_reduce(in.data, out.data, (size_t)in.numel,
                                          in.dtype == CN_FLOAT32 ? NCCL_FLOAT32 : NCCL_FLOAT64,
                                          NCCL_SUM, others, stream),
                        "summing", error);
    default:
      cn_error_set(error, CN_ERR_DEVICE, "%s has no %s.", call.device.name,
                   cn_info_of(call.command.kind)->name);
  }
}

const cn_links nccl_links = {identify, invite, link_to_others, join_background};
