#include "source/sample/export_tum.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "image/encode.h"
#include "source/layouts/layout.h"
#include "source/sample/random_generator.h"

enum { HOLE_SIDE_PX = 12 };

static char *seconds_text(const export_plan *plan, int64_t index) {
    int64_t time_ns = export_euroc_time_ns(plan, index), size_ns = llabs(time_ns);
    return memory_print("%s%" PRId64 ".%09" PRId64, time_ns < 0 ? "-" : "", size_ns / NS_PER_S,
                        size_ns % NS_PER_S);
}

char *export_tum_name(const export_plan *plan, int64_t index, int side) {
    char *seconds = seconds_text(plan, index),
         *name = memory_print("%s/%s.png", side == LEFT ? "rgb" : "depth", seconds);
    free(seconds);
    return name;
}

static void list_print(FILE *file, const export_plan *plan, int side) {
    fputs("# rendered images\n# timestamp filename\n", file);
    for (int64_t index = 0; index < plan->frame_count; index++) {
        char *seconds = seconds_text(plan, index), *name = export_tum_name(plan, index, side);
        fprintf(file, "%s %s\n", seconds, name);
        free(name);
        free(seconds);
    }
}

static void images_print(FILE *file, const export_plan *plan, const sample *sample) {
    (void)sample;
    list_print(file, plan, LEFT);
}

static void depths_print(FILE *file, const export_plan *plan, const sample *sample) {
    (void)sample;
    list_print(file, plan, RIGHT);
}

static void truth_print(FILE *file, const export_plan *plan, const sample *sample) {
    fputs("# the exact path of the camera\n# timestamp tx ty tz qx qy qz qw\n", file);
    pose body_from_left = sample_body_from_left(sample);
    for (int64_t index = 0; index < plan->frame_count; index++) {
        inertial_state state = sample_state(sample, index * SAMPLE_IMU_PER_FRAME);
        pose camera = pose_multiply(&state.world_from_body, &body_from_left);
        double q[4], *t = camera.translation;
        quaternion_from_rotation(camera.rotation, q);
        char *seconds = seconds_text(plan, index);
        fprintf(file, "%s %.9f %.9f %.9f %.9f %.9f %.9f %.9f\n", seconds, t[0], t[1], t[2], q[1], q[2], q[3],
                q[0]);
        free(seconds);
    }
}

const export_text export_tum_texts[] = {
    {"rgb.txt", images_print},
    {"depth.txt", depths_print},
    {"groundtruth.txt", truth_print},
    {NULL, NULL},
};

/* Squares, of which each frame has others. */
static bool is_hole(const export_plan *plan, int64_t index, size_t pixel) {
    uint64_t width = (uint64_t)plan->rig.width, column = pixel % width / HOLE_SIDE_PX,
             row = pixel / width / HOLE_SIDE_PX;
    uint32_t bits = random_hash(random_hash((uint32_t)index) + (uint32_t)(row << 16 | column));
    return (int)(bits % 100) < plan->effects.hole_percent;
}

bool export_tum_write_depth(const export_plan *plan, const sample *sample, int64_t index, const char *path,
                            error *error) {
    size_t count = (size_t)plan->rig.width * (size_t)plan->rig.height;
    float *depths_m = malloc(count * sizeof *depths_m);
    uint16_t *samples = malloc(count * sizeof *samples);
    bool ok = (depths_m && samples) || error_out_of_memory(error);
    if (ok) {
        sample_render_depth(sample, index, depths_m);
        for (size_t i = 0; i < count; i++) {
            double units = depths_m[i] * layout_tum_rgbd.depth_scale + 0.5;
            samples[i] = units < UINT16_MAX && !is_hole(plan, index, i) ? (uint16_t)units : 0;
        }
        ok = image_write_png_16(path, samples, plan->rig.width, plan->rig.height, error);
    }
    free(samples);
    free(depths_m);
    return ok;
}
