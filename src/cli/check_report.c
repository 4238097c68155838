#include "cli/check_report.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/median.h"
#include "base/printable.h"

/* The search for keypoints' depths keeps to one row, and loses points from here on. */
#define ROW_WARNING_PX 0.8F

static void source_print(FILE *report, const source_info *source) {
    const rig *rig = &source->rig;
    if (source->path)
        printable_line(report, "input:   %s (%s layout)", source->path, source->layout);
    else
        fprintf(report, "input:   the rendered sample\n");
    if (source->pair_count)
        fprintf(report, "pairs:   %" PRId64 " of %" PRId64 ", %" PRId64 " without a partner, %.3g a second\n",
                source->selected_count, source->pair_count, source->unpaired_count, source->rate_hz);
    else
        fprintf(report, "pairs:   as they come, %.3g a second\n", source->rate_hz);
    fprintf(report, "rig:     %dx%d, fx %.9g, fy %.9g, cx %.9g, cy %.9g, baseline %.6g m; %s\n", rig->width,
            rig->height, rig->fx, rig->fy, rig->cx, rig->cy, rig->baseline_m,
            rig->has_depth ? (rig->is_raw ? "RGB-D, undistorted by slamd" : "RGB-D, taken as undistorted")
            : rig->is_raw  ? "rectified by slamd"
                           : "taken as already rectified");
}

static const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

static float figures_row_error_px(stereo_figures *figures) {
    return floats_median(figures->row_errors_px, (size_t)figures->match_count);
}

static void figures_print(FILE *report, stereo_figures *figures, const rig *rig) {
    if (figures->match_count == 0 && rig->has_depth) {
        fprintf(report, "depth:   no point in the frames that were played has one\n");
        return;
    }
    if (figures->match_count == 0) {
        fprintf(report, "rows:    not measured, since no pair that was played has stereo matches\n");
        return;
    }
    if (!rig->has_depth)
        fprintf(report,
                "rows:    row error %.2f px, the median of %d matches in %d pair%s from frame %" PRIu64 "\n",
                figures_row_error_px(figures), figures->match_count, figures->pair_count,
                plural(figures->pair_count), figures->first_index);
    if (figures->track_count == 0) {
        fprintf(report, "depth:   not measured, since the images do not fit the rig\n");
        return;
    }
    fprintf(report, "depth:   %.0f%% of tracks have a depth",
            100.0 * figures->depth_count / figures->track_count);
    if (figures->depth_count > 0)
        fprintf(report, ", median depth %.2f m",
                floats_median(figures->depths_m, (size_t)figures->depth_count));
    fputc('\n', report);
}

static void findings_print(FILE *report, const assessment *assessment) {
    fprintf(report, "played:  %" PRId64 " pair%s from frame %" PRIu64 " to %" PRIu64 ", %" PRId64 " LOST\n",
            assessment->played_count, plural(assessment->played_count), assessment->first_index,
            assessment->last_index, assessment->lost_count);
    const check_finding *fault = assessment_fault(assessment);
    for (int i = 0; i < assessment->findings.entry_count; i++) {
        const check_finding *entry = &assessment->findings.entries[i];
        fprintf(report, "finding: %s, %s, in %" PRId64 " pair%s from frame %" PRIu64 " to %" PRIu64 ": %s\n",
                entry->latest.code,
                entry == fault        ? "lasting"
                : entry->is_corrected ? "corrected"
                                      : "passing",
                entry->count, plural(entry->count), entry->first_index, entry->last_index,
                entry->latest.text);
    }
}

void check_report_print(FILE *report, const run *run, assessment *assessment) {
    char *publishing = publisher_describe(run->outputs.publisher), *settings = config_to_yaml(run->config);
    printable_line(report, "config:  %s", run->config->file ? run->config->file : "none");
    source_print(report, source_describe(run->source));
    figures_print(report, &assessment->figures, &assessment->rig);
    findings_print(report, assessment);
    fprintf(report, "device:  %s\n", compute_selector(frontend_compute(run->frontend)));
    printable_line(report, "publish: %s", publishing);
    if (run->outputs.trajectory)
        printable_line(report, "poses:   %s", trajectory_path(run->outputs.trajectory));
    fprintf(report, "\nSettings in effect:\n%s", settings);
    free(settings);
    free(publishing);
}

void check_report_warn(assessment *assessment) {
    stereo_figures *figures = &assessment->figures;
    if (!assessment_fault(assessment) && figures->match_count > 0 &&
        figures_row_error_px(figures) > ROW_WARNING_PX)
        log_warning(
            "the row error is %.2f px, where a good calibration leaves 0.5 or less, so fewer keypoints get "
            "a depth; check that both images are cropped alike, or calibrate again",
            figures_row_error_px(figures));
}
