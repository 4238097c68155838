/* What a check makes of the pairs that it has played: its counts, its figures, its verdict, and the pair that
 * shows them. */
#pragma once

#include "daemon/check/check_findings.h"
#include "daemon/check/stereo_figures.h"
#include "frontend/frontend.h"

/* The latest pair that has stereo matches or a lasting fault or, while there is none, the latest. */
typedef struct example_pair {
    image images[SIDES];     /* rectified; without pixels until a result has had OUTPUT_IMAGES */
    disparity_map disparity; /* without values until a result has had OUTPUT_DEPTH */
    bool has_matches;
    motion_results motion;
    survey survey; /* empty unless the set-up is at fault in this pair */
    image_grid fixed_pattern;
} example_pair;

typedef struct assessment {
    rig rig;
    bool needs_poses; /* if not, a pair with good stereo matches is sound even when it is LOST */
    uint64_t first_index, last_index;
    int64_t played_count, lost_count;
    int64_t judged_count;         /* from the first pair on which showed whether the sides fit */
    const char *setup_fault_code; /* of the finding that would stop a run, or NULL */
    check_findings findings;
    stereo_figures figures;
    example_pair example;
} assessment;

assessment *assessment_open(const rig *rig, bool needs_poses);
void assessment_close(assessment *assessment); /* accepts NULL */

/* `tracker` has just made the report. False, with `error` filled, if the example pair cannot be had. */
bool assessment_add(assessment *assessment, const frame_report *report, const tracker *tracker, error *error);

/* The finding that lasts, or NULL. */
const check_finding *assessment_fault(const assessment *assessment);
