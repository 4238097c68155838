/* The stages' first pair keeps a copy of the exhibit, and the stream fills the others. */
#include "daemon/diagnosis/stream_trial.h"

#include <string.h>

#include "base/clock.h"
#include "daemon/stop.h"
#include "source/stream/stream.h"

#define SEARCH_NS (4 * NS_PER_S)    /* from a camera's or a pipe's first pair on */
#define GLANCE_NS (100 * NS_PER_MS) /* between looks for a stop signal, which is held */

static int pair_try(const stages *stages, const stereo_pair *pair, diagnosis *diagnosis, exhibit *exhibit,
                    error *error) {
    int count = trial_try(stages, pair, diagnosis, exhibit, error);
    for (int side = 0; side < SIDES && exhibit->index == (int64_t)pair->index; side++)
        memcpy(stages->pairs->images[side].pixels, pair->images[side].pixels,
               image_bytes(&pair->images[side]));
    return count;
}

static stereo_pair *pair_await(stream *stream, int64_t deadline_ns) {
    stereo_pair *pair = NULL;
    for (bool is_late = true; is_late && !stop_is_waiting() && clock_now_ns() < deadline_ns;)
        pair = stream_take_within(stream, GLANCE_NS, &is_late);
    return pair;
}

static bool stream_search(const stages *stages, diagnosis *diagnosis, exhibit *exhibit, error *error) {
    stream *stream = source_stream(stages->source);
    int64_t lap = source_describe(stages->source)->selected_count, position = 0, next_try = 0;
    int64_t deadline_ns = lap ? INT64_MAX : clock_now_ns() + STREAM_FIRST_PAIR_S * NS_PER_S;
    for (int tries = 0;
         tries < TRIAL_MAX_TRIES && !diagnosis_is_complete(diagnosis) && (!lap || position < lap);
         position++) {
        stereo_pair *pair = pair_await(stream, deadline_ns);
        if (!pair)
            return !stream_failed(stream, error) &&
                   (position > 0 || stop_is_waiting() || stream_report_silence(stream, error));
        if (position == 0 && !lap)
            deadline_ns = clock_now_ns() + SEARCH_NS;
        if (position == next_try) {
            int tie_count = pair_try(stages, pair, diagnosis, exhibit, error);
            if (tie_count < 0)
                return false;
            next_try += 1 + (tie_count ? 0 : diagnosis_pairs_to_pass(position));
            tries++;
        }
        stream_return(stream, pair);
    }
    return true;
}

bool stream_trial_run(const stages *stages, findings *findings, exhibit *exhibit, error *error) {
    stream *stream = source_stream(stages->source);
    diagnosis *diagnosis = diagnosis_open(stages->compute, &source_describe(stages->source)->rig);
    *exhibit = (struct exhibit){.index = -1};
    bool ok = stream_start(stream, stages->pairs + 1, stages->pair_count - 1, error) &&
              stream_search(stages, diagnosis, exhibit, error);
    stream_stop(stream);
    stream_join(stream);
    diagnosis_conclude(diagnosis, findings);
    diagnosis_close(diagnosis);
    return ok;
}

bool stream_trial_show(const stages *stages, exhibit *exhibit, error *error) {
    exhibit->results = trial_compute(stages, stages->pairs, error);
    return exhibit->results != NULL;
}
