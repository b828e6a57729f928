/* NCCL is opened on first use. It is no part of the toolkit, so the little that is needed of its
 * interface is declared here; all of NCCL 2 has kept these values and signatures. */
#include "nccl.cuh"

#include <dlfcn.h>

#include <type_traits>

#include "device.cuh"
#include "kernels.cuh"

enum NcclStatus : int { NCCL_SUCCESS = 0 };
enum NcclType : int { NCCL_UINT8 = 1, NCCL_FLOAT32 = 7, NCCL_FLOAT64 = 8 };
enum NcclReduction : int { NCCL_SUM = 0 };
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
  bool loaded;
};

static Nccl open_library() {
  Nccl found = {};
  void *handle = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
  auto find = [handle](const char *name, auto &function) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(dlsym(handle, name));
    return function != nullptr;
  };
  found.loaded = handle && find("ncclGetErrorString", found.status_text) &&
                 find("ncclGetUniqueId", found.make_id) && find("ncclCommInitRank", found.join) &&
                 find("ncclBroadcast", found.broadcast) &&
                 find("ncclAllGather", found.all_gather) && find("ncclAllReduce", found.all_reduce);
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

/* The communicator lasts as long as the process. Destroying it may wait for the other ranks, and a
 * rank that is failing must not. */
static void link_to_others(const cn_device *handle, const cn_invitation *invitation, int rank,
                           int size, cn_error *error) {
  Instance &device = instance_of(handle);
  if (!enter(device, error)) return;
  check_nccl(nccl().join(&device.communicator, size, *invitation, rank), "connecting the GPUs",
             error);
}

void run_collective(const Call &call) {
  const cn_view &in = call.command.in[0], &out = call.command.out[0];
  ncclComm *others = call.device.communicator;
  cudaStream_t stream = call.device.stream;
  cn_error *error = call.workspace->error;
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

const cn_links nccl_links = {identify, invite, link_to_others};
