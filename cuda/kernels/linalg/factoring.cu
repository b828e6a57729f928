/* Linear algebra through cuSOLVER, one matrix after another. */
#include <stdlib.h>

#include "kernels.cuh"
#include "solver.cuh"

namespace {

/* One command's matrices. After an error, `run` does nothing. */
template <class T>
struct Batch : cn_matrices {
  const Call &call;
  const Solver<T> *solver;
  int *statuses;

  explicit Batch(const Call &call)
      : cn_matrices(call.command.attrs.matrices),
        call(call),
        solver(open_solver<T>(call.device, call.workspace->error)),
        statuses(call.borrow<int>(count)) {}

  template <class Element = T>
  Element *out(int position, int64_t matrix) const {
    return call.out<Element>(position) + matrix * (call.command.out[position].numel / count);
  }

  template <class Routine, class... Arguments>
  void run(Routine Solver<T>::*routine, Arguments... arguments) const {
    if (call.failed()) return;
    check_solver((solver->*routine)(call.device.solver, arguments...),
                 cn_info_of(call.command.kind)->name, call.workspace->error);
  }

  /* The length of the workspace that a routine wants. */
  template <class Routine, class... Arguments>
  int length_for(Routine Solver<T>::*query, Arguments... arguments) const {
    int length = 0;
    run(query, arguments..., &length);
    return length;
  }

  /* Waits for the device. */
  void check_statuses(cn_matrix_fault fault) const {
    cn_error *error = call.workspace->error;
    if (call.failed()) return;
    int *copy = static_cast<int *>(malloc(count * sizeof(int)));
    if (!copy) {
      cn_error_set(error, CN_ERR_MEMORY, "the host has no memory left for a batch's statuses.");
    } else if (read_back(call.device, copy, statuses, count * sizeof(int), error)) {
      cn_check_statuses(copy, count, fault, error);
    }
    free(copy);
  }
};

}  // namespace

constexpr cublasFillMode_t LOWER = CUBLAS_FILL_MODE_LOWER;

template <class T>
void run_lu(const Call &call) {
  Batch<T> it(call);
  int n = it.n;
  T *work = call.borrow<T>(it.length_for(&Solver<T>::getrf_bufferSize, n, n, it.out(0, 0), n));
  for (int64_t i = 0; i < it.count && !call.failed(); i++)
    it.run(&Solver<T>::getrf, n, n, it.out(0, i), n, work, it.template out<int>(1, i),
           it.statuses + i);
  if (it.refuses_singular) it.check_statuses(CN_SINGULAR);
}
INSTANTIATE_FOR_REALS(run_lu);

KERNEL number_rows(int *pivots, int n) {
  FOR_EACH_ITEM(i, n) pivots[i] = (int)i + 1;
}

/* An upper triangular matrix is its own LU factorization, with no rows exchanged. */
template <class T>
void run_lu_solve(const Call &call) {
  Batch<T> it(call);
  int n = it.n;
  const int *pivots = call.in<int>(1);
  int64_t pivots_each = pivots ? n : 0;
  if (!pivots) {
    int *in_order = call.borrow<int>(n);
    call.launch(number_rows, n, in_order, n);
    pivots = in_order;
  }
  for (int64_t i = 0; i < it.count && !call.failed(); i++) {
    it.run(&Solver<T>::getrs, it.transposed ? CUBLAS_OP_T : CUBLAS_OP_N, n, it.columns,
           call.in<T>(0) + i * n * n, n, pivots + i * pivots_each, it.out(0, i), n,
           it.statuses + i);
  }
}
INSTANTIATE_FOR_REALS(run_lu_solve);

template <class T>
void run_cholesky(const Call &call) {
  Batch<T> it(call);
  int n = it.n, length = it.length_for(&Solver<T>::potrf_bufferSize, LOWER, n, it.out(0, 0), n);
  T *work = call.borrow<T>(length);
  for (int64_t i = 0; i < it.count && !call.failed(); i++)
    it.run(&Solver<T>::potrf, LOWER, n, it.out(0, i), n, work, length, it.statuses + i);
  it.check_statuses(CN_NOT_DEFINITE);
}
INSTANTIATE_FOR_REALS(run_cholesky);

/* The first `filled` of each `size` elements come from `from`, and the rest are 0. */
template <class T>
KERNEL copy_reflectors(const T *from, int64_t filled, T *to, int64_t size, int64_t total) {
  FOR_EACH_ITEM(i, total) to[i] = i % size < filled ? from[i / size * filled + i % size] : 0;
}

template <class T>
void run_qr(const Call &call) {
  Batch<T> it(call);
  int m = it.m, n = it.n;
  T *tau = call.borrow<T>(it.count * n);
  int length = (int)cn_max(
      it.length_for(&Solver<T>::geqrf_bufferSize, m, n, it.out(0, 0), m),
      it.length_for(&Solver<T>::orgqr_bufferSize, m, it.columns, n, it.out(1, 0), m, tau));
  T *work = call.borrow<T>(length);
  for (int64_t i = 0; i < it.count && !call.failed(); i++)
    it.run(&Solver<T>::geqrf, m, n, it.out(0, i), m, tau + i * n, work, length, it.statuses + i);
  int64_t total = call.command.out[1].numel;
  call.launch(copy_reflectors<T>, total, it.out(0, 0), (int64_t)m * n, it.out(1, 0),
              total / it.count, total);
  for (int64_t i = 0; i < it.count && !call.failed(); i++) {
    it.run(&Solver<T>::orgqr, m, it.columns, n, it.out(1, i), m, tau + i * n, work, length,
           it.statuses + i);
  }
}
INSTANTIATE_FOR_REALS(run_qr);

template <class T>
void run_eigh(const Call &call) {
  constexpr cusolverEigMode_t VECTORS = CUSOLVER_EIG_MODE_VECTOR;
  Batch<T> it(call);
  int n = it.n;
  int length =
      it.length_for(&Solver<T>::syevd_bufferSize, VECTORS, LOWER, n, it.out(0, 0), n, it.out(1, 0));
  T *work = call.borrow<T>(length);
  for (int64_t i = 0; i < it.count && !call.failed(); i++) {
    it.run(&Solver<T>::syevd, VECTORS, LOWER, n, it.out(0, i), n, it.out(1, i), work, length,
           it.statuses + i);
  }
  it.check_statuses(CN_NOT_CONVERGED);
}
INSTANTIATE_FOR_REALS(run_eigh);

template <class T>
void run_svd(const Call &call) {
  Batch<T> it(call);
  int m = it.m, n = it.n, length = it.length_for(&Solver<T>::gesvd_bufferSize, m, n);
  signed char job = it.columns > n ? 'A' : 'S';
  T *work = call.borrow<T>(length), *unconverged = call.borrow<T>(n);
  for (int64_t i = 0; i < it.count && !call.failed(); i++) {
    it.run(&Solver<T>::gesvd, job, job, m, n, it.out(0, i), m, it.out(2, i), it.out(1, i), m,
           it.out(3, i), n, work, length, unconverged, it.statuses + i);
  }
  it.check_statuses(CN_NOT_CONVERGED);
}
INSTANTIATE_FOR_REALS(run_svd);
