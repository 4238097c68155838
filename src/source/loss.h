/* Counts what a run could not read, and decides whether it must end as a failure: if the input vanished or
 * is cut short, or if over a tenth of the selected pairs were lost. A pair counts once, however often a loop
 * or a seek comes to it, and only if the run got that far. Any thread may call these, between open and close.
 */
#pragma once

#include "config/config.h"
#include "source/inventory.h"
#include "source/source_info.h"

typedef struct loss_counter loss_counter;

typedef enum pair_outcome {
    OUTCOME_READ,
    OUTCOME_UNPAIRED, /* no loss: one of its images was never there */
    OUTCOME_UNREADABLE,
    OUTCOME_VANISHED, /* unreadable, since its file has gone or shrunk during the run */
} pair_outcome;

/* For an input of known length. `inventory` is NULL for a video. It and `info`'s path must outlive the
 * result.
 */
loss_counter *loss_counter_open(const source_settings *settings, const source_info *info,
                                const inventory *inventory);
void loss_counter_close(loss_counter *counter); /* accepts NULL */

/* For each Frame.index that the run comes to. `reason` is read only for a pair that is lost. */
void loss_counter_add(loss_counter *counter, int64_t index, pair_outcome outcome, const error *reason);

/* False, with `error` filled, if too much has been lost so far. */
bool loss_counter_check(loss_counter *counter, error *error);
