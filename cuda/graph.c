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

void record_kernel(recorder *recorder, kernel_id id, dim3 grid, const void *arguments) {
    const chosen_kernel *kernel = &recorder->engine->kernels[id];
    if (!recorder->ok || grid.x == 0)
        return;
    void *parameters[] = {(void *)arguments};
    struct cudaKernelNodeParams launch = {
        .func = (void *)kernel->function,
        .gridDim = grid,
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
    upload_arguments arguments = {lane->source, lane->uploaded, plan_image_pitch(&recorder->engine->plan)};
    int blocks = divide_up((int)(arguments.image_pitch / 16), kernel->choice.threads);
    record_kernel(recorder, KERNEL_UPLOAD,
                  grid_of(int_min(blocks, divide_up(kernel->resident_blocks, SIDES)), 1, SIDES), &arguments);
}

static void record_rectify(recorder *recorder, const cuda_lane *lane) {
    const cuda_engine *engine = recorder->engine;
    rectify_arguments arguments = {lane->uploaded, lane->pair, engine->maps, plan_image_pitch(&engine->plan),
                                   engine->plan.width};
    int blocks = divide_up((int)(arguments.image_pitch / 4), recorder_threads(recorder, KERNEL_RECTIFY));
    record_kernel(recorder, KERNEL_RECTIFY, grid_of(blocks, 1, SIDES), &arguments);
}

/* The next step runs beside those since `fork`, except where each is to be timed alone. */
static void recorder_branch(recorder *recorder, cudaGraphNode_t fork) {
    if (!recorder->timed)
        recorder->last = fork;
}

static void record_outputs(recorder *recorder, const cuda_lane *lane, unsigned outputs) {
    const cuda_engine *engine = recorder->engine;
    record_upload(recorder, lane);
    if (engine->maps)
        record_rectify(recorder, lane);
    cudaGraphNode_t rectified = recorder->last;
#if SLAMD_SURF
    if (outputs & OUTPUTS_OF_KEYPOINTS)
        cuda_surf_record_detection(recorder, lane);
    cudaGraphNode_t detected = recorder->last;
    if (outputs & OUTPUT_STEREO)
        cuda_stereo_record(recorder, lane);
    recorder_branch(recorder, detected);
    if (outputs & OUTPUT_FEATURES)
        cuda_surf_record_description(recorder, lane);
#endif
    recorder_branch(recorder, rectified);
    cuda_pyramid_record(recorder, lane, outputs);
    recorder_branch(recorder, rectified);
    if (outputs & OUTPUT_IMAGES && engine->maps)
        record_download(recorder, lane->results.images[LEFT].pixels, lane->pair,
                        SIDES * plan_image_pitch(&engine->plan));
}

bool cuda_graph_build(const cuda_engine *engine, const cuda_lane *lane, unsigned outputs, timed_graph *timed,
                      cudaGraphExec_t *graph, error *error) {
    recorder recorder = {.engine = engine, .timed = timed, .ok = true, .error = error};
    if (!CUDA_CHECK(cudaGraphCreate(&recorder.graph, 0), error))
        return false;
    record_event(&recorder, "start");
    record_outputs(&recorder, lane, outputs);
    bool built = recorder.ok && CUDA_CHECK(cudaGraphInstantiateWithFlags(graph, recorder.graph, 0), error);
    CUDA_RELEASE(cudaGraphDestroy(recorder.graph));
    return built;
}
