/* Every vector kernel, for the instruction set of the file that includes this one. */
#pragma once

#include "compute/cpu/track_kernels.h"
#include "compute/cpu/vector/pairs.h"
#include "compute/cpu/vector/pyramid.h"
#if SLAMD_SURF
#include "compute/cpu/vector/surf_describe.h"
#include "compute/cpu/vector/surf_detect.h"
#endif

static void cpu_kernels_use_vectors(cpu_kernels *kernels) {
    cpu_kernels_use_tracking(kernels);
    kernels->rectify = vector_rectify;
    kernels->patches = vector_patches;
    kernels->search = vector_search;
    kernels->nearest = vector_nearest;
    kernels->convert = vector_convert;
    kernels->reduce = vector_reduce;
    kernels->gradients = vector_gradients;
#if SLAMD_SURF
    kernels->integrate = vector_integrate;
    kernels->detect = vector_detect;
    kernels->orient = vector_orient;
    kernels->sample = vector_sample;
    kernels->resample = vector_resample;
    kernels->describe = vector_describe;
#endif
}
