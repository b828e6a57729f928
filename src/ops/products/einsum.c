/* Einstein summation. Operands are contracted two at a time, each pair as one batched product. */
#include "ops/products/equation.h"

/* An operand or a partial result. Its labels all differ, and none is on a dimension of size 1:
 * leaving those out is all that broadcasting takes. */
typedef struct term {
  cn_tensor *x;
  cn_dims labels;
} term;

typedef struct label_table {
  int64_t sizes[CN_LABEL_COUNT];
  int users[CN_LABEL_COUNT]; /* How many terms have the label, counting the result as one. */
} label_table;

static bool has_label(const cn_dims *labels, int64_t label) {
  return cn_find_label(labels, label) >= 0;
}

static void append(cn_dims *list, cn_dims more) {
  for (int i = 0; i < more.count; i++) list->at[list->count++] = more.at[i];
}

static cn_dims sizes_of(const label_table *table, cn_dims labels) {
  for (int i = 0; i < labels.count; i++) labels.at[i] = table->sizes[labels.at[i]];
  return labels;
}

static int64_t size_of(const label_table *table, cn_dims labels) {
  cn_dims sizes = sizes_of(table, labels);
  return cn_product(sizes.at, sizes.count);
}

static void count_users(label_table *table, const cn_dims *labels, int change) {
  for (int i = 0; i < labels->count; i++) table->users[labels->at[i]] += change;
}

/* A label may have size 1 in some operands, but not in only part of a diagonal. */
static void note_sizes(cn_ctx *cx, label_table *table, term operand, int number) {
  for (int dim = 0; dim < operand.labels.count; dim++) {
    int64_t label = operand.labels.at[dim], size = operand.x->shape[dim];
    int first = cn_find_label(&operand.labels, label);
    if (table->sizes[label] == 1) table->sizes[label] = size;
    int64_t expected = first < dim ? operand.x->shape[first] : table->sizes[label];
    if (size == expected || (size == 1 && first == dim)) continue;
    cn_report(cx, CN_ERR_SHAPE,
              "\"%s\" has size %" PRId64 " in operand %d, of shape %s, but size %" PRId64
              " before that.",
              label < CN_MAX_RANK ? "..." : (char[]){(char)label, '\0'}, size, number,
              CN_SHAPE(operand.x), expected);
  }
}

static cn_dims without(cn_dims list, cn_dim_set dropped) {
  cn_dims kept = {0};
  for (int i = 0; i < list.count; i++) {
    if (!cn_has_dim(dropped, i)) kept.at[kept.count++] = list.at[i];
  }
  return kept;
}

static term without_unit_dims(cn_ctx *cx, term operand) {
  if (cn_failed(cx)) return operand;
  cn_dim_set units = 0;
  for (int dim = 0; dim < operand.x->rank; dim++) {
    if (operand.x->shape[dim] == 1) units |= 1U << dim;
  }
  return (term){units ? cn_squeeze(cx, operand.x, NULL) : operand.x,
                without(operand.labels, units)};
}

/* Replaces each pair of dimensions that share a label by their diagonal. */
static term with_diagonals(cn_ctx *cx, term operand) {
  for (int dim = 0; dim < operand.labels.count && !cn_failed(cx); dim++) {
    int64_t label = operand.labels.at[dim], size = operand.x->shape[dim];
    cn_dim_set pair = 1U << cn_find_label(&operand.labels, label) | 1U << dim;
    if (pair == 1U << dim) continue;
    int rank = operand.x->rank;
    cn_tensor *squares =
        cn_flatten(cx, cn_permute(cx, operand.x, cn_order_with_last(rank, pair)), -2, -1);
    term diagonal = {cn_narrow(cx, squares, rank - 2, 0, size, size + 1),
                     without(operand.labels, pair)};
    append(&diagonal.labels, CN_DIMS(label));
    return with_diagonals(cx, diagonal);
  }
  return operand;
}

/* Sums over the labels that nothing else has. */
static term without_private_labels(cn_ctx *cx, const label_table *table, term operand) {
  cn_dim_set unshared = 0;
  for (int dim = 0; dim < operand.labels.count; dim++) {
    if (table->users[operand.labels.at[dim]] == 1) unshared |= 1U << dim;
  }
  return (term){unshared ? cn_sum(cx, operand.x, unshared, false) : operand.x,
                without(operand.labels, unshared)};
}

/* The term's dimensions in the order of these labels. Labels that it lacks are passed over. */
static cn_tensor *arranged(cn_ctx *cx, const term *operand, cn_dims labels) {
  cn_dims order = {0};
  for (int i = 0; i < labels.count; i++) {
    int dim = cn_find_label(&operand->labels, labels.at[i]);
    if (dim >= 0) order.at[order.count++] = dim;
  }
  return cn_permute(cx, operand->x, order);
}

/* The parts that two terms' labels play in [batch, rows, depth] times [batch, depth, columns]. */
typedef struct roles {
  cn_dims batch, rows, depth, columns;
} roles;

static roles roles_in(const label_table *table, const term *left, const term *right) {
  roles found = {0};
  for (int dim = 0; dim < left->labels.count; dim++) {
    int64_t label = left->labels.at[dim];
    cn_dims *if_shared = table->users[label] > 2 ? &found.batch : &found.depth;
    append(has_label(&right->labels, label) ? if_shared : &found.rows, CN_DIMS(label));
  }
  for (int dim = 0; dim < right->labels.count; dim++) {
    int64_t label = right->labels.at[dim];
    if (!has_label(&left->labels, label)) append(&found.columns, CN_DIMS(label));
  }
  return found;
}

static cn_dims joined(cn_dims first, cn_dims second, cn_dims third) {
  append(&first, second);
  append(&first, third);
  return first;
}

/* The term as [batch, rows, columns]. One that lies as the transpose of that is not copied. */
static cn_tensor *as_matrices(cn_ctx *cx, const label_table *table, const term *operand,
                              cn_dims batch, cn_dims rows, cn_dims columns) {
  int64_t count = size_of(table, batch), height = size_of(table, rows),
          width = size_of(table, columns);
  cn_tensor *transposed = arranged(cx, operand, joined(batch, columns, rows));
  if (transposed && cn_is_dense(transposed))
    return cn_flipped(cx, cn_reshape(cx, transposed, CN_DIMS(count, width, height)));
  return cn_reshape(cx, arranged(cx, operand, joined(batch, rows, columns)),
                    CN_DIMS(count, height, width));
}

static term contract(cn_ctx *cx, const label_table *table, const term *left, const term *right) {
  roles of = roles_in(table, left, right);
  if (!cn_require_room(cx, of.batch.count + of.rows.count + of.columns.count)) return (term){0};
  cn_scope scope = cn_scope_open(cx);
  cn_tensor *a = as_matrices(cx, table, left, of.batch, of.rows, of.depth);
  cn_tensor *b = as_matrices(cx, table, right, of.batch, of.depth, of.columns);
  cn_tensor *product = of.depth.count > 0 ? cn_matmul(cx, a, b) : cn_mul(cx, a, b);
  cn_dims labels = joined(of.batch, of.rows, of.columns);
  return (term){cn_scope_close(cx, scope, cn_reshape(cx, product, sizes_of(table, labels))),
                labels};
}

/* Contracts the pair whose product is smallest, which leaves one term fewer. */
static void contract_best_pair(cn_ctx *cx, label_table *table, term *terms, int count) {
  int left = 0, right = 1;
  double smallest = INFINITY;
  for (int i = 0; i < count; i++) {
    for (int j = i + 1; j < count; j++) {
      roles of = roles_in(table, &terms[i], &terms[j]);
      double size = (double)size_of(table, of.batch) * (double)size_of(table, of.rows) *
                    (double)size_of(table, of.columns);
      if (size >= smallest) continue;
      smallest = size;
      left = i;
      right = j;
    }
  }
  term product = contract(cx, table, &terms[left], &terms[right]);
  count_users(table, &terms[left].labels, -1);
  count_users(table, &terms[right].labels, -1);
  count_users(table, &product.labels, 1);
  terms[left] = product;
  terms[right] = terms[count - 1];
}

cn_tensor *cn_einsum(cn_ctx *cx, const char *text, cn_tensor *const *operands, int count) {
  if (count < 1 || count > CN_MAX_EINSUM_OPERANDS) {
    return cn_fail(cx, CN_ERR_SIZE, "takes 1 to %d operands, not %d.", CN_MAX_EINSUM_OPERANDS,
                   count);
  }
  cn_equation equation;
  if (cn_failed(cx) || !cn_parse_equation(cx, text, operands, count, &equation)) return NULL;
  cn_dtype dtype = operands[0]->dtype;
  for (int i = 1; i < count; i++) dtype = cn_promote(dtype, operands[i]->dtype);

  label_table table = {0};
  for (int label = 0; label < CN_LABEL_COUNT; label++) table.sizes[label] = 1;
  count_users(&table, &equation.output, 1);
  term terms[CN_MAX_EINSUM_OPERANDS];
  for (int i = 0; i < count; i++) {
    term given = {operands[i], equation.inputs[i]};
    note_sizes(cx, &table, given, i);
    terms[i] = with_diagonals(cx, without_unit_dims(cx, given));
    /* Partial results keep the precision of the arithmetic. */
    terms[i].x = cn_cast(cx, terms[i].x, cn_compute_dtype(dtype));
    count_users(&table, &terms[i].labels, 1);
  }
  for (int i = 0; i < count; i++) terms[i] = without_private_labels(cx, &table, terms[i]);
  for (; count > 1 && !cn_failed(cx); count--) contract_best_pair(cx, &table, terms, count);

  cn_tensor *result = cn_dense_as(cx, arranged(cx, &terms[0], equation.output), dtype);
  return cn_reshape(cx, result, sizes_of(&table, equation.output));
}
