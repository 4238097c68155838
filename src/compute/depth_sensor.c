#include "compute/depth_sensor.h"

#include <stdlib.h>

#include "base/memory.h"
#include "stages/engine.h"

/* Disparities that differ by more than a share of the larger are of two surfaces, and are never blended. */
enum { BLEND_DIVISOR = 16 };

/* A point's surface must go on for this far around it. The corner of an object's outline belongs to neither
 * surface, and registration, a time offset and the sensor's own window all move the depth's edges. */
enum { EDGE_REACH_PX = 3, LEAST_NEIGHBOURS = 5 };

/* How far the surface may bend across that, and how far it may rise from the point. */
#define MOST_BEND_SHARE 0.04F
#define MOST_RISE_SHARE 0.1F
#define EDGE_NOISE_PX 0.3F

/* Beyond the alignment's floor, a disparity is uncertain by a share of itself, and by its slope over a way.
 */
#define NOISE_SHARE 0.005F
#define REGISTRATION_NOISE_PX 1.0F

typedef struct lane_arrays {
    stereo_set stereo;
    uint16_t *map;
} lane_arrays;

struct depth_sensor {
    int width, height, input_width;
    stereo_rig rig;
    geometry geometry;
    lane_arrays lanes[MAX_LANES];
};

static bool lane_allocate(lane_arrays *lane, const plan *plan) {
    size_t keypoints = (size_t)config_most_keypoints(&plan->config);
    lane->stereo.left_index = calloc(keypoints, sizeof(uint32_t));
    lane->stereo.uvu = calloc(keypoints, 3 * sizeof(float));
    lane->stereo.xyz = calloc(keypoints, 3 * sizeof(float));
    lane->map = calloc((size_t)plan->width * (size_t)plan->height, sizeof *lane->map);
    return lane->stereo.left_index && lane->stereo.uvu && lane->stereo.xyz && lane->map;
}

depth_sensor *depth_sensor_open(const config *config, const plan *plan, int lane_count, error *error) {
    const rig *rig = &plan->rig;
    depth_sensor *sensor = memory_zeroed(1, sizeof *sensor);
    *sensor = (depth_sensor){
        plan->width, plan->height, rig_input_size(rig, RIGHT).width,
        .rig = {(float)rig->fx, (float)rig->fy, (float)rig->cx, (float)rig->cy, (float)rig->baseline_m}};
    geometry drawn;
    bool ok = geometry_load_masks(rig, &config->camera.mask, &drawn, error) &&
              geometry_make(rig, &drawn, &sensor->geometry, error);
    geometry_free(&drawn);
    for (int lane = 0; ok && lane < lane_count; lane++)
        ok = lane_allocate(&sensor->lanes[lane], plan) || geometry_refuse(plan->width, plan->height, error);
    if (ok)
        return sensor;
    depth_sensor_close(sensor);
    return NULL;
}

void depth_sensor_close(depth_sensor *sensor) {
    if (!sensor)
        return;
    for (lane_arrays *lane = sensor->lanes; lane < sensor->lanes + MAX_LANES; lane++) {
        free(lane->stereo.left_index);
        free(lane->stereo.uvu);
        free(lane->stereo.xyz);
        free(lane->map);
    }
    geometry_free(&sensor->geometry);
    free(sensor);
}

/* Between four pixels. Across an edge, or beside a hole, it is the nearest one's. */
static inline int disparity_blend(const uint32_t four[4], uint32_t right, uint32_t down) {
    int low = int_min(int_min((int)four[0], (int)four[1]), int_min((int)four[2], (int)four[3])),
        high = int_max(int_max((int)four[0], (int)four[1]), int_max((int)four[2], (int)four[3]));
    if (high == DISPARITY_UNKNOWN || high - low > high / BLEND_DIVISOR)
        return (int)four[2 * (down > RECTIFY_UNIT / 2) + (right > RECTIFY_UNIT / 2)];
    uint32_t upper = four[0] * (RECTIFY_UNIT - right) + four[1] * right,
             lower = four[2] * (RECTIFY_UNIT - right) + four[3] * right;
    return (int)((upper * (RECTIFY_UNIT - down) + lower * down + RECTIFY_UNIT * RECTIFY_UNIT / 2) >>
                 2 * RECTIFY_BITS);
}

static inline int disparity_of_pixel(const depth_sensor *sensor, const uint16_t *input, int index) {
    const uint8_t *mask = sensor->geometry.masks[LEFT];
    const rectify_entry *map = sensor->geometry.maps[LEFT];
    if (mask && !mask[index])
        return DISPARITY_UNKNOWN;
    if (!map)
        return input[index];
    const uint16_t *top = input + map[index].offset, *bottom = top + sensor->input_width;
    return disparity_blend((uint32_t[]){top[0], top[1], bottom[0], bottom[1]}, map[index].right,
                           map[index].down);
}

static int disparity_at(const depth_sensor *sensor, const uint16_t *input, int x, int y) {
    bool is_inside = x >= 0 && y >= 0 && x < sensor->width && y < sensor->height;
    return is_inside ? disparity_of_pixel(sensor, input, y * sensor->width + x) : DISPARITY_UNKNOWN;
}

/* The steepest slope around a pixel with this disparity, in pixels a pixel; negative if it lies at an edge.
 */
static float surface_slope(const depth_sensor *sensor, const uint16_t *input, int x, int y, float disparity) {
    static const int directions[][2] = {{1, 0}, {0, 1}, {1, 1}, {1, -1}};
    int known_count = 0;
    float steepest = 0;
    for (size_t i = 0; i < COUNT_OF(directions); i++) {
        float bend = 0;
        int side_count = 0;
        for (int way = -EDGE_REACH_PX; way <= EDGE_REACH_PX; way += 2 * EDGE_REACH_PX) {
            int value = disparity_at(sensor, input, x + way * directions[i][0], y + way * directions[i][1]);
            if (value == DISPARITY_UNKNOWN)
                continue;
            float rise = (float)value / DISPARITY_SCALE - disparity;
            steepest = fabsf(rise) > steepest ? fabsf(rise) : steepest;
            bend += rise;
            side_count++;
        }
        if (side_count > 0 && fabsf(bend) > MOST_BEND_SHARE * disparity + EDGE_NOISE_PX)
            return -1;
        known_count += side_count;
    }
    bool is_even = known_count >= LEAST_NEIGHBOURS && steepest <= MOST_RISE_SHARE * disparity + EDGE_NOISE_PX;
    return is_even ? steepest / EDGE_REACH_PX : -1;
}

/* Returns its variance, or 0 if there is none. */
static float disparity_of_point(const depth_sensor *sensor, const uint16_t *input, point2 at,
                                float *disparity) {
    int across = round_to_int(at.x * RECTIFY_UNIT), down = round_to_int(at.y * RECTIFY_UNIT);
    uint32_t four[4];
    for (int i = 0; i < 4; i++)
        four[i] =
            (uint32_t)disparity_at(sensor, input, across / RECTIFY_UNIT + i % 2, down / RECTIFY_UNIT + i / 2);
    int value = disparity_blend(four, (uint32_t)across % RECTIFY_UNIT, (uint32_t)down % RECTIFY_UNIT);
    if (value == DISPARITY_UNKNOWN)
        return 0;
    float found = (float)value / DISPARITY_SCALE,
          slope = surface_slope(sensor, input, round_to_int(at.x), round_to_int(at.y), found);
    if (slope < 0)
        return 0;
    *disparity = found;
    float by_size = NOISE_SHARE * found, by_slope = REGISTRATION_NOISE_PX * slope;
    return by_size * by_size + by_slope * by_slope + 1.0F / (12 * DISPARITY_SCALE * DISPARITY_SCALE);
}

void depth_sensor_measure(const depth_sensor *sensor, const uint16_t *input, track_result *point) {
    if (point->quality > 0)
        point->disparity_variance = disparity_of_point(sensor, input, point->at, &point->disparity);
}

stereo_set depth_sensor_place_keypoints(depth_sensor *sensor, int lane, const uint16_t *input,
                                        const keypoint_set *keypoints) {
    stereo_set set = sensor->lanes[lane].stereo;
    for (size_t i = 0; i < keypoints->count; i++) {
        point2 at = {keypoints->xy[2 * i], keypoints->xy[2 * i + 1]};
        float disparity;
        if (disparity_of_point(sensor, input, at, &disparity) == 0)
            continue;
        size_t place = set.count++;
        set.left_index[place] = (uint32_t)i;
        stereo_triangulate(&sensor->rig, at.x, at.y, at.x - disparity, &set.uvu[3 * place],
                           &set.xyz[3 * place]);
    }
    return set;
}

disparity_map depth_sensor_make_map(depth_sensor *sensor, int lane, const uint16_t *input) {
    disparity_map map = {sensor->width, sensor->height, sensor->lanes[lane].map};
    if (!sensor->geometry.maps[LEFT] && !sensor->geometry.masks[LEFT]) {
        memcpy(map.values, input, disparity_map_bytes(&map));
        return map;
    }
    for (int i = 0; i < map.width * map.height; i++)
        map.values[i] = (uint16_t)disparity_of_pixel(sensor, input, i);
    return map;
}
