/* Lines for the user on stderr, from any thread, sharing the terminal with the progress line. */
#pragma once

#include "base/error.h"

/* Each prints "slamd: ", the text and a newline; log_warning adds "warning: ". */
void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_warning(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A warning about what a peer can repeat at will, which is held back sooner. */
void log_seldom(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints the message and returns the exit code. */
int log_error(const error *error);

/* Redraws the progress line, which the next log line replaces. Does nothing unless stderr is a terminal. */
void log_progress(const char *format, ...) __attribute__((format(printf, 1, 2)));
