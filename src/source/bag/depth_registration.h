/* What a bag's messages say of whether its depth is registered to its images. Private to bag. */
#pragma once

#include "source/bag/contents.h"

/* Fails with ERROR_INPUT if the two topics' CameraInfo are of different cameras, and warns if only their
 * frames differ. */
bool depth_registration_check(const bag *bag, const image sizes[SIDES], error *error);
