#include "trial.cuh"

#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "kernels.cuh"

static double read_element(cn_dtype dtype, const void *data, int64_t i) {
  switch (dtype) {
#define DTYPE(ID, name, type, load, ...) \
  case CN_##ID:                          \
    return (double)load(static_cast<const type *>(data)[i]);
#include "device/dtypes.def"
    default: return NAN;
  }
}

static void write_element(cn_dtype dtype, void *data, int64_t i, double value) {
  switch (dtype) {
#define DTYPE(ID, name, type, load, store, ...)  \
  case CN_##ID:                                  \
    static_cast<type *>(data)[i] = store(value); \
    break;
#include "device/dtypes.def"
    default: break;
  }
}

/* The elements from a view's first to its last. Gaps count, so a write into one shows. */
static int64_t span_of(const cn_view &view) {
  int64_t span = 1;
  for (int dim = 0; dim < view.rank; dim++) span += (view.shape[dim] - 1) * view.strides[dim];
  return span;
}

Trial::Trial(const Call &real)
    : command(real.command), call_{real.device, command, real.workspace} {
  command.in = in_;
  command.out = out_;
  command.groups = 1;
  command.accumulates = false;
}

cn_view Trial::make_operand(cn_dtype dtype, Sizes shape, Sizes strides) {
  cn_view view = {true, false, dtype, (int)shape.size()};
  Sizes dense(shape.size());
  view.numel = 1;
  for (int dim = view.rank - 1; dim >= 0; dim--) {
    dense[dim] = view.numel;
    view.numel *= shape[dim];
  }
  view.shape = sizes_.emplace_back(shape).data();
  view.strides = sizes_.emplace_back(strides.empty() ? dense : strides).data();
  view.data = call_.borrow<char>(span_of(view) * (int64_t)cn_dtype_size(dtype));
  return view;
}

void Trial::fill(const cn_view &view, uint32_t seed) const {
  if (call_.failed()) return;
  int64_t count = span_of(view), unit = 1;
  std::vector<double> room(count); /* No element is wider. */
  for (int64_t i = 0; i < count; i++) {
    seed = seed * 1664525U + 1013904223U; /* A linear congruential generator. */
    double value = cn_is_float(view.dtype) ? (seed >> 16) % 17 / 8.0 - 1 : seed >> 31;
    write_element(view.dtype, room.data(), i, value);
  }
  cn_view to = {true, false, view.dtype, 1, view.data, 0, count, &count, &unit}, from = to;
  from.data = room.data();
  run_upload({call_.device, {CN_UPLOAD, &from, &to, 1}, call_.workspace});
}

void Trial::input(int position, cn_dtype dtype, Sizes shape, Sizes strides) {
  in_[position] = make_operand(dtype, shape, strides);
  fill(in_[position], position);
}

void Trial::output(int position, cn_dtype dtype, Sizes shape, Sizes strides) {
  out_[position] = make_operand(dtype, shape, strides);
}

Trial::Results Trial::results_of(const Runner &runner) const {
  for (int i = 0; i < CN_MAX_OUTPUTS; i++) {
    if (out_[i].present) fill(out_[i], CN_MAX_INPUTS + i);
  }
  if (!call_.failed()) runner(call_);
  Results results(CN_MAX_OUTPUTS);
  for (int i = 0; i < CN_MAX_OUTPUTS && !call_.failed(); i++) {
    if (!out_[i].present) continue;
    std::vector<double> room(span_of(out_[i]));
    read_back(call_.device, room.data(), out_[i].data, room.size() * cn_dtype_size(out_[i].dtype),
              call_.workspace->error);
    for (size_t j = 0; j < room.size(); j++)
      results[i].push_back(read_element(out_[i].dtype, room.data(), j));
  }
  return results;
}

void Trial::compare(const Runner &fast, const Runner &plain, double tolerance) {
  if (objection_.text[0]) return;
  Results expected = results_of(plain);
  if (call_.failed()) return;
  Results actual = results_of(fast);
  cn_error *error = call_.workspace->error;
  if (error->code == CN_ERR_DEVICE) {
    /* A refusal only rules the path out. The wait raises again what CUDA cannot recover from. */
    snprintf(objection_.text, sizeof objection_.text, "%.300s", error->message);
    error->code = CN_OK;
    read_back(call_.device, nullptr, nullptr, 0, error);
    return;
  }
  for (int i = 0; i < CN_MAX_OUTPUTS && !call_.failed(); i++) {
    double largest = 0;
    for (double value : expected[i])
      largest = isfinite(value) ? fmax(largest, fabs(value)) : largest;
    for (size_t j = 0; j < expected[i].size(); j++) {
      double got = actual[i][j], wanted = expected[i][j];
      if (got == wanted || fabs(got - wanted) <= tolerance * largest) continue;
      snprintf(objection_.text, sizeof objection_.text,
               "It gave %g where the plain kernel gives %g.", got, wanted);
      return;
    }
  }
}

bool is_trusted(const Call &call, const char *name, cn_dtype dtype,
                const std::function<void(Trial &)> &hold_trial) {
  /* Never destroyed, since a worker may outlive the main thread's exit handlers. */
  static auto &verdicts = *new std::map<std::tuple<int, cn_dtype, std::string>, bool, std::less<>>;
  static auto &mutex = *new std::mutex;
  auto key = std::make_tuple(call.device.index, dtype, name);
  {
    std::lock_guard<std::mutex> held(mutex);
    auto known = verdicts.find(key);
    if (known != verdicts.end()) return known->second;
  }

  if (call.device.is_capturing) {
    cn_error_set(call.workspace->error, CN_ERR_DEVICE, "a graph cannot hold the check of %s.",
                 name);
    return false;
  }

  cn_text *paths = call.workspace->paths;
  call.workspace->paths = nullptr;
  Trial trial(call);
  hold_trial(trial);
  call.workspace->paths = paths;
  if (call.failed()) return false;

  std::lock_guard<std::mutex> held(mutex);
  auto [verdict, is_new] = verdicts.emplace(key, !trial.objection()[0]);
  if (is_new && !verdict->second) {
    fprintf(stderr,
            "catniff-native: %s in %s failed its check on %s (%s), so a slower kernel takes its "
            "place. %s\n",
            name, cn_dtype_name(dtype), call.device.name, call.device.model, trial.objection());
  }
  return verdict->second;
}
