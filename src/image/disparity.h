/* How a disparity is published. C, CUDA and OpenCL all compile this. */
#pragma once

enum { DISPARITY_SCALE = 64, DISPARITY_UNKNOWN = 65535 };
