#include "fuzz.h"

#include <sanitizer/common_interface_defs.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/pairing.h"
#include "source/times.h"

#define TOLERANCE_MS 5

void fuzz_fail(const char *condition, const char *file, int line) {
    char text[512];
    snprintf(text, sizeof text, "%s:%d: required: %s", file, line, condition);
    __sanitizer_report_error_summary(text); /* stderr is closed, to mute the readers' warnings */
    abort();
}

const char *fuzz_file(int slot, const uint8_t *data, size_t size) {
    static int descriptors[2];
    static char paths[2][32];
    if (!paths[slot][0]) {
        descriptors[slot] = memfd_create("input", MFD_CLOEXEC);
        snprintf(paths[slot], sizeof paths[slot], "/proc/self/fd/%d", descriptors[slot]);
    }
    fuzz_require(ftruncate(descriptors[slot], (off_t)size) == 0);
    fuzz_require(pwrite(descriptors[slot], data, size, 0) == (ssize_t)size);
    return paths[slot];
}

void fuzz_require_refusal(const error *error, error_code code) {
    fuzz_require(error->code == code);
    fuzz_require(error->message[0] != '\0');
}

void fuzz_require_time(int64_t time_ns) {
    fuzz_require(time_ns >= -TIME_MAX_NS && time_ns <= TIME_MAX_NS);
}

void fuzz_pair_by_time(inventory *inventory) {
    for (int side = 0; side < SIDES; side++) {
        fuzz_require(inventory->images[side].count > 0);
        for (size_t i = 0; i < inventory->images[side].count; i++)
            fuzz_require_time(inventory->images[side].files[i].time_ns);
    }
    error error = {0};
    if (!pairing_by_time(inventory, TOLERANCE_MS, &error)) {
        fuzz_require_refusal(&error, ERROR_INPUT);
        return;
    }
    fuzz_require(inventory->pair_count > 0);
    for (size_t i = 0; i < inventory->pair_count; i++) {
        const pair_entry *pair = &inventory->pairs[i];
        const image_file *left = pair->files[LEFT], *right = pair->files[RIGHT];
        fuzz_require(left || right);
        fuzz_require(i == 0 || pair->time_ns >= pair[-1].time_ns);
        fuzz_require(!left || !right || llabs(left->time_ns - right->time_ns) <= TOLERANCE_MS * NS_PER_MS);
    }
}
