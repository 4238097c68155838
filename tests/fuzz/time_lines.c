/* A file with a time on each line. FUZZ_READER is the function that reads it. */
#include <stdlib.h>

#include "fuzz.h"
#include "source/times.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    time_list list;
    error error = {0};
    if (FUZZ_READER(fuzz_file(0, data, size), &list, &error)) {
        fuzz_require(list.count <= size && list.gap_line >= 1);
        for (size_t i = 0; i < list.count; i++)
            fuzz_require_time(list.times_ns[i]);
        fuzz_require(times_typical_step(list.times_ns, list.count, sizeof *list.times_ns) >= 0);
    } else {
        fuzz_require_refusal(&error, ERROR_INPUT);
    }
    free(list.times_ns);
    return 0;
}
