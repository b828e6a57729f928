/* Weighted sampling through the same tree of partial sums as on the CPU, so the draws are the same.
 * Node i of a row's tree is the sum of nodes 2i and 2i + 1; the weights start at node `leaves`. */
#include "kernels.cuh"
#include "kernels/numbers.cuh"

struct Trees {
  const double *weights; /* [rows, size] */
  double *nodes;         /* [rows, 2 * leaves] */
  int64_t rows, size, leaves;

  __host__ DEVICE_INLINE double *of(int64_t row) const {
    return nodes + row * 2 * leaves;
  }
};

/* Faults are numbered through [rows, size + 1]; a row's last place stands for its sum. */
using FaultNumber = unsigned long long;
constexpr FaultNumber NO_FAULT = ~0ULL;

KERNEL build_trees(Trees trees, FaultNumber *first_fault) {
  FOR_EACH_BLOCK(row, trees.rows) {
    double *tree = trees.of(row);
    FaultNumber row_faults = row * (trees.size + 1);
    for (int64_t i = threadIdx.x; i < trees.leaves; i += BLOCK) {
      double weight = i < trees.size ? trees.weights[row * trees.size + i] : 0;
      if (!(weight >= 0 && weight < INFINITY)) atomicMin(first_fault, row_faults + i);
      tree[trees.leaves + i] = weight;
    }
    for (int64_t level = trees.leaves / 2; level >= 1; level /= 2) {
      __syncthreads();
      for (int64_t node = level + threadIdx.x; node < 2 * level; node += BLOCK)
        tree[node] = tree[2 * node] + tree[2 * node + 1];
    }
    /* Thread 0 wrote the root itself. */
    if (threadIdx.x == 0 && !(tree[1] > 0 && tree[1] < INFINITY))
      atomicMin(first_fault, row_faults + trees.size);
  }
}

static void report_fault(const Call &call, const Trees &trees, int64_t fault) {
  cn_error *error = call.workspace->error;
  int64_t row = fault / (trees.size + 1), column = fault % (trees.size + 1);
  bool is_sum = column == trees.size;
  double value;
  if (!read_back(call.device, &value, trees.of(row) + (is_sum ? 1 : trees.leaves + column),
                 sizeof value, error))
    return;
  if (is_sum) {
    cn_error_set(error, CN_ERR_VALUE,
                 "the weights of row %" PRId64 " sum to %s; the sum must be positive and finite.",
                 row, number_text(value).text);
  } else {
    cn_error_set(error, CN_ERR_VALUE,
                 "weight %" PRId64 " of row %" PRId64
                 " is %s; weights must be finite and not negative.",
                 column, row, number_text(value).text);
  }
}

DEVICE_INLINE int64_t descend(const double *tree, int64_t leaves, double uniform) {
  double target = __dmul_rn(uniform, tree[1]);
  int64_t node = 1;
  while (node < leaves) {
    node *= 2;
    /* Rounding must never lead into a branch with no weight. */
    if (target >= tree[node] && tree[node + 1] > 0) target -= tree[node++];
  }
  return node - leaves;
}

KERNEL draw_with_replacement(Trees trees, const double *uniform, int32_t *draws, int64_t count) {
  FOR_EACH_ITEM(i, trees.rows * count) {
    draws[i] = (int32_t)descend(trees.of(i / count), trees.leaves, uniform[i]);
  }
}

/* Each draw depends on the one before, so a row has one thread. */
KERNEL draw_without_replacement(Trees trees, const double *uniform, int32_t *draws, int64_t count) {
  FOR_EACH_ITEM(row, trees.rows) {
    double *tree = trees.of(row);
    const double *weights = trees.weights + row * trees.size;
    int64_t weightless = 0;
    for (int64_t i = row * count; i < (row + 1) * count; i++) {
      if (tree[1] > 0) {
        int64_t drawn = descend(tree, trees.leaves, uniform[i]);
        draws[i] = (int32_t)drawn;
        tree[trees.leaves + drawn] = 0;
        for (int64_t node = (trees.leaves + drawn) / 2; node >= 1; node /= 2)
          tree[node] = tree[2 * node] + tree[2 * node + 1];
      } else {
        while (weightless < trees.size && weights[weightless] != 0) weightless++;
        draws[i] = (int32_t)weightless++;
      }
    }
  }
}

void run_multinomial(const Call &call) {
  const auto &attrs = call.command.attrs.multinomial;
  cn_error *error = call.workspace->error;
  Trees trees = {call.in<double>(0), nullptr, attrs.extent.outer, attrs.extent.size, 1};
  while (trees.leaves < trees.size) trees.leaves *= 2;
  trees.nodes = call.borrow<double>(trees.rows * 2 * trees.leaves);
  FaultNumber *first_fault = call.borrow<FaultNumber>(1);
  if (call.failed()) return;

  FaultNumber fault;
  check(cudaMemsetAsync(first_fault, 0xff, sizeof fault, call.device.stream), "filling memory",
        error);
  call.launch_blocks(build_trees, trees.rows, trees, first_fault);
  if (call.failed() || !read_back(call.device, &fault, first_fault, sizeof fault, error)) return;
  if (fault != NO_FAULT) return report_fault(call, trees, (int64_t)fault);

  call.launch(attrs.replacement ? draw_with_replacement : draw_without_replacement,
              attrs.replacement ? trees.rows * attrs.count : trees.rows, trees, call.in<double>(1),
              call.out<int32_t>(0), attrs.count);
}
