#include "odometry/health/depth_health.h"

#include <stdlib.h>

#include "camera/rig.h"
#include "device/exact.h"
#include "odometry/health/findings.h"

/* Samples with a depth: under the first there is none to speak of, and under the second that explains a loss.
 */
enum { LEAST_KNOWN = DEPTH_SAMPLES / 100, FEW_KNOWN = DEPTH_SAMPLES / 5 };

/* Two disparities differ clearly if by more than this part of the larger. */
enum { CLEAR_DIVISOR = 20 };

/* A simulator's depth repeats at rest, and so is right until the points have moved by this much. */
#define STALE_PX 1.5

/* Pairing by time gives two frames one depth image now and then, which is no fault. */
enum { REPORTED_REPEATS = 2 };

typedef struct sample_counts {
    int known, changed, clearly_changed;
    int low, high;
} sample_counts;

static sample_counts samples_renew(uint16_t samples[DEPTH_SAMPLES], const image *depth) {
    sample_counts counts = {.low = DISPARITY_UNKNOWN};
    for (int i = 0; i < DEPTH_SAMPLES; i++) {
        int x = (2 * (i % DEPTH_SAMPLE_SIDE) + 1) * depth->width / (2 * DEPTH_SAMPLE_SIDE),
            y = (2 * (i / DEPTH_SAMPLE_SIDE) + 1) * depth->height / (2 * DEPTH_SAMPLE_SIDE);
        int before = samples[i], now = samples[i] = image_disparities(depth)[y * depth->width + x];
        counts.changed += now != before;
        if (now == DISPARITY_UNKNOWN)
            continue;
        counts.known++;
        counts.clearly_changed +=
            before != DISPARITY_UNKNOWN && abs(now - before) > int_max(now, before) / CLEAR_DIVISOR;
        counts.low = int_min(counts.low, now);
        counts.high = int_max(counts.high, now);
    }
    return counts;
}

bool depth_health_examine(depth_health *health, const image pair[SIDES], bool is_first, bool is_moving) {
    sample_counts counts = samples_renew(health->samples, &pair[RIGHT]);
    /* A simulator's flat wall has the same depth from every place along it. */
    bool has_relief = counts.known >= LEAST_KNOWN && counts.high - counts.low > counts.high / CLEAR_DIVISOR;
    health->repeat_count = !is_first && has_relief && counts.changed == 0
                               ? int_min(health->repeat_count + 1, REPORTED_REPEATS)
                               : 0;
    if (health->repeat_count == 0)
        health->moved_px = (twist){{0}};
    health->known_count = counts.known;
    health->has_moved = !is_first && counts.known >= FEW_KNOWN && 3 * counts.clearly_changed > counts.known;
    health->is_stale = health->repeat_count > 0 &&
                       (is_moving || twist_dot(&health->moved_px, &health->moved_px) > STALE_PX * STALE_PX);
    if (counts.known >= FEW_KNOWN && health->repeat_count == 0)
        registration_check_add(&health->registration, pair, health->flow_px);
    return counts.known >= LEAST_KNOWN && !health->is_stale;
}

void depth_health_note_step(depth_health *health, const twist *step_px) {
    health->flow_px = sqrt(twist_dot(step_px, step_px));
    for (int i = 0; health->repeat_count > 0 && i < 6; i++)
        health->moved_px.at[i] += step_px->at[i];
}

void depth_health_report(const depth_health *health, pose_estimate *pose) {
    if (health->is_stale && health->repeat_count >= REPORTED_REPEATS)
        findings_add(
            pose, FINDING_FROZEN,
            "the depth did not change, though the rig has moved, so it is not used; check the camera, its "
            "cable and its driver, or how the recording was made");
    if (health->known_count < (pose->is_lost ? FEW_KNOWN : LEAST_KNOWN))
        findings_add(pose, FINDING_POOR_IMAGE,
                     "only %d%% of the depth image is known; bring something within the camera's range, keep "
                     "sunlight off the scene, and check that its projector is on and not covered",
                     100 * health->known_count / DEPTH_SAMPLES);
    const registration_verdict *verdict = &health->registration.verdict;
    if (verdict->fails)
        findings_add(
            pose, FINDING_CALIBRATION,
            "the depth is not registered to the image: its edges fit if moved by %d px across and %d down, "
            "at %d%% of its size; " REGISTRATION_CURE,
            verdict->shift_px[0], verdict->shift_px[1], verdict->scale_percent);
}
