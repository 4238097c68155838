/* Uploads two sets of descriptors and finds each one's nearest in the other. */
#include "engine.h"

void cuda_nearest_place(cuda_engine *engine, arena *device) {
    size_t capacity = (size_t)engine->plan.surf.capacity;
    for (int side = 0; side < SIDES; side++) {
        engine->nearest.descriptors[side] =
            arena_take(device, capacity, (size_t)engine->plan.surf.length * sizeof(int16_t));
        engine->nearest.found[side] = arena_take(device, capacity, sizeof(nearest));
    }
}

bool cuda_find_nearest(engine *engine, const nearest_task *task, error *error) {
    const cuda_engine *cuda = engine;
    const chosen_kernel *kernel = &cuda->kernels[KERNEL_NEAREST];
    nearest_arguments arguments = {.task = cuda->nearest};
    arguments.task.length = task->length;
    bool ok = CUDA_CHECK(cudaSetDevice(cuda->device), error);
    for (int side = 0; side < SIDES; side++) {
        size_t bytes = (size_t)task->counts[side] * (size_t)task->length * sizeof(int16_t);
        arguments.task.counts[side] = task->counts[side];
        ok = ok && CUDA_CHECK(cudaMemcpy(arguments.task.descriptors[side], task->descriptors[side], bytes,
                                         cudaMemcpyHostToDevice),
                              error);
    }
    /* One wave of blocks a launch, so that none comes near a display watchdog's limit. */
    int blocks = divide_up(kernel->resident_blocks, SIDES), threads = kernel->choice.threads;
    for (; ok && arguments.first < int_max(task->counts[LEFT], task->counts[RIGHT]);
         arguments.first += blocks * threads / WARP)
        ok = CUDA_CHECK(cudaLaunchKernel(kernel->function, grid_of(blocks, 1, SIDES), grid_of(threads, 1, 1),
                                         (void *[]){&arguments}, 0, NULL),
                        error);
    for (int side = 0; side < SIDES; side++)
        ok =
            ok && CUDA_CHECK(cudaMemcpy(task->found[side], arguments.task.found[side],
                                        (size_t)task->counts[side] * sizeof(nearest), cudaMemcpyDeviceToHost),
                             error);
    return ok;
}
