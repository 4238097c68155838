#include "daemon/diagnosis/ties.h"

#include <math.h>

#include "daemon/diagnosis/align.h"

#define MATCH_RATIO 0.8F

enum {
    KEYPOINTS_MATCHED = 1000, /* the strongest; brute force on all could take seconds */
    NEIGHBOURS = 8,
    NEIGHBOURS_AGREEING = 3,
};

static keypoint_set keypoints_strongest(keypoint_set set) {
    set.count = set.count < KEYPOINTS_MATCHED ? set.count : KEYPOINTS_MATCHED;
    return set;
}

static float ties_distance(const tie *a, const tie *b) {
    float dx = a->x[LEFT] - b->x[LEFT], dy = a->y[LEFT] - b->y[LEFT];
    return sqrtf(dx * dx + dy * dy);
}

/* However wrong the rig, the row offset changes slowly across the image: a tenth of a pixel for each pixel is
 * a camera rolled by 6 degrees. Disparity changes as fast as the ground does when seen from a height of three
 * baselines. */
static bool ties_agree(const tie *a, const tie *b) {
    float distance = ties_distance(a, b);
    return fabsf(tie_row_offset(a) - tie_row_offset(b)) <= 1 + distance / 10 &&
           fabsf(tie_disparity(a) - tie_disparity(b)) <= 2 + distance / 3;
}

/* A match to the wrong brick of a wall aligns as well as a right one, but its neighbours went elsewhere. */
static bool tie_is_supported(const tie *ties, int count, int index) {
    float distances[TIES_PER_PAIR];
    for (int i = 0; i < count; i++)
        distances[i] = i == index ? INFINITY : ties_distance(&ties[index], &ties[i]);
    int agreeing = 0;
    for (int rank = 0; rank < NEIGHBOURS && rank < count - 1 && agreeing < NEIGHBOURS_AGREEING; rank++) {
        int nearest = 0;
        for (int i = 1; i < count; i++)
            nearest = distances[i] < distances[nearest] ? i : nearest;
        distances[nearest] = INFINITY;
        agreeing += ties_agree(&ties[index], &ties[nearest]);
    }
    return agreeing >= NEIGHBOURS_AGREEING;
}

/* SURF often finds one corner at several scales, and those would vouch for each other. */
static bool tie_is_new(const tie *ties, int count, const tie *tie) {
    for (int i = 0; i < count; i++)
        if (ties_distance(&ties[i], tie) < ALIGN_RADIUS)
            return false;
    return true;
}

int ties_find(compute *compute, const pair_results *results, tie ties[TIES_PER_PAIR], error *error) {
    keypoint_set left = keypoints_strongest(results->keypoints[LEFT]);
    keypoint_set right = keypoints_strongest(results->keypoints[RIGHT]);
    keypoint_match matches[KEYPOINTS_MATCHED];
    int match_count = compute_match(compute, &left, &right, MATCH_RATIO, matches, error);
    if (match_count < 0)
        return -1;
    tie aligned[TIES_PER_PAIR];
    int aligned_count = 0, count = 0;
    for (int i = 0; i < match_count && aligned_count < TIES_PER_PAIR; i++) {
        const float *a = &left.xy[(size_t)2 * matches[i].a], *b = &right.xy[(size_t)2 * matches[i].b];
        tie tie = {.x = {a[0], b[0]}, .y = {a[1], b[1]}};
        if (tie_is_new(aligned, aligned_count, &tie) && tie_align(&tie, results->images))
            aligned[aligned_count++] = tie;
    }
    for (int i = 0; i < aligned_count; i++)
        if (tie_is_supported(aligned, aligned_count, i))
            ties[count++] = aligned[i];
    return count;
}
