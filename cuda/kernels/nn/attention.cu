/* Attention in pieces: some heads and some of their queries at a time, so that the scores never
 * outgrow the workspace. The backward pass computes the weights again. */
#include "kernels.cuh"
#include "kernels/create/uniform.cuh"
#include "kernels/math/softmax.cuh"
#include "kernels/products/gemm.cuh"

enum { QUERY, KEY, VALUE, BIAS, MASK, GRAD = CN_ATTENDED_GRAD };

/* Its scores are [heads.count, queries, keys]. */
struct Piece {
  Batch heads;
  int64_t first_query, queries, keys;
  bool is_first; /* Among the pieces of these heads. */
};

struct Attention {
  Batch heads;
  int64_t queries, keys, depth, value_depth;
  int64_t piece_heads, piece_queries;

  int64_t piece_scores() const {
    return piece_heads * piece_queries * keys;
  }
};

static Attention plan_attention(const Call &call, int64_t bytes_per_score) {
  const cn_view &query = call.command.in[QUERY], &value = call.command.in[VALUE];
  int last = query.rank - 1;
  Attention plan = {batch_of(query), query.shape[last - 1], value.shape[last - 1],
                    query.shape[last], value.shape[last]};
  int64_t rows = call.device.workspace_bytes / (plan.keys * bytes_per_score);
  plan.piece_queries = cn_clamp(rows, 1, plan.queries);
  plan.piece_heads = cn_clamp(rows / plan.piece_queries, 1, plan.heads.count);
  return plan;
}

/* The last queries go first and take in every key, so the other pieces can add to the keys'
 * gradients. */
template <class Action>
static void for_each_piece(const Call &call, const Attention &plan, Action act) {
  Piece piece = {plan.heads};
  for (int64_t head = 0; head < plan.heads.count; head += plan.piece_heads) {
    piece.heads.first = head;
    piece.heads.count = cn_min(plan.piece_heads, plan.heads.count - head);
    for (int64_t end = plan.queries; end > 0 && !call.failed(); end -= piece.queries) {
      piece.is_first = end == plan.queries;
      piece.queries = cn_min(plan.piece_queries, end);
      piece.first_query = end - piece.queries;
      piece.keys = plan.keys;
      act(piece);
    }
  }
}

/* Scales, masks and normalizes the scores in place. */
template <class real>
KERNEL scores_to_weights(Rows rows, const __grid_constant__ Piece piece,
                         const __grid_constant__ Matrices mask,
                         const __grid_constant__ Matrices bias, real *all_scores,
                         cn_attending attending) {
  FOR_EACH_BLOCK(block, rows.blocks) {
    RowShare share = rows.share_in(block);
    int64_t head = piece.heads.first + share.row / piece.queries;
    int64_t query = piece.first_query + share.row % piece.queries;
    const real *flags = static_cast<const real *>(mask.data);
    if (flags) flags += mask.offset_of(piece.heads, head) + query * mask.row_stride;
    const real *terms = static_cast<const real *>(bias.data);
    if (terms) terms += bias.offset_of(piece.heads, head) + query * bias.row_stride;
    real *scores = all_scores + share.start;
    auto score = [&](int64_t key) -> real {
      bool hidden = (attending.causal && key > query + attending.diagonal) ||
                    (flags && (flags[key * mask.column_stride] != 0) != attending.mask_keeps);
      return hidden ? -INFINITY
                    : scores[key] * (real)attending.scale +
                          (terms ? terms[key * bias.column_stride] : 0);
    };
    softmax_row(share, score, scores, /*takes_log=*/false, /*zero_if_empty=*/true);
  }
}

/* `queries` and `keys` are those of the whole, which the draws are numbered through. */
template <class real>
KERNEL drop_scores(const __grid_constant__ Piece piece, int64_t queries, int64_t keys,
                   cn_dropping dropout, real *scores) {
  FOR_EACH_ITEM(i, piece.heads.count * piece.queries * piece.keys) {
    int64_t row = i / piece.keys, head = piece.heads.first + row / piece.queries;
    int64_t query = piece.first_query + row % piece.queries;
    int64_t number = (head * queries + query) * keys + i % piece.keys;
    real draw =
        draw_uniform<real>(dropout.key, number / PER_BLOCK<real>).at[number % PER_BLOCK<real>];
    scores[i] *= draw < (real)dropout.keep ? (real)dropout.gain : 0;
  }
}

template <class real>
static void drop(const Call &call, const Attention &plan, const Piece &piece, real *scores) {
  const cn_dropping &dropout = call.command.attrs.attention.dropout;
  if (!dropout.is_on) return;
  call.launch(drop_scores<real>, piece.heads.count * piece.queries * piece.keys, piece,
              plan.queries, plan.keys, dropout, scores);
}

static Matrices query_rows(const cn_view &view, const Piece &piece) {
  return matrices_of(view).starting_at(piece.first_query, 0);
}

template <class real>
static Matrices compute_weights(const Call &call, const Attention &plan, const Piece &piece,
                                real *scores) {
  const cn_view *in = call.command.in;
  Matrices weights = dense_matrices(scores, piece.heads, piece.queries, piece.keys);
  gemm(call, piece.heads,
       {weights, query_rows(in[QUERY], piece), matrices_of(in[KEY]).transposed(), piece.queries,
        piece.keys, plan.depth, false});
  Rows rows = plan_rows(piece.heads.count * piece.queries, piece.keys);
  call.launch_blocks(scores_to_weights<real>, rows.blocks, rows, piece,
                     in[MASK].present ? matrices_of(in[MASK]) : Matrices{},
                     in[BIAS].present ? matrices_of(in[BIAS]) : Matrices{}, scores,
                     call.command.attrs.attention);
  return weights;
}

template <class real>
void run_attention(const Call &call) {
  Attention plan = plan_attention(call, sizeof(real));
  real *scores = call.borrow<real>(plan.piece_scores());
  for_each_piece(call, plan, [&](const Piece &piece) {
    Matrices weights = compute_weights(call, plan, piece, scores);
    drop(call, plan, piece, scores);
    gemm(call, piece.heads,
         {query_rows(call.command.out[0], piece), weights, matrices_of(call.command.in[VALUE]),
          piece.queries, plan.value_depth, piece.keys, false});
  });
}
INSTANTIATE_FOR_REALS(run_attention);

template <class real>
void run_attention_backward(const Call &call) {
  const cn_view *in = call.command.in, *out = call.command.out;
  Attention plan = plan_attention(call, 2 * sizeof(real));
  real *scores = call.borrow<real>(plan.piece_scores());
  real *score_grads = call.borrow<real>(plan.piece_scores());
  for_each_piece(call, plan, [&](const Piece &piece) {
    Matrices weights = compute_weights(call, plan, piece, scores);
    Matrices x_grads = dense_matrices(score_grads, piece.heads, piece.queries, piece.keys);
    Matrices grad = query_rows(in[GRAD], piece);
    gemm(call, piece.heads,
         {x_grads, grad, matrices_of(in[VALUE]).transposed(), piece.queries, piece.keys,
          plan.value_depth, false});
    drop(call, plan, piece, score_grads);
    Rows rows = plan_rows(piece.heads.count * piece.queries, piece.keys);
    if (out[BIAS].present) {
      real *bias_grads =
          call.out<real>(BIAS) + (piece.heads.first * plan.queries + piece.first_query) * plan.keys;
      call.launch_blocks(softmax_backward_rows<real>, rows.blocks, rows, score_grads, scores,
                         bias_grads, /*took_log=*/false, (real)1);
    }
    call.launch_blocks(softmax_backward_rows<real>, rows.blocks, rows, score_grads, scores,
                       score_grads, /*took_log=*/false, (real)call.command.attrs.attention.scale);
    drop(call, plan, piece, scores);

    gemm(call, piece.heads,
         {query_rows(out[QUERY], piece), x_grads, matrices_of(in[KEY]), piece.queries, plan.depth,
          piece.keys, false});
    gemm(call, piece.heads,
         {matrices_of(out[KEY]), x_grads.transposed(), query_rows(in[QUERY], piece), piece.keys,
          plan.depth, piece.queries, !piece.is_first});
    gemm(call, piece.heads,
         {matrices_of(out[VALUE]), weights.transposed(), grad, piece.keys, plan.value_depth,
          piece.queries, !piece.is_first});
  });
}
INSTANTIATE_FOR_REALS(run_attention_backward);
