#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static bool progress_shown; /* guarded by stderr's lock */

static void log_line(const char *kind, const char *format, va_list arguments) {
    char text[4096];
    vsnprintf(text, sizeof text, format, arguments);
    flockfile(stderr);
    fprintf(stderr, "%sslamd: %s%s\n", progress_shown ? ERASE_LINE : "", kind, text);
    progress_shown = false;
    funlockfile(stderr);
}

void log_info(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line("", format, arguments);
    va_end(arguments);
}

void log_warning(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line("warning: ", format, arguments);
    va_end(arguments);
}

void log_seldom(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    log_line("warning: ", format, arguments);
    va_end(arguments);
}

int log_error(const error *error) {
    log_info("%s", error->message);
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
    flockfile(stderr);
    fprintf(stderr, ERASE_LINE "%.*s", columns, text);
    progress_shown = true;
    funlockfile(stderr);
}
