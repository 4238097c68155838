#include "stages/table.h"

#include "base/memory.h"
#include "stages/align/stage.h"
#include "stages/depth/stage.h"
#include "stages/match/stage.h"
#include "stages/pyramid/stage.h"
#include "stages/rectify/stage.h"
#include "stages/stereo/stage.h"
#include "stages/surf/stage.h"

/* A stage comes after those whose buffers it uses. */
// clang-format off
static const stage *const stages[] = {
    &rectify_stage,
#if SLAMD_SURF
    &surf_detect_stage, &stereo_stage, &surf_describe_stage,
#endif
    &pyramid_stage, &gradients_stage, &images_stage,
    &follow_call, &corners_call, &keep_reference_call, &match_call, &depth_call,
};
// clang-format on
_Static_assert(COUNT_OF(stages) <= MAX_STAGES, "raise MAX_STAGES");

plan plan_make(const config *config, const rig *rig) {
    plan plan = {
        *config, *rig, rig->width, rig->height,
        /* An odd number of 128-byte lines, so that the entries of a column fall into different cache sets. */
        .integral_stride = (divide_up(rig->width + 1, 32) | 1) * 32};
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        plan.outputs |= !stages[i]->is_enabled || stages[i]->is_enabled(config) ? stages[i]->output : 0;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        if (stages[i]->needed_for & plan.outputs)
            plan.stages[plan.stage_count++] = stages[i];
    }
    return plan;
}
