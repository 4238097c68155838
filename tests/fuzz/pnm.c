/* A PNM image, which must give the same from a file as from memory. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "fuzz.h"
#include "image/decode.h"

#define MOST_PIXELS (1 << 18)

static void decode_both_ways(image_decoder *decoder, const uint8_t *data, size_t size, image a) {
    image b = a;
    a.pixels = memory_zeroed(image_bytes(&a), 1);
    b.pixels = memory_zeroed(image_bytes(&b), 1);
    error error = {0};
    decode_status status = image_decode(decoder, fuzz_file(0, data, size), &a, &error);
    fuzz_require(image_decode_bytes(decoder, "bytes", data, size, &b, &error) == status);
    if (status == DECODE_OK)
        fuzz_require(memcmp(a.pixels, b.pixels, image_bytes(&a)) == 0);
    else
        fuzz_require_refusal(&error, ERROR_INPUT);
    free(a.pixels);
    free(b.pixels);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static image_decoder *decoder;
    decoder = decoder ? decoder : image_decoder_open(0);
    if (size > 0 && data[0] != 'P')
        return 0;
    error error = {0};
    image found = {0};
    if (image_read_size_bytes(decoder, "bytes", data, size, &found.width, &found.height, &error) !=
        DECODE_OK) {
        fuzz_require_refusal(&error, ERROR_INPUT);
        return 0;
    }
    fuzz_require(found.width > 0 && found.width <= IMAGE_MAX_SIDE);
    fuzz_require(found.height > 0 && found.height <= IMAGE_MAX_SIDE);
    if (image_bytes(&found) <= MOST_PIXELS)
        decode_both_ways(decoder, data, size, found);
    return 0;
}
