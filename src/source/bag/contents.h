/* What a bag's messages mean: they are ROS's, or slamd's own. Private to bag. */
#pragma once

#include "config/config.h"
#include "source/bag/stamps.h"
#include "source/inventory.h"
#include "source/recording_codec.h"

typedef struct bag bag;

typedef struct contents {
    /* Fills the bag's topics and stamps, and the inventory, whose `message` fields index the stamps. */
    bool (*list)(bag *bag, inventory *inventory, error *error);
    bool (*resolve_rig)(bag *bag, const char *image_name, const image sizes[SIDES], rig *rig, error *error);
    decode_status (*decode)(const bag *bag, byte_view message, const char *name, int side,
                            image_decoder *decoder, image *target, error *error);
} contents;

struct bag {
    const char *path;
    const config *config;
    const recording_codec *codec;
    bag_reader *reader;
    const inventory *inventory; /* the caller's */
    const contents *contents;
    const bag_topic *topics[SIDES];
    stamp_list stamps;
    double recorded_focal_baseline; /* a recording's fx times its baseline; any until its rig is read */
};

extern const contents contents_ros, contents_recording;

/* Adds the image of one of the bag's stamps. */
void bag_list_image(const bag *bag, size_t message, image_list *list);
