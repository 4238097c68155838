/* What the user sees of a run: the progress line, and the summary. Called from the event loop's thread
 * only. */
#pragma once

#include "daemon/pipeline.h"

typedef struct progress {
    const producer *producer;
    pipeline_status previous; /* at the last redraw */
    double rate_hz;           /* smoothed over the last few */
} progress;

void progress_draw(progress *progress, const pipeline_status *status);
void progress_summarize(const pipeline_status *status, session_state outcome);
