#include "source/name_times.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "source/natural.h"
#include "source/times.h"

#define NO_TIME INT64_MIN
#define EARLIEST_DATE_NS (INT64_C(946684800) * NS_PER_S) /* 2000-01-01 */

typedef enum stamp_form {
    STAMP_DATE,    /* since 1970, in whichever unit makes it a date of this century */
    STAMP_DECIMAL, /* seconds since anything, with a decimal point */
    STAMP_TICKS,   /* nanoseconds since anything */
    STAMP_FORMS
} stamp_form;

typedef struct number {
    const char *text;
    size_t length, decimals;
} number;

static number longest_number(const char *name) {
    number best = {name, 0, 0};
    for (const char *c = name + strcspn(name, DIGITS); *c; c += strcspn(c, DIGITS)) {
        size_t length = strspn(c, DIGITS), decimals = c[length] == '.' ? strspn(c + length + 1, DIGITS) : 0;
        if (length == 10 && c[length] == '_' && strspn(c + length + 1, DIGITS) == 9)
            decimals = 9; /* a ROS stamp's two fields */
        length += decimals ? decimals + 1 : 0;
        if (length >= best.length)
            best = (number){c, length, decimals};
        c += length;
    }
    return best;
}

/* Lowers `*digit_ns` to what one in the number's last place is worth. */
static bool parse_in(number number, time_unit unit, int64_t least_ns, int64_t *time_ns, int64_t *digit_ns) {
    char text[64];
    if (number.length > sizeof text)
        return false;
    memcpy(text, number.text, number.length);
    if (number.decimals)
        text[number.length - number.decimals - 1] = '.';
    if (!time_parse(text, number.length, unit, time_ns) || *time_ns < least_ns)
        return false;
    int64_t worth_ns = 1;
    for (size_t i = number.decimals; i < (size_t)unit; i++)
        worth_ns *= 10;
    if (worth_ns < *digit_ns)
        *digit_ns = worth_ns;
    return true;
}

static bool parse_stamp(const char *name, stamp_form form, int64_t *time_ns, int64_t *digit_ns) {
    static const time_unit units[] = {UNIT_S, UNIT_MS, UNIT_US, UNIT_NS};
    number number = longest_number(name);
    if (form == STAMP_DATE) {
        for (size_t i = 0; i < COUNT_OF(units); i++)
            if (parse_in(number, units[i], EARLIEST_DATE_NS, time_ns, digit_ns))
                return true;
        return false;
    }
    if (form == STAMP_TICKS)
        return !number.decimals && parse_in(number, UNIT_NS, 0, time_ns, digit_ns);
    /* In cam0.0010.png the point separates two numbers. */
    bool ends_a_word = number.text > name && isalpha((unsigned char)number.text[-1]);
    return number.decimals && !ends_a_word && parse_in(number, UNIT_S, 0, time_ns, digit_ns);
}

/* Sets the files' times, and says whether they advance as a clock does. */
static bool read_side(image_list *list, stamp_form form) {
    int64_t *times_ns = memory_zeroed(list->count, sizeof *times_ns), digit_ns = NS_PER_S;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        image_file *file = &list->files[i];
        if (parse_stamp(file->name, form, &file->time_ns, &digit_ns))
            times_ns[count++] = file->time_ns;
        else
            file->time_ns = NO_TIME;
    }
    times_sort(times_ns, count);
    size_t distinct = count > 0;
    for (size_t i = 1; i < count; i++)
        distinct += times_ns[i] != times_ns[i - 1];
    int64_t step_ns = times_typical_step(times_ns, count, sizeof *times_ns);
    free(times_ns);

    if (2 * distinct <= list->count)
        return false;
    if (distinct == 1)
        return form != STAMP_TICKS;
    if (form == STAMP_TICKS)
        return step_ns >= 2 * NS_PER_MS && step_ns <= 2 * NS_PER_S;
    return step_ns > digit_ns; /* else the last digit just counts */
}

static void drop_untimed(image_list *list) {
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        image_file file = list->files[i];
        if (file.time_ns != NO_TIME) {
            list->files[kept++] = file;
            continue;
        }
        if (kept == i)
            log_warning("leaving out %s and any like it: the images beside it are named by time", file.path);
        free(file.path);
    }
    list->count = kept;
}

bool name_times_apply(inventory *inventory) {
    for (stamp_form form = STAMP_DATE; form < STAMP_FORMS; form++) {
        if (read_side(&inventory->images[LEFT], form) && read_side(&inventory->images[RIGHT], form)) {
            drop_untimed(&inventory->images[LEFT]);
            drop_untimed(&inventory->images[RIGHT]);
            return true;
        }
    }
    return false;
}
