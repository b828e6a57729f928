/* cuDNN is no part of the toolkit, so the build does without its header and declares what it needs.
 * Included after the real cudnn.h, as .ci/run does, this checks those declarations instead. */
#ifndef CN_CUDA_CUDNN_API_H
#define CN_CUDA_CUDNN_API_H

#include <cuda_runtime.h>
#include <stddef.h>

#include <type_traits>

/* One entry of cuDNN's ranking of algorithms. */
template <class Algo, class Status, class Determinism, class Math>
struct CudnnRanking {
  Algo algo;
  Status status;
  float time;
  size_t memory;
  Determinism determinism;
  Math mathType;
  int reserved[3];
};
#define CUDNN_RANKING(Algo) CudnnRanking<Algo, cudnnStatus_t, cudnnDeterminism_t, cudnnMathType_t>

#ifndef CUDNN_MAJOR
#define HANDLE(Type, tag) using Type = struct tag *;
#define ENUM(Type) enum Type : int {};
#define VALUE(Type, name, number) constexpr Type name = Type(number);
#define RANKING(Type, Algo) using Type = CUDNN_RANKING(Algo);
#define FUNCTION(Result, name, ...) \
  extern "C" __attribute__((visibility("default"))) Result name(__VA_ARGS__);
#else
template <class Real, class Ours>
constexpr bool HAS_SAME_FIELDS = sizeof(Real) == sizeof(Ours) &&
                                 offsetof(Real, algo) == offsetof(Ours, algo) &&
                                 offsetof(Real, status) == offsetof(Ours, status) &&
                                 offsetof(Real, determinism) == offsetof(Ours, determinism) &&
                                 offsetof(Real, mathType) == offsetof(Ours, mathType);
#define HANDLE(Type, tag) static_assert(std::is_same_v<Type, tag *>);
#define ENUM(Type) static_assert(sizeof(Type) == sizeof(int));
#define VALUE(Type, name, number) \
  static_assert(std::is_same_v<decltype(name), Type> && name == number);
#define RANKING(Type, Algo) static_assert(HAS_SAME_FIELDS<Type, CUDNN_RANKING(Algo)>);
#define FUNCTION(Result, name, ...) \
  static_assert(std::is_same_v<decltype(name), Result(__VA_ARGS__)>);
#endif
#include "cudnn_api.def"

#endif
