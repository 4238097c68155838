/* libslamd-client: the frames of one slamd session, from a socket or a recording, with their topics gathered.
 *
 * One thread at a time uses a client, and clients share nothing. The library never prints, exits or handles a
 * signal. It owns every struct but slamd_options, and later releases add members at their ends: read them
 * through the pointers given. Arrays are row-major, and a frame's are aligned to SLAMD_ALIGNMENT. A pointer
 * is NULL if its array is empty, or if the release that made the session did not have that member.
 *
 * Pixels are those of the rectified image, with centres at whole numbers. Camera axes are x right, y down and
 * z forward. Lengths are metres. Members have the names and meanings that slamd.proto gives them. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SLAMD_API __attribute__((visibility("default")))

#define SLAMD_DEFAULT_ENDPOINT "tcp://127.0.0.1:5555"
#define SLAMD_FOREVER (-1) /* as a time-out */
#define SLAMD_ALIGNMENT 64

/* For a client, all but the first two are final: each later slamd_next repeats them. Later releases may add
 * final ones. */
typedef enum slamd_status {
    SLAMD_OK = 0,
    SLAMD_TIMEOUT = 1,      /* nothing is lost, and the client can be read on */
    SLAMD_FINISHED = 2,     /* the session's input ended */
    SLAMD_STOPPED = 3,      /* by a signal or a command */
    SLAMD_FAILED = 4,       /* slamd ended with the error in slamd_session.error */
    SLAMD_NEW_SESSION = 5,  /* another began before this one had ended; connect again for it */
    SLAMD_DISCONNECTED = 6, /* slamd went away, and its last Session never came */
    SLAMD_REFUSED = 7,      /* slamd does not admit this client, or the peer is not slamd */
    SLAMD_DAMAGED = 8,      /* the recording is cut short, or has lost frames */
    SLAMD_MALFORMED = 9,    /* a message does not follow slamd.proto */
    SLAMD_NO_TOPICS = 10,   /* the session has none of the topics asked for */
    SLAMD_BAD_FILE = 11,    /* it cannot be read, or is no recording that this release knows */
    SLAMD_BAD_ENDPOINT = 12,
    SLAMD_BAD_OPTIONS = 13,  /* also the key files that they name */
    SLAMD_NO_RESOURCES = 14, /* memory or descriptors */

    /* These come only from libslamd, in slamd/frontend.h. The first two are not final. */
    SLAMD_BUSY = 15,       /* the queue is full, and nothing was taken */
    SLAMD_BAD_INPUT = 16,  /* an image, an IMU sample or an argument was refused */
    SLAMD_BAD_CONFIG = 17, /* also the calibration */
    SLAMD_NO_DEVICE = 18,  /* none can do the work, or the last has failed */
    SLAMD_BAD_OUTPUT = 19  /* an endpoint or an output file */
} slamd_status;

/* Bits of a set. */
enum {
    SLAMD_TOPIC_FEATURES = 1 << 1,
    SLAMD_TOPIC_PYRAMID = 1 << 2,
    SLAMD_TOPIC_STEREO = 1 << 3,
    SLAMD_TOPIC_TRACKS = 1 << 4,
    SLAMD_TOPIC_POSE = 1 << 5,
    SLAMD_TOPIC_KEYFRAME = 1 << 6,
    SLAMD_TOPIC_IMAGES = 1 << 7,
    SLAMD_TOPIC_IMU = 1 << 8,
    SLAMD_TOPIC_DEPTH = 1 << 9
};

/* Start from zeros, which are the defaults. Nothing that it points to is kept. */
typedef struct slamd_options {
    /* slamd computes only what is subscribed to, so name what you read. The default is all that a recording
     * holds; live, it is all but pyramids, images and depth. */
    uint32_t topics;
    uint32_t fallback_topics; /* taken instead from a session that has none of `topics` */

    /* The rest is for slamd_connect alone. */
    const char *key;              /* the path of this client's NAME.key_secret, if slamd has keys */
    const char *server_key;       /* the path of slamd's NAME.key */
    int32_t queue;                /* messages that may wait here before slamd waits or drops; by default 16 */
    uint32_t takes_partial_start; /* not 0: also deliver the frames that were under way at joining */
    uint64_t takes_latest;        /* not 0: a newer frame replaces one that has not been taken */

    /* Not 0: one who joins in mid-run first gets the last keyframe, in a frame that has no other topic. It
     * does anyway if keyframes are its only topic. */
    uint32_t takes_last_keyframe;

    /* Not 0: the end of a session, or the loss of slamd, is no end here, and frames of later sessions follow.
     * The first of each has `jumped`, and its session has another id, unless it is the same replay. */
    uint32_t follows_restarts;
} slamd_options;

/* The rectified stereo camera. */
typedef struct slamd_rig {
    uint32_t width, height;
    double fx, fy, cx, cy, baseline;
    double rectified_from_left[9]; /* rotation from the physical left camera */
    const double *body_from_left;  /* [4][4], from the physical left camera to the frame of slamd_body */
    const double *imu_from_left;   /* [4][4]; NULL without an IMU */
    const double *imu_noise;       /* [4]: gyro and accel noise density, then their random walks */
    double imu_time_offset;        /* seconds, IMU time minus camera time, where its estimate starts */
    bool is_imu_time_offset_fixed;
} slamd_rig;

/* It and its rig keep their addresses until slamd_close, and are brought up to date by slamd_next. The
 * strings, which are never NULL, and the arrays that the rig points to last until the next slamd_next. */
typedef struct slamd_session {
    slamd_status state; /* SLAMD_OK while it runs; then SLAMD_FINISHED, SLAMD_STOPPED or SLAMD_FAILED */
    uint32_t topics;    /* those on offer */
    const slamd_rig *rig;
    const char *id, *slamd_version, *device, *config_yaml, *error;
    uint64_t frames_published, frames_skipped;
} slamd_session;

/* SURF or binary keypoints, strongest first, in OpenCV's conventions. */
typedef struct slamd_keypoints {
    uint32_t count, descriptor_length;
    const float *xy; /* [count][2] */
    const float *size, *angle, *response;
    const uint8_t *octave;
    const int8_t *laplacian;
    /* One of these three is sent, as [count][descriptor_length]; the others are NULL. */
    const float *descriptors;          /* of unit length */
    const int8_t *descriptors_i8;      /* round(127 * value) */
    const uint8_t *descriptors_binary; /* eight bits a byte, for the Hamming distance */
} slamd_keypoints;

typedef struct slamd_features {
    const slamd_keypoints *left, *right;
} slamd_features;

typedef struct slamd_level {
    uint32_t width, height;
    const float *intensity; /* [height][width], 0..1 */
    const float *dx, *dy;   /* NULL when gradients are off */
} slamd_level;

typedef struct slamd_pyramid {
    uint32_t left_count, right_count;
    const slamd_level *const *left, *const *right; /* finest first */
} slamd_pyramid;

typedef struct slamd_stereo {
    uint32_t count;
    const uint32_t *left_index; /* into the left keypoints, and checked against them if they came too */
    const float *uvu;           /* [count][3]: u left, v left, u right */
    const float *xyz;           /* [count][3], in the rectified left camera; NaN where disparity <= 0 */
} slamd_stereo;

typedef struct slamd_tracks {
    uint32_t count;
    const uint64_t *id;
    const float *uvu; /* [count][3]; u right is NaN where the right image has no match */
    const uint32_t *age;
    const float *sigma;   /* [count][3]: standard deviations of u, v and the disparity, in pixels */
    const float *v_right; /* the match's row in the right image; NaN where there is none */
} slamd_tracks;

/* The motion in a robot's terms. Its world starts where the body is at the start of the segment, and has z up
 * if there is an IMU. */
typedef struct slamd_body {
    double position[3];
    double orientation[4];                   /* quaternion x y z w, world from body */
    double velocity[3], angular_velocity[3]; /* m/s and rad/s, in the body's axes */
    double velocity_covariance[36];          /* of those two, in that order */
    bool uses_imu;                           /* if not, the rest is zero */
    double gyro_bias[3], accel_bias[3];      /* in the IMU's axes */
    double imu_time_offset;                  /* seconds, IMU time minus camera time */
} slamd_body;

typedef struct slamd_finding {
    const char *code; /* a fixed word for programs; later releases may add more */
    const char *text; /* the cause and the remedy, for people */
} slamd_finding;

/* Of the physical left camera, in that camera's frame at the start of the segment. */
typedef struct slamd_pose {
    double position[3];
    double orientation[4]; /* quaternion x y z w, world from camera */
    double covariance[36]; /* of the step from the frame before or, in a keyframe, from the keyframe before */
    uint32_t inliers, segment;
    bool is_lost; /* the pose is a prediction */
    bool is_keyframe;
    const slamd_body *body;
    uint32_t finding_count;
    const slamd_finding *const *findings; /* what is wrong at this frame */

    /* The estimated error of the rig that is still in this frame's right coordinates. */
    const double *right_rotation; /* [3]: rotation vector, true right camera from the nominal one */
    double disparity_offset;      /* pixels, to subtract from every disparity */
    const double *lens_error;     /* [5]: as slamd.proto says */
} slamd_pose;

typedef struct slamd_keyframe {
    uint64_t number;
    const slamd_pose *pose;
    const slamd_tracks *tracks;
    const slamd_keypoints *keypoints; /* of the left image; NULL if the run has no features */
    const slamd_stereo *stereo;       /* NULL if the run has no stereo */
} slamd_keyframe;

typedef struct slamd_images {
    uint32_t width, height;
    const uint8_t *left, *right; /* [height][width], grey; an RGB-D camera's `right` is NULL */
} slamd_images;

/* The samples that came since the frame before, in that order, in the IMU's axes and by its clock. */
typedef struct slamd_imu {
    uint32_t count;
    const int64_t *time_ns;
    const double *gyro;  /* [count][3], rad/s */
    const double *accel; /* [count][3], m/s^2, gravity included */
} slamd_imu;

#define SLAMD_DISPARITY_SCALE 64 /* units to a pixel */
#define SLAMD_DISPARITY_UNKNOWN 65535

/* Dense disparity of the rectified left image. */
typedef struct slamd_depth {
    uint32_t width, height;
    const uint16_t *disparity; /* [height][width] */
} slamd_depth;

/* It and all its arrays last until the next slamd_next or slamd_close. */
typedef struct slamd_frame {
    uint64_t index;
    int64_t time_ns;
    const slamd_session *session;

    uint32_t topics;  /* those that it has; the others are NULL below */
    uint32_t missing; /* those that were due, and were lost */
    uint64_t gap;     /* indices between the frame before and this; keyframes, if they are the only topic */
    bool jumped;      /* after a seek or a loop's wrap: the index went back, or the segment is new */

    const slamd_features *features;
    const slamd_pyramid *pyramid;
    const slamd_stereo *stereo;
    const slamd_tracks *tracks;
    const slamd_pose *pose;
    const slamd_keyframe *keyframe;
    const slamd_images *images;
    const slamd_imu *imu;
    const slamd_depth *depth;
} slamd_frame;

/* These two are inline, so that they serve libslamd's frames too. The rig is `frame->session->rig`. */

/* Fills [height][width] with depths along z: NaN where unknown, and infinite where the disparity is 0. */
static inline void slamd_depth_metres(const slamd_depth *depth, const slamd_rig *rig, float *metres) {
    float product = (float)(rig->fx * rig->baseline * SLAMD_DISPARITY_SCALE);
    for (size_t i = 0; i < (size_t)depth->width * depth->height; i++) {
        uint16_t disparity = depth->disparity[i];
        metres[i] = disparity == SLAMD_DISPARITY_UNKNOWN ? NAN
                    : disparity == 0                     ? INFINITY
                                                         : product / (float)disparity;
    }
}

/* Writes a point in the rectified left camera for each pixel that has a finite depth, row by row, and returns
 * their number. `xyz` has room for [height * width][3]. `pixels`, unless NULL, gets each point's index in the
 * image. */
static inline size_t slamd_depth_points(const slamd_depth *depth, const slamd_rig *rig, float *xyz,
                                        uint32_t *pixels) {
    size_t count = 0;
    for (uint32_t v = 0, pixel = 0; v < depth->height; v++) {
        for (uint32_t u = 0; u < depth->width; u++, pixel++) {
            uint16_t disparity = depth->disparity[pixel];
            if (disparity == 0 || disparity == SLAMD_DISPARITY_UNKNOWN)
                continue;
            double z = rig->fx * rig->baseline * SLAMD_DISPARITY_SCALE / disparity;
            xyz[3 * count] = (float)((u - rig->cx) * z / rig->fx);
            xyz[3 * count + 1] = (float)((v - rig->cy) * z / rig->fy);
            xyz[3 * count + 2] = (float)z;
            if (pixels)
                pixels[count] = pixel;
            count++;
        }
    }
    return count;
}

typedef struct slamd_client slamd_client;

/* For bindings. The size tells which release's options these are. */
SLAMD_API slamd_status slamd_connect_sized(const char *endpoint, const slamd_options *options,
                                           size_t options_bytes, slamd_client **client);
SLAMD_API slamd_status slamd_open_recording_sized(const char *path, const slamd_options *options,
                                                  size_t options_bytes, slamd_client **client);

/* Both set `*client` even if they fail, for slamd_explain and slamd_close, and slamd_next then repeats the
 * failure. `options` may be NULL. slamd_connect returns at once, and slamd may start later. */
static inline slamd_status slamd_connect(const char *endpoint, const slamd_options *options,
                                         slamd_client **client) {
    return slamd_connect_sized(endpoint, options, sizeof *options, client);
}

static inline slamd_status slamd_open_recording(const char *path, const slamd_options *options,
                                                slamd_client **client) {
    return slamd_open_recording_sized(path, options, sizeof *options, client);
}

/* Waits for the next frame, which is NULL unless the result is SLAMD_OK. A final status comes after all the
 * frames before it, and the socket or file is closed by then. A time-out of 0 takes only what has arrived. A
 * signal does not end the wait, and a recording never times out. */
SLAMD_API slamd_status slamd_next(slamd_client *client, int timeout_ms, const slamd_frame **frame);

/* The newest Session, which is waited for if none has come. Once one has, this is always SLAMD_OK. */
SLAMD_API slamd_status slamd_wait_session(slamd_client *client, int timeout_ms,
                                          const slamd_session **session);

/* The cause and cure of the latest status that was not SLAMD_OK, valid until the client's next use. */
SLAMD_API const char *slamd_explain(const slamd_client *client);

SLAMD_API void slamd_close(slamd_client *client); /* accepts NULL */

/* The release of the library that is running, such as "0.1.0". */
SLAMD_API const char *slamd_client_version(void);

#ifdef __cplusplus
}
#endif
