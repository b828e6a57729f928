/* A fast path is trusted only after a trial: at its first use on a GPU, it must give what the plain
 * kernel gives on a small case.
 *
 *   bool trusted = is_trusted(call, "the fused kernel", dtype, [&](Trial &trial) {
 *     trial.input(0, dtype, {37, 64});
 *     trial.output(0, dtype, {37, 64});
 *     trial.compare(run_fused, run_plain, 1e-2);
 *   });
 */
#ifndef CN_CUDA_TRIAL_CUH
#define CN_CUDA_TRIAL_CUH

#include <functional>
#include <list>
#include <vector>

#include "instance.cuh"

/* A command on made-up operands. They are multiples of 1/8 in [-1, 1], which every float type holds
 * exactly, or 0 and 1 in an integer type. */
class Trial {
 public:
  using Sizes = std::vector<int64_t>;
  using Runner = std::function<void(const Call &)>;

  /* Its kind and attributes start as those of the real command, and its operands as absent. */
  cn_command command;

  explicit Trial(const Call &real);
  Trial(const Trial &) = delete;

  /* With no strides, the operand is dense. None may be negative. */
  void input(int position, cn_dtype dtype, Sizes shape, Sizes strides = {});
  void output(int position, cn_dtype dtype, Sizes shape, Sizes strides = {});

  /* Runs both from the same outputs. The tolerance is relative to each output's largest magnitude.
   * A trial may change its operands and compare again. */
  void compare(const Runner &fast, const Runner &plain, double tolerance);

  /* Why the fast path failed, or "" if it has not. */
  const char *objection() const {
    return objection_.text;
  }

 private:
  using Results = std::vector<std::vector<double>>;

  cn_view make_operand(cn_dtype dtype, Sizes shape, Sizes strides);
  void fill(const cn_view &view, uint32_t seed) const;
  Results results_of(const Runner &runner) const;

  Call call_;
  cn_view in_[CN_MAX_INPUTS] = {}, out_[CN_MAX_OUTPUTS] = {};
  std::list<Sizes> sizes_; /* What the views point to. */
  cn_text objection_ = {};
};

/* Whether the path that `name` and `dtype` identify may be used on this GPU. The first call in a
 * process holds the trial, and says on stderr if it failed. That waits for the stream, so it makes
 * a graph's capture fail. Later calls only look the verdict up. */
bool is_trusted(const Call &call, const char *name, cn_dtype dtype,
                const std::function<void(Trial &)> &hold_trial);

#endif
