/* The OpenCL devices of this machine. They are found once, and each keeps its context and its program until
 * the process ends, because the self-test and the run would otherwise both pay for them. One thread at a
 * time. */
#pragma once

#include "compute/backend.h"
#include "compute/gpu.h"
#include "compute/opencl/api.h"

typedef struct opencl_device {
    cl_platform_id platform;
    cl_device_id id;
    device_info info;
    gpu_limits limits;
    size_t most_buffer_bytes;
    bool divides_exactly;
    cl_context context;     /* NULL until it is needed */
    cl_program programs[2]; /* by plan.acts_weakest; likewise */
} opencl_device;

void opencl_list(device_list *list);

/* For a device that opencl_list gave without a problem. */
opencl_device *opencl_device_of(const device_info *info);
