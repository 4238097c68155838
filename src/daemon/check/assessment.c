#include "daemon/check/assessment.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "odometry/health/findings.h"
#include "odometry/health/setup_check.h"

assessment *assessment_open(const rig *rig, bool needs_poses) {
    assessment *assessment = memory_zeroed(1, sizeof *assessment);
    assessment->rig = *rig;
    assessment->needs_poses = needs_poses;
    return assessment;
}

void assessment_close(assessment *assessment) {
    for (int side = 0; assessment && side < SIDES; side++)
        free(assessment->example.images[side].pixels);
    if (assessment)
        free(assessment->example.disparity.values);
    free(assessment);
}

static bool pose_blames_setup(const pose_estimate *pose) {
    bool blames = false;
    for (int i = 0; i < pose->finding_count; i++)
        blames |= strcmp(pose->findings[i].code, FINDING_SWAPPED) == 0 ||
                  strcmp(pose->findings[i].code, FINDING_CALIBRATION) == 0;
    return blames;
}

/* An RGB-D camera's one image goes to both sides. */
static bool example_copy_images(example_pair *example, const image images[SIDES], error *error) {
    for (int side = 0; side < SIDES; side++) {
        const image *from = &images[side == RIGHT && !images[RIGHT].pixels ? LEFT : side];
        image *copy = &example->images[side];
        if (!copy->pixels)
            *copy = (image){from->width, from->height, .pixels = malloc(image_bytes(from))};
        if (!copy->pixels)
            return error_out_of_memory(error);
        memcpy(copy->pixels, from->pixels, image_bytes(copy));
    }
    return true;
}

static bool example_copy_depth(example_pair *example, const frame_report *report, error *error) {
    if (!frame_report_make_depth(report, error))
        return false;
    const disparity_map *map = &report->results->disparity;
    if (!example->disparity.values)
        example->disparity = (disparity_map){map->width, map->height, malloc(disparity_map_bytes(map))};
    if (!example->disparity.values)
        return error_out_of_memory(error);
    memcpy(example->disparity.values, map->values, disparity_map_bytes(map));
    return true;
}

bool assessment_add(assessment *assessment, const frame_report *report, const tracker *tracker,
                    error *error) {
    const pose_estimate *pose = &report->motion->pose;
    const survey *survey = tracker_survey(tracker);
    bool has_matches = tracks_have_stereo(&report->motion->tracks);
    bool is_surveyed = !has_matches && pose_blames_setup(pose) && survey_is_conclusive(survey);
    if (assessment->played_count++ == 0)
        assessment->first_index = report->index;
    assessment->last_index = report->index;
    assessment->lost_count += pose->is_lost;
    bool is_first_judged = assessment->judged_count == 0 && (has_matches || is_surveyed);
    assessment->judged_count += assessment->judged_count > 0 || is_first_judged;
    if (is_first_judged)
        check_findings_clear_history(&assessment->findings);

    const finding *setup_fault = tracker_setup_fault(tracker);
    bool is_excused = !assessment->needs_poses && has_matches && pose->is_lost && !setup_fault;
    check_findings_add(&assessment->findings, report->index, pose->findings,
                       is_excused ? 0 : pose->finding_count, has_matches && !pose->is_lost);
    /* The pair that ends a dark start is LOST only because it has nothing to follow. */
    if (is_first_judged && has_matches)
        check_findings_clear_history(&assessment->findings);
    assessment->setup_fault_code = setup_fault ? setup_fault->code : NULL;
    if (has_matches)
        stereo_figures_add_tracks(&assessment->figures, report->index, report->motion, &assessment->rig);
    else if (is_surveyed && (setup_fault || assessment->figures.track_count == 0))
        stereo_figures_set_survey(&assessment->figures, report->index, survey);

    example_pair *example = &assessment->example;
    if (example->has_matches && !has_matches && !assessment_fault(assessment))
        return true;
    example->has_matches = has_matches;
    example->motion = *report->motion;
    example->survey = is_surveyed ? *survey : (struct survey){0};
    example->fixed_pattern = *tracker_fixed_pattern(tracker);
    return (!(report->outputs & OUTPUT_IMAGES) ||
            example_copy_images(example, report->results->images, error)) &&
           (!(report->outputs & OUTPUT_DEPTH) || example_copy_depth(example, report, error));
}

const check_finding *assessment_fault(const assessment *assessment) {
    return assessment->setup_fault_code
               ? check_findings_find(&assessment->findings, assessment->setup_fault_code)
               : check_findings_lasting(&assessment->findings);
}
