/* What a calibration format provides. Each is one file in formats/, and one row in calibration.c's table. */
#pragma once

#include "camera/camera_pair.h"
#include "camera/rig.h"
#include "camera/stereo_model.h"
#include "camera/syntax/syntax.h"

typedef struct calibration_input {
    int count;
    const text_file *files;
    field roots[CALIBRATION_MAX_FILES]; /* for a format with `load` */
    const calibration_options *options;
} calibration_input;

typedef struct calibration_format {
    const char *name;          /* for messages */
    bool has_numbered_cameras; /* so that camera.pair can choose among them */
    int min_files, max_files;
    /* True for a damaged file of this format too, so that `read` can say what is wrong with it. */
    bool (*recognise)(const text_file *file);
    /* One of camera/syntax/syntax.h, or NULL for a format of labelled lines. */
    bool (*load)(const text_file *file, yaml_document_t *document, error *error);
    bool (*read)(const calibration_input *input, stereo_model *stereo, error *error);
    /* Optional. For an RGB-D camera, it reads one file's left camera in place of `read`. */
    bool (*read_one)(const calibration_input *input, stereo_model *stereo, error *error);
    /* Optional, and called after `read`. Fills the rig's body and IMU as far as the files give them. */
    bool (*read_mounting)(const calibration_input *input, rig *rig, error *error);
    /* Optional: the cameras with their topics and their order, as far as the file can be read. */
    void (*list_cameras)(const field *root, camera_list *list);
} calibration_format;

/* Leaves `noise` as it is if the section has none of the four figures. */
bool imu_noise_read(const field *section, imu_noise *noise, error *error);

/* 0 if the key is missing. */
bool imu_offset_read(field offset, double unit_s, double *offset_s, error *error);

/* Makes the IMU the rig's body too. */
void rig_set_imu(rig *rig, const pose *imu_from_left);

extern const calibration_format calibration_basalt, calibration_depthai, calibration_euroc,
    calibration_kalibr, calibration_kitti, calibration_kitti_raw, calibration_middlebury, calibration_opencv,
    calibration_opencv_xml, calibration_orb_slam, calibration_ros, calibration_ros_ost, calibration_scavislam,
    calibration_stella, calibration_vins, calibration_zed;
