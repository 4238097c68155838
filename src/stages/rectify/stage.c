#include "stages/rectify/stage.h"

#include <stdlib.h>

typedef struct rectify_buffers {
    uint8_t *uploaded;
    rectify_entry *maps;          /* NULL unless the rig is raw */
    rectify_block *blocks[SIDES]; /* on a CPU, of those maps */
    uint32_t *mask_sums[SIDES];
} rectify_buffers;

static size_t block_count(const plan *plan) {
    return (size_t)(plan->width * plan->height / BLOCK_PIXELS);
}

static void rectify_place(placement *placement, void *buffers) {
    const plan *plan = placement->plan;
    rectify_buffers *own = buffers;
    size_t pair_bytes = SIDES * plan_image_pitch(plan);
    own->uploaded = region_take(&placement->work, placement->is_for_cpu ? 0 : pair_bytes, 1);
    if (plan->geometry.maps[LEFT])
        own->maps = region_take(&placement->fixed, pair_bytes, sizeof *own->maps);
    if (own->maps || !placement->is_for_cpu) {
        image *images = placement->results.images;
        plan_place_images(plan, own->maps ? region_take(&placement->mirrored, pair_bytes, 1) : own->uploaded,
                          images);
        for (int side = 0; side < SIDES; side++)
            images[side] = (image){plan->width, plan->height, .pixels = images[side].pixels};
    }
    for (int side = 0; side < SIDES; side++) {
        if (plan->geometry.maps[side] && placement->is_for_cpu)
            own->blocks[side] = region_take(&placement->fixed, block_count(plan), sizeof(rectify_block));
        if (plan->geometry.masks[side])
            own->mask_sums[side] =
                region_take(&placement->fixed, plan_integral_entries(plan), sizeof(uint32_t));
    }
}

integral_image rectify_mask(const placement *placement, int side) {
    const rectify_buffers *own = placement_buffers(placement, &rectify_stage);
    return plan_integral(placement->plan, own->mask_sums[side]);
}

const uint8_t *rectify_input(const job *job) {
    const rectify_buffers *own = placement_buffers(job->device, &rectify_stage);
    return job->queue ? own->uploaded : job->pair;
}

static void mask_fill(job *job, const uint8_t *mask, uint32_t *device_sums) {
    size_t entries = plan_integral_entries(job->plan);
    uint32_t *sums = calloc(entries, sizeof *sums);
    if (!sums) {
        job->ok = geometry_refuse(job->plan->width, job->plan->height, job->error);
        return;
    }
    plan_integrate(job->plan, mask, sums);
    job_copy(job, device_sums, sums, entries * sizeof *sums);
    job_wait(job);
    free(sums);
}

static void rectify_fill(job *job) {
    const plan *plan = job->plan;
    const rectify_buffers *own = job->buffers;
    for (size_t side = 0; side < SIDES; side++) {
        if (plan->geometry.maps[side])
            job_copy(job, own->maps + side * plan_image_pitch(plan), plan->geometry.maps[side],
                     (size_t)plan->width * (size_t)plan->height * sizeof *own->maps);
        for (size_t i = 0; own->blocks[side] && i < block_count(plan); i++)
            own->blocks[side][i] = rectify_block_make(plan->geometry.maps[side] + i * BLOCK_PIXELS,
                                                      rig_input_size(&plan->rig, (int)side));
        if (own->mask_sums[side])
            mask_fill(job, plan->geometry.masks[side], own->mask_sums[side]);
    }
}

static void rectify_begin(job *job) {
    const rectify_buffers *own = job->host_buffers;
    if (!own->maps)
        plan_place_images(job->plan, job->pair, job->host->results.images);
}

extern const kernel_variant upload_variants[], rectify_variants[];

enum { UPLOAD, RECTIFY };

static const kernel kernels[] = {
    [UPLOAD] = {"upload", sizeof(upload_arguments), .cuda = CUDA_VARIANTS(upload_variants)},
    [RECTIFY] = {"rectify", sizeof(rectify_arguments), CUDA_VARIANTS(rectify_variants),
                 .opencl = {"map", "rectify", WIDE_BLOCK, .share.item_threads = 1}},
    {0},
};

static void rectify_launch(job *job) {
    const rectify_buffers *own = job->buffers;
    size_t pitch = plan_image_pitch(job->plan);
    if (job_has_kernel(job, &kernels[UPLOAD]))
        job_launch(job, &kernels[UPLOAD], (int)(pitch / 16), 1, SIDES,
                   &(upload_arguments){job->pair, own->uploaded, pitch});
    else
        job_copy(job, own->uploaded, job->pair, SIDES * pitch);
    /* A launch has one raw width. */
    int widths[SIDES] = {rig_input_size(&job->plan->rig, LEFT).width,
                         rig_input_size(&job->plan->rig, RIGHT).width};
    int together = widths[LEFT] == widths[RIGHT] ? SIDES : 1;
    for (int side = 0; own->maps && side < SIDES; side += together)
        job_launch(job, &kernels[RECTIFY], (int)(pitch / 4), 1, together,
                   &(rectify_arguments){own->uploaded + (size_t)side * pitch,
                                        job->device->results.images[side].pixels,
                                        own->maps + (size_t)side * pitch, pitch, widths[side]});
}

static void plain_rectify(const uint8_t *raw, int width, const rectify_entry *map,
                          const rectify_block *blocks, uint8_t *rectified, int count) {
    (void)blocks;
    for (int i = 0; i < count; i++)
        rectified[i] = rectify_pixel(raw, width, map[i]);
}

const rectify_loops rectify_loops_scalar = {plain_rectify};

enum { PIXELS_A_TASK = 1 << 16 };

static void rectify_task(void *context, int side, int task, int worker) {
    (void)worker;
    const job *job = context;
    const rectify_buffers *own = job->host_buffers;
    const image *rectified = &job->host->results.images[side];
    size_t start = (size_t)side * plan_image_pitch(job->plan);
    int first = task * PIXELS_A_TASK, count = int_min(PIXELS_A_TASK, (int)image_bytes(rectified) - first);
    CPU_PICK(rectify_loops, job->cpu_variant)
        ->rectify(job->pair + start, rig_input_size(&job->plan->rig, side).width, own->maps + start + first,
                  own->blocks[side] + first / BLOCK_PIXELS, rectified->pixels + first, count);
}

static bool is_raw(const job *job) {
    return ((const rectify_buffers *)placement_buffers(job->host, &rectify_stage))->maps;
}

static void rectify_run(job *job) {
    if (is_raw(job))
        job_run(job, "rectify", divide_up(job->plan->width * job->plan->height, PIXELS_A_TASK), rectify_task,
                job);
}

static const char *rectify_compare(comparison *comparison) {
    const image *a = comparison->results[0]->images, *b = comparison->results[1]->images;
    bool differ = bytes_differ(a[LEFT].pixels, b[LEFT].pixels, image_bytes(a)) ||
                  bytes_differ(a[RIGHT].pixels, b[RIGHT].pixels, image_bytes(a));
    return differ ? "rectified images" : NULL;
}

const stage rectify_stage = {
    .name = "rectify",
    .needed_for = ~0U,
    .buffers_bytes = sizeof(rectify_buffers),
    .place = rectify_place,
    .fill = rectify_fill,
    .begin = rectify_begin,
    .kernels = kernels,
    .launch = rectify_launch,
    .run = rectify_run,
    .compare = rectify_compare,
};

static void images_launch(job *job) {
    if (is_raw(job))
        job_download(job, job->device->results.images[LEFT].pixels, SIDES * plan_image_pitch(job->plan));
}

const stage images_stage = {
    .name = "images",
    .output = OUTPUT_IMAGES,
    .needed_for = OUTPUT_IMAGES,
    .input = &rectify_stage,
    .launch = images_launch,
};
