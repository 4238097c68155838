/* Builds the graph that takes a pair from host pixels to host results in one launch. */
#include "engine.h"

static void record_event(recorder *recorder, const char *name) {
    timed_graph *timed = recorder->timed;
    if (!recorder->ok || !timed || timed->count == MAX_TIMED_STEPS)
        return;
    cudaGraphNode_t before = recorder->last;
    cudaEvent_t *event = &timed->events[timed->count];
    timed->names[timed->count++] = name;
    recorder->ok = (*event || CUDA_CHECK(cudaEventCreate(event), recorder->error)) &&
                   CUDA_CHECK(cudaGraphAddEventRecordNode(&recorder->last, recorder->graph, &before,
                                                          before != NULL, *event),
                              recorder->error);
}

void record_kernel(recorder *recorder, kernel_id id, int across, int down, const void *arguments) {
    const chosen_kernel *kernel = &recorder->engine->kernels[id];
    if (!recorder->ok || across == 0 || down == 0)
        return;
    void *parameters[] = {(void *)arguments};
    struct cudaKernelNodeParams launch = {
        .func = (void *)kernel->function,
        .gridDim = {(unsigned)across, (unsigned)down, SIDES},
        .blockDim = {(unsigned)kernel->choice.threads, 1, 1},
        .kernelParams = parameters,
    };
    cudaGraphNode_t before = recorder->last;
    recorder->ok =
        CUDA_CHECK(cudaGraphAddKernelNode(&recorder->last, recorder->graph, &before, before != NULL, &launch),
                   recorder->error);
    record_event(recorder, kernel->choice.kernel);
}

void record_download(recorder *recorder, void *host, const void *device, size_t bytes) {
    cudaGraphNode_t before = recorder->last;
    recorder->ok =
        recorder->ok && CUDA_CHECK(cudaGraphAddMemcpyNode1D(&recorder->last, recorder->graph, &before, 1,
                                                            host, device, bytes, cudaMemcpyDeviceToHost),
                                   recorder->error);
    record_event(recorder, "download");
}

static void record_upload(recorder *recorder, const cuda_lane *lane) {
    const chosen_kernel *kernel = &recorder->engine->kernels[KERNEL_UPLOAD];
    upload_arguments arguments = {lane->source, lane->pair, plan_image_pitch(&recorder->engine->plan)};
    int blocks = divide_up((int)(arguments.image_pitch / 16), kernel->choice.threads);
    record_kernel(recorder, KERNEL_UPLOAD, int_min(blocks, divide_up(kernel->resident_blocks, SIDES)), 1,
                  &arguments);
}

bool cuda_graph_build(const cuda_engine *engine, const cuda_lane *lane, unsigned outputs, timed_graph *timed,
                      cudaGraphExec_t *graph, error *error) {
    recorder recorder = {.engine = engine, .timed = timed, .ok = true, .error = error};
    if (!CUDA_CHECK(cudaGraphCreate(&recorder.graph, 0), error))
        return false;
    record_event(&recorder, "start");
    record_upload(&recorder, lane);
    cudaGraphNode_t uploaded = recorder.last;
#if SLAMD_SURF
    if (outputs & OUTPUT_FEATURES)
        cuda_surf_record(&recorder, lane);
#endif
    /* The pyramids are a branch of their own, except where each step is to be timed alone. */
    if (!timed)
        recorder.last = uploaded;
    if (outputs & OUTPUT_PYRAMID)
        cuda_pyramid_record(&recorder, lane);
    bool built = recorder.ok && CUDA_CHECK(cudaGraphInstantiateWithFlags(graph, recorder.graph, 0), error);
    CUDA_RELEASE(cudaGraphDestroy(recorder.graph));
    return built;
}
