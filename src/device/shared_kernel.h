/* For kernels whose text both CUDA and OpenCL compile: in CUDA, the names that OpenCL's kernels use. */
#pragma once

#include "device/portable.h"

#ifdef __OPENCL_VERSION__
#include "device/opencl/block.cl"
#define SHARED_KERNEL(name, type) __kernel void name(KERNEL_ARGUMENTS(type))
#define KERNEL_FUNCTION MATHS_FUNCTION
#define BLOCK_MEMORY __local
#define GRID_COLUMN ((int)get_global_id(0))
#define GRID_COLUMNS ((int)get_global_size(0))
#define GRID_ROW ((int)get_group_id(1))
#else
#define SHARED_KERNEL(name, type) static __global__ void name(const type arguments)
#define KERNEL_FUNCTION static __device__ __forceinline__
#define BLOCK_MEMORY __shared__
#define GRID_COLUMN ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define GRID_COLUMNS ((int)(gridDim.x * blockDim.x))
#define GRID_ROW ((int)blockIdx.y)
#define ARRAY(type, buffer, address) ((type *)(address))
#define OWN_SIDE(array, member) (array)[blockIdx.z] member
#define MASK_VIEW(mask) (mask)
#define thread_index() ((int)threadIdx.x)
#define thread_count() ((int)blockDim.x)
#define block_index() ((int)blockIdx.x)
#define side_index() ((int)blockIdx.z)
#define block_wait __syncthreads
#define atomic_min atomicMin
#define atomic_add atomicAdd
#endif

/* For a loop of a few rounds, whose count the compiler does not know. */
#define KEEP_GPU_LOOP _Pragma("unroll 1")
