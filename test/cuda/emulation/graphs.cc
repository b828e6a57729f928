/* Stream capture in the thread-local mode, and graphs of one branch. */
#include <utility>

#include "emulation.h"

using Nodes = std::vector<std::function<void()>>;

struct EmulatedGraph {
  cudaStream_t stream;
  Nodes nodes;
  bool is_invalid = false;
};

struct EmulatedExecutable {
  int device;
  Nodes nodes;
};

namespace emulation {

/* Under the fault no-large-graphs, a longer capture is invalidated. */
constexpr size_t SMALL_GRAPH_NODES = 4;

static thread_local cudaGraph_t capturing;

bool is_captured(cudaStream_t stream) {
  return capturing && capturing->stream == stream;
}

cudaError_t add_to_capture(const Nodes &work) {
  if (has_fault("no-large-graphs") && capturing->nodes.size() >= SMALL_GRAPH_NODES)
    capturing->is_invalid = true;
  if (capturing->is_invalid) return cudaErrorStreamCaptureInvalidated;
  capturing->nodes.insert(capturing->nodes.end(), work.begin(), work.end());
  return cudaSuccess;
}

bool breaks_capture() {
  if (!capturing) return false;
  log_event("invalidate");
  return capturing->is_invalid = true;
}

}  // namespace emulation

using namespace emulation;

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  if (capturing) misuse("this thread is capturing already");
  if (sticky_error() == cudaSuccess) capturing = new EmulatedGraph{stream};
  return sticky_error();
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
  if (!is_captured(stream)) misuse("this thread is not capturing that stream");
  *graph = std::exchange(capturing, nullptr);
  if (!(*graph)->is_invalid) return cudaSuccess;
  delete std::exchange(*graph, nullptr);
  return cudaErrorStreamCaptureInvalidated;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  delete graph;
  return cudaSuccess;
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
                                 unsigned long long flags) {
  log_event("instantiate");
  *executable = new EmulatedExecutable{current_device(), graph->nodes};
  return cudaSuccess;
}

/* CUDA also refuses a change in a node's type, which these nodes do not have. */
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo *why_not) {
  if (executable->nodes.size() != graph->nodes.size() || has_fault("no-graph-updates"))
    return cudaErrorGraphExecUpdateFailure;
  if (!has_fault("stale-graphs")) executable->nodes = graph->nodes;
  return cudaSuccess;
}

/* A later update, or the graph's end, leaves this launch as it is. */
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  if (executable->device != current_device()) misuse("the graph belongs to another device");
  log_event("GRAPH", (long)executable->nodes.size());
  return enqueue_all(stream, executable->nodes);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  log_event("destroy");
  delete executable;
  return cudaSuccess;
}
