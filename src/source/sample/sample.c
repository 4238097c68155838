#include "source/sample/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/maths.h"
#include "base/memory.h"
#include "source/sample/path.h"
#include "source/sample/render.h"
#include "source/sample/room.h"
#include "source/sample/scene.h"

/* The scene is life size for these baselines. For others it shrinks or grows, so that every rig has
 * disparities it can use and the right camera stays out of the walls. A room only grows. */
#define LEAST_BASELINE_M 0.2
#define MOST_BASELINE_M 0.4

#define STOP_SPACING_M 0.1
#define ROOM_FINEST_TEXEL_M 0.004

/* Sub-frames that are this far apart merge under the renderer's own blur. */
#define SUB_FRAME_PIXELS 1.5
#define MOST_SUB_FRAMES 16
#define NEAR_M 2.0 /* the depth at which a translation's blur is judged */

_Static_assert(SAMPLE_RATE_HZ *PATH_FRAME_NS == 1000000000, "the path must have the sample's rate");

struct sample {
    rig rig;
    double scene_baseline_m; /* the baseline at the scene's life size */
    scene *scene;
    sample_effects effects;
    mover mover;
    const flight *flight; /* NULL for the lap */
};

rig sample_default_rig(void) {
    return (rig){.body_from_left = BODY_AT_CAMERA,
                 .width = 512,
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

/* Metres to one of the scene's. */
static double sample_scale(const sample *sample) {
    return sample->rig.baseline_m / sample->scene_baseline_m;
}

/* Times in this file count from the first frame. */
static int64_t frame_time_ns(const sample *sample, int64_t index) {
    return sample->flight ? index * PATH_FRAME_NS : path_time_ns(index);
}

pose sample_body_from_left(const sample *sample) {
    return flight_body_from_left(sample->flight ? sample->flight->body : FLIGHT_BODY_ROBOT);
}

/* In metres. */
static pose body_at(const sample *sample, int64_t time_ns) {
    if (sample->flight)
        return spline_pose(&sample->flight->path, sample->flight->start_ns + time_ns);
    viewpoint view = path_viewpoint_at(time_ns);
    pose camera, body_from_left = sample_body_from_left(sample),
                 left_from_body = pose_inverse(&body_from_left);
    for (int i = 0; i < 3; i++) {
        camera.translation[i] = view.position[i] * sample_scale(sample);
        for (int axis = 0; axis < 3; axis++)
            camera.rotation[3 * i + axis] = view.axes[axis][i];
    }
    return pose_multiply(&camera, &left_from_body);
}

static viewpoint viewpoint_at(const sample *sample, int64_t time_ns, int side) {
    viewpoint view;
    if (sample->flight) {
        pose body = body_at(sample, time_ns), body_from_left = sample_body_from_left(sample);
        pose camera = pose_multiply(&body, &body_from_left);
        for (int i = 0; i < 3; i++) {
            view.position[i] = camera.translation[i] / sample_scale(sample);
            for (int axis = 0; axis < 3; axis++)
                view.axes[axis][i] = camera.rotation[3 * i + axis];
        }
    } else {
        view = path_viewpoint_at(time_ns);
    }
    if (side == RIGHT)
        for (int i = 0; i < 3; i++)
            view.position[i] += sample->scene_baseline_m * view.axes[0][i];
    return view;
}

static double distance(const double a[3], const double b[3]) {
    double gap[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
    return sqrt(maths_dot(gap, gap));
}

/* The longest side of the box around a flight, in metres. */
static double flight_span_m(const sample *sample) {
    double low[3] = {INFINITY, INFINITY, INFINITY}, high[3] = {-INFINITY, -INFINITY, -INFINITY}, span_m = 0;
    for (int64_t index = 0; index < sample->flight->frame_count; index++) {
        pose body = body_at(sample, frame_time_ns(sample, index));
        for (int i = 0; i < 3; i++) {
            low[i] = fmin(low[i], body.translation[i]);
            high[i] = fmax(high[i], body.translation[i]);
            span_m = fmax(span_m, high[i] - low[i]);
        }
    }
    return span_m;
}

static bool room_open(sample *sample, error *error) {
    double baseline_m = sample->rig.baseline_m;
    sample->scene_baseline_m =
        fmin(baseline_m / fmax(1, flight_span_m(sample) / ROOM_LONGEST_PATH_M), LEAST_BASELINE_M);
    scene_plan plan = {.stops = calloc((size_t)sample->flight->frame_count, sizeof *plan.stops),
                       .texel_rad = 1 / sample->rig.fx,
                       .finest_texel_m = ROOM_FINEST_TEXEL_M};
    if (!plan.stops)
        return error_out_of_memory(error);
    for (int64_t index = 0; index < sample->flight->frame_count; index++) {
        viewpoint view = viewpoint_at(sample, frame_time_ns(sample, index), LEFT);
        if (index == 0 || distance(view.position, plan.stops[plan.stop_count - 1]) > STOP_SPACING_M)
            memcpy(plan.stops[plan.stop_count++], view.position, sizeof view.position);
    }
    room_plan(&plan);
    sample->scene = scene_open_plan(&plan, error);
    free(plan.stops);
    return sample->scene != NULL;
}

static bool courtyard_open(sample *sample, error *error) {
    sample->scene_baseline_m = maths_clamp(sample->rig.baseline_m, LEAST_BASELINE_M, MOST_BASELINE_M);
    sample->scene = scene_open(error);
    return sample->scene && (!sample->effects.has_mover || mover_open(&sample->mover) ||
                             error_set(error, ERROR_INPUT,
                                       "out of memory for the sample's moving box; free some and try again"));
}

sample *sample_open(const rig *rig, error *error) {
    return sample_open_with(rig, (sample_effects){0}, error);
}

sample *sample_open_with(const rig *rig, sample_effects effects, error *error) {
    return sample_open_flight(rig, effects, NULL, error);
}

sample *sample_open_flight(const rig *rig, sample_effects effects, const flight *flight, error *error) {
    sample *sample = memory_zeroed(1, sizeof *sample);
    *sample = (struct sample){.rig = *rig, .effects = effects, .flight = flight};
    sample->effects.has_mover &= !flight;
    if (flight ? room_open(sample, error) : courtyard_open(sample, error))
        return sample;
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

/* The same for both sides, so that they have the same blur. */
static int sub_frame_count(const sample *sample, int64_t time_ns) {
    int64_t half_ns = sample->effects.shutter_ns / 2;
    if (half_ns == 0)
        return 1;
    viewpoint from = viewpoint_at(sample, time_ns - half_ns, LEFT);
    viewpoint to = viewpoint_at(sample, time_ns + half_ns, LEFT);
    double turn_rad = fmax(distance(from.axes[0], to.axes[0]), distance(from.axes[2], to.axes[2]));
    double pixels = sample->rig.fx * (turn_rad + distance(from.position, to.position) / NEAR_M);
    return (int)maths_clamp(ceil(pixels / SUB_FRAME_PIXELS), 1, MOST_SUB_FRAMES);
}

/* What a camera has before it. */
typedef struct shot {
    viewpoint view;
    face walls[MOVER_WALLS];
    const face *faces[RENDER_MAX_FACES];
    int face_count;
} shot;

static void shot_take(const sample *sample, int64_t time_ns, int side, shot *shot) {
    shot->view = viewpoint_at(sample, time_ns, side);
    const double *eye = shot->view.position;
    int count = sample->effects.has_mover ? mover_list_facing(&sample->mover, time_ns, eye, shot->walls) : 0;
    for (int i = 0; i < count; i++)
        shot->faces[i] = &shot->walls[i];
    shot->face_count = count + scene_list_facing(sample->scene, eye, shot->faces + count);
}

static void sub_frame_render(const sample *sample, int64_t time_ns, int side, float weight,
                             const image *target) {
    shot shot;
    shot_take(sample, time_ns, side, &shot);
    render_faces(shot.faces, shot.face_count, &shot.view, &sample->rig, weight, target);
}

void sample_render_depth(const sample *sample, int64_t index, float *depths_m) {
    shot shot;
    shot_take(sample, frame_time_ns(sample, index), LEFT, &shot);
    render_inverse_depths(shot.faces, shot.face_count, &shot.view, &sample->rig, depths_m);
    float scale = (float)sample_scale(sample);
    for (size_t i = 0; i < (size_t)sample->rig.width * (size_t)sample->rig.height; i++)
        depths_m[i] = depths_m[i] > 0 ? scale / depths_m[i] : INFINITY;
}

void sample_render(const sample *sample, int64_t index, int side, const image *target) {
    int64_t time_ns = frame_time_ns(sample, index), count = sub_frame_count(sample, time_ns);
    for (int64_t i = 0; i < count; i++)
        sub_frame_render(sample, time_ns + sample->effects.shutter_ns * (2 * i + 1 - count) / (2 * count),
                         side, 1 / (float)(i + 1), target);
    sensor_record(&sample->effects.sensor, index, side, target);
}

void sample_pose(const sample *sample, int64_t index, double world_from_camera[12]) {
    viewpoint start = viewpoint_at(sample, 0, LEFT);
    viewpoint view = viewpoint_at(sample, frame_time_ns(sample, index), LEFT);
    double travel_m[3];
    for (int i = 0; i < 3; i++)
        travel_m[i] = (view.position[i] - start.position[i]) * sample_scale(sample);
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            world_from_camera[4 * row + column] = maths_dot(start.axes[row], view.axes[column]);
        world_from_camera[4 * row + 3] = maths_dot(start.axes[row], travel_m);
    }
}

inertial_state sample_state(const sample *sample, int64_t number) {
    pose poses[3];
    for (int64_t i = 0; i < 3; i++)
        poses[i] = body_at(sample, number * INERTIAL_PERIOD_NS + (i - 1) * INERTIAL_STEP_NS);
    inertial_state state = inertial_state_of(poses);
    for (int i = 0; sample->flight && i < 3; i++)
        state.world_from_body.translation[i] += sample->flight->origin_m[i];
    if (!sample->effects.has_exact_imu)
        inertial_add_errors(&state, number);
    return state;
}

int sample_imu(const sample *sample, int64_t index, sample_imu_reading readings[SAMPLE_IMU_PER_FRAME]) {
    int count = index > 0 ? SAMPLE_IMU_PER_FRAME : 1;
    for (int i = 0; i < count; i++) {
        int64_t number = index * SAMPLE_IMU_PER_FRAME - (count - 1 - i);
        inertial_state state = sample_state(sample, number);
        readings[i].time_ns = number * INERTIAL_PERIOD_NS;
        memcpy(readings[i].gyro, state.reading, sizeof readings[i].gyro);
        memcpy(readings[i].accel, state.reading + 3, sizeof readings[i].accel);
    }
    return count;
}
