#include "source/stream/shots.h"

#include <string.h>

#define MAX_MISSED (1 << 24) /* a larger step is a counter that stands still or has started again */

static void line_pop(frame_line *line, shot *shot, int device) {
    shot->has[device] = true;
    shot->frames[device] = line->frames[0];
    memmove(line->frames, line->frames + 1, (size_t)--line->count * sizeof *line->frames);
    uint32_t missed = shot->frames[device].sequence - line->sequence - 1;
    line->missed += line->has_sequence && missed <= MAX_MISSED ? missed : 0;
    line->sequence = shot->frames[device].sequence;
    line->has_sequence = true;
}

/* The device whose oldest frame will get no partner; -1 if neither, as far as is known. */
static int find_orphan(const shots *shots) {
    const frame_line *left = &shots->lines[LEFT], *right = &shots->lines[RIGHT];
    if (left->count && right->count) {
        int64_t lead_ns = right->frames->stamp_ns - left->frames->stamp_ns;
        return lead_ns > shots->tolerance_ns ? LEFT : -lead_ns > shots->tolerance_ns ? RIGHT : -1;
    }
    /* This also clears a frame that is stranded in the future because the clock has stepped back. */
    return left->count > left->patience ? LEFT : right->count > right->patience ? RIGHT : -1;
}

bool shots_next(shots *shots, shot *shot) {
    *shot = (struct shot){0};
    int orphan = shots->device_count == SIDES ? find_orphan(shots) : -1;
    if (orphan >= 0) {
        line_pop(&shots->lines[orphan], shot, orphan);
        return true;
    }
    if (!shots->lines[LEFT].count || !shots->lines[shots->device_count - 1].count)
        return false;
    *shot = (struct shot){.is_whole = true, .missed = INT64_MAX, .newer = VIDEO_MAX_FRAME};
    for (int device = 0; device < shots->device_count; device++) {
        frame_line *line = &shots->lines[device];
        line_pop(line, shot, device);
        /* What only one device missed has been counted, as the other's orphan. */
        shot->missed = line->missed < shot->missed ? line->missed : shot->missed;
        shot->newer = line->count < shot->newer ? line->count : shot->newer;
        line->missed = 0;
    }
    return true;
}
