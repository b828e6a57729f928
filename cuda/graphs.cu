/* A plan's launches as one CUDA graph. They are captured anew for every call, and the executable
 * graph is updated from that, so no number, address or random key in it can be stale. */
#include "device.cuh"
#include "kernels.cuh"
#include "trial.cuh"

/* NULL if CUDA refused some of the work, or if `send` left an error. */
static cudaGraph_t capture(Instance &device, const std::function<void()> &send, cn_error *error) {
  /* In the global mode, a worker's cudaMalloc would end this thread's capture. */
  if (cudaStreamBeginCapture(device.stream, cudaStreamCaptureModeThreadLocal) != cudaSuccess)
    return nullptr;
  device.is_capturing = true;
  send();
  device.is_capturing = false;
  cudaGraph_t graph = nullptr;
  bool is_whole = cudaStreamEndCapture(device.stream, &graph) == cudaSuccess;
  if (is_whole && error->code == CN_OK) return graph;
  if (graph) (void)cudaGraphDestroy(graph);
  error->code = CN_OK;
  return nullptr;
}

/* Launches that are under way keep the arguments that they had. */
static cn_graph_outcome adopt(cudaGraphExec_t *executable, cudaGraph_t graph) {
  if (*executable) {
    cudaGraphExecUpdateResultInfo why_not;
    if (cudaGraphExecUpdate(*executable, graph, &why_not) == cudaSuccess) return CN_GRAPH_UPDATED;
    (void)cudaGraphExecDestroy(*executable);
  }
  if (cudaGraphInstantiate(executable, graph, 0) == cudaSuccess) return CN_GRAPH_BUILT;
  *executable = nullptr;
  return CN_GRAPH_FAILED;
}

/* It reports no error. One that lasts is met again when the work is launched without a graph. */
static cn_graph_outcome launch_graph(Instance &device, cudaGraphExec_t *executable,
                                     const std::function<void()> &send, cn_error *error) {
  cudaGraph_t graph = capture(device, send, error);
  cn_graph_outcome outcome = graph ? adopt(executable, graph) : CN_GRAPH_FAILED;
  if (graph) (void)cudaGraphDestroy(graph);
  if (outcome != CN_GRAPH_FAILED && cudaGraphLaunch(*executable, device.stream) != cudaSuccess)
    outcome = CN_GRAPH_FAILED;
  (void)cudaGetLastError();
  return outcome;
}

/* Adds a multiple of the input to the output. */
static void add_multiple(const Call &call, double factor) {
  cn_view in[CN_MAX_INPUTS] = {call.command.in[0], call.command.out[0]};
  cn_command command = {CN_MAP, in, call.command.out, 1};
  command.attrs.map = {CN_MAP_weightedSum, CN_MAP_VALUE, CN_FLOAT32, factor, 1};
  run_map({call.device, command, call.workspace});
}

/* The second launch comes from an update, made while the first may be under way. */
static void hold_trial(Trial &trial) {
  static constexpr double FACTORS[] = {2, 5};
  trial.input(0, CN_FLOAT32, {1000});
  trial.output(0, CN_FLOAT32, {1000});
  auto plainly = [](const Call &call) {
    for (double factor : FACTORS) add_multiple(call, factor);
  };
  auto in_graphs = [](const Call &call) {
    cudaGraphExec_t executable = nullptr;
    for (double factor : FACTORS)
      launch_graph(
          call.device, &executable, [&] { add_multiple(call, factor); }, call.workspace->error);
    free_graph(&call.device, executable);
  };
  trial.compare(in_graphs, plainly, 0);
}

cn_graph_outcome run_as_graph(const cn_device *handle, void **graph, void (*send)(void *context),
                              void *context, cn_workspace *workspace) {
  Instance &device = instance_of(handle);
  cn_command no_command = {};
  if (!enter(device, workspace->error) ||
      !is_trusted({device, no_command, workspace}, "graph replay", CN_FLOAT32, hold_trial))
    return CN_GRAPH_FAILED;
  auto executable = static_cast<cudaGraphExec_t>(*graph);
  cn_graph_outcome outcome = launch_graph(
      device, &executable, [&] { send(context); }, workspace->error);
  *graph = executable;
  return outcome;
}

/* Errors have nowhere to go: when the process is exiting, the runtime may have gone first. */
void free_graph(const cn_device *handle, void *graph) {
  if (graph && cudaSetDevice(instance_of(handle).index) == cudaSuccess)
    (void)cudaGraphExecDestroy(static_cast<cudaGraphExec_t>(graph));
  (void)cudaGetLastError();
}
