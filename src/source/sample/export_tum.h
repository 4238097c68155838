/* What TUM RGB-D's layout has beyond the images: depth, lists and the truth. */
#pragma once

#include "source/sample/export_euroc.h"

/* Ended by one without a name. */
extern const export_text export_tum_texts[];

/* The path of a frame's image or depth from the dataset's folder. The caller frees it. */
char *export_tum_name(const export_plan *plan, int64_t index, int side);

/* Renders a frame's depth, with the plan's holes, into a PNG file. */
bool export_tum_write_depth(const export_plan *plan, const sample *sample, int64_t index, const char *path,
                            error *error);
