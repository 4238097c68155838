/* The rectified stereo camera that Session.rig publishes, and how its images are made from the input's. */
#pragma once

#include <stdbool.h>

#include "camera/lens.h"
#include "camera/rotation.h"
#include "image/image.h"

/* A body at the camera, with x forward and z up. */
#define BODY_AT_CAMERA ((pose){.rotation = {0, 0, 1, -1, 0, 0, 0, -1, 0}})

#define VIRTUAL_BASELINE_M                                                                                   \
    0.08 /* about a Kinect's, so that its disparities are as exact as a stereo rig's                         \
          */

/* For messages about depth that is not registered to the image. */
#define REGISTRATION_CURE                                                                                    \
    "set the driver's align_depth.enable (RealSense), depth_registration (OpenNI, Orbbec) or "               \
    "stereo.i_align_depth (OAK), or take Azure Kinect's depth_to_rgb"

#define IMU_MAX_OFFSET_S 4e9 /* one clock may count from 1970, and the other from its start */

/* An IMU's noise, as Kalibr gives it. */
typedef struct imu_noise {
    double gyro_density, accel_density; /* rad/s and m/s^2, over the root of a hertz */
    double gyro_walk, accel_walk;       /* rad/s^2 and m/s^3, likewise */
} imu_noise;

typedef struct imu_calibration {
    bool is_present; /* the run has an IMU and may use it; if not, the rest is unused */
    pose from_left;  /* from the physical left camera */
    imu_noise noise;
    double time_offset_s;      /* IMU time minus camera time */
    bool is_time_offset_fixed; /* else it is only where the estimate starts */
    bool is_optional;          /* a program may push samples or not, so none at all is no fault */
    bool is_assumed_at_body;   /* from_left is body_from_left until the IMU's own file says otherwise */
} imu_calibration;

typedef struct rig {
    int width, height;     /* of the rectified images */
    double fx, fy, cx, cy; /* pixels, with pixel centres at whole numbers */
    double baseline_m;
    bool has_depth; /* it is an RGB-D camera: the right input is depth, as the left camera sees it */
    double rectified_from_left[9]; /* rotation from the physical left camera, row by row */
    pose body_from_left;           /* from the physical left camera to the frame of Pose.body */
    imu_calibration imu;

    bool is_raw;    /* the input's images must be resampled; if not, the rest is unused */
    bool is_region; /* the calibration says that they are a part of the sensor */
    struct rig_input {
        int width, height;
        lens lens;
        double to_rectified[9]; /* the rotation from the camera that the lens describes */
    } inputs[SIDES];
} rig;

/* The size of that side's images as they come. It has their format, and no pixels. */
image rig_input_size(const rig *rig, int side);

/* For a raw rig: where rectified pixel (x, y) lies in that side's input image, possibly outside it. False if
 * the lens cannot see that direction. The same bits on every machine. */
bool rig_raw_position(const rig *rig, int side, double x, double y, double raw[2]);
