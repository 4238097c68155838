/* Two cameras' data.csv, with a form feed between them. Without one, both cameras have the same table. */
#include <string.h>

#include "fuzz.h"
#include "source/image_table.h"

static bool read_side(const uint8_t *data, size_t size, image_list *list) {
    error error = {0};
    if (!image_table_read(fuzz_file(0, data, size), &(folder){.path = "data"}, list, &error)) {
        fuzz_require_refusal(&error, ERROR_INPUT);
        return false;
    }
    for (size_t i = 0; i < list->count; i++) {
        const image_file *file = &list->files[i];
        fuzz_require(file->name == file->path + strlen("data/"));
        fuzz_require(name_is_image(file->name) && !strchr(file->name, '/'));
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const uint8_t *end = data + size, *cut = memchr(data, '\f', size), *second = cut ? cut + 1 : data;
    inventory inventory = {0};
    if (read_side(data, (size_t)((cut ? cut : end) - data), &inventory.images[LEFT]) &&
        read_side(second, (size_t)(end - second), &inventory.images[RIGHT]))
        fuzz_pair_by_time(&inventory);
    inventory_free(&inventory);
    return 0;
}
