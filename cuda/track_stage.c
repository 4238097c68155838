/* Runs a tracking task on a lane's pyramids, and waits for it. */
#include "engine.h"

void cuda_track_place(cuda_engine *engine, arena *device, arena *host) {
    engine->reference = arena_take(device, plan_reference_bytes(&engine->plan), 1);
    engine->track_input = arena_take(host, TRACK_MAX_REQUESTS, sizeof(track_request));
    engine->track_results = arena_take(host, TRACK_MAX_REQUESTS, sizeof(track_result));
}

bool cuda_track(engine *engine, int index, const track_task *task, error *error) {
    const cuda_engine *cuda = engine;
    const cuda_lane *lane = &cuda->lanes[index];
    track_arguments arguments = {
        .images = plan_track_images(&cuda->plan, lane->levels[LEFT], lane->levels[RIGHT], cuda->reference,
                                    cuda->mask_sums),
        .search = cuda_stereo_images(cuda, lane),
        .task = {cuda->track_input, cuda->track_input, task->count, cuda->track_results},
    };
    const chosen_kernel *kernel = &cuda->kernels[task->requests ? KERNEL_FOLLOW : KERNEL_CORNERS];
    int threads = kernel->choice.threads,
        blocks = task->requests ? divide_up(task->count, threads / WARP) : task->count;
    size_t count = (size_t)task->count;
    if (task->requests)
        memcpy(cuda->track_input, task->requests, count * sizeof *task->requests);
    else
        memcpy(cuda->track_input, task->cells, count * sizeof *task->cells);
    if (!CUDA_CHECK(cudaSetDevice(cuda->device), error) ||
        !CUDA_CHECK(cudaLaunchKernel(kernel->function, grid_of(blocks, 1, 1), grid_of(threads, 1, 1),
                                     (void *[]){&arguments}, 0, lane->stream),
                    error) ||
        !CUDA_CHECK(cudaStreamSynchronize(lane->stream), error))
        return false;
    memcpy(task->results, cuda->track_results, count * sizeof *task->results);
    return true;
}

bool cuda_keep_reference(engine *engine, int index, error *error) {
    const cuda_engine *cuda = engine;
    const cuda_lane *lane = &cuda->lanes[index];
    return CUDA_CHECK(cudaSetDevice(cuda->device), error) &&
           CUDA_CHECK(cudaMemcpyAsync(cuda->reference, lane->levels[LEFT][0].intensity,
                                      plan_reference_bytes(&cuda->plan), cudaMemcpyDeviceToDevice,
                                      lane->stream),
                      error) &&
           CUDA_CHECK(cudaStreamSynchronize(lane->stream), error);
}
