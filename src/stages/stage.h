/* A stage, described once for every device: its buffers, its launches in order, its CPU loops, and how the
 * self-test compares it. docs/code.md says how to write one. Any of its functions may be NULL. */
#pragma once

#include "device/cpu/variants.h"
#include "stages/job.h"

typedef struct engine engine;

typedef enum stage_kind {
    STAGE_OF_PAIR,  /* runs when a pair is started */
    STAGE_CALL,     /* runs when the host asks, on a lane that was started for its flags, and is waited for */
    STAGE_OWN_LANE, /* a call that needs no pair. Its lane has no `fixed` or `common` region */
} stage_kind;

/* Two engines that have each finished the same pair on lane 0: a device's, and plain C's. */
typedef struct comparison {
    const plan *plan;
    engine *engines[2];
    const pair_results *results[2];
    bool has_failed; /* a call did, and has filled `error` */
    error *error;
} comparison;

struct stage {
    const char *name;
    stage_kind kind;
    unsigned output;                          /* the OUTPUT_ flag that it adds, if any */
    bool (*is_enabled)(const config *config); /* NULL: always */
    unsigned needed_for; /* it runs for a pair that is started for any of these flags; a pose waits for it
                            only if OUTPUT_TRACKING is one */
    const stage *input;  /* its launches wait for this stage's, and may run beside those of all others. NULL:
                            the stage before it in the plan */

    /* Takes its buffers from the regions, notes them in a zeroed struct of `buffers_bytes`, and points its
     * part of the placement's results at them. It is called several times, and must only compute addresses.
     */
    size_t buffers_bytes;
    void (*place)(placement *placement, void *buffers);

    /* Once: copies tables to the device, and waits for that. */
    void (*fill)(job *job);

    /* On the host, before the work. For a pair it is called whatever the outputs. */
    void (*begin)(job *job);

    /* The work on a GPU. A pair's launches may be recorded and replayed, so they must depend only on the
     * plan, the placement, the outputs, whether there is a realignment and, if tracking needs them, the
     * pair's address. */
    const kernel *kernels;
    void (*launch)(job *job);

    /* For a call whose launches may be recorded too: they are the same whenever this is. */
    unsigned (*sequence_kind)(const job *job);

    /* The work on a CPU. */
    void (*run)(job *job);

    /* On the host, after the work, like `begin`. It may download more. */
    void (*finish)(job *job);

    /* The name of the first result that differs, or NULL. A call runs a task of its own on both engines. */
    const char *(*compare)(comparison *comparison);
};

/* Either array may be NULL. */
static inline bool bytes_differ(const void *a, const void *b, size_t bytes) {
    return !a != !b || (a && memcmp(a, b, bytes) != 0);
}
