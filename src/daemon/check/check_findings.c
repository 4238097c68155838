#include "daemon/check/check_findings.h"

#include <string.h>

#include "odometry/health/findings.h"

/* A finding has ended once so many pairs in a row are without it. */
enum { HISTORY_PAIRS = 20, ENDED_PAIRS = 2 };

/* The tracker corrects these where it can, and a frame that has one is sound only then. */
static bool finding_is_correctable(const finding *finding) {
    return finding->is_corrected || strcmp(finding->code, FINDING_RIG_CHANGED) == 0 ||
           strcmp(finding->code, FINDING_FIXED_PATTERN) == 0;
}

/* `entry_count` if there is none. */
static int entry_position(const check_findings *tally, const char *code, bool is_corrected) {
    int i = 0;
    while (i < tally->entry_count && (tally->entries[i].is_corrected != is_corrected ||
                                      strcmp(tally->entries[i].latest.code, code) != 0))
        i++;
    return i;
}

void check_findings_add(check_findings *tally, uint64_t index, const finding *findings, int count,
                        bool is_sound) {
    tally->history_length += tally->history_length < HISTORY_PAIRS;
    for (int i = 0; i < tally->entry_count; i++)
        tally->entries[i].history = tally->entries[i].history << 1 & ((1U << HISTORY_PAIRS) - 1);
    bool has_other_cause = false;
    for (int i = 0; i < count; i++)
        has_other_cause |= !finding_is_correctable(&findings[i]);
    for (int i = 0; i < count; i++) {
        bool is_correctable = finding_is_correctable(&findings[i]);
        if (is_correctable && !is_sound && has_other_cause)
            continue;
        bool is_corrected = is_correctable && is_sound;
        int position = entry_position(tally, findings[i].code, is_corrected);
        check_finding *entry = &tally->entries[position];
        if (position == tally->entry_count) {
            *entry = (check_finding){.is_corrected = is_corrected, .first_index = index};
            tally->entry_count++;
        }
        entry->latest = findings[i];
        entry->count++;
        entry->last_index = index;
        entry->history |= 1;
    }
}

void check_findings_clear_history(check_findings *tally) {
    tally->history_length = 0;
    for (int i = 0; i < tally->entry_count; i++)
        tally->entries[i].history = 0;
}

static bool entry_is_open(const check_finding *entry) {
    return !entry->is_corrected && entry->history & ((1U << ENDED_PAIRS) - 1);
}

bool check_findings_is_open(const check_findings *tally) {
    bool is_open = false;
    for (int i = 0; i < tally->entry_count; i++)
        is_open |= entry_is_open(&tally->entries[i]);
    return is_open;
}

/* Causes may take turns, so they count together, and the commonest is named. */
const check_finding *check_findings_lasting(const check_findings *tally) {
    const check_finding *commonest = NULL;
    uint32_t any = 0;
    for (const check_finding *entry = tally->entries; entry < tally->entries + tally->entry_count; entry++) {
        if (!entry_is_open(entry))
            continue;
        any |= entry->history;
        if (!commonest || __builtin_popcount(entry->history) > __builtin_popcount(commonest->history))
            commonest = entry;
    }
    return 2 * __builtin_popcount(any) >= tally->history_length ? commonest : NULL;
}

const check_finding *check_findings_find(const check_findings *tally, const char *code) {
    int position = entry_position(tally, code, false);
    return position < tally->entry_count ? &tally->entries[position] : NULL;
}
