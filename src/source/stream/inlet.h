/* Lines and blocks of bytes from a file or a pipe, where no wait outlasts a stop. One thread at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct inlet {
    int descriptor; /* the caller's */
    /* A wait ends once this is readable. While it is -1, a wait lets through the signals that are held. */
    int stop_descriptor;
    int64_t file_size; /* -1 for a pipe */
    int64_t offset;    /* of the next byte to be given out */
    int fault;         /* the errno that ended the bytes: ECANCELED after a stop, and 0 at the true end */
    size_t start, end; /* of what has been read ahead */
    uint8_t ahead[1 << 16];
} inlet;

/* A regular file is read from where its descriptor stands. */
void inlet_start(inlet *inlet, int descriptor);

/* Whether a byte, or the end, comes within this time. */
bool inlet_is_ready(inlet *inlet, int timeout_ms);

/* Fills `line` up to and including a line feed, or until it is full or the bytes end. Returns the length,
 * without the zero that it adds. */
size_t inlet_read_line(inlet *inlet, char *line, size_t size);

/* False if the bytes end first. With `bytes` NULL, passes over them. */
bool inlet_read(inlet *inlet, uint8_t *bytes, size_t size);

/* Only in a file. */
void inlet_seek(inlet *inlet, int64_t offset);
