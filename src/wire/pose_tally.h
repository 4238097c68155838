/* Counts LOST poses, and the poses with each finding. A zeroed struct is ready. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/byte_view.h"

/* A later release may have more codes, and a file may hold any. Those past the limit count as "other". */
enum { TALLY_MAX_CODES = 16, TALLY_CODE_BYTES = 32, TALLY_TEXT_BYTES = 1200 };

typedef struct finding_tally {
    char code[TALLY_CODE_BYTES]; /* with '?' for all but ASCII letters, digits and '_' */
    uint64_t count;
    uint64_t last_pose; /* `pose_count` when it was last seen */
} finding_tally;

typedef struct pose_tally {
    uint64_t pose_count, lost_count;
    bool is_last_lost;
    int code_count;
    finding_tally findings[TALLY_MAX_CODES]; /* in the order of their first appearance */
} pose_tally;

void pose_tally_add(pose_tally *tally, bool is_lost);

/* For the pose that was added last, which counts once for each code. */
void pose_tally_add_finding(pose_tally *tally, const char *code);

/* Both of the above for an encoded Pose. One that cannot be parsed is not counted. */
void pose_tally_add_message(pose_tally *tally, byte_view message);

/* Adds the counts of poses that came later. */
void pose_tally_merge(pose_tally *tally, const pose_tally *later);

/* Writes "; findings: imu in 3 frames, frozen in 1 frame", or nothing if there was none. Returns `text`. */
const char *pose_tally_format_findings(const pose_tally *tally, char text[TALLY_TEXT_BYTES]);
