#include "stages/realign/stage.h"

#include "stages/engine.h"

typedef struct realign_buffers {
    realignment *by;
    image images[SIDES];
} realign_buffers;

static void realign_place(placement *placement, void *buffers) {
    const plan *plan = placement->plan;
    realign_buffers *own = buffers;
    /* Every thread reads it, so it must be in the device's own memory. */
    own->by = region_take(&placement->mirrored, 1, sizeof *own->by);
    uint8_t *pixels = region_take(&placement->mirrored, SIDES, plan_image_pitch(plan));
    for (size_t side = 0; side < SIDES; side++)
        own->images[side] =
            (image){plan->width, plan->height, .pixels = pixels + side * plan_image_pitch(plan)};
}

static const realign_buffers *buffers_in(const placement *placement) {
    return placement_buffers(placement, &realign_call);
}

void realign_begin(job *job) {
    if (job->realignment)
        *buffers_in(job->host)->by = *job->realignment;
}

extern const kernel_variant realign_variants[];

static const kernel kernels[] = {
    {"realign", sizeof(realign_arguments), CUDA_VARIANTS(realign_variants),
     .opencl = {"rows", "realign", WIDE_BLOCK, .share.item_threads = 1}},
    {0},
};

enum { BAND_ROWS = 32 };

/* Both sides' workers share the bands. */
static void realign_task(void *context, int side, int part, int worker) {
    (void)worker;
    const job *job = context;
    const realign_buffers *own = buffers_in(job->host);
    const image *from = job->host->results.images;
    const realignment by = *own->by;
    int width = job->plan->width, height = job->plan->height, first = (SIDES * part + side) * BAND_ROWS;
    for (int y = first; y < int_min(first + BAND_ROWS, height); y++) {
        ptrdiff_t start = (ptrdiff_t)y * width;
        memcpy(own->images[LEFT].pixels + start, from[LEFT].pixels + start, (size_t)width);
        for (int x = 0; x < width; x++)
            own->images[RIGHT].pixels[start + x] =
                realign_pixel(from[RIGHT].pixels, width, height, &by, x, y);
    }
}

const image *realign_images(job *job) {
    const plan *plan = job->plan;
    if (!job->realignment)
        return job->device->results.images;
    const realign_buffers *own = buffers_in(job->device);
    if (job->device->is_for_cpu) {
        job_run(job, "realign", divide_up(plan->height, SIDES * BAND_ROWS), realign_task, job);
        return own->images;
    }
    job_upload(job, own->by, sizeof *own->by);
    job_launch(job, kernels, plan->width, plan->height, 1,
               &(realign_arguments){job->device->results.images[LEFT].pixels, own->images[LEFT].pixels,
                                    own->by, plan_image_pitch(plan), plan->width, plan->height});
    return own->images;
}

typedef struct test_task {
    realignment by;
    image right;
} test_task;

static void test_begin(job *job) {
    test_task *task = job->task;
    job->realignment = &task->by;
    task->right = buffers_in(job->host)->images[RIGHT];
    realign_begin(job);
}

static void test_do(job *job) {
    const image *right = &realign_images(job)[RIGHT];
    job_download(job, right->pixels, image_bytes(right));
}

static const char *realign_compare(comparison *comparison) {
    float width = (float)comparison->plan->width, height = (float)comparison->plan->height;
    test_task a = {.by = {{3.3F, 0.4F, -1.1F, 3.1F, 0.7F, 0},
                          {-2.6F, 1.2F, 0, 0, -0.9F, -2.4F},
                          width / 2,
                          height / 2,
                          1 / width,
                          1 / width}},
              b = a;
    bool differ = comparison_call(comparison, &realign_call, &a, &b) &&
                  bytes_differ(a.right.pixels, b.right.pixels, image_bytes(&a.right));
    return differ ? "realigned images" : NULL;
}

const stage realign_call = {
    .name = "realign",
    .kind = STAGE_CALL,
    .needed_for = OUTPUT_STEREO | OUTPUT_DEPTH,
    .buffers_bytes = sizeof(realign_buffers),
    .place = realign_place,
    .begin = test_begin,
    .kernels = kernels,
    .launch = test_do,
    .run = test_do,
    .compare = realign_compare,
};
