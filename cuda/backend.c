/* The CUDA back end: its memory, its lanes, and a graph launch for each pair. */
#include <stdlib.h>

#include "base/memory.h"
#include "engine.h"

static void cuda_place(cuda_engine *cuda, arena *device, arena *host) {
    const plan *plan = &cuda->plan;
    cuda->tables = arena_take(device, 1, sizeof *cuda->tables);
    for (int side = 0; side < SIDES; side++) {
        if (plan->geometry.masks[side])
            cuda->mask_sums[side] = arena_take(device, plan_integral_entries(plan), sizeof(uint32_t));
    }
    if (plan->outputs & OUTPUT_TRACKING)
        cuda_track_place(cuda, device, host);
    bool is_raw = plan->geometry.maps[LEFT];
    if (is_raw)
        cuda->maps = arena_take(device, SIDES * plan_image_pitch(plan), sizeof *cuda->maps);
    if (plan->outputs & OUTPUT_FEATURES)
        cuda_nearest_place(cuda, device);
    for (int index = 0; index < cuda->lane_count; index++) {
        cuda_lane *lane = &cuda->lanes[index];
        lane->source = arena_take(host, 1, sizeof *lane->source);
        lane->counts = arena_take(host, 1, sizeof *lane->counts);
        plan_place_stereo(plan, host, &lane->results.stereo);
        if (is_raw)
            plan_place_images(plan, arena_take(host, SIDES, plan_image_pitch(plan)), lane->results.images);
        lane->results.level_count = plan->level_count;
        plan_place_keypoints(plan, host, lane->results.keypoints);
        plan_place_pyramids(plan, host, lane->results.levels);

        lane->uploaded = arena_take(device, SIDES, plan_image_pitch(plan));
        lane->pair = is_raw ? arena_take(device, SIDES, plan_image_pitch(plan)) : lane->uploaded;
        lane->right_positions = arena_take(device, (size_t)plan->surf.capacity, sizeof(float));
        size_t before = device->used;
        plan_place_pyramids(plan, device, lane->levels);
        lane->pyramid_bytes = device->used - before;
#if SLAMD_SURF
        if (plan->outputs & OUTPUT_FEATURES)
            cuda_surf_place(cuda, lane, device);
#endif
    }
}

static bool upload_mask(const cuda_engine *engine, int side, error *error) {
    size_t entries = plan_integral_entries(&engine->plan);
    uint32_t *sums = memory_zeroed(entries, sizeof *sums);
    plan_integrate(&engine->plan, engine->plan.geometry.masks[side], sums);
    bool uploaded = CUDA_CHECK(
        cudaMemcpy(engine->mask_sums[side], sums, entries * sizeof *sums, cudaMemcpyHostToDevice), error);
    free(sums);
    return uploaded;
}

static bool cuda_allocate(cuda_engine *cuda, error *error) {
    arena device = {0}, host = {0};
    cuda_place(cuda, &device, &host);
    size_t free_bytes = 0, total_bytes = 0;
    if (!CUDA_CHECK(cudaMemGetInfo(&free_bytes, &total_bytes), error) ||
        !gpu_check_memory(&cuda->plan, device.used, cuda->limits.memory_bytes, error))
        return false;
    if (!CUDA_CHECK(cudaMalloc(&cuda->device_block, device.used), error) ||
        !CUDA_CHECK(cudaHostAlloc(&cuda->host_block, host.used, cudaHostAllocMapped), error))
        return error_set(
            error, ERROR_DEVICE,
            "%dx%d images need %zu MiB on the GPU, where %zu are free, and %zu MiB of pinned memory: %s",
            cuda->plan.width, cuda->plan.height, (device.used >> 20) + 1, free_bytes >> 20,
            (host.used >> 20) + 1, error->message);
    cuda_place(cuda, &(arena){cuda->device_block, 0, cuda->plan.watch_gap},
               &(arena){cuda->host_block, 0, cuda->plan.watch_gap});
    /* Kernels and downloads read padding, and the integral's first row is never written. */
    bool ok = CUDA_CHECK(cudaMemset(cuda->device_block, 0, device.used), error);
    for (int side = 0; side < SIDES; side++)
        ok = ok && (!cuda->mask_sums[side] || upload_mask(cuda, side, error));
    size_t map_bytes = (size_t)cuda->plan.width * (size_t)cuda->plan.height * sizeof *cuda->maps;
    for (size_t side = 0; side < SIDES && cuda->maps; side++)
        ok = ok && CUDA_CHECK(cudaMemcpy(cuda->maps + side * plan_image_pitch(&cuda->plan),
                                         cuda->plan.geometry.maps[side], map_bytes, cudaMemcpyHostToDevice),
                              error);
    return ok;
}

static bool lane_open(const cuda_engine *cuda, cuda_lane *lane, error *error) {
    if (!CUDA_CHECK(cudaStreamCreateWithFlags(&lane->stream, cudaStreamNonBlocking), error))
        return false;
    for (unsigned outputs = 1; outputs < OUTPUT_COMBINATIONS; outputs++) {
        if ((outputs & cuda->plan.outputs) != outputs)
            continue;
        if (!cuda_graph_build(cuda, lane, outputs, NULL, &lane->graphs[outputs], error) ||
            !CUDA_CHECK(cudaGraphUpload(lane->graphs[outputs], lane->stream), error))
            return false;
    }
    return true;
}

static void lane_close(cuda_lane *lane) {
    if (lane->stream) {
        CUDA_RELEASE(cudaStreamSynchronize(lane->stream));
        CUDA_RELEASE(cudaStreamDestroy(lane->stream));
    }
    for (int outputs = 0; outputs < OUTPUT_COMBINATIONS; outputs++) {
        if (lane->graphs[outputs])
            CUDA_RELEASE(cudaGraphExecDestroy(lane->graphs[outputs]));
    }
}

static void cuda_close(engine *engine) {
    cuda_engine *cuda = engine;
    for (int lane = 0; lane < cuda->lane_count; lane++)
        lane_close(&cuda->lanes[lane]);
    if (cuda->timed.graph)
        CUDA_RELEASE(cudaGraphExecDestroy(cuda->timed.graph));
    for (int i = 0; i < MAX_TIMED_STEPS && cuda->timed.events[i]; i++)
        CUDA_RELEASE(cudaEventDestroy(cuda->timed.events[i]));
    if (cuda->device_block)
        CUDA_RELEASE(cudaFree(cuda->device_block));
    if (cuda->host_block)
        CUDA_RELEASE(cudaFreeHost(cuda->host_block));
    free(cuda);
}

static engine *cuda_open(const device_info *device, const plan *plan, int lane_count, error *error) {
    cuda_engine *cuda = memory_zeroed(1, sizeof *cuda);
    cuda->plan = *plan;
    cuda->device = device->index;
    cuda->lane_count = lane_count;
    bool ok = cuda_choose_kernels(cuda->device, plan, &cuda->limits, cuda->kernels, error) &&
              cuda_allocate(cuda, error);
    cuda->slices = gpu_slices_make(plan, cuda->limits.compute_units);
#if SLAMD_SURF
    ok = ok && (!(plan->outputs & OUTPUT_FEATURES) || cuda_surf_prepare(cuda, error));
#endif
    for (int lane = 0; lane < lane_count; lane++)
        ok = ok && lane_open(cuda, &cuda->lanes[lane], error);
    if (ok && CUDA_CHECK(cudaDeviceSynchronize(), error))
        return cuda;
    cuda_close(cuda);
    return NULL;
}

static uint8_t *cuda_allocate_pair(engine *engine, error *error) {
    const cuda_engine *cuda = engine;
    void *pair = NULL;
    bool ok =
        CUDA_CHECK(cudaSetDevice(cuda->device), error) &&
        CUDA_CHECK(cudaHostAlloc(&pair, SIDES * plan_image_pitch(&cuda->plan), cudaHostAllocMapped), error);
    return ok ? pair : NULL;
}

static void cuda_free_pair(engine *engine, uint8_t *pair) {
    (void)engine;
    CUDA_RELEASE(cudaFreeHost(pair));
}

static bool lane_launch(const cuda_engine *cuda, cuda_lane *lane, cudaGraphExec_t graph, const uint8_t *pair,
                        error *error) {
    *lane->source = pair;
    return CUDA_CHECK(cudaSetDevice(cuda->device), error) &&
           CUDA_CHECK(cudaGraphLaunch(graph, lane->stream), error);
}

static bool cuda_start(engine *engine, int index, uint8_t *pair, unsigned outputs, error *error) {
    cuda_engine *cuda = engine;
    cuda_lane *lane = &cuda->lanes[index];
    lane->results.outputs = outputs;
    if (!cuda->maps)
        plan_place_images(&cuda->plan, pair, lane->results.images);
    return !outputs || lane_launch(cuda, lane, lane->graphs[outputs], pair, error);
}

static const pair_results *cuda_finish(engine *engine, int index, error *error) {
    cuda_engine *cuda = engine;
    cuda_lane *lane = &cuda->lanes[index];
    if (!CUDA_CHECK(cudaSetDevice(cuda->device), error) ||
        !CUDA_CHECK(cudaStreamSynchronize(lane->stream), error))
        return NULL;
    for (int side = 0; side < SIDES; side++)
        lane->results.keypoints[side].count =
            lane->results.outputs & OUTPUTS_OF_KEYPOINTS ? lane->counts->keypoints[side] : 0;
    lane->results.stereo.count = lane->results.outputs & OUTPUT_STEREO ? lane->counts->stereo : 0;
    return &lane->results;
}

static bool cuda_profile(engine *engine, uint8_t *pair, unsigned outputs, profile *profile, error *error) {
    cuda_engine *cuda = engine;
    cuda_lane *lane = &cuda->lanes[0];
    timed_graph *timed = &cuda->timed;
    if (timed->graph && timed->outputs != outputs) {
        CUDA_RELEASE(cudaGraphExecDestroy(timed->graph));
        timed->graph = NULL;
    }
    if (!timed->graph) {
        timed->count = 0;
        timed->outputs = outputs;
        if (!cuda_graph_build(cuda, lane, outputs, timed, &timed->graph, error))
            return false;
    }
    if (!lane_launch(cuda, lane, timed->graph, pair, error) ||
        !CUDA_CHECK(cudaStreamSynchronize(lane->stream), error))
        return false;
    for (int i = 1; i < timed->count; i++) {
        float time_ms = 0;
        if (!CUDA_CHECK(cudaEventElapsedTime(&time_ms, timed->events[i - 1], timed->events[i]), error))
            return false;
        profile_add(profile, timed->names[i], time_ms);
    }
    return true;
}

static bool cuda_copy(engine *engine, void *to, const void *from, size_t bytes, error *error) {
    cudaStream_t stream = ((cuda_engine *)engine)->lanes[0].stream;
    return CUDA_CHECK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), error) &&
           CUDA_CHECK(cudaStreamSynchronize(stream), error);
}

const backend cuda_backend = {
    .name = "cuda",
    .list = cuda_list,
    .match = cuda_match,
    .open = cuda_open,
    .close = cuda_close,
    .allocate_pair = cuda_allocate_pair,
    .free_pair = cuda_free_pair,
    .start = cuda_start,
    .finish = cuda_finish,
    .track = cuda_track,
    .keep_reference = cuda_keep_reference,
    .find_nearest = cuda_find_nearest,
    .profile = cuda_profile,
    .copy = cuda_copy,
    .lanes_wanted = MAX_LANES,
};
