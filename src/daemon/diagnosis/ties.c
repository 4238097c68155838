#include "daemon/diagnosis/ties.h"

#include <math.h>

#include "daemon/diagnosis/align.h"

#define MATCH_RATIO 0.8F
#define NO_RATIO_TEST 2.0F
#define MIN_ALIKE_ALIGNED_SHARE 0.25

enum {
    KEYPOINTS_MATCHED = 1000, /* the strongest; brute force on all could take seconds */
    NEIGHBOURS = 8,
    NEIGHBOURS_AGREEING = 3,
    MIN_ALIKE_SUPPORTED = 12, /* of 256; unrelated images give a few by chance */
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

/* Returns how many, or -1 if the device failed. */
static int ties_propose(compute *compute, const pair_results *results, float ratio,
                        tie ties[KEYPOINTS_MATCHED], error *error) {
    keypoint_set left = keypoints_strongest(results->keypoints[LEFT]);
    keypoint_set right = keypoints_strongest(results->keypoints[RIGHT]);
    keypoint_match matches[KEYPOINTS_MATCHED];
    int count = compute_match(compute, &left, &right, ratio, matches, error);
    for (int i = 0; i < count; i++) {
        const float *a = &left.xy[(size_t)2 * matches[i].a], *b = &right.xy[(size_t)2 * matches[i].b];
        ties[i] = (tie){.x = {a[0], b[0]}, .y = {a[1], b[1]}};
    }
    return count;
}

int ties_find(compute *compute, const pair_results *results, tie ties[TIES_PER_PAIR], error *error) {
    tie proposed[KEYPOINTS_MATCHED], aligned[TIES_PER_PAIR];
    int proposed_count = ties_propose(compute, results, MATCH_RATIO, proposed, error);
    if (proposed_count < 0)
        return -1;
    int aligned_count = 0, count = 0;
    for (int i = 0; i < proposed_count && aligned_count < TIES_PER_PAIR; i++)
        if (tie_is_new(aligned, aligned_count, &proposed[i]) && tie_align(&proposed[i], results->images))
            aligned[aligned_count++] = proposed[i];
    for (int i = 0; i < aligned_count; i++)
        if (tie_is_supported(aligned, aligned_count, i))
            ties[count++] = aligned[i];
    return count;
}

bool ties_find_likeness(compute *compute, const pair_results *results, bool *are_alike, error *error) {
    tie proposed[KEYPOINTS_MATCHED], distinct[TIES_PER_PAIR];
    int proposed_count = ties_propose(compute, results, NO_RATIO_TEST, proposed, error), count = 0;
    for (int i = 0; i < proposed_count && count < TIES_PER_PAIR; i++)
        if (tie_is_new(distinct, count, &proposed[i]))
            distinct[count++] = proposed[i];
    int supported_count = 0, aligned_count = 0;
    for (int i = 0; i < count; i++) {
        tie copy = distinct[i];
        supported_count += tie_is_supported(distinct, count, i);
        aligned_count += tie_align(&copy, results->images);
    }
    *are_alike = supported_count >= MIN_ALIKE_SUPPORTED || aligned_count >= MIN_ALIKE_ALIGNED_SHARE * count;
    return proposed_count >= 0;
}
