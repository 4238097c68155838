/* TUM RGB-D's rgb.txt, paired with itself as its depth.txt. */
#include "source/layouts/tum_list.h"
#include "fuzz.h"
#include "source/pairing.h"

#include <math.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    folder root = {.path = "sequence"};
    inventory inventory = {.images[RIGHT].is_depth = true};
    error error = {0};
    int camera = 0;
    const char *path = fuzz_file(0, data, size);
    if (!tum_list_read(path, &root, &inventory.images[LEFT], &camera, &error) ||
        !tum_list_read(path, &root, &inventory.images[RIGHT], &camera, &error) ||
        !pairing_by_time(&inventory, NAN, &error))
        fuzz_require_refusal(&error, ERROR_INPUT);
    fuzz_require(camera >= 0 && camera <= 3);
    for (size_t i = 0; i < inventory.pair_count; i++) {
        const image_file *const *files = inventory.pairs[i].files;
        fuzz_require_time(files[LEFT]->time_ns);
        fuzz_require(files[RIGHT] && files[RIGHT]->time_ns == files[LEFT]->time_ns);
    }
    inventory_free(&inventory);
    return 0;
}
