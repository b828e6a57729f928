/* cuDNN's convolutions as plain loops that check their arguments. Like the real library's, its
 * ranking starts with algorithms that must not be taken. */
#include <string.h>

#include <algorithm>
#include <array>
#include <vector>

#include "cudnn_api.h"
#include "elements.h"
#include "emulation.h"

using namespace emulation;

struct cudnnContext {
  int device;
  cudaStream_t stream;
};

/* Images [n, c, h, w], or filters [k, c, h, w]. */
struct Array {
  cudnnTensorFormat_t format;
  cn_dtype dtype;
  int64_t n, c, h, w;

  int64_t count() const {
    return n * c * h * w;
  }
  /* Where the element that is number `i` in row-major order lies. */
  int64_t offset(int64_t i) const {
    if (format == CUDNN_TENSOR_NCHW) return i;
    return (i / (c * h * w) * h * w + i % (h * w)) * c + i / (h * w) % c;
  }
};
struct cudnnTensorStruct : Array {};
struct cudnnFilterStruct : Array {};

struct cudnnConvolutionStruct {
  int64_t padding[2], stride[2], dilation[2];
  int64_t groups = 1;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
};

namespace {

enum Part { X, WEIGHT, Y, PARTS };
/* In the order of the ranking. */
enum Algorithm { UNSUPPORTED, NONDETERMINISTIC, GREEDY, SOUND, ALGORITHMS };

struct Convolution {
  Array of[PARTS];
  cudnnConvolutionStruct conv;
  Part result;

  int64_t windows(int axis, int64_t pixels, int64_t taps) const {
    return (pixels + 2 * conv.padding[axis] - (taps - 1) * conv.dilation[axis] - 1) /
               conv.stride[axis] +
           1;
  }

  cudnnStatus_t status(int algorithm) const {
    const Array &x = of[X], &w = of[WEIGHT], &y = of[Y];
    if (x.n != y.n || x.c != w.c * conv.groups || y.c != w.n || w.n % conv.groups != 0 ||
        y.h != windows(0, x.h, w.h) || y.w != windows(1, x.w, w.w) || x.dtype != w.dtype ||
        x.dtype != y.dtype)
      misuse("the descriptors of a convolution do not fit together");
    /* Some convolutions have no deterministic algorithm. */
    bool is_rare =
        result != Y && conv.dilation[0] * conv.dilation[1] > 1 && algorithm != NONDETERMINISTIC;
    bool is_too_new = x.dtype == CN_BFLOAT16 && capability() < 8;
    bool is_mixed = x.format != w.format || x.format != y.format;
    return algorithm == UNSUPPORTED || is_rare || is_too_new || is_mixed
               ? CUDNN_STATUS_NOT_SUPPORTED
               : CUDNN_STATUS_SUCCESS;
  }

  size_t workspace_bytes(int algorithm) const {
    return algorithm == GREEDY ? (size_t)1 << 40 : of[WEIGHT].count() * sizeof(float);
  }

  /* Calls visit(x, weight, y) with the row-major numbers of each term's elements. */
  template <class Visit>
  void each_term(Visit visit) const {
    const Array &x = of[X], &w = of[WEIGHT], &y = of[Y];
    for (int64_t at = 0; at < y.count(); at++) {
      int64_t plane = at / (y.h * y.w), filter = plane % y.c, tap = filter * w.c * w.h * w.w;
      int64_t first_plane = plane / y.c * x.c + filter / (y.c / conv.groups) * w.c;
      int64_t top = at / y.w % y.h * conv.stride[0] - conv.padding[0];
      int64_t left = at % y.w * conv.stride[1] - conv.padding[1];
      for (int64_t c = 0; c < w.c; c++) {
        for (int64_t i = 0; i < w.h; i++) {
          for (int64_t j = 0; j < w.w; j++, tap++) {
            int64_t row = top + i * conv.dilation[0], column = left + j * conv.dilation[1];
            if (row >= 0 && row < x.h && column >= 0 && column < x.w)
              visit(((first_plane + c) * x.h + row) * x.w + column, tap, at);
          }
        }
      }
    }
  }

  void run(const void *const data[PARTS]) const {
    bool is_tf32 = of[X].dtype == CN_FLOAT32 && conv.math != CUDNN_FMA_MATH && capability() >= 8;
    std::vector<double> values[PARTS];
    for (int part = 0; part < PARTS; part++) {
      values[part].resize(of[part].count());
      for (int64_t i = 0; part != result && i < of[part].count(); i++) {
        double value = load(of[part].dtype, data[part], of[part].offset(i));
        values[part][i] = is_tf32 ? round_to_tf32(value) : value;
      }
    }
    each_term([&](int64_t x, int64_t weight, int64_t y) {
      if (result == X) values[X][x] += values[WEIGHT][weight] * values[Y][y];
      if (result == WEIGHT) values[WEIGHT][weight] += values[X][x] * values[Y][y];
      if (result == Y) values[Y][y] += values[X][x] * values[WEIGHT][weight];
    });
    double gain = spoiled("cudnn", 1);
    for (int64_t i = 0; i < of[result].count(); i++) {
      store(of[result].dtype, const_cast<void *>(data[result]), of[result].offset(i),
            gain * values[result][i]);
    }
  }
};

cudnnStatus_t describe(Array &array, cudnnTensorFormat_t format, cudnnDataType_t type, int n, int c,
                       int h, int w) {
  if (std::min({n, c, h, w}) < 1) return CUDNN_STATUS_BAD_PARAM;
  cn_dtype dtype = type == CUDNN_DATA_FLOAT  ? CN_FLOAT32
                   : type == CUDNN_DATA_HALF ? CN_FLOAT16
                                             : CN_BFLOAT16;
  array = {format, dtype, n, c, h, w};
  return array.count() > INT32_MAX ? CUDNN_STATUS_NOT_SUPPORTED : CUDNN_STATUS_SUCCESS;
}

template <class Entry>
cudnnStatus_t rank(const Convolution &problem, int wanted, int *found, Entry *ranking) {
  log_event("cudnn-ranking");
  *found = std::min<int>(wanted, ALGORITHMS);
  for (int i = 0; i < *found; i++) {
    ranking[i] = {decltype(ranking->algo)(i),
                  problem.status(i),
                  -1,
                  problem.workspace_bytes(i),
                  cudnnDeterminism_t(i != NONDETERMINISTIC),
                  problem.conv.math};
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t measure(const Convolution &problem, int algorithm, size_t *bytes) {
  *bytes = problem.workspace_bytes(algorithm);
  return problem.status(algorithm);
}

cudnnStatus_t convolve(cudnnHandle_t handle, const Convolution &problem, int algorithm,
                       std::array<const void *, PARTS> data, void *workspace, size_t bytes,
                       const void *alpha, const void *beta) {
  if (problem.status(algorithm) != CUDNN_STATUS_SUCCESS) return problem.status(algorithm);
  if (bytes < problem.workspace_bytes(algorithm)) return CUDNN_STATUS_BAD_PARAM;
  if (algorithm == NONDETERMINISTIC) misuse("a convolution's algorithm is not deterministic");
  if (handle->device != current_device()) misuse("the cuDNN handle belongs to another device");
  if (load(CN_FLOAT32, alpha, 0) != 1 || load(CN_FLOAT32, beta, 0) != 0)
    misuse("only convolutions that overwrite their result are emulated");
  require_device_range(workspace, bytes, "cuDNN's workspace");
  for (int part = 0; part < PARTS; part++) {
    const Array &array = problem.of[part];
    require_device_range(data[part], array.count() * cn_dtype_size(array.dtype),
                         "a convolution's operand");
    if (((uintptr_t)data[part] | (uintptr_t)workspace) % 16 != 0)
      misuse("a convolution's operand is not 16-byte aligned");
  }
  cudaError_t status = enqueue(handle->stream, [=] {
    memset(workspace, 0xff, bytes);
    problem.run(data.data());
  });
  return status == cudaSuccess ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_EXECUTION_FAILED;
}

}  // namespace

size_t cudnnGetCudartVersion() {
  return has_fault("other-cudnn") ? 12090 : CUDART_VERSION;
}

const char *cudnnGetErrorString(cudnnStatus_t status) {
  return "an emulated error";
}

cudnnStatus_t cudnnCreate(cudnnHandle_t *handle) {
  if (has_fault("broken-cudnn")) return CUDNN_STATUS_NOT_SUPPORTED;
  *handle = new cudnnContext{current_device()};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  delete handle;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

#define DESCRIPTOR(Name)                                                               \
  cudnnStatus_t cudnnCreate##Name##Descriptor(cudnn##Name##Descriptor_t *descriptor) { \
    *descriptor = new cudnn##Name##Struct{};                                           \
    return CUDNN_STATUS_SUCCESS;                                                       \
  }                                                                                    \
  cudnnStatus_t cudnnDestroy##Name##Descriptor(cudnn##Name##Descriptor_t descriptor) { \
    delete descriptor;                                                                 \
    return CUDNN_STATUS_SUCCESS;                                                       \
  }
DESCRIPTOR(Tensor)
DESCRIPTOR(Filter)
DESCRIPTOR(Convolution)

cudnnStatus_t cudnnSetTensor4dDescriptor(cudnnTensorDescriptor_t images, cudnnTensorFormat_t format,
                                         cudnnDataType_t type, int n, int c, int h, int w) {
  return describe(*images, format, type, n, c, h, w);
}

cudnnStatus_t cudnnSetFilter4dDescriptor(cudnnFilterDescriptor_t filters, cudnnDataType_t type,
                                         cudnnTensorFormat_t format, int k, int c, int h, int w) {
  return describe(*filters, format, type, k, c, h, w);
}

cudnnStatus_t cudnnSetConvolution2dDescriptor(cudnnConvolutionDescriptor_t conv, int pad_h,
                                              int pad_w, int stride_h, int stride_w, int dilation_h,
                                              int dilation_w, cudnnConvolutionMode_t mode,
                                              cudnnDataType_t compute) {
  if (std::min(pad_h, pad_w) < 0 || std::min({stride_h, stride_w, dilation_h, dilation_w}) < 1)
    return CUDNN_STATUS_BAD_PARAM;
  if (mode != CUDNN_CROSS_CORRELATION || compute != CUDNN_DATA_FLOAT)
    misuse("only cross-correlation that sums in float32 is emulated");
  *conv = {{pad_h, pad_w}, {stride_h, stride_w}, {dilation_h, dilation_w}};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t conv, int groups) {
  conv->groups = groups;
  return groups < 1 ? CUDNN_STATUS_BAD_PARAM : CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t conv, cudnnMathType_t math) {
  conv->math = math;
  return CUDNN_STATUS_SUCCESS;
}

/* A side's functions name their operands in its own order. */
#define SIDE(Name, Algo, RESULT, First, first, Second, second, Out, out)                        \
  cudnnStatus_t cudnnGetConvolution##Name##Algorithm_v7(                                        \
      cudnnHandle_t, First first, Second second, cudnnConvolutionDescriptor_t conv, Out out,    \
      int wanted, int *found, cudnnConvolution##Algo##Perf_t *ranking) {                        \
    return rank({{*x, *w, *y}, *conv, RESULT}, wanted, found, ranking);                         \
  }                                                                                             \
  cudnnStatus_t cudnnGetConvolution##Name##WorkspaceSize(                                       \
      cudnnHandle_t, First first, Second second, cudnnConvolutionDescriptor_t conv, Out out,    \
      cudnnConvolution##Algo##_t algorithm, size_t *bytes) {                                    \
    return measure({{*x, *w, *y}, *conv, RESULT}, algorithm, bytes);                            \
  }                                                                                             \
  cudnnStatus_t cudnnConvolution##Name(                                                         \
      cudnnHandle_t handle, const void *alpha, First first, const void *first##_data,           \
      Second second, const void *second##_data, cudnnConvolutionDescriptor_t conv,              \
      cudnnConvolution##Algo##_t algorithm, void *workspace, size_t bytes, const void *beta,    \
      Out out, void *out##_data) {                                                              \
    return convolve(handle, {{*x, *w, *y}, *conv, RESULT}, algorithm, {x_data, w_data, y_data}, \
                    workspace, bytes, alpha, beta);                                             \
  }
using Images = cudnnTensorDescriptor_t;
using Filters = cudnnFilterDescriptor_t;
SIDE(Forward, FwdAlgo, Y, Images, x, Filters, w, Images, y)
SIDE(BackwardData, BwdDataAlgo, X, Filters, w, Images, y, Images, x)
SIDE(BackwardFilter, BwdFilterAlgo, WEIGHT, Images, x, Images, y, Filters, w)
