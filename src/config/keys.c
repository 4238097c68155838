#include "config/keys.h"

#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/document.h"
#include "base/memory.h"

#define MAX_SIDE 8192
#define MAX_INDEX 1e15 /* whole numbers are read as doubles, which are exact this far */
#define MAX_NAME 64

#define KEY(key_name, key_kind, field)                                                                       \
    .name = (key_name), .kind = (key_kind), .offset = offsetof(config, field)
#define RANGE(lowest, highest) .low = (lowest), .high = (highest)
#define CHOICES(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

const config_key config_keys[] = {
    {KEY("source.path", KEY_TEXT, source.path), .is_path = true, .takes_standard_input = true},
    {KEY("source.layout", KEY_TEXT, source.layout), .default_text = "auto", .lower_case = true},
    {KEY("source.left", KEY_TEXT, source.left)},
    {KEY("source.right", KEY_TEXT, source.right)},
    {KEY("source.depth", KEY_TEXT, source.depth)},
    {KEY("source.depth_scale", KEY_NUMBER, source.depth_scale), .default_text = "auto", RANGE(0.1, 1e6),
     .word = "auto", .hint = "It is the depth's units to a metre, such as 1000 for millimetres"},
    {KEY("source.split", KEY_CHOICE, source.split), .default_text = "none",
     CHOICES("none", "side-by-side", "top-bottom")},
    {KEY("source.rate", KEY_NUMBER, source.rate_hz), .default_text = "20", RANGE(0.001, 1e6)},
    {KEY("source.bit_depth", KEY_INT, source.bit_depth), .default_text = "auto", RANGE(1, 16),
     .word = "auto"},
    {KEY("source.range", KEY_RANGE, source.range), .default_text = "auto", RANGE(0, 65535), .word = "auto"},
    {KEY("source.first", KEY_INT64, source.first), .default_text = "0", RANGE(0, MAX_INDEX)},
    {KEY("source.count", KEY_INT64, source.count), .default_text = "all", RANGE(1, MAX_INDEX), .word = "all",
     .word_value = -1},
    {KEY("source.speed", KEY_NUMBER, source.speed), .default_text = "1", RANGE(0.001, 1e6), .word = "max"},
    {KEY("source.loop", KEY_BOOL, source.loop), .default_text = "false"},
    /* It also bounds the offset between two cameras' clocks, so its range is larger than any time stamp. */
    {KEY("source.pair_tolerance_ms", KEY_NUMBER, source.pair_tolerance_ms), .default_text = "auto",
     RANGE(0, 1e13), .word = "auto", .word_value = NAN},
    {KEY("source.left_info", KEY_TEXT, source.left_info)},
    {KEY("source.right_info", KEY_TEXT, source.right_info)},
    {KEY("source.pixel_format", KEY_CHOICE, source.pixel_format), .default_text = "auto",
     CHOICES("auto", "grey", "yuyv", "mjpeg")},

    {KEY("camera.fx", KEY_NUMBER, camera.fx), RANGE(0.001, 1e7), .hint = "It is the focal length in pixels"},
    {KEY("camera.fy", KEY_NUMBER, camera.fy), RANGE(0.001, 1e7), .hint = "It is the focal length in pixels"},
    {KEY("camera.cx", KEY_NUMBER, camera.cx), RANGE(-1e7, 1e7)},
    {KEY("camera.cy", KEY_NUMBER, camera.cy), RANGE(-1e7, 1e7)},
    {KEY("camera.baseline", KEY_NUMBER, camera.baseline_m), RANGE(0.0001, 1e6),
     .hint =
         "It is the positive distance between the cameras in metres. A negative one usually means that "
         "left and right are swapped, or was copied from a projection matrix, which holds -fx * baseline"},
    {KEY("camera.width", KEY_INT, camera.width), RANGE(1, MAX_SIDE)},
    {KEY("camera.height", KEY_INT, camera.height), RANGE(1, MAX_SIDE)},
    {KEY("camera.calibration", KEY_LIST, camera.calibration), .high = 2, .is_path = true},
    {KEY("camera.pair", KEY_LIST, camera.pair_names), .high = 2},
    {KEY("camera.rectified", KEY_BOOL, camera.is_rectified), .default_text = "false"},
    {KEY("camera.mask", KEY_LIST, camera.mask), .high = 2, .is_path = true},
    {KEY("camera.body_from_left", KEY_TRANSFORM, camera.body_from_left), RANGE(-1e6, 1e6)},
    {KEY("camera.self_calibrate", KEY_BOOL, camera.self_calibrates), .default_text = "true"},

    {KEY("imu.enabled", KEY_TOGGLE, imu.enabled), .default_text = "auto", .word = "auto"},
    {KEY("imu.source", KEY_TEXT, imu.source), .is_path = true, .takes_topic = true},
    {KEY("imu.calibration", KEY_TEXT, imu.calibration), .is_path = true},
    {KEY("imu.from_left", KEY_TRANSFORM, imu.from_left), RANGE(-1e6, 1e6)},
    /* One clock may count from 1970, and the other from its start. */
    {KEY("imu.time_offset_ms", KEY_NUMBER, imu.time_offset_ms), .default_text = "auto", RANGE(-4e12, 4e12),
     .word = "auto", .word_value = NAN},

    {KEY("device", KEY_LIST, devices), .default_text = "auto", .high = 64},
    {KEY("threads", KEY_INT, threads), .default_text = "auto", RANGE(1, CONFIG_MAX_THREADS), .word = "auto"},

    {KEY("limits.block_threads", KEY_INT, limits.block_threads), .default_text = "none", RANGE(1, 1 << 16),
     .word = "none"},
    {KEY("limits.shared_kib", KEY_INT, limits.shared_kib), .default_text = "none", RANGE(1, 1 << 20),
     .word = "none"},
    {KEY("limits.compute_capability", KEY_NUMBER, limits.compute_capability), .default_text = "none",
     RANGE(1, 29.9), .word = "none", .hint = "Write sm_61 as 6.1"},
    {KEY("limits.memory_mib", KEY_INT, limits.memory_mib), .default_text = "none", RANGE(1, 1 << 24),
     .word = "none"},

    {KEY("pyramid.levels", KEY_INT, pyramid.levels), .default_text = "3", RANGE(1, PYRAMID_MAX_LEVELS)},
    {KEY("pyramid.gradients", KEY_CHOICE, pyramid.gradients), .default_text = "central",
     CHOICES("central", "sobel", "scharr", "none")},

    {KEY("surf.enabled", KEY_BOOL, surf.enabled), .default_text = SLAMD_SURF ? "true" : "false"},
    {KEY("surf.threshold", KEY_NUMBER, surf.threshold), .default_text = "100", RANGE(0, 1e30)},
    {KEY("surf.octaves", KEY_INT, surf.octaves), .default_text = "4", RANGE(1, SURF_MAX_OCTAVES)},
    {KEY("surf.layers", KEY_INT, surf.layers), .default_text = "2", RANGE(1, SURF_MAX_LAYERS)},
    {KEY("surf.max_features", KEY_INT, surf.max_features), .default_text = "1000", RANGE(0, MAX_KEYPOINTS),
     .hint = "0 keeps all, up to that limit"},
    {KEY("surf.upright", KEY_BOOL, surf.upright), .default_text = "false"},
    {KEY("surf.length", KEY_INT, surf.length), .default_text = "64", RANGE(64, 128), CHOICES("64", "128")},
    {KEY("surf.descriptors", KEY_CHOICE, surf.descriptors), .default_text = "float32",
     CHOICES("float32", "int8")},

    {KEY("binary.enabled", KEY_BOOL, binary.enabled), .default_text = SLAMD_SURF ? "false" : "true"},
    {KEY("binary.max_features", KEY_INT, binary.max_features), .default_text = "1000",
     RANGE(0, MAX_KEYPOINTS), .hint = "0 keeps all, up to that limit"},

    {KEY("stereo.enabled", KEY_BOOL, stereo.enabled), .default_text = "true"},

    {KEY("depth.enabled", KEY_BOOL, depth.enabled), .default_text = "false"},
    {KEY("depth.max_disparity", KEY_INT, depth.max_disparity), .default_text = "128",
     RANGE(DEPTH_LEAST_DISPARITIES, DEPTH_MOST_DISPARITIES),
     .hint = "It is fx * baseline / the nearest depth, in pixels"},

    {KEY("tracking.enabled", KEY_BOOL, tracking.enabled), .default_text = "true"},
    {KEY("tracking.max_points", KEY_INT, tracking.max_points), .default_text = "600",
     RANGE(TRACKING_LEAST_POINTS, TRACKING_MOST_POINTS)},

    {KEY("publish.endpoint", KEY_LIST, publish.endpoints), .default_text = "tcp://127.0.0.1:5555", .high = 64,
     .word = "none"},
    {KEY("publish.wait_for", KEY_INT, publish.wait_for), .default_text = "0", RANGE(0, 1000)},
    {KEY("publish.when_slow", KEY_CHOICE, publish.when_slow), .default_text = "auto",
     CHOICES("auto", "wait", "drop")},
    {KEY("publish.viewer_endpoint", KEY_LIST, publish.viewer_endpoints), .high = 64, .word = "none"},

    {KEY("control.endpoint", KEY_TEXT, control.endpoint)},
    {KEY("control.paused", KEY_BOOL, control.starts_paused), .default_text = "false"},

    {KEY("security.key", KEY_TEXT, security.key), .is_path = true},
    {KEY("security.clients", KEY_LIST, security.clients), .high = 64, .is_path = true},

    {KEY("record.path", KEY_TEXT, record.path), .is_path = true},
    {KEY("record.topics", KEY_LIST, record.topics),
     .default_text = "[features, stereo, tracks, pose, keyframe, depth]", .high = 64, .lower_case = true},
    {KEY("record.overwrite", KEY_BOOL, record.overwrites), .default_text = "false"},
    {KEY("record.split_mib", KEY_INT, record.split_mib), .default_text = "none", RANGE(1, 1e9),
     .word = "none"},
    {KEY("record.keep_mib", KEY_INT, record.keep_mib), .default_text = "none", RANGE(1, 1e9), .word = "none"},

    {KEY("trajectory.path", KEY_TEXT, trajectory.path), .is_path = true},
    {KEY("trajectory.format", KEY_CHOICE, trajectory.format), .default_text = "tum", CHOICES("tum", "kitti")},
    {KEY("trajectory.frame", KEY_CHOICE, trajectory.frame), .default_text = "camera",
     CHOICES("camera", "rectified", "body")},
    {KEY("trajectory.overwrite", KEY_BOOL, trajectory.overwrites), .default_text = "false"},
};
const int config_key_count = COUNT_OF(config_keys);

const char *key_leaf(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 : name;
}

const config_key *key_first_in_section(const char *name) {
    size_t length = strlen(name);
    for (int i = 0; i < config_key_count; i++)
        if (strncasecmp(config_keys[i].name, name, length) == 0 && config_keys[i].name[length] == '.')
            return &config_keys[i];
    return NULL;
}

static int min_int(int a, int b) {
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours, over the first MAX_NAME letters. */
static int edit_distance(const char *typed, const char *known) {
    int rows = (int)strnlen(typed, MAX_NAME), columns = (int)strnlen(known, MAX_NAME);
    int cost[MAX_NAME + 1][MAX_NAME + 1] = {{0}};
    for (int i = 0; i <= MAX_NAME; i++)
        cost[i][0] = cost[0][i] = i;
    for (int i = 1; i <= rows; i++) {
        for (int j = 1; j <= columns; j++) {
            int changed = tolower((unsigned char)typed[i - 1]) != known[j - 1];
            cost[i][j] = min_int(cost[i - 1][j - 1] + changed, min_int(cost[i - 1][j], cost[i][j - 1]) + 1);
            if (i > 1 && j > 1 && typed[i - 1] == known[j - 2] && typed[i - 2] == known[j - 1])
                cost[i][j] = min_int(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

typedef struct suggestion {
    char name[MAX_NAME];
    int distance;
} suggestion;

static void suggestion_offer(suggestion *best, const char *name, int distance) {
    if (distance < best->distance) {
        snprintf(best->name, sizeof best->name, "%s", name);
        best->distance = distance;
    }
}

/* A missing or wrong section counts as one edit, and a name that is shorter or longer as two. */
static suggestion key_nearest(const char *typed) {
    suggestion best = {.distance = INT_MAX};
    const char *leaf = key_leaf(typed);
    for (int i = 0; i < config_key_count; i++) {
        const char *name = config_keys[i].name, *known_leaf = key_leaf(name);
        suggestion_offer(&best, name, 2 * edit_distance(typed, name));
        suggestion_offer(&best, name, 2 * edit_distance(leaf, known_leaf) + 1);
        if (strlen(leaf) > 2 && (strcasestr(known_leaf, leaf) || strcasestr(leaf, known_leaf)))
            suggestion_offer(&best, name, 4);
        if (leaf == typed && known_leaf != name) {
            char section[MAX_NAME];
            snprintf(section, sizeof section, "%.*s", (int)(known_leaf - name - 1), name);
            suggestion_offer(&best, section, 2 * edit_distance(typed, section));
        }
    }
    return best;
}

const config_key *key_find(const char *name, const char *where, error *error) {
    for (int i = 0; i < config_key_count; i++)
        if (strcasecmp(config_keys[i].name, name) == 0)
            return &config_keys[i];

    const config_key *member = key_first_in_section(name);
    suggestion nearest = key_nearest(name);
    if (member)
        error_format(error, ERROR_CONFIG,
                     "%s: '%s' is a section and takes no value; set its keys, such as '%s'", where, name,
                     member->name);
    else if (strstr(name, NO_BREAK_SPACE))
        error_format(error, ERROR_CONFIG, "%s: the key '%.100s' has a no-break space; use plain spaces",
                     where, name);
    else if (nearest.distance == 1)
        error_format(error, ERROR_CONFIG,
                     "%s: unknown key '%.100s'; did you mean '%s'? Check its section and its indentation",
                     where, name, nearest.name);
    else if (nearest.distance <= 6)
        error_format(error, ERROR_CONFIG, "%s: unknown key '%.100s'; did you mean '%s'?", where, name,
                     nearest.name);
    else
        error_format(error, ERROR_CONFIG,
                     "%s: unknown key '%.100s'; the nearest known key is '%s'. Correct or remove it; "
                     "docs/config.md lists the keys",
                     where, name, nearest.name);
    return NULL;
}
