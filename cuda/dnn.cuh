/* cuDNN, opened at the first convolution. Everything works without it. */
#ifndef CN_CUDA_DNN_CUH
#define CN_CUDA_DNN_CUH

#include "cudnn_api.h"
#include "instance.cuh"

struct Dnn {
#define HANDLE(...)
#define ENUM(...)
#define VALUE(...)
#define RANKING(...)
#define FUNCTION(Result, name, ...) decltype(&::name) name;
#include "cudnn_api.def"
};

/* NULL if there is none that can be used. */
const Dnn *dnn();

bool check_dnn(cudnnStatus_t status, const char *action, cn_error *error);

#endif
