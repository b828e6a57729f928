/* Weighted sampling through a tree of partial sums, so that a draw costs log(categories). */
#include "cpu/kernel.h"

static bool check_weights(const double *weights, int64_t size, int64_t row, cn_error *error) {
  double total = 0;
  for (int64_t i = 0; i < size; i++) {
    if (!(weights[i] >= 0 && isfinite(weights[i]))) {
      cn_error_set(error, CN_ERR_VALUE,
                   "weight %" PRId64 " of row %" PRId64
                   " is %s; weights must be finite and not negative.",
                   i, row, cn_number_text(weights[i]).text);
      return false;
    }
    total += weights[i];
  }
  if (total > 0 && isfinite(total)) return true;
  cn_error_set(error, CN_ERR_VALUE,
               "the weights of row %" PRId64 " sum to %s; the sum must be positive and finite.",
               row, cn_number_text(total).text);
  return false;
}

/* Node i of the tree is the sum of nodes 2i and 2i + 1; the weights start at node `leaves`. */
static int64_t descend(const double *tree, int64_t leaves, double target) {
  int64_t node = 1;
  while (node < leaves) {
    node *= 2;
    /* Rounding must never lead into a branch with no weight. */
    if (target >= tree[node] && tree[node + 1] > 0) target -= tree[node++];
  }
  return node - leaves;
}

static void remove_weight(double *tree, int64_t node) {
  tree[node] = 0;
  for (node /= 2; node >= 1; node /= 2) tree[node] = tree[2 * node] + tree[2 * node + 1];
}

void cn_cpu_multinomial(const cn_command *command, cn_workspace *workspace) {
  int64_t size = command->attrs.multinomial.extent.size;
  int64_t count = command->attrs.multinomial.count;
  int64_t leaves = 1;
  while (leaves < size) leaves *= 2;
  double *tree = workspace->borrow(workspace, 2 * (size_t)leaves * sizeof(double));
  if (!tree) return;

  for (int64_t row = 0; row < command->attrs.multinomial.extent.outer; row++) {
    const double *weights = (const double *)command->in[0].data + row * size;
    const double *uniform = (const double *)command->in[1].data + row * count;
    int32_t *draws = (int32_t *)command->out[0].data + row * count;
    if (!check_weights(weights, size, row, workspace->error)) return;
    for (int64_t i = 0; i < leaves; i++) tree[leaves + i] = i < size ? weights[i] : 0;
    for (int64_t node = leaves - 1; node >= 1; node--)
      tree[node] = tree[2 * node] + tree[2 * node + 1];

    int64_t weightless = 0;
    for (int64_t i = 0; i < count; i++) {
      if (tree[1] > 0) {
        draws[i] = (int32_t)descend(tree, leaves, uniform[i] * tree[1]);
        if (!command->attrs.multinomial.replacement) remove_weight(tree, leaves + draws[i]);
      } else {
        while (weightless < size && weights[weightless] != 0) weightless++;
        draws[i] = (int32_t)weightless++;
      }
    }
  }
}
