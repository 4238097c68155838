#include "source/bag/depth_topics.h"

#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "camera/camera_names.h"

/* A depth camera's namespace may well be called depth_camera, so a part must be named for depth alone, or be
 * the last. Azure Kinect's rgb_to_depth is its colour as the depth camera sees it. */
bool depth_topics_is_depth(const bag_topic *topic) {
    static const char *const parts[] = {"/depth/",          "/depth_0/",    "aligned_depth",
                                        "depth_registered", "depth_to_rgb", "depth_image"};
    const char *name = topic->name, *last = strrchr(name, '/');
    bool is_named =
        strcasestr(last ? last : name, "depth") || strncasecmp(name, "depth/", strlen("depth/")) == 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        is_named |= strcasestr(name, parts[i]) != NULL;
    return is_named;
}

static bool is_colour(const char *name) {
    return name_has(name, "color") || name_has(name, "colour") || name_has(name, "rgb");
}

int depth_topics_fit(const bag_topic *colour, const bag_topic *depth) {
    const char *name = depth->name;
    bool is_registered = name_has(name, "aligned") || name_has(name, "registered") || name_has(name, "to");
    bool is_for_infrared = is_registered && strcasestr(name, "infra");
    /* The infrared camera is the one that unregistered depth is seen from. */
    bool suits = strcasestr(colour->name, "infra") || name_has(colour->name, "ir")
                     ? is_for_infrared || !is_registered
                     : is_registered && !is_for_infrared;
    return 16 * is_colour(colour->name) + 8 * suits + 4 * (depth->kind == KIND_IMAGE) +
           2 * (name_is_rectified(colour->name) == name_is_rectified(name)) + !name_has(name, "raw");
}
