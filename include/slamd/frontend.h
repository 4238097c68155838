/* libslamd: slamd's front end inside a program, which hands it frames and takes their results.
 *
 * A result is the client library's slamd_frame; link -lslamd-client only to call that library's functions.
 * The library never prints, exits or handles a signal, and front ends share nothing. A call leaves its
 * thread's current CUDA device as it was. Any thread may call a front end, but one at a time takes its
 * frames, and no call may overlap slamd_frontend_close. */
#pragma once

#include "slamd/client.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SLAMD_DEFAULT_QUEUE 4
#define SLAMD_MAX_QUEUE 64
#define SLAMD_MAX_WAITING 16 /* images of one camera that may wait for partners */

typedef enum slamd_log_level { SLAMD_LOG_INFO = 0, SLAMD_LOG_WARNING = 1 } slamd_log_level;

/* Start from zeros, which are the defaults. */
typedef struct slamd_frontend_options {
    /* Gets a line at a time, without a newline, on any thread. It must not call the front end. NULL: no log.
     */
    void (*log)(void *context, slamd_log_level level, const char *message);
    void *log_context;
    uint32_t topics; /* SLAMD_TOPIC_ bits to compute; by default all but pyramids and images */
    int32_t queue;   /* frames that may be in flight: pushed, and not yet taken */
    bool is_live;    /* the frames come from a camera, so `publish.when_slow: auto` drops and does not wait */
    bool awaits_description; /* the config need not give the rig: slamd_frontend_describe will */
} slamd_frontend_options;

/* One camera's image. Members that do not apply are zero. */
typedef struct slamd_image {
    const void *data; /* the top row's first pixel, or a file's first byte */
    uint32_t width, height;
    ptrdiff_t
        stride; /* bytes from a row to the one below it, which may be negative; 0 if rows have no padding */
    /* As ROS names it, such as "mono16", "bgr8" or "bayer_rggb8"; NULL is "mono8". For a PNG or JPEG file it
     * is a CompressedImage's format, such as "png", and the width and height may be 0. */
    const char *encoding;
    size_t size; /* bytes from `data` on. A file needs it; pixels are checked against it unless it is 0 */
    bool is_big_endian; /* for samples of more than 8 bits */
    /* It is an RGB-D camera's depth, registered to the left image, in the right one's place: "16UC1" or
     * "mono16" in millimetres, or "32FC1" in metres, unless `source.depth_scale` is set; or a file of those,
     * such as "16UC1; compressedDepth". The first frame decides whether a front end takes depth. */
    bool is_depth;
    /* `data` is CUDA memory, of any GPU, whichever device slamd computes on. It must hold pixels, not a file.
     */
    bool is_on_gpu;
    /* With `is_on_gpu`, a cudaStream_t: the pixels are read after the work that is queued there. NULL is the
     * legacy default stream of the GPU that holds them. */
    void *cuda_stream;
} slamd_image;

/* The fields of ROS's sensor_msgs/CameraInfo. */
typedef struct slamd_camera_info {
    uint32_t width, height;
    const char *distortion_model;
    const double *d;
    size_t d_count;
    double k[9], r[9], p[12];
    uint32_t binning[2], roi_offset[2], roi_size[2]; /* x, y */
} slamd_camera_info;

/* What a program knows of its sensors, left camera first. Any member may be NULL. */
typedef struct slamd_description {
    const slamd_camera_info *infos[2]; /* unused if the config gives the cameras */
    const char *info_topics[2];        /* for messages */
    const char *image_topics[2];       /* as in a bag, the word `rect` marks rectified images */
    const double *body_from_left;      /* 4x4, row by row. It replaces the config's */
    const double *imu_from_left; /* likewise, but used only if the config and its calibration have none */
} slamd_description;

typedef struct slamd_frontend slamd_frontend;

/* `config` is YAML text, or the path of a config. `options` may be NULL. It sets `*frontend` even if it
 * fails, for slamd_frontend_explain and slamd_frontend_close. If neither the config nor its calibration
 * states the images' size, the first frame gives it, and the device and the outputs are opened only then. */
SLAMD_API slamd_status slamd_frontend_open(const char *config, const slamd_frontend_options *options,
                                           slamd_frontend **frontend);

/* With the option `awaits_description`, this gives the rig, and opens the device and the outputs for images
 * like these, which it does not track. It is SLAMD_BAD_INPUT while the description lacks a part that the
 * config does not have. Once it has succeeded it only compares, and SLAMD_BAD_INPUT says that the rig has
 * changed: a session has one rig, so open a new front end. */
SLAMD_API slamd_status slamd_frontend_describe(slamd_frontend *frontend, const slamd_description *description,
                                               const slamd_image *images, size_t image_count);

/* Computes only these of the options' topics, from the next frame on. */
SLAMD_API slamd_status slamd_frontend_select(slamd_frontend *frontend, uint32_t topics);

/* Counts frames that the program has left out, so that they show in `index`, `gap` and `frames_skipped`. */
SLAMD_API slamd_status slamd_frontend_skip(slamd_frontend *frontend, uint32_t count);

/* Angular velocity in rad/s and acceleration in m/s^2. Push a sample before the frames that follow it in
 * time, but at most a second before: the odometry leaves out one that is farther ahead. */
SLAMD_API slamd_status slamd_frontend_push_imu(slamd_frontend *frontend, int64_t time_ns,
                                               const double gyro[3], const double accel[3]);

/* A frame: one image for each camera, left first, or with `source.split` one that holds both. It returns once
 * the pixels may be reused. With the queue full, it takes nothing and is SLAMD_BUSY. */
SLAMD_API slamd_status slamd_frontend_push(slamd_frontend *frontend, int64_t time_ns,
                                           const slamd_image *images, size_t image_count);

/* The same for cameras whose images come apart: 0 is the left and 1 the right or the depth. Images within
 * `source.pair_tolerance_ms` make a frame, at the left one's time. One that gets no partner is skipped. */
SLAMD_API slamd_status slamd_frontend_push_image(slamd_frontend *frontend, uint32_t camera, int64_t time_ns,
                                                 const slamd_image *image);

/* Waits for the oldest frame in flight, which lasts until the next is asked for, and is NULL unless the
 * result is SLAMD_OK. A final status comes after all the frames before it. With none in flight, SLAMD_FOREVER
 * waits for another thread's push; if this thread made the last push, it is SLAMD_TIMEOUT at once. */
SLAMD_API slamd_status slamd_frontend_next(slamd_frontend *frontend, int timeout_ms,
                                           const slamd_frame **frame);

/* Push and next in one, which is the fastest way: the calling thread does the work, and results are not
 * copied. So the frame lasts only until the next push, or through one more track. It is SLAMD_BUSY if a frame
 * is in flight. The time-out bounds only a wait for the config's outputs, after which slamd_frontend_next
 * gives the frame. */
SLAMD_API slamd_status slamd_frontend_track(slamd_frontend *frontend, int64_t time_ns,
                                            const slamd_image *images, size_t image_count, int timeout_ms,
                                            const slamd_frame **frame);

/* How many frames are pushed and not yet taken. */
SLAMD_API int slamd_frontend_in_flight(slamd_frontend *frontend);

/* Waits until every frame in flight is finished, and has gone to the config's outputs. Each can then be taken
 * without a wait. */
SLAMD_API slamd_status slamd_frontend_flush(slamd_frontend *frontend);

/* The next frame starts a segment: its pose is the origin. */
SLAMD_API slamd_status slamd_frontend_new_segment(slamd_frontend *frontend);

/* Flushes, ends the session and completes the output files. SLAMD_OK says that those are whole. After the
 * frames in flight, slamd_frontend_next is then SLAMD_FINISHED. */
SLAMD_API slamd_status slamd_frontend_finish(slamd_frontend *frontend);

/* From now on nothing waits for a subscriber or a pipe, and the session will end as SLAMD_STOPPED. It does
 * not wait, so another thread can use it to end a flush or a finish. */
SLAMD_API void slamd_frontend_stop(slamd_frontend *frontend);

/* True until the session has ended or failed. SLAMD_TIMEOUT, SLAMD_BUSY and SLAMD_BAD_INPUT leave it so; any
 * other status but SLAMD_OK is final, and later calls repeat it. */
SLAMD_API bool slamd_frontend_is_usable(slamd_frontend *frontend);

/* The cause and cure of this thread's latest status that was not SLAMD_OK. It lasts until this thread's next
 * one. */
SLAMD_API const char *slamd_frontend_explain(const slamd_frontend *frontend);

/* As slamd_frame.session, for the thread that takes frames. NULL while the images' size is not known. */
SLAMD_API const slamd_session *slamd_frontend_session(slamd_frontend *frontend);

/* Every setting in effect, as YAML that loads to the same config. NULL if it could not be loaded. */
SLAMD_API const char *slamd_frontend_config(const slamd_frontend *frontend);

/* Finishes, if that has not been done, and logs a failure of it. Accepts NULL. */
SLAMD_API void slamd_frontend_close(slamd_frontend *frontend);

/* The release of the library that is running, such as "0.1.0". */
SLAMD_API const char *slamd_frontend_version(void);

/* Pairs as slamd_frontend_push_image does, but by times alone, for a program that keeps the images itself in
 * order to hold or drop pairs. One thread at a time. */
typedef struct slamd_pairer slamd_pairer;

/* The tolerance is as `source.pair_tolerance_ms`, and negative for `auto`. With `is_depth`, camera 1 gives
 * depth images. NULL if memory is out. */
SLAMD_API slamd_pairer *slamd_pairer_open(double tolerance_ms, bool is_depth);

/* Notes an image of camera 0 or 1. Fills in both times of each pair that is now complete, oldest first, and
 * returns their number, or -1 for a wrong argument. Images that came before one of a pair get no partner. */
SLAMD_API int slamd_pairer_add(slamd_pairer *pairer, uint32_t camera, int64_t time_ns,
                               int64_t pairs_ns[SLAMD_MAX_WAITING][2]);

SLAMD_API void slamd_pairer_close(slamd_pairer *pairer); /* accepts NULL */

#ifdef __cplusplus
}
#endif
