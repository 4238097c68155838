#include "end_signal.h"

extern const void *const end_signal_kernel;

bool end_signal_open(end_signal *signal, cudaStream_t stream, error *error) {
    if (!CUDA_CHECK(cudaHostAlloc((void **)&signal->shown, sizeof *signal->shown, cudaHostAllocMapped),
                    error))
        return false;
    *signal->shown = 0;
    return CUDA_CHECK(cudaMalloc((void **)&signal->count, sizeof *signal->count), error) &&
           CUDA_CHECK(cudaMemsetAsync(signal->count, 0, sizeof *signal->count, stream), error);
}

void end_signal_close(const end_signal *signal) {
    if (signal->count)
        CUDA_RELEASE(cudaFree(signal->count));
    if (signal->shown)
        CUDA_RELEASE(cudaFreeHost(signal->shown));
}

bool end_signal_record(end_signal *signal, cudaGraph_t graph, const cudaGraphNode_t *ends, int end_count,
                       error *error) {
    void *parameters[] = {(void *)&signal->count, (void *)&signal->shown};
    const struct cudaKernelNodeParams launch = {
        (void *)end_signal_kernel, {1, 1, 1}, {1, 1, 1}, .kernelParams = parameters};
    cudaGraphNode_t node;
    return CUDA_CHECK(cudaGraphAddKernelNode(&node, graph, ends, (size_t)end_count, &launch), error);
}

bool end_signal_has_come(void *signal) {
    const end_signal *own = signal;
    return __atomic_load_n(own->shown, __ATOMIC_ACQUIRE) == own->expected;
}
