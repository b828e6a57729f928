/* A chain of element-wise commands, interpreted by one kernel.
 *
 * A thread takes four neighbouring elements through the whole chain. Its registers are in shared
 * memory, since the program picks them as it runs. All threads take the same branches. */
#include "device.cuh"
#include "kernels/create/uniform.cuh"
#include "kernels/math/table.cuh"

constexpr int LANES = PER_BLOCK<float>;
/* The latest results, and then the inputs that one command loads. */
constexpr int REGISTERS = CN_CHAIN_REGISTERS + CN_MAP_INPUTS;

struct ChainOperand {
  void *data; /* NULL for a constant, and for a result that is not stored. */
  int64_t strides[CN_CHAIN_RANK];
  float constant;
  uint8_t dtype, slot; /* The slot is its register. */
  bool is_loaded;      /* Otherwise it is in that register already, or absent. */
  bool is_packed;      /* A thread's elements lie side by side and aligned, or are all the same. */
};

struct Instruction {
  ChainOperand operands[CN_LOOP_OPERANDS];
  int64_t shape[CN_CHAIN_RANK - 1]; /* From the innermost dimension, without the outermost. */
  cn_random_key key;
  float p, q;
  cn_command_kind kind;
  int16_t expression, rank;
};

struct Program {
  Instruction instructions[CN_LONGEST_CHAIN];
  int length;
  int64_t count;
};

/* One thread's part of the block's registers. No two threads of a warp share a bank. */
struct Registers {
  float *first;

  DEVICE_INLINE float &at(int slot, int lane) const {
    return first[(slot * LANES + lane) * BLOCK];
  }
};

template <class T>
struct alignas(LANES * sizeof(T)) Lanes {
  T at[LANES];
};

DEVICE_INLINE int64_t offset_of(const Instruction &it, const ChainOperand &operand,
                                int64_t position) {
  int64_t offset = 0;
#pragma unroll 1
  for (int dim = 0; dim < it.rank - 1; dim++) {
    /* A GPU divides 32-bit numbers several times as fast. */
    int64_t rest = (position | it.shape[dim]) >> 32 ? position / it.shape[dim]
                                                    : (uint32_t)position / (uint32_t)it.shape[dim];
    offset += (position - rest * it.shape[dim]) * operand.strides[dim];
    position = rest;
  }
  return offset + position * operand.strides[it.rank - 1];
}

template <class T>
DEVICE_INLINE void load(const Instruction &it, const ChainOperand &operand, Registers registers,
                        int64_t first, int lanes) {
  const T *data = static_cast<const T *>(operand.data);
  if (!operand.is_packed || lanes < LANES) {
#pragma unroll 1
    for (int lane = 0; lane < LANES; lane++)
      registers.at(operand.slot, lane) =
          lane < lanes ? widen(data[offset_of(it, operand, first + lane)]) : 0;
    return;
  }
  data += offset_of(it, operand, first);
  Lanes<T> pack = operand.strides[0] ? *reinterpret_cast<const Lanes<T> *>(data)
                                     : Lanes<T>{{*data, *data, *data, *data}};
#pragma unroll
  for (int lane = 0; lane < LANES; lane++) registers.at(operand.slot, lane) = widen(pack.at[lane]);
}

/* Later commands see the result as it would be read back. */
template <class T>
DEVICE_INLINE void round_and_store(const ChainOperand &result, Registers registers, int64_t first,
                                   int lanes) {
  Lanes<T> pack;
#pragma unroll
  for (int lane = 0; lane < LANES; lane++) {
    pack.at[lane] = narrow<T>(registers.at(result.slot, lane));
    if constexpr (sizeof(T) < sizeof(float)) registers.at(result.slot, lane) = widen(pack.at[lane]);
  }
  if (!result.data) return;
  T *data = static_cast<T *>(result.data) + first;
  if (result.is_packed && lanes == LANES) {
    *reinterpret_cast<Lanes<T> *>(data) = pack;
    return;
  }
#pragma unroll
  for (int lane = 0; lane < LANES; lane++) {
    if (lane < lanes) data[lane] = pack.at[lane];
  }
}

/* Calls `action` with a value of the dtype's own type. */
template <class Action>
DEVICE_INLINE void with_type(int dtype, Action action) {
  if (dtype == CN_FLOAT32) {
    action(float());
  } else if (dtype == CN_FLOAT16) {
    action(__half());
  } else {
    action(__nv_bfloat16());
  }
}

/* Not unrolled, so that the kernel holds each expression of the table once. */
template <class Expression>
DEVICE_INLINE void apply(const Instruction &it, Registers registers) {
#pragma unroll 1
  for (int lane = 0; lane < LANES; lane++) {
    auto operand = [&](int i) -> float & { return registers.at(it.operands[i].slot, lane); };
    operand(CN_LOOP_OUT) = Expression()(operand(0), operand(1), operand(2), operand(3), it.p, it.q);
  }
}

DEVICE_INLINE void apply_map(const Instruction &it, Registers registers) {
  switch (it.expression) {
#define CASE(name, part)                        \
  case (int)CN_MAP_##name *CN_MAP_PARTS + part: \
    return apply<float32::Fixed<CN_MAP_##name, part>>(it, registers);
#define UNARY(name, kind, value, chain) CASE(name, CN_MAP_VALUE) CASE(name, CN_MAP_GRAD_A)
#define BINARY(name, kind, value, for_a, for_b) \
  CASE(name, CN_MAP_VALUE) CASE(name, CN_MAP_GRAD_A) CASE(name, CN_MAP_GRAD_B)
#include "device/elementwise.def"
#undef CASE
    default: return;
  }
}

DEVICE_INLINE void draw_mask(const Instruction &it, Registers registers, int64_t block) {
  Pack<float> units = draw_uniform<float>(it.key, block);
#pragma unroll
  for (int lane = 0; lane < LANES; lane++)
    registers.at(it.operands[CN_LOOP_OUT].slot, lane) = units.at[lane] < it.p ? it.q : 0;
}

DEVICE_INLINE void execute(const Instruction &it, Registers registers, int64_t first, int lanes) {
#pragma unroll 1
  for (int i = 0; i < CN_MAP_INPUTS; i++) {
    const ChainOperand &input = it.operands[i];
    if (!input.is_loaded) continue;
    if (input.data) {
      with_type(input.dtype,
                [&](auto zero) { load<decltype(zero)>(it, input, registers, first, lanes); });
    } else {
#pragma unroll
      for (int lane = 0; lane < LANES; lane++) registers.at(input.slot, lane) = input.constant;
    }
  }
  switch (it.kind) {
    case CN_MAP: apply_map(it, registers); break;
    case CN_SELECT: apply<Select>(it, registers); break;
    case CN_LERP: apply<Lerp>(it, registers); break;
    case CN_RANDOM: draw_mask(it, registers, first / LANES); break;
    default: apply<Identity>(it, registers);
  }
  const ChainOperand &result = it.operands[CN_LOOP_OUT];
  with_type(result.dtype,
            [&](auto zero) { round_and_store<decltype(zero)>(result, registers, first, lanes); });
}

KERNEL interpret_chain(const __grid_constant__ Program program) {
  __shared__ float block_registers[REGISTERS * LANES * BLOCK];
  Registers registers = {block_registers + threadIdx.x};
  FOR_EACH_ITEM(pack, cn_ceil_div(program.count, LANES)) {
    int lanes = (int)cn_min(LANES, program.count - pack * LANES);
#pragma unroll 1
    for (int at = 0; at < program.length; at++)
      execute(program.instructions[at], registers, pack * LANES, lanes);
  }
}

static ChainOperand operand_of(const cn_view &view, const cn_loop &loop, int position) {
  ChainOperand it = {view.data, {}, (float)view.constant, (uint8_t)view.dtype};
  const int64_t *strides = loop.strides[position];
  bool is_dense = strides[0] == 1, rows_are_aligned = loop.rank == 1 || loop.shape[0] % LANES == 0;
  for (int dim = 0; dim < loop.rank; dim++) {
    it.strides[dim] = strides[dim];
    if (dim == 0) continue;
    is_dense = is_dense && strides[dim] == strides[dim - 1] * loop.shape[dim - 1];
    rows_are_aligned = rows_are_aligned && (strides[0] == 0 || strides[dim] % LANES == 0);
  }
  bool is_aligned = (uintptr_t)view.data % (LANES * cn_dtype_size(view.dtype)) == 0;
  it.is_packed = (is_dense || rows_are_aligned) && (strides[0] == 1 ? is_aligned : strides[0] == 0);
  return it;
}

static Instruction instruction_for(const cn_chained &chained, int at) {
  const cn_command &command = *chained.command;
  cn_loop loop;
  cn_plan_loop(&command, &loop);
  Instruction it = {};
  it.kind = command.kind;
  it.rank = (int16_t)loop.rank;
  for (int dim = 0; dim < loop.rank - 1; dim++) it.shape[dim] = loop.shape[dim];
  if (command.kind == CN_RANDOM) {
    it.key = command.attrs.random.key;
    it.p = (float)command.attrs.random.a;
    it.q = (float)command.attrs.random.b;
  } else if (command.kind == CN_MAP) {
    it.expression = (int16_t)((int)command.attrs.map.op * CN_MAP_PARTS + command.attrs.map.part);
    it.p = (float)command.attrs.map.p;
    it.q = (float)command.attrs.map.q;
  }
  for (int i = 0; i < CN_MAP_INPUTS; i++) {
    if (!command.in[i].present) continue;
    ChainOperand &input = it.operands[i] = operand_of(command.in[i], loop, i);
    input.is_loaded = chained.made_before[i] == 0;
    input.slot = (uint8_t)(input.is_loaded ? CN_CHAIN_REGISTERS + i
                                           : (at - chained.made_before[i]) % CN_CHAIN_REGISTERS);
  }
  ChainOperand &result = it.operands[CN_LOOP_OUT] = operand_of(*command.out, loop, CN_LOOP_OUT);
  result.slot = (uint8_t)(at % CN_CHAIN_REGISTERS);
  if (!chained.is_stored) result.data = nullptr;
  return it;
}

void run_chain(const cn_device *handle, const cn_chained *chain, int length,
               cn_workspace *workspace) {
  Call call = {instance_of(handle), *chain->command, workspace};
  if (!enter(call.device, workspace->error)) return;
  Program program = {{}, length, call.command.out->numel};
  for (int at = 0; at < length; at++) program.instructions[at] = instruction_for(chain[at], at);
  call.launch(interpret_chain, cn_ceil_div(program.count, LANES), program);
}
