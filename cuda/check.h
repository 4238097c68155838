/* Every call of the CUDA runtime goes through CUDA_CHECK, or CUDA_RELEASE where it only gives something back.
 */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

#include "base/error.h"

/* False, with ERROR_DEVICE and the place, the call and its meaning, unless the call succeeds. */
#define CUDA_CHECK(call, error) cuda_check(call, #call, __FILE__, __LINE__, error)

/* A failure is logged, unless it only repeats an error after which the process cannot use CUDA. */
#define CUDA_RELEASE(call) cuda_check_release(call, #call, __FILE__, __LINE__)

bool cuda_check(cudaError_t status, const char *call, const char *file, int line, error *error);
void cuda_check_release(cudaError_t status, const char *call, const char *file, int line);
