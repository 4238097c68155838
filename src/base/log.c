#include "base/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"

#define ERASE_LINE "\r\033[K"
#define WARNING "warning: "

/* Each line puts its kind in debt, time pays that off, and a line that would pass the limit is held back. */
#define DEBT_LIMIT_NS (600 * NS_PER_S)
#define NEWS_COST_NS (6 * NS_PER_S)     /* 100 lines at once, then 10 a minute */
#define REPEAT_COST_NS (120 * NS_PER_S) /* 5 at once, then one in two minutes */
#define KIND_MAX_COUNT 256

/* The lines made from one format. */
typedef struct line_kind {
    const char *format, *label;
    int64_t paid_off_ns;
    uint64_t held_count;
    char latest[1024];
} line_kind;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of all below */
static bool progress_shown;
static line_kind kinds[KIND_MAX_COUNT];
static int kind_count;

static void line_print(const char *label, const char *text, uint64_t held_count) {
    char note[64] = "";
    if (held_count > 0)
        snprintf(note, sizeof note, " (%" PRIu64 " more like this held back)", held_count);
    fprintf(stderr, "%sslamd: %s%s%s\n", progress_shown ? ERASE_LINE : "", label, text, note);
    progress_shown = false;
}

static void log_release_held(void) {
    pthread_mutex_lock(&lock);
    for (line_kind *kind = kinds; kind < kinds + kind_count; kind++) {
        if (kind->held_count > 0)
            line_print(kind->label, kind->latest, kind->held_count - 1);
        kind->held_count = 0;
    }
    pthread_mutex_unlock(&lock);
}

/* Should the table fill up, the last entry serves all the rest. */
static line_kind *kind_find(const char *format) {
    for (int i = 0; i < kind_count; i++)
        if (kinds[i].format == format)
            return &kinds[i];
    if (kind_count == 0)
        atexit(log_release_held);
    if (kind_count < KIND_MAX_COUNT)
        kinds[kind_count++].format = format;
    return &kinds[kind_count - 1];
}

static bool kind_can_afford(line_kind *kind, int64_t cost_ns) {
    int64_t now_ns = clock_now_ns();
    int64_t paid_off_ns = (kind->paid_off_ns > now_ns ? kind->paid_off_ns : now_ns) + cost_ns;
    if (paid_off_ns - now_ns > DEBT_LIMIT_NS)
        return false;
    kind->paid_off_ns = paid_off_ns;
    return true;
}

static void log_line(const char *label, int64_t cost_ns, const char *format, va_list arguments) {
    char text[4096];
    vsnprintf(text, sizeof text, format, arguments);
    pthread_mutex_lock(&lock);
    line_kind *kind = kind_find(format);
    bool is_repeat = strcmp(text, kind->latest) == 0;
    kind->label = label;
    snprintf(kind->latest, sizeof kind->latest, "%.*s", (int)sizeof kind->latest - 1, text);
    if (kind_can_afford(kind, is_repeat ? REPEAT_COST_NS : cost_ns)) {
        line_print(label, text, kind->held_count);
        kind->held_count = 0;
    } else {
        kind->held_count++;
    }
    pthread_mutex_unlock(&lock);
}

void log_info(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line("", NEWS_COST_NS, format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line(WARNING, NEWS_COST_NS, format, arguments);
    va_end(arguments);
}

void log_seldom(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line(WARNING, REPEAT_COST_NS, format, arguments);
    va_end(arguments);
}

int log_error(const error *error) {
    log_release_held();
    pthread_mutex_lock(&lock);
    line_print("", error->message, 0);
    pthread_mutex_unlock(&lock);
    return (int)error->code;
}

void log_progress(const char *format, ...) {
    struct winsize window;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) != 0)
        return;
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    /* A line that wraps could not be erased. */
    int columns = window.ws_col ? window.ws_col - 1 : (int)sizeof text;
    pthread_mutex_lock(&lock);
    fprintf(stderr, ERASE_LINE "%.*s", columns, text);
    progress_shown = true;
    pthread_mutex_unlock(&lock);
}
