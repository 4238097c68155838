#include "daemon/progress.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"

#define RATE_SMOOTHING 0.3 /* the newest interval's weight */

static double frames_per_second(uint64_t count, int64_t elapsed_ns) {
    return elapsed_ns > 0 ? (double)count * NS_PER_S / (double)elapsed_ns : 0;
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

void progress_draw(progress *progress, const pipeline_status *status) {
    const config *config = progress->stages->config;
    const publisher_status *publisher = &status->publisher;
    if (status->elapsed_ns == 0) {
        log_progress("%d of %d subscribers", publisher->subscriber_count, config->publish.wait_for);
        return;
    }
    double rate_hz =
        frames_per_second(publisher->frames_published - progress->previous.publisher.frames_published,
                          status->elapsed_ns - progress->previous.elapsed_ns);
    progress->rate_hz += (progress->previous.elapsed_ns ? RATE_SMOOTHING : 1) * (rate_hz - progress->rate_hz);
    progress->previous = *status;

    char total[32] = "";
    if (!config->source.loop)
        snprintf(total, sizeof total, " of %" PRId64,
                 source_describe(progress->stages->source)->selected_count);
    int audience = publisher->subscriber_count + publisher->viewer_count;
    log_progress("frame %" PRIu64 "%s, %.1f a second, %" PRIu64 " skipped, %d subscriber%s",
                 publisher->frames_published + status->frames_skipped, total, progress->rate_hz,
                 status->frames_skipped, audience, plural(audience));
}

void progress_summarize(const pipeline_status *status, session_state outcome) {
    const char *verb = outcome == SESSION_FINISHED  ? "finished"
                       : outcome == SESSION_STOPPED ? "stopped"
                                                    : "failed";
    uint64_t count = status->publisher.frames_published;
    log_info("%s: %" PRIu64 " frame%s published, %" PRIu64 " skipped, in %.2f s (%.1f a second)", verb, count,
             plural(count), status->frames_skipped, (double)status->elapsed_ns / NS_PER_S,
             frames_per_second(count, status->elapsed_ns));
}
