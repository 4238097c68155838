/* The V4L2 devices of a stereo camera: one whose frames hold both sides, or one a side. One thread at a time.
 */
#pragma once

#include "source/source_info.h"
#include "source/stream/v4l2_device.h"

typedef struct camera_devices {
    int count;
    v4l2_device devices[SIDES];
    image_split split; /* of each device's frames */
    char *name;        /* for messages */
} camera_devices;

bool camera_devices_probe(const source_settings *settings);

/* Opens and configures them for the config's rig, and fills `info`. Close them after a failure too. */
bool camera_devices_open(camera_devices *camera, const config *config, source_info *info, error *error);
void camera_devices_close(camera_devices *camera);

/* Closes the devices, so that they get the same device numbers when they are reconnected. */
void camera_devices_release(camera_devices *camera);

/* After a release: the same cameras, configured as before. */
bool camera_devices_reopen(camera_devices *camera, error *error);

bool camera_devices_start(camera_devices *camera, error *error);

/* Whether the last failure was that a device is not there. */
bool camera_devices_are_absent(const camera_devices *camera);
