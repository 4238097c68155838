#include "daemon/check/check_playback.h"

#include "base/clock.h"
#include "daemon/stop.h"
#include "wire/control/control.h"

/* Unless source.count is set. A finding that is open at the end gets as many again in which to pass. */
enum { STRETCH_PAIRS = 100 };

/* The search for a pair that can be judged takes every one at first, and then steps that grow by an eighth.
 * So many tries reach about 9000 pairs into the input. */
enum { SEARCH_SINGLE_STEPS = 32, SEARCH_TRIES = 80 };

#define LIVE_NS (4 * NS_PER_S)            /* from a camera's or a pipe's first pair on */
#define SIGNAL_CHECK_NS (100 * NS_PER_MS) /* between checks for a stop signal, which is held */

typedef struct check_playback {
    const run *run;
    const source_info *source;
    frontend_result *const *latest;
    source_reader *reader;
    assessment *assessment;
    unsigned outputs;
    bool is_counted;     /* by source.count */
    int64_t deadline_ns; /* for the next pair */
    uint32_t seek_count;
} check_playback;

static void result_keep(void *latest, frontend_result *result) {
    *(frontend_result **)latest = result;
}

run *check_playback_open(const config *config, frontend_result **latest, error *error) {
    const frontend_options options = {
        .hides_findings = true, .deliver = result_keep, .context = (void *)latest};
    return control_server_check(config, error) ? run_open(config, &options, error) : NULL;
}

static frame_set *pair_await(const check_playback *playback) {
    frame_set *pair = NULL;
    for (bool is_late = true; is_late && !stop_is_waiting() && clock_now_ns() < playback->deadline_ns;)
        pair = source_reader_next_within(playback->reader, SIGNAL_CHECK_NS, &is_late);
    return pair;
}

static bool pair_play(const check_playback *playback, frame_set *pair, error *error) {
    const run *run = playback->run;
    pair->segment = playback->seek_count;
    if (!source_stream(run->source))
        pair->segment += (uint32_t)source_stretch(run->source, (int64_t)pair->index);
    frontend_push(run->frontend, pair, playback->outputs, NULL, PUSH_AND_HELP);
    frontend_help(run->frontend);
    bool ok = !frontend_failed(run->frontend, error) &&
              assessment_add(playback->assessment, &(*playback->latest)->report,
                             frontend_tracker(run->frontend), error);
    frontend_release(run->frontend);
    source_reader_release(playback->reader, pair);
    return ok;
}

static bool stretch_is_complete(const check_playback *playback) {
    const assessment *assessment = playback->assessment;
    if (assessment->setup_fault_code)
        return true;
    if (assessment->judged_count == 0)
        return playback->source->pair_count > 0 && assessment->played_count >= SEARCH_TRIES;
    int stretches = check_findings_is_open(&assessment->findings) ? 2 : 1;
    return !playback->is_counted && assessment->judged_count >= (int64_t)stretches * STRETCH_PAIRS;
}

/* For an input that can seek. False once the last pair of a lap has been played. */
static bool stretch_step(check_playback *playback) {
    const source_info *source = playback->source;
    int64_t position = (int64_t)playback->assessment->last_index - source->first_index;
    int64_t remaining = source->selected_count - 1 - position;
    int64_t skipped = position / 8 < remaining ? position / 8 : remaining - 1;
    if (playback->assessment->judged_count == 0 && position >= SEARCH_SINGLE_STEPS && skipped > 0) {
        source_reader_seek(playback->reader, source->first_index + position + skipped + 1);
        playback->seek_count++;
    }
    return remaining > 0;
}

static bool stretch_play(check_playback *playback, error *error) {
    const source_info *source = playback->source;
    const assessment *assessment = playback->assessment;
    bool is_live = source->pair_count == 0;
    playback->deadline_ns = is_live ? clock_now_ns() + READER_FIRST_FRAME_S * NS_PER_S : INT64_MAX;
    do {
        frame_set *pair = pair_await(playback);
        if (!pair)
            return !source_reader_failed(playback->reader, error) &&
                   (assessment->played_count > 0 || stop_is_waiting() ||
                    source_reader_report_silence(playback->reader, error));
        /* With a loop, an unreadable last pair leads into the next lap. */
        if (!is_live && assessment->played_count > 0 &&
            (int64_t)pair->index - source->first_index >= source->selected_count)
            return true;
        if (is_live && (assessment->played_count == 0 || playback->is_counted))
            playback->deadline_ns = clock_now_ns() + LIVE_NS;
        if (!pair_play(playback, pair, error))
            return false;
    } while (!stretch_is_complete(playback) && (is_live || stretch_step(playback)));
    return true;
}

bool check_playback_run(const run *run, frontend_result *const *latest, bool keeps_images,
                        assessment *assessment, error *error) {
    check_playback playback = {
        .run = run,
        .source = source_describe(run->source),
        .latest = latest,
        .reader = source_reader_open(run->config, run->source, run->frames, run->frame_count, error),
        .assessment = assessment,
        .outputs = OUTPUT_TRACKING |
                   (keeps_images ? OUTPUT_IMAGES | (frontend_outputs(run->frontend) & OUTPUT_DEPTH) : 0),
        .is_counted = run->config->source.count > 0,
    };
    bool ok = playback.reader && stretch_play(&playback, error);
    source_reader_close(playback.reader);
    return ok;
}
