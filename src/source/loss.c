#include "source/loss.h"

#include <inttypes.h>
#include <stdlib.h>
#include <uv.h>

#include "base/memory.h"

enum { WAS_REACHED = 1, WAS_UNREADABLE = 2 };

/* Images that a bag has lost, which have no Frame.index. */
typedef struct unlisted_loss {
    int64_t images, unpaired_images;
    bool has_cut_end; /* nothing says how many that held */
} unlisted_loss;

struct loss_counter {
    source_info info;
    const inventory *inventory;
    int64_t first_listed; /* a recording lists no frames before its first */
    bool plays_to_end;
    int64_t selected_pairs; /* those with both images, and those that the bag has lost */

    uv_mutex_t lock;
    uint8_t *flags; /* for each listed pair */
    int64_t unreadable_pairs;
    unlisted_loss unlisted;
    bool has_vanished; /* as of the last pair with both images */
    error first_reason, vanishing_reason;
};

/* A lost image's partner is either lost too, or listed without a partner. */
static int64_t unlisted_pairs(unlisted_loss loss) {
    int64_t partners = loss.unpaired_images < loss.images ? loss.unpaired_images : loss.images;
    return (loss.images + partners + 1) / 2;
}

/* Adds what was lost next to this pair, unless source.first or source.count avoids it. False if the pair
 * lacks an image. */
static bool add_unlisted(const loss_counter *counter, int64_t index, unlisted_loss *loss) {
    const inventory *inventory = counter->inventory;
    if (!inventory)
        return true;
    int64_t position = index % counter->info.pair_count - counter->first_listed;
    if (position < 0)
        return false;
    const pair_entry *pair = &inventory->pairs[position];
    if (position == 0)
        loss->images += inventory->images_lost_at_start;
    if (counter->plays_to_end || index + 1 < counter->info.end_index) {
        loss->images += pair->images_lost_after;
        loss->has_cut_end |= inventory->cut_file && (size_t)position + 1 == inventory->pair_count;
    }
    loss->unpaired_images += !pair->files[LEFT] != !pair->files[RIGHT];
    return pair->files[LEFT] && pair->files[RIGHT];
}

static int64_t count_selected(const loss_counter *counter) {
    const source_info *info = &counter->info;
    int64_t count = info->end_index - info->first_index, whole = 0;
    count = count < info->pair_count ? count : info->pair_count;
    unlisted_loss loss = {0};
    for (int64_t i = 0; i < count; i++)
        whole += add_unlisted(counter, info->first_index + i, &loss);
    return whole + unlisted_pairs(loss);
}

loss_counter *loss_counter_open(const source_settings *settings, const source_info *info,
                                const inventory *inventory) {
    loss_counter *counter = memory_zeroed(1, sizeof *counter);
    counter->info = *info;
    counter->inventory = inventory;
    counter->first_listed = inventory ? inventory->first_index : 0;
    counter->plays_to_end = settings->count < 0 || settings->count > info->end_index - info->first_index;
    counter->selected_pairs = count_selected(counter);
    counter->flags = memory_zeroed((size_t)(info->pair_count - counter->first_listed), 1);
    uv_mutex_init(&counter->lock);
    return counter;
}

void loss_counter_close(loss_counter *counter) {
    if (!counter)
        return;
    uv_mutex_destroy(&counter->lock);
    free(counter->flags);
    free(counter);
}

void loss_counter_add(loss_counter *counter, int64_t index, pair_outcome outcome, const error *reason) {
    int64_t position = index % counter->info.pair_count - counter->first_listed;
    if (position < 0)
        return;
    uv_mutex_lock(&counter->lock);
    uint8_t *flags = &counter->flags[position];
    if (!(*flags & WAS_REACHED))
        add_unlisted(counter, index, &counter->unlisted);
    *flags |= WAS_REACHED;
    if (outcome >= OUTCOME_UNREADABLE && !(*flags & WAS_UNREADABLE)) {
        *flags |= WAS_UNREADABLE;
        if (counter->unreadable_pairs++ == 0)
            counter->first_reason = *reason;
    }
    if (outcome == OUTCOME_VANISHED && !counter->has_vanished)
        counter->vanishing_reason = *reason;
    if (outcome == OUTCOME_VANISHED || outcome == OUTCOME_READ)
        counter->has_vanished = outcome == OUTCOME_VANISHED;
    uv_mutex_unlock(&counter->lock);
}

static bool check_locked(const loss_counter *counter, error *error) {
    const char *path = counter->info.path;
    if (counter->has_vanished)
        return error_set(
            error, ERROR_INPUT,
            "the input %s vanished while it played, so the results are incomplete; check its disk, "
            "and run again. The first sign: %s",
            path, counter->vanishing_reason.message);
    int64_t lost = counter->unreadable_pairs + unlisted_pairs(counter->unlisted);
    if (10 * lost <= counter->selected_pairs)
        return !counter->unlisted.has_cut_end ||
               error_set(error, ERROR_INPUT,
                         "%s is cut short, so the results are incomplete; see the warning above, and copy it "
                         "again or, to accept what "
                         "is there, set source.count to %" PRId64,
                         counter->inventory->cut_file,
                         counter->info.pair_count - counter->info.first_index % counter->info.pair_count);
    bool has_unlisted = counter->unlisted.images > 0;
    return error_set(error, ERROR_INPUT,
                     "%s%" PRId64 " of the %" PRId64
                     " pairs of %s were unreadable, which is over a tenth, so the results are incomplete: %s",
                     has_unlisted ? "about " : "", lost, counter->selected_pairs, path,
                     has_unlisted ? counter->inventory->loss_cause : counter->first_reason.message);
}

bool loss_counter_check(loss_counter *counter, error *error) {
    uv_mutex_lock(&counter->lock);
    bool ok = check_locked(counter, error);
    uv_mutex_unlock(&counter->lock);
    return ok;
}
