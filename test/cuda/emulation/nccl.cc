/* Stands in for NCCL, between processes on one machine. The ranks meet in a temporary folder, where
 * each leaves a file for each collective. It is written from nccl.h, and shares no declarations
 * with the plugin. */
#include <string.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "emulation.h"

using namespace emulation;

enum ncclResult_t {
  ncclSuccess = 0,
  ncclSystemError = 2,
  ncclInvalidUsage = 5,
  ncclRemoteError = 6
};
enum ncclDataType_t { ncclUint8 = 1, ncclFloat32 = 7, ncclFloat64 = 8 };
enum ncclRedOp_t { ncclSum = 0 };

struct ncclUniqueId {
  char internal[128];
};

struct ncclComm {
  std::string folder;
  int rank, size, device;
  long turn;
  cudaStream_t stalled;
};

using Parts = std::vector<std::string>;

/* Every rank's bytes. It waits for the others. */
static Parts exchange(ncclComm &comm, const void *data, size_t bytes) {
  std::string stem = comm.folder + "/" + std::to_string(comm.turn++) + ".";
  std::string own = stem + std::to_string(comm.rank);
  std::ofstream(own + ".part", std::ios::binary).write(static_cast<const char *>(data), bytes);
  std::filesystem::rename(own + ".part", own);
  Parts parts;
  for (int rank = 0; rank < comm.size; rank++) {
    std::string name = stem + std::to_string(rank);
    while (!std::filesystem::exists(name)) usleep(200);
    std::ifstream file(name, std::ios::binary);
    parts.emplace_back(std::istreambuf_iterator<char>(file), std::istreambuf_iterator<char>());
    if (parts.back().size() != bytes) misuse("the ranks gave NCCL different counts");
  }
  return parts;
}

static size_t size_of(ncclDataType_t type) {
  if (type == ncclUint8) return 1;
  if (type == ncclFloat32) return 4;
  if (type == ncclFloat64) return 8;
  misuse("NCCL's type %d is not emulated", (int)type);
}

static ncclResult_t collective(const char *name, ncclComm *comm, cudaStream_t stream,
                               const void *from, size_t bytes, void *to, size_t result_bytes,
                               std::function<void(const Parts &)> combine) {
  if (comm->device != current_device()) misuse("the communicator belongs to another device");
  require_device_range(from, bytes, "what NCCL sends");
  require_device_range(to, result_bytes, "what NCCL receives");
  log_event(name, number_of(stream));
  if (has_fault("network")) {
    stall(comm->stalled = stream);
    return ncclSuccess;
  }
  /* A GPU would send by itself, and the other ranks may be waiting for that. The result still comes
   * as late as it can. */
  auto parts = std::make_shared<Parts>();
  enqueue(stream, [=] { *parts = exchange(*comm, from, bytes); });
  if (catch_up(stream) != cudaSuccess) return ncclSystemError;
  return enqueue(stream, [=] { combine(*parts); }) == cudaSuccess ? ncclSuccess : ncclSystemError;
}

template <class Real>
static void add_up(const Parts &parts, void *to) {
  for (size_t i = 0; i < parts[0].size() / sizeof(Real); i++) {
    Real total = 0, term;
    for (const std::string &part : parts) {
      memcpy(&term, &part[i * sizeof term], sizeof term);
      total += term;
    }
    static_cast<Real *>(to)[i] = total;
  }
}

#define EXPORT extern "C" __attribute__((visibility("default")))

EXPORT const char *ncclGetErrorString(ncclResult_t result) {
  return "an emulated error";
}

EXPORT ncclResult_t ncclGetUniqueId(ncclUniqueId *id) {
  snprintf(id->internal, sizeof id->internal, "%s/nccl-XXXXXX",
           std::filesystem::temp_directory_path().c_str());
  return mkdtemp(id->internal) ? ncclSuccess : ncclSystemError;
}

EXPORT ncclResult_t ncclCommInitRank(ncclComm **comm, int size, ncclUniqueId id, int rank) {
  *comm = new ncclComm{id.internal, rank, size, current_device(), 0, nullptr};
  Parts devices = exchange(**comm, &(*comm)->device, sizeof(int));
  bool is_shared = std::set(devices.begin(), devices.end()).size() < devices.size();
  return is_shared ? ncclInvalidUsage : ncclSuccess;
}

EXPORT ncclResult_t ncclCommGetAsyncError(ncclComm *comm, ncclResult_t *found) {
  *found = comm->stalled ? ncclRemoteError : ncclSuccess;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclCommAbort(ncclComm *comm) {
  if (comm->stalled) resume(comm->stalled);
  delete comm;
  return ncclSuccess;
}

EXPORT ncclResult_t ncclBroadcast(const void *from, void *to, size_t count, ncclDataType_t type,
                                  int root, ncclComm *comm, cudaStream_t stream) {
  size_t bytes = count * size_of(type);
  return collective("ncclBroadcast", comm, stream, from, bytes, to, bytes,
                    [=](const Parts &parts) { memcpy(to, parts.at(root).data(), bytes); });
}

EXPORT ncclResult_t ncclAllGather(const void *from, void *to, size_t count, ncclDataType_t type,
                                  ncclComm *comm, cudaStream_t stream) {
  size_t bytes = count * size_of(type);
  return collective("ncclAllGather", comm, stream, from, bytes, to, bytes * comm->size,
                    [=](const Parts &parts) {
                      for (size_t rank = 0; rank < parts.size(); rank++)
                        memcpy(static_cast<char *>(to) + rank * bytes, parts[rank].data(), bytes);
                    });
}

EXPORT ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                                  ncclRedOp_t op, ncclComm *comm, cudaStream_t stream) {
  if (op != ncclSum || type == ncclUint8) misuse("only sums of floats are emulated");
  size_t bytes = count * size_of(type);
  return collective("ncclAllReduce", comm, stream, from, bytes, to, bytes, [=](const Parts &parts) {
    type == ncclFloat32 ? add_up<float>(parts, to) : add_up<double>(parts, to);
  });
}
