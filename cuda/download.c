/* Copies of a program's images from CUDA memory. A failure is the input's, so CUDA_CHECK's cures do not fit.
 */
#include <cuda_runtime_api.h>

#include "device/cuda_interop.h"

static bool device_find(const char *name, const void *address, int *device, error *error) {
    struct cudaPointerAttributes memory;
    cudaError_t status = cudaPointerGetAttributes(&memory, address);
    if (status == cudaErrorInvalidValue ||
        (status == cudaSuccess && memory.type == cudaMemoryTypeUnregistered))
        return error_set(
            error, ERROR_INPUT,
            "%s is marked as on a GPU, but %p is not CUDA memory; check that it has not been freed, "
            "or give it as a host image",
            name, address);
    if (status != cudaSuccess)
        return error_set(
            error, ERROR_INPUT,
            "%s is on a GPU, but slamd cannot use CUDA here (%s); `slamd devices` says why. Mend "
            "that, or copy the image to the host",
            name, cudaGetErrorName(status));
    *device = memory.device;
    return true;
}

bool cuda_memory_check(const char *name, const void *address, error *error) {
    int device;
    return device_find(name, address, &device, error);
}

static bool copy_check(cudaError_t status, const cuda_download *download, error *error) {
    return status == cudaSuccess ||
           error_set(error, ERROR_INPUT,
                     "cannot copy %s from the GPU: %s (%s); check its size, stride and stream, and the work "
                     "that made it",
                     download->name, cudaGetErrorString(status), cudaGetErrorName(status));
}

/* Each device has default streams of its own, so a stream's handle means nothing without the device. */
static bool download_select_device(const cuda_download *download, error *error) {
    int device = 0;
    return device_find(download->name, download->from, &device, error) &&
           copy_check(cudaSetDevice(device), download, error);
}

static cudaError_t download_start(const cuda_download *rows) {
    if (rows->pitch == rows->row_bytes)
        return cudaMemcpyAsync(rows->to, rows->from, rows->row_bytes * rows->row_count, cudaMemcpyDefault,
                               rows->stream);
    return cudaMemcpy2DAsync(rows->to, rows->row_bytes, rows->from, rows->pitch, rows->row_bytes,
                             rows->row_count, cudaMemcpyDefault, rows->stream);
}

bool cuda_download_all(const cuda_download *downloads, int count, error *error) {
    int started = 0;
    while (started < count && download_select_device(&downloads[started], error) &&
           copy_check(download_start(&downloads[started]), &downloads[started], error))
        started++;
    bool ok = started == count;
    /* For copies on one stream, only the first of these has to wait. */
    for (const cuda_download *download = downloads; download < downloads + started; download++)
        ok &= download_select_device(download, error) &&
              copy_check(cudaStreamSynchronize(download->stream), download, error);
    return ok;
}
