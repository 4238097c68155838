#include "compute/opencl/dispatch.h"

#include "compute/opencl/layout.h"
#include "compute/opencl/program.h"

enum { LEAST_BLOCK = 32 };

static const struct {
    const char *name, *variant, *function;
    unsigned outputs; /* those that need it */
    int most_threads;
} KERNELS[KERNEL_COUNT] = {
    [KERNEL_RECTIFY] = {"rectify", "map", "rectify", ~0U, WIDE_BLOCK},
    [KERNEL_CONVERT] = {"convert", "rows", "pyramid_convert", OUTPUT_PYRAMID, WIDE_BLOCK},
    [KERNEL_REDUCE] = {"reduce", "rows", "pyramid_reduce", OUTPUT_PYRAMID, WIDE_BLOCK / 2},
    [KERNEL_GRADIENTS] = {"gradients", "rows", "pyramid_differentiate", OUTPUT_PYRAMID, WIDE_BLOCK},
    [KERNEL_INTEGRAL_ROWS] = {"integral rows", "block a row", "integral_rows", OUTPUT_FEATURES, WIDE_BLOCK},
    [KERNEL_INTEGRAL_COLUMNS] = {"integral columns", "strips", "integral_columns", OUTPUT_FEATURES,
                                 WIDE_BLOCK},
    [KERNEL_DETECT] = {"detect", "tiles", "detect", OUTPUT_FEATURES, TILE_BLOCK},
    [KERNEL_SELECT] = {"select", "histogram", "select_finalists", OUTPUT_FEATURES, WIDE_BLOCK},
    [KERNEL_RANK] = {"rank", "thread a finalist", "rank_finalists", OUTPUT_FEATURES, 64},
    [KERNEL_MERGE] = {"merge", "binary search", "merge_runs", OUTPUT_FEATURES, 64},
    [KERNEL_DESCRIBE] = {"describe", "block a keypoint", "describe", OUTPUT_FEATURES, DESCRIBE_BLOCK},
    [KERNEL_STEREO_SEARCH] = {"stereo search", "block a keypoint", "stereo_search", OUTPUT_STEREO,
                              SEARCH_BLOCK},
    [KERNEL_STEREO_PACK] = {"stereo pack", "scan", "stereo_pack", OUTPUT_STEREO, WIDE_BLOCK},
    [KERNEL_NEAREST] = {"nearest", "block a descriptor", "find_nearest", OUTPUT_FEATURES, 64},
    [KERNEL_FOLLOW] = {"follow", "block a point", "follow", OUTPUT_TRACKING, LEAST_BLOCK},
    [KERNEL_CORNERS] = {"corners", "block a cell", "find_corners", OUTPUT_TRACKING, SEARCH_BLOCK},
    [KERNEL_START] = {"start tracks", "block a corner", "start_tracks", OUTPUT_TRACKING, LEAST_BLOCK},
};

cl_kernel opencl_kernel_create(cl_program program, kernel_id id, error *error) {
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = opencl.clCreateKernel(program, KERNELS[id].function, &status);
    return OPENCL_STATUS(status, "clCreateKernel", error) ? kernel : NULL;
}

static bool kernel_choose(const opencl_device *device, cl_program program, const gpu_limits *limits,
                          kernel_id id, kernel_choice *choice, error *error) {
    cl_kernel kernel = opencl_kernel_create(program, id, error);
    if (!kernel)
        return false;
    size_t most = 0;
    cl_ulong shared = 0;
    bool known = OPENCL_CALL(clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                                      sizeof most, &most, NULL),
                             error) &&
                 OPENCL_CALL(clGetKernelWorkGroupInfo(kernel, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                                      sizeof shared, &shared, NULL),
                             error);
    opencl.clReleaseKernel(kernel);
    int threads = gpu_block_threads(limits, (int)most, LEAST_BLOCK, KERNELS[id].most_threads);
    *choice = (kernel_choice){KERNELS[id].name, KERNELS[id].variant, threads, (int)shared};
    return known && ((threads && shared <= limits->shared_bytes) || gpu_refuse_kernel(choice->kernel, error));
}

bool opencl_choose_kernels(opencl_device *device, const plan *plan, kernel_choice choices[KERNEL_COUNT],
                           error *error) {
    gpu_limits limits = gpu_limits_lower(device->limits, &plan->limits);
    cl_program program = opencl_program(device, plan, error);
    for (kernel_id id = 0; program && id < KERNEL_COUNT; id++) {
        choices[id] = (kernel_choice){0};
        if (KERNELS[id].outputs & plan->outputs &&
            !kernel_choose(device, program, &limits, id, &choices[id], error))
            return false;
        if ((id == KERNEL_FOLLOW || id == KERNEL_START) && choices[id].threads &&
            !opencl_team_is_a_block(device, plan)) {
            choices[id].variant = "thread a point";
            choices[id].threads = 1;
        }
    }
    return program != NULL;
}

void opencl_match(device_info *device, const plan *plan) {
    opencl_device *own = opencl_device_of(device);
    gpu_limits limits = gpu_limits_lower(own->limits, &plan->limits);
    gpu_limits_show(&limits, device);
    kernel_choice choices[KERNEL_COUNT];
    error error;
    device->kernel_count = 0;
    if (!opencl_choose_kernels(own, plan, choices, &error)) {
        device_reject(device, "%s", error.message);
        return;
    }
    for (int id = 0; id < KERNEL_COUNT; id++) {
        if (choices[id].threads)
            device_add_kernel(device, choices[id]);
    }
}
