/* What a survey's matches say about the set-up. */
#pragma once

#include "compute/motion.h"
#include "odometry/health/survey.h"
#include "odometry/rig_error.h"

/* A good calibration is up to half a pixel out on the whole, and a pixel in the corners, where all of a
 * scene's texture may lie. Two rows out, a search along one row compares other parts of the scene. This is in
 * between. */
#define ROW_TOLERANCE_PX 1.5F

typedef struct setup_verdict {
    finding fault;   /* its code is NULL if the pair can be tracked, under `turn` */
    bool is_certain; /* the fault is the set-up's, and no scene or passing object could explain it */
    bool is_behind;  /* the points are behind the cameras */
    bool has_turn;   /* there are matches enough to tell */
    rig_error turn;  /* what the rows show, and the yaw that keeps points from lying behind the cameras */
} setup_verdict;

/* Without `may_correct`, rows that are out of line are a fault even if a small turn explains them. */
setup_verdict setup_check_judge(const survey *survey, const rig *rig, bool may_correct);
