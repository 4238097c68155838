#include "source/sample/sample.h"

#include <stdlib.h>

#include "base/maths.h"
#include "base/memory.h"
#include "source/sample/path.h"
#include "source/sample/render.h"
#include "source/sample/scene.h"

/* The scene is life size for these baselines. For others it shrinks or grows, so that every rig has
 * disparities it can use and the right camera stays out of the walls. */
#define LEAST_BASELINE_M 0.2
#define MOST_BASELINE_M 0.4

struct sample {
    rig rig;
    double scene_baseline_m; /* the baseline at the scene's life size */
    scene *scene;
    sample_effects effects;
    mover mover;
};

rig sample_default_rig(void) {
    return (rig){.width = 512,
                 .height = 384,
                 .fx = 389.956085,
                 .fy = 389.956085,
                 .cx = 254.903519,
                 .cy = 201.899490,
                 .baseline_m = 0.120005,
                 .rectified_from_left = {1, 0, 0, 0, 1, 0, 0, 0, 1}};
}

int64_t sample_lap_frames(void) {
    return PATH_LAP_FRAMES;
}

sample *sample_open(const rig *rig, error *error) {
    return sample_open_with(rig, (sample_effects){0}, error);
}

sample *sample_open_with(const rig *rig, sample_effects effects, error *error) {
    scene *scene = scene_open(error);
    if (!scene)
        return NULL;
    sample *sample = memory_zeroed(1, sizeof *sample);
    *sample =
        (struct sample){.rig = *rig,
                        .scene_baseline_m = maths_clamp(rig->baseline_m, LEAST_BASELINE_M, MOST_BASELINE_M),
                        .scene = scene,
                        .effects = effects};
    if (!effects.has_mover || mover_open(&sample->mover))
        return sample;
    error_format(error, ERROR_INPUT, "out of memory for the sample's moving box; free some and try again");
    sample_close(sample);
    return NULL;
}

void sample_close(sample *sample) {
    if (!sample)
        return;
    scene_close(sample->scene);
    mover_close(&sample->mover);
    free(sample);
}

void sample_render(const sample *sample, int64_t index, int side, const image *target) {
    viewpoint view = path_viewpoint(index);
    if (side == RIGHT)
        for (int i = 0; i < 3; i++)
            view.position[i] += sample->scene_baseline_m * view.axes[0][i];
    face walls[MOVER_WALLS];
    const face *faces[RENDER_MAX_FACES];
    int count =
        sample->effects.has_mover ? mover_list_facing(&sample->mover, index, view.position, walls) : 0;
    for (int i = 0; i < count; i++)
        faces[i] = &walls[i];
    count += scene_list_facing(sample->scene, view.position, faces + count);
    render_faces(faces, count, &view, &sample->rig, target);
    sensor_record(&sample->effects.sensor, index, side, target);
}

void sample_pose(const sample *sample, int64_t index, double world_from_camera[12]) {
    viewpoint start = path_viewpoint(0), view = path_viewpoint(index);
    double scale = sample->rig.baseline_m / sample->scene_baseline_m, travel_m[3];
    for (int i = 0; i < 3; i++)
        travel_m[i] = (view.position[i] - start.position[i]) * scale;
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            world_from_camera[4 * row + column] = maths_dot(start.axes[row], view.axes[column]);
        world_from_camera[4 * row + 3] = maths_dot(start.axes[row], travel_m);
    }
}
