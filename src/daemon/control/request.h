/* A control request, read from its JSON. docs/control.md has the format. Any thread may call these. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define REQUEST_MAX_STEPS INT64_C(1000000000)

typedef enum request_kind {
    REQUEST_STATUS,
    REQUEST_PAUSE,
    REQUEST_PLAY,
    REQUEST_STEP,
    REQUEST_SEEK,
    REQUEST_RESET,
    REQUEST_SPEED,
    REQUEST_STOP,
    REQUEST_KINDS
} request_kind;

typedef struct request {
    request_kind kind;
    int64_t number; /* a step's count, or a seek's index */
    double speed;   /* 0: max */
} request;

/* Failures are ERROR_CONFIG. */
bool request_parse(const char *text, size_t size, request *request, error *error);

/* The JSON for a command line's words, which the caller frees; `value` may be NULL. If they make no valid
 * request, returns NULL and fills `error`. */
char *request_compose(const char *command, const char *value, error *error);
