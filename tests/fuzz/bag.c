/* A whole bag, from its container to its pixels. The seeds are ROS 1 bags, and MCAP without checksums. */
#include <stdlib.h>

#include "base/memory.h"
#include "fuzz.h"
#include "source/bag/bag.h"

#define MOST_PAIRS 4
#define MOST_PIXELS (1 << 16)

static void read_image(bag *bag, const image_file *file, int side, image_decoder *decoder) {
    error error = {0};
    image target = {0};
    decode_status status = bag_read(bag, file, side, decoder, &target, &error);
    if (status == DECODE_OK && image_bytes(&target) <= MOST_PIXELS) {
        target.pixels = memory_zeroed(image_bytes(&target), 1);
        status = bag_read(bag, file, side, decoder, &target, &error);
        free(target.pixels);
    }
    if (status != DECODE_OK) {
        fuzz_require_refusal(&error, ERROR_INPUT);
        return;
    }
    rig rig;
    if (bag_resolve_rig(bag, file->path, (image[]){target, target}, &rig, &error))
        fuzz_require(rig.width == target.width && rig.fx > 0 && rig.baseline_m > 0);
    else
        fuzz_require_refusal(&error, ERROR_CONFIG);
}

static void read_pairs(bag *bag, const inventory *inventory, image_decoder *decoder) {
    fuzz_require(inventory->pair_count > 0);
    for (size_t i = 0; i < inventory->pair_count; i++) {
        const pair_entry *pair = &inventory->pairs[i];
        fuzz_require_time(pair->time_ns);
        for (int side = 0; i < MOST_PAIRS && side < SIDES; side++)
            if (pair->files[side])
                read_image(bag, pair->files[side], side, decoder);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static config *settings;
    static image_decoder *decoder;
    error error = {0};
    if (!settings) {
        settings = config_load(NULL, &(config_override){"threads", "1", "the fuzzer"}, 1, &error);
        decoder = image_decoder_open(0);
    }
    fuzz_require(settings);
    inventory inventory = {0};
    bag *bag = bag_open(fuzz_file(0, data, size), settings, NULL, &inventory, &error);
    if (bag)
        read_pairs(bag, &inventory, decoder);
    else
        fuzz_require_refusal(&error, ERROR_INPUT);
    bag_close(bag);
    inventory_free(&inventory);
    return 0;
}
