/* The CPU device, and its process-wide settings. */
#ifndef CN_CPU_H
#define CN_CPU_H

#include "device/device.h"

/* Reads the CATNIFF_* variables on first use. */
const cn_device *cn_cpu_device(void);
/* Reports a variable that was wrong. */
void cn_cpu_check_settings(cn_error *error);

/* "avx512", "avx2", "neon" or "baseline" */
const char *cn_cpu_simd_name(void);
/* "builtin", "openblas" or "accelerate": what multiplies large matrices. */
const char *cn_cpu_blas_name(void);

enum { CN_MAX_THREADS = 256 };
int cn_thread_count(void);
void cn_set_thread_count(int count);

#endif
