#include "daemon/diagnosis/watch.h"

#include "base/log.h"

watch watch_start(compute *compute, const rig *rig) {
    return (watch){.diagnosis = diagnosis_open(compute, rig)};
}

bool watch_picks(watch *watch, const stereo_pair *pair) {
    return diagnosis_screen(watch->diagnosis, pair) && watch->position++ >= watch->next_position;
}

static void watch_report(watch *watch) {
    findings findings;
    diagnosis_conclude(watch->diagnosis, &findings);
    if (findings.pair_count == 0 && watch->reported_mismatch)
        return;
    watch->reported_mismatch = findings.pair_count == 0;
    if (findings.verdict.fault.code != ERROR_NONE)
        log_warning("%s. `slamd check --out PICTURE.png` shows it", findings.verdict.fault.message);
    verdict_warn_of_doubt(&findings.verdict);
}

bool watch_examine(watch *watch, const stereo_pair *pair, const pair_results *results, error *error) {
    int tie_count = diagnosis_add(watch->diagnosis, pair->index, results, NULL, error);
    if (tie_count == 0)
        watch->next_position = watch->position + diagnosis_pairs_to_pass(watch->position);
    if (diagnosis_is_complete(watch->diagnosis) || diagnosis_sees_lasting_mismatch(watch->diagnosis))
        watch_report(watch);
    return tie_count >= 0;
}

void watch_end(watch *watch) {
    if (!diagnosis_is_complete(watch->diagnosis))
        watch_report(watch);
    diagnosis_close(watch->diagnosis);
}
