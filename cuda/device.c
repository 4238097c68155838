/* The CUDA family: its devices, its memory, and for each kernel the best variant that a device can really
 * run. */
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "check.h"
#include "device/family.h"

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

static void cuda_list(device_list *list) {
    int count = 0;
    cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess || count == 0) {
        explain_no_devices(device_list_add(list, &cuda_family, 0, "cuda"), status);
        return;
    }
    /* The runtime numbers its devices fastest first. */
    for (int index = 0; index < count; index++) {
        device_info *device = device_list_add(list, &cuda_family, index, "cuda");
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

static bool cuda_choose(device_context *context, const gpu_limits *limits, chosen_kernel *chosen,
                        error *error) {
    if (!chosen->kernel->cuda)
        return true;
    if (!CUDA_CHECK(cudaSetDevice(context->info.index), error))
        return false;
    for (const kernel_variant *variant = chosen->kernel->cuda; variant->name; variant++) {
        if (limits->compute_capability < variant->compute_capability)
            continue;
        struct cudaFuncAttributes kernel;
        cudaError_t status = cudaFuncGetAttributes(&kernel, variant->function);
        if (has_no_code(status))
            return explain_no_code(context->limits.compute_capability, error);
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
        chosen->variant = variant;
        chosen->threads = threads;
        /* Code that the driver has compiled from older PTX has no such wait. */
        chosen->starts_early = variant->awaits_input && kernel.ptxVersion >= 90;
        chosen->shared_bytes = (int)kernel.sharedSizeBytes;
        chosen->resident_blocks = blocks * limits->compute_units;
        return true;
    }
    return gpu_refuse_kernel(chosen->kernel->name, error);
}

static device_context *cuda_open(const device_info *device, const device_options *options, error *error) {
    (void)options;
    struct cudaDeviceProp properties;
    if (!CUDA_CHECK(cudaSetDevice(device->index), error) ||
        !CUDA_CHECK(cudaGetDeviceProperties(&properties, device->index), error))
        return NULL;
    if (!properties.canMapHostMemory || !properties.unifiedAddressing) {
        error_format(error, ERROR_DEVICE, "it cannot address pinned host memory; use another device");
        return NULL;
    }
    device_context *context = memory_zeroed(1, sizeof *context);
    *context = (device_context){*device, limits_of(&properties), properties.multiProcessorCount};
    return context;
}

static void cuda_close(device_context *context) {
    free(context);
}

static bool cuda_allocate(device_context *context, memory_block *block, error *error) {
    size_t free_bytes = 0, total_bytes = 0;
    if (!CUDA_CHECK(cudaSetDevice(context->info.index), error))
        return false;
    bool ok = block->is_on_host
                  ? CUDA_CHECK(cudaHostAlloc(&block->handle, block->bytes, cudaHostAllocMapped), error)
                  : CUDA_CHECK(cudaMalloc(&block->handle, block->bytes), error);
    block->start = block->handle;
    if (block->is_on_host)
        return ok;
    if (!ok && cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess)
        error_format(error, ERROR_DEVICE, "the GPU has %zu MiB left: %s", free_bytes >> 20, error->message);
    return ok && CUDA_CHECK(cudaMemset(block->start, 0, block->bytes), error) &&
           CUDA_CHECK(cudaStreamSynchronize(NULL), error);
}

static void cuda_release(device_context *context, memory_block *block) {
    (void)context;
    if (block->handle && block->is_on_host)
        CUDA_RELEASE(cudaFreeHost(block->handle));
    else if (block->handle)
        CUDA_RELEASE(cudaFree(block->handle));
}

const device_family cuda_family = {
    .name = "cuda",
    .access = HOST_MAPPED,
    .lanes_wanted = 3,
    .list = cuda_list,
    .open = cuda_open,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .choose = cuda_choose,
    .queues = &cuda_queues,
};
