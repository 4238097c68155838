/* The rendered sample: a stereo camera and an IMU on a closed loop through a courtyard, or on a given flight
 * through a room, with exact poses. The pixels depend on the rig, the effects, the flight and the frame's
 * index alone. Once open it is read-only, so many threads may render at once. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "camera/rig.h"
#include "image/image.h"
#include "source/sample/flight.h"
#include "source/sample/inertial.h"
#include "source/sample/sensor.h"

#define SAMPLE_RATE_HZ 20
#define SAMPLE_IMU_PER_FRAME (INERTIAL_RATE_HZ / SAMPLE_RATE_HZ)

typedef struct sample sample;

/* What makes it harder to follow. A zeroed one has clean images, and an IMU with a cheap part's errors. */
typedef struct sample_effects {
    sensor sensor;
    int64_t shutter_ns; /* the exposure time, for motion blur; a frame's time is its middle */
    int hole_percent;   /* of a depth image */
    bool has_mover;     /* in the courtyard only */
    bool has_exact_imu;
} sample_effects;

/* The rig for a config that gives none: New College's. */
rig sample_default_rig(void);

/* Frames in one lap. The frame after the last is the first again. */
int64_t sample_lap_frames(void);

/* On failure returns NULL and fills `error`. */
sample *sample_open(const rig *rig, error *error);
sample *sample_open_with(const rig *rig, sample_effects effects, error *error);
/* Borrows the flight until it is closed. NULL gives the lap. */
sample *sample_open_flight(const rig *rig, sample_effects effects, const flight *flight, error *error);
void sample_close(sample *sample); /* accepts NULL */

/* Fills one side's image, which has the rig's size. Allocates nothing. */
void sample_render(const sample *sample, int64_t index, int side, const image *target);

/* The left camera's exact depth in metres, a float for each pixel; infinite where it sees nothing. */
void sample_render_depth(const sample *sample, int64_t index, float *depths_m);

/* The left camera at `index` in the frame of the left camera at index 0: [R | t], 3x4, row by row. */
void sample_pose(const sample *sample, int64_t index, double world_from_camera[12]);

/* The IMU's frame is the body's. On the lap, that is at the left camera, with x forward and z up. */
pose sample_body_from_left(const sample *sample);

typedef struct sample_imu_reading {
    int64_t time_ns;          /* from frame 0 */
    double gyro[3], accel[3]; /* rad/s and m/s^2 */
} sample_imu_reading;

/* The simulated IMU's readings after frame `index` - 1, of which the last has the time of frame `index`.
 * Returns their count, which is 1 for frame 0. Let `index` count on over laps: the motion repeats, and the
 * noise and the biases go on. Allocates nothing. */
int sample_imu(const sample *sample, int64_t index, sample_imu_reading readings[SAMPLE_IMU_PER_FRAME]);

/* The truth at the IMU's reading `number`, from 0, in a world whose z is up. */
inertial_state sample_state(const sample *sample, int64_t number);
