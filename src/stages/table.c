#include "stages/table.h"

#include "base/memory.h"
#include "stages/align/stage.h"
#include "stages/binary/stage.h"
#include "stages/depth/stage.h"
#include "stages/match/stage.h"
#include "stages/pyramid/stage.h"
#include "stages/realign/stage.h"
#include "stages/rectify/stage.h"
#include "stages/stereo/stage.h"
#include "stages/surf/stage.h"

/* A stage comes after those whose buffers it uses. */
// clang-format off
static const stage *const stages[] = {
    &rectify_stage,
#if SLAMD_SURF
    &surf_detect_stage,
#endif
    &binary_detect_stage, &select_stage, &stereo_stage, &binary_describe_stage,
#if SLAMD_SURF
    &surf_describe_stage,
#endif
    &pyramid_stage, &gradients_stage, &images_stage,
    &follow_call, &corners_call, &euclidean_call, &hamming_call, &depth_call, &realign_call,
};
// clang-format on
_Static_assert(COUNT_OF(stages) <= MAX_STAGES, "raise MAX_STAGES");

static bool stage_is_enabled(const stage *stage, const config *config) {
    return !stage->is_enabled || stage->is_enabled(config);
}

plan plan_make(const config *config, const rig *rig) {
    plan plan = {
        *config, *rig, rig->width, rig->height,
        /* An odd number of 128-byte lines, so that the entries of a column fall into different cache sets. */
        .integral_stride = (divide_up(rig->width + 1, 32) | 1) * 32};
    for (size_t i = 0; i < COUNT_OF(stages); i++)
        plan.outputs |= stage_is_enabled(stages[i], config) ? stages[i]->output : 0;
    plan.outputs |= rig->has_depth ? OUTPUT_DEPTH : 0;
    for (size_t i = 0; i < COUNT_OF(stages); i++) {
        /* A depth sensor gives what these would find. */
        if (rig->has_depth && stages[i]->output & (OUTPUT_STEREO | OUTPUT_DEPTH))
            continue;
        if (stages[i]->needed_for & plan.outputs && stage_is_enabled(stages[i], config))
            plan.stages[plan.stage_count++] = stages[i];
    }
    if (plan.outputs & OUTPUT_FEATURES) {
        plan.detector = plan.stages[plan_index_of(&plan, &select_stage) - 1];
        plan.matcher = binary_is_enabled(config) ? &hamming_call : &euclidean_call;
    }
    return plan;
}
