#include "source/range.h"

#include <inttypes.h>

bool range_select(const source_settings *settings, int64_t earliest_index, source_info *info, error *error) {
    int64_t length = info->pair_count;
    if (length && settings->first >= length)
        return error_set(error, ERROR_INPUT,
                         "source.first is %" PRId64 ", but %s has only %" PRId64 " pairs; use 0 to %" PRId64,
                         settings->first, info->path ? info->path : "the rendered sample", length,
                         length - 1);
    info->first_index = settings->first > earliest_index ? settings->first : earliest_index;
    info->end_index = length && !settings->loop ? length : INT64_MAX;
    if (settings->count >= 0 && settings->count < info->end_index - info->first_index)
        info->end_index = info->first_index + settings->count;
    if (length)
        info->selected_count = (info->end_index < length ? info->end_index : length) - info->first_index;
    return true;
}
