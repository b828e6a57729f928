/* ldmatrix.x4 and mma.m16n8k16, with the fragments' layouts as the PTX manual gives them. A lane's
 * group is its number over 4, and its place in that group is the remainder. */
#include "device/dtype.h"
#include "emulation.h"

namespace emulation {

constexpr int LANES = 32;

static void require_tensor_cores() {
  if (capability() < 8) misuse("an instruction needs compute capability 8.0");
}

struct Load {
  uint32_t *registers;
  const uint16_t *row;
  bool transposes;
};

static void load_together(void *const *lanes) {
  auto lane_at = [&](int lane) { return *static_cast<const Load *>(lanes[lane]); };
  for (int lane = 0; lane < LANES; lane++) {
    Load load = lane_at(lane);
    require_shared_range(load.row, 16, "a row for ldmatrix");
    for (int matrix = 0; matrix < 4; matrix++) {
      uint16_t halves[2];
      for (int i = 0; i < 2; i++) {
        int row = lane / 4, column = lane % 4 * 2 + i;
        if (load.transposes) std::swap(row, column);
        halves[i] = lane_at(8 * matrix + row).row[column];
      }
      load.registers[matrix] = halves[0] | (uint32_t)halves[1] << 16;
    }
  }
}

void ldmatrix(uint32_t *registers, const void *row, bool transposes) {
  Load load = {registers, static_cast<const uint16_t *>(row), transposes};
  act_as_warp(load_together, &load);
}

struct Multiplication {
  float *c[2];
  const uint32_t *a, *b;
  bool is_bfloat16;

  /* Element i of a fragment. The first of a pair is in a register's low half. */
  float element(const uint32_t *registers, int i) const {
    uint16_t bits = (uint16_t)(registers[i / 2] >> (i % 2 * 16));
    return is_bfloat16 ? cn_bfloat_to_float(bits) : cn_half_to_float(bits);
  }
};

static void multiply_together(void *const *lanes) {
  require_tensor_cores();
  float a[16][16], b[16][8], product[16][8] = {};
  for (int lane = 0; lane < LANES; lane++) {
    const auto &given = *static_cast<const Multiplication *>(lanes[lane]);
    int group = lane / 4, place = lane % 4;
    for (int i = 0; i < 8; i++) {
      int row = i < 2 || (i >= 4 && i < 6) ? group : group + 8;
      a[row][place * 2 + (i & 1) + (i < 4 ? 0 : 8)] = given.element(given.a, i);
    }
    for (int i = 0; i < 4; i++)
      b[place * 2 + (i & 1) + (i < 2 ? 0 : 8)][group] = given.element(given.b, i);
  }
  for (int row = 0; row < 16; row++) {
    for (int k = 0; k < 16; k++) {
      for (int column = 0; column < 8; column++) product[row][column] += a[row][k] * b[k][column];
    }
  }
  float gain = (float)spoiled("mma", 1);
  for (int lane = 0; lane < LANES; lane++) {
    const auto &given = *static_cast<const Multiplication *>(lanes[lane]);
    for (int i = 0; i < 4; i++)
      given.c[i / 2][i & 1] += gain * product[lane / 4 + (i < 2 ? 0 : 8)][lane % 4 * 2 + (i & 1)];
  }
}

void mma(float *upper, float *lower, const uint32_t *a, const uint32_t *b, bool is_bfloat16) {
  Multiplication multiplication = {{upper, lower}, a, b, is_bfloat16};
  act_as_warp(multiply_together, &multiplication);
}

}  // namespace emulation
