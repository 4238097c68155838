/* The commands that take a pair from host pixels to host results. */
#include "compute/opencl/engine.h"

/* Up to this, fetching all the room for keypoints is quicker than first asking how much of it is used. */
#define FETCH_BLINDLY_BYTES (4 << 20)

static size_t span(const void *from, const void *to) {
    return (uintptr_t)to - (uintptr_t)from;
}

static int blocks_for(const commands *commands, kernel_id id, int threads) {
    return divide_up(threads, commands_threads(commands, id));
}

static void launch_level(commands *commands, kernel_id id, int index) {
    const level_layout *level = &commands->engine->layout.sides[LEFT].levels[index];
    commands_launch(commands, id, (block_grid){blocks_for(commands, id, level->width), level->height, SIDES},
                    (kernel_launch){.level = index});
}

static void enqueue_pyramids(commands *commands, unsigned outputs) {
    const lane_exchange *exchange = &commands->lane->exchange;
    const pyramid_level *levels = exchange->results.levels[LEFT];
    for (int index = 0; index < plan_levels_for(&commands->engine->plan, outputs); index++) {
        launch_level(commands, index ? KERNEL_REDUCE : KERNEL_CONVERT, index);
        if (levels[index].dx && outputs & OUTPUT_PYRAMID)
            launch_level(commands, KERNEL_GRADIENTS, index);
    }
    if (outputs & OUTPUT_PYRAMID)
        commands_fetch(commands, levels->intensity, span(levels->intensity, exchange->pyramids_end));
}

/* A block for each of `count` items, so many to a launch. */
static void launch_slices(commands *commands, kernel_id id, int count, int slice, int sides) {
    for (int first = 0; first < count; first += slice)
        commands_launch(commands, id, (block_grid){int_min(slice, count - first), 1, sides},
                        (kernel_launch){.first = first});
}

/* For kernels that loop over whatever there is. */
static block_grid grid_for(const commands *commands, kernel_id id, int items) {
    int most = 16 * commands->engine->device->limits.compute_units;
    return (block_grid){int_min(blocks_for(commands, id, items), most), 1, SIDES};
}

static void enqueue_detection(commands *commands) {
    const kernel_layout *layout = &commands->engine->layout;
    const gpu_slices *slices = &commands->engine->slices;
    kernel_launch whole = {0};
    commands_launch(commands, KERNEL_INTEGRAL_ROWS, (block_grid){layout->height, 1, SIDES}, whole);
    commands_launch(commands, KERNEL_INTEGRAL_COLUMNS,
                    (block_grid){divide_up(layout->width + 1, STRIP_COLUMNS), 1, SIDES}, whole);
    launch_slices(commands, KERNEL_DETECT, layout->tiles[0].end, slices->tiles, SIDES);
    int candidates = divide_up(layout->width * layout->height, 64); /* as in real images */
    commands_launch(commands, KERNEL_SELECT, grid_for(commands, KERNEL_SELECT, candidates), whole);
    for (int pass = 0; pass <= slices->merge_count; pass++) {
        kernel_id id = pass ? KERNEL_MERGE : KERNEL_RANK;
        commands_launch(commands, id, grid_for(commands, id, int_max(candidates, layout->capacity)),
                        (kernel_launch){.run = slices->run << int_max(pass - 1, 0),
                                        .pass = pass,
                                        .is_last = pass == slices->merge_count});
    }
}

static bool fetches_blindly(const lane_exchange *exchange) {
    return span(exchange->counts, exchange->keypoints_end) <= FETCH_BLINDLY_BYTES;
}

static void enqueue_keypoints(commands *commands, unsigned outputs) {
    int capacity = commands->engine->layout.capacity, slice = commands->engine->slices.keypoints;
    enqueue_detection(commands);
    if (outputs & OUTPUT_STEREO) {
        launch_slices(commands, KERNEL_STEREO_SEARCH, capacity, slice, 1);
        commands_launch(commands, KERNEL_STEREO_PACK,
                        (block_grid){blocks_for(commands, KERNEL_STEREO_PACK, capacity), 1, 1},
                        (kernel_launch){0});
    }
    if (outputs & OUTPUT_FEATURES)
        launch_slices(commands, KERNEL_DESCRIBE, capacity, slice, SIDES);
    const lane_exchange *exchange = &commands->lane->exchange;
    bool whole = outputs & OUTPUT_FEATURES && fetches_blindly(exchange);
    const void *stereo_end = exchange->results.keypoints[LEFT].xy;
    commands_fetch(commands, exchange->counts,
                   span(exchange->counts, whole ? exchange->keypoints_end : stereo_end));
}

void opencl_pair_enqueue(commands *commands, const uint8_t *pair, unsigned outputs) {
    const plan *plan = &commands->engine->plan;
    const opencl_lane *lane = commands->lane;
    size_t pair_bytes = SIDES * plan_image_pitch(plan);
    commands_upload(commands, &lane->device, place_bytes(commands->engine->layout.sides[LEFT].uploaded), pair,
                    pair_bytes);
    if (lane->exchange.rectified)
        commands_launch(
            commands, KERNEL_RECTIFY,
            (block_grid){blocks_for(commands, KERNEL_RECTIFY, plan->width * plan->height), 1, SIDES},
            (kernel_launch){0});
    if (outputs & OUTPUTS_OF_KEYPOINTS)
        enqueue_keypoints(commands, outputs);
    enqueue_pyramids(commands, outputs);
    if (outputs & OUTPUT_IMAGES && lane->exchange.rectified)
        commands_fetch(commands, lane->exchange.rectified, pair_bytes);
}

void opencl_pair_complete(commands *commands, unsigned outputs) {
    const lane_exchange *exchange = &commands->lane->exchange;
    if (!commands_wait(commands) || !(outputs & OUTPUT_FEATURES) || fetches_blindly(exchange))
        return;
    for (int side = 0; side < SIDES; side++) {
        const keypoint_set *set = &exchange->results.keypoints[side];
        size_t elements = (size_t)exchange->counts->keypoints[side] * set->descriptor_length;
        const void *end =
            set->descriptors ? (void *)(set->descriptors + elements) : set->descriptors_i8 + elements;
        commands_fetch(commands, set->xy, span(set->xy, end));
    }
    commands_wait(commands);
}
