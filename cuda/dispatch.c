#include "dispatch.h"

#include <stdio.h>

#include "check.h"

typedef struct kernel_table {
    const char *name;
    const kernel_variant *variants;
    unsigned outputs; /* those that need it */
} kernel_table;

static const kernel_table tables[KERNEL_COUNT] = {
    [KERNEL_UPLOAD] = {"upload", upload_variants, ~0U},
    [KERNEL_RECTIFY] = {"rectify", rectify_variants, ~0U},
    [KERNEL_CONVERT] = {"convert", convert_variants, OUTPUT_PYRAMID},
    [KERNEL_REDUCE] = {"reduce", reduce_variants, OUTPUT_PYRAMID},
    [KERNEL_GRADIENTS] = {"gradients", gradients_variants, OUTPUT_PYRAMID},
#if SLAMD_SURF
    [KERNEL_INTEGRAL_ROWS] = {"integral rows", integral_rows_variants, OUTPUT_FEATURES},
    [KERNEL_INTEGRAL_COLUMNS] = {"integral columns", integral_columns_variants, OUTPUT_FEATURES},
    [KERNEL_DETECT] = {"detect", detect_variants, OUTPUT_FEATURES},
    [KERNEL_SELECT] = {"select", select_variants, OUTPUT_FEATURES},
    [KERNEL_RANK] = {"rank", rank_variants, OUTPUT_FEATURES},
    [KERNEL_MERGE] = {"merge", merge_variants, OUTPUT_FEATURES},
    [KERNEL_DESCRIBE] = {"describe", describe_variants, OUTPUT_FEATURES},
#endif
    [KERNEL_STEREO_SEARCH] = {"stereo search", stereo_search_variants, OUTPUT_STEREO},
    [KERNEL_STEREO_PACK] = {"stereo pack", stereo_pack_variants, OUTPUT_STEREO},
    [KERNEL_NEAREST] = {"nearest", nearest_variants, OUTPUT_FEATURES},
    [KERNEL_FOLLOW] = {"follow", follow_variants, OUTPUT_TRACKING},
    [KERNEL_CORNERS] = {"corners", corners_variants, OUTPUT_TRACKING},
};

static void explain_no_devices(device_info *entry, cudaError_t status) {
    int driver = 0;
    error error;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0 || status == cudaErrorStubLibrary)
        device_reject(entry,
                      "no NVIDIA driver is installed. If this machine has an NVIDIA GPU, install its driver; "
                      "in a container, pass the GPU in");
    else if (status == cudaErrorInsufficientDriver)
        device_reject(
            entry,
            "the NVIDIA driver runs CUDA up to %d.%d, and this build uses %d.%d. Update the driver, or "
            "rebuild with a CUDA %d toolkit",
            driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10,
            driver / 1000);
    else if (status == cudaErrorNoDevice || CUDA_CHECK(status, &error))
        device_reject(entry,
                      "the NVIDIA driver shows no device. Check nvidia-smi, and that CUDA_VISIBLE_DEVICES "
                      "does not hide it");
    else
        device_reject(entry, "%s", error.message);
}

static int capability_of(const struct cudaDeviceProp *properties) {
    return 10 * properties->major + properties->minor;
}

static gpu_limits limits_of(const struct cudaDeviceProp *properties) {
    return (gpu_limits){capability_of(properties), properties->multiProcessorCount,
                        properties->maxThreadsPerBlock, properties->sharedMemPerBlock,
                        properties->totalGlobalMem};
}

void cuda_list(device_list *list) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || count == 0) {
        explain_no_devices(device_list_add(list, &cuda_backend, 0), status);
        return;
    }
    /* The runtime numbers its devices fastest first. */
    for (int index = 0; index < count; index++) {
        device_info *device = device_list_add(list, &cuda_backend, index);
        struct cudaDeviceProp properties;
        error error;
        snprintf(device->selector, sizeof device->selector, "cuda:%d", index);
        if (!CUDA_CHECK(cudaGetDeviceProperties(&properties, index), &error)) {
            device_reject(device, "%s", error.message);
            continue;
        }
        snprintf(device->name, sizeof device->name, "%.*s", (int)sizeof device->name - 1, properties.name);
        snprintf(device->architecture, sizeof device->architecture, "sm_%d", capability_of(&properties));
        int driver = 0;
        if (cudaDriverGetVersion(&driver) == cudaSuccess)
            snprintf(device->version, sizeof device->version, "CUDA %d.%d", driver / 1000,
                     driver % 1000 / 10);
        gpu_limits limits = limits_of(&properties);
        gpu_limits_show(&limits, device);
    }
}

static bool has_no_code(cudaError_t status) {
    return status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction ||
           status == cudaErrorUnsupportedPtxVersion || status == cudaErrorJitCompilerNotFound ||
           status == cudaErrorJitCompilationDisabled;
}

static bool explain_no_code(int capability, error *error) {
    /* CUDA 13 builds for sm_75 and up, 12 from sm_50, and 11 from sm_35. Blackwell needs 12.8 or later. */
    const char *toolkit = "";
    if (capability < 50 && CUDART_VERSION >= 12000)
        toolkit = "CUDA 11.8 and ";
    else if (capability < 75 && CUDART_VERSION >= 13000)
        toolkit = "CUDA 12 and ";
    else if (capability >= 100 && CUDART_VERSION < 13000)
        toolkit = "CUDA 13 and ";
    return error_set(error, ERROR_DEVICE,
                     "this build has no code that it can run, only for architectures %s. Rebuild with "
                     "%s-DCMAKE_CUDA_ARCHITECTURES=%d",
                     SLAMD_CUDA_ARCHITECTURES, toolkit, capability);
}

static bool choose_variant(const kernel_table *table, int own_capability, const gpu_limits *limits,
                           chosen_kernel *chosen, error *error) {
    for (const kernel_variant *variant = table->variants; variant->name; variant++) {
        if (limits->compute_capability < variant->compute_capability)
            continue;
        struct cudaFuncAttributes kernel;
        cudaError_t status = cudaFuncGetAttributes(&kernel, variant->function);
        if (has_no_code(status))
            return explain_no_code(own_capability, error);
        if (!CUDA_CHECK(status, error))
            return false;
        int blocks = 0, threads = gpu_block_threads(limits, kernel.maxThreadsPerBlock, variant->least_threads,
                                                    variant->most_threads);
        if (!threads || kernel.sharedSizeBytes > limits->shared_bytes)
            continue;
        if (!CUDA_CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, variant->function, threads, 0),
                        error))
            return false;
        if (blocks == 0)
            continue;
        *chosen = (chosen_kernel){
            .choice = {table->name, variant->name, threads, (int)kernel.sharedSizeBytes},
            .function = variant->function,
            .resident_blocks = blocks * limits->compute_units,
        };
        return true;
    }
    return gpu_refuse_kernel(table->name, error);
}

bool cuda_choose_kernels(int device, const plan *plan, gpu_limits *limits,
                         chosen_kernel kernels[KERNEL_COUNT], error *error) {
    struct cudaDeviceProp properties;
    if (!CUDA_CHECK(cudaSetDevice(device), error) ||
        !CUDA_CHECK(cudaGetDeviceProperties(&properties, device), error))
        return false;
    *limits = gpu_limits_lower(limits_of(&properties), &plan->limits);
    if (!properties.canMapHostMemory || !properties.unifiedAddressing)
        return error_set(error, ERROR_DEVICE, "it cannot address pinned host memory; use another device");
    for (int id = 0; id < KERNEL_COUNT; id++) {
        kernels[id] = (chosen_kernel){0};
        if (tables[id].outputs & plan->outputs &&
            !choose_variant(&tables[id], capability_of(&properties), limits, &kernels[id], error))
            return false;
    }
    return true;
}

void cuda_match(device_info *device, const plan *plan) {
    chosen_kernel kernels[KERNEL_COUNT];
    error error;
    device->kernel_count = 0;
    gpu_limits limits = {0};
    bool fits = cuda_choose_kernels(device->index, plan, &limits, kernels, &error);
    if (limits.block_threads)
        gpu_limits_show(&limits, device);
    if (!fits) {
        device_reject(device, "%s", error.message);
        return;
    }
    for (int id = 0; id < KERNEL_COUNT; id++) {
        if (kernels[id].function)
            device_add_kernel(device, kernels[id].choice);
    }
}
