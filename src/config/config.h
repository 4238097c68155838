/* A run's settings: the YAML file, the environment and the command line, checked and in one struct. It owns
 * its strings, and is read-only once loaded, so any thread may read it. docs/config.md describes each key. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/error.h"

#define CONFIG_MAX_BYTES (1 << 20)
#define CONFIG_MAX_THREADS 256
#define PYRAMID_MAX_LEVELS 14 /* the largest image is 1x1 by then */
#define SURF_MAX_OCTAVES 10   /* a later octave's filters fit in no image */
#define SURF_MAX_LAYERS 19
#define MAX_KEYPOINTS 65536
#define BINARY_DESCRIPTOR_BYTES 64

typedef struct string_list {
    int count;
    char **items;
} string_list;

typedef struct integer_range {
    int low, high; /* both 0 for the key's word */
} integer_range;

/* A 4x4 matrix, row by row. Whoever uses it checks that it is rigid. */
typedef struct transform_setting {
    bool is_set;
    double values[16];
} transform_setting;

typedef enum toggle { TOGGLE_OFF, TOGGLE_ON, TOGGLE_AUTO } toggle;

typedef enum pixel_format { PIXELS_AUTO, PIXELS_GREY, PIXELS_YUYV, PIXELS_MJPEG } pixel_format;

/* Where the two images lie in one that holds both. The left camera's comes first. */
typedef enum image_split { SPLIT_NONE, SPLIT_SIDE_BY_SIDE, SPLIT_TOP_BOTTOM } image_split;

/* The numbers that the names in camera.pair end in, left first. */
typedef struct camera_numbers {
    bool is_set;
    int sides[2];
} camera_numbers;

typedef struct source_settings {
    char *path;           /* NULL if unset */
    bool is_path_implied; /* it is only where the patterns of `left` and `right` start */
    char *layout;         /* "auto", or a layout's name in lower case */
    char *left, *right;   /* file patterns, topics or cameras; NULL if unset */
    char *depth;          /* the same for an RGB-D camera's depth images, in place of `right` */
    double depth_scale;   /* units to a metre; 0: auto */
    image_split split;
    double rate_hz;
    int bit_depth; /* 0: auto */
    integer_range range;
    int64_t first;
    int64_t count; /* -1: all */
    double speed;  /* 0: max */
    bool loop;
    double pair_tolerance_ms;     /* NaN: auto */
    char *left_info, *right_info; /* a bag's CameraInfo topics; NULL if unset */
    pixel_format pixel_format;
    camera_numbers pair; /* camera.pair chooses the images too */
} source_settings;

typedef struct camera_settings {
    double fx, fy, cx, cy, baseline_m; /* NaN where unset */
    int width, height;                 /* 0 where unset */
    string_list calibration;           /* none, one file, or two */
    bool is_rectified;                 /* the images are, whatever the calibration says of the lenses */
    string_list mask;                  /* none, one for both sides, or left and right */
    string_list pair_names;
    camera_numbers pair;
    /* fx, fy, cx, cy and baseline are all from the config file, but the input is from the command line. */
    bool is_apart_from_input;
    transform_setting body_from_left;
    bool self_calibrates;
} camera_settings;

typedef struct imu_settings {
    toggle enabled;
    char *source;      /* a file or a topic; NULL if unset */
    char *calibration; /* NULL if unset */
    transform_setting from_left;
    double time_offset_ms; /* NaN: auto */
} imu_settings;

/* Upper limits on what dispatch sees of a GPU. 0: none. */
typedef struct limit_settings {
    int block_threads, shared_kib;
    double compute_capability;
    int memory_mib;
} limit_settings;

typedef enum gradient_kind {
    GRADIENTS_CENTRAL,
    GRADIENTS_SOBEL,
    GRADIENTS_SCHARR,
    GRADIENTS_NONE
} gradient_kind;

typedef struct pyramid_settings {
    int levels;
    gradient_kind gradients;
} pyramid_settings;

typedef enum descriptor_kind { DESCRIPTORS_FLOAT32, DESCRIPTORS_INT8 } descriptor_kind;

typedef struct surf_settings {
    bool enabled;
    double threshold; /* 0 or more */
    int octaves, layers;
    int max_features; /* 0: up to MAX_KEYPOINTS */
    bool upright;
    int length;
    descriptor_kind descriptors;
} surf_settings;

typedef struct binary_settings {
    bool enabled;     /* in place of SURF */
    int max_features; /* 0: up to MAX_KEYPOINTS */
} binary_settings;

typedef struct stereo_settings {
    bool enabled;
} stereo_settings;

enum { DEPTH_LEAST_DISPARITIES = 32, DEPTH_MOST_DISPARITIES = 512 };

typedef struct depth_settings {
    bool enabled;
    int max_disparity; /* pixels; every disparity is under it */
} depth_settings;

enum { TRACKING_LEAST_POINTS = 100, TRACKING_MOST_POINTS = 2000 };

typedef struct tracking_settings {
    bool enabled;
    int max_points;
} tracking_settings;

typedef enum slow_policy { WHEN_SLOW_AUTO, WHEN_SLOW_WAIT, WHEN_SLOW_DROP } slow_policy;

typedef struct publish_settings {
    string_list endpoints; /* empty for `none` */
    int wait_for;
    slow_policy when_slow;
    string_list viewer_endpoints;
} publish_settings;

typedef struct control_settings {
    char *endpoint; /* NULL: the process's own socket. It may be "none", in any letter case */
    bool starts_paused;
} control_settings;

typedef struct security_settings {
    char *key;           /* slamd's secret key file; NULL: no encryption */
    string_list clients; /* public key files, or folders of them */
} security_settings;

typedef struct record_settings {
    char *path; /* NULL if unset */
    string_list topics;
    bool overwrites;
    int split_mib, keep_mib; /* 0: none */
} record_settings;

typedef enum trajectory_format { TRAJECTORY_TUM, TRAJECTORY_KITTI } trajectory_format;

typedef enum trajectory_frame { TRAJECTORY_CAMERA, TRAJECTORY_RECTIFIED, TRAJECTORY_BODY } trajectory_frame;

typedef struct trajectory_settings {
    char *path; /* NULL if unset */
    trajectory_format format;
    trajectory_frame frame;
    bool overwrites;
} trajectory_settings;

typedef struct config {
    char *file;        /* where the YAML file was found; NULL if there is none */
    char *name;        /* NAME of NAME.yaml; NULL if there is none */
    time_t start_time; /* when it was loaded, for the names of outputs */
    source_settings source;
    camera_settings camera;
    imu_settings imu;
    string_list devices; /* selectors, to try in order; at least one */
    int threads;         /* `auto` is already resolved: at least 1 */
    limit_settings limits;
    pyramid_settings pyramid;
    surf_settings surf;
    binary_settings binary;
    stereo_settings stereo;
    depth_settings depth;
    tracking_settings tracking;
    publish_settings publish;
    control_settings control;
    security_settings security;
    record_settings record;
    trajectory_settings trajectory;
} config;

typedef enum feature_kind { FEATURES_NONE, FEATURES_SURF, FEATURES_BINARY } feature_kind;

static inline feature_kind config_features(const config *config) {
    return config->binary.enabled ? FEATURES_BINARY : config->surf.enabled ? FEATURES_SURF : FEATURES_NONE;
}

/* An image. */
static inline int config_most_keypoints(const config *config) {
    int wanted = config->binary.enabled ? config->binary.max_features : config->surf.max_features;
    return wanted ? wanted : MAX_KEYPOINTS;
}

static inline size_t config_descriptor_bytes(const config *config) {
    if (config->binary.enabled)
        return BINARY_DESCRIPTOR_BYTES;
    return (size_t)config->surf.length * (config->surf.descriptors == DESCRIPTORS_INT8 ? 1 : sizeof(float));
}

/* A setting from the command line. The value is literal text, except that "[a, b]" is a list. */
typedef struct config_override {
    const char *key, *value;
    const char *origin; /* for messages, such as "--set" or "--speed" */
} config_override;

/* Defaults, then `file` (NULL for none; a bare name is also looked for among the shipped configs), then
 * SLAMD_DEVICE, then the overrides in order. On failure returns NULL and fills `error` with ERROR_CONFIG. */
config *config_load(const char *file, const config_override *overrides, int override_count, error *error);

/* The same from YAML text or a file, with no overrides, and `none` as the default of publish.endpoint. */
config *config_load_for_library(const char *text_or_file, error *error);

void config_free(config *config); /* accepts NULL */

/* Every setting in effect, as YAML that loads to the same config from any folder. The caller frees it. */
char *config_to_yaml(const config *config);
