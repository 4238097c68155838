/* A Y4M video. It is read by its index as a file, and front to back from a pipe, and both must agree. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "fuzz.h"
#include "source/stream/y4m_index.h"

#define PIPE_ROOM_BYTES 4096 /* that every pipe holds */

/* Reads the next frame, and splits it into buffers of its exact size. `sum` takes in its pixels. */
static y4m_status frame_read(y4m *y4m, int64_t number, size_t input_size, uint32_t *sum) {
    static luma_levels levels;
    const y4m_format *format = &y4m->format;
    bool may_fit = format->luma_bytes <= input_size;
    uint8_t *luma = may_fit ? malloc(format->luma_bytes) : NULL;
    error error = {0};
    y4m_status status = y4m_read_frame(y4m, number, luma, &error);
    if (status == Y4M_FRAME) {
        fuzz_require(may_fit);
        if (number == 0)
            luma_levels_set(&levels, format->bit_depth, 0, format->is_limited);
        image sides[SIDES] = {format->side, format->side};
        for (int side = 0; side < SIDES; side++)
            sides[side].pixels = malloc(image_bytes(sides));
        raw_image raws[SIDES] = {{0}};
        luma_plane plane = {luma,
                            luma_row_bytes(format->packing, format->width),
                            format->packing,
                            &levels,
                            BAYER_NONE,
                            format->split};
        fuzz_require(luma_split(&plane, sides, raws));
        raw_pair_free(raws);
        for (int side = 0; side < SIDES; side++) {
            for (size_t i = 0; i < image_bytes(sides); i++)
                *sum = *sum * 31 + sides[side].pixels[i];
            free(sides[side].pixels);
        }
    } else {
        fuzz_require_refusal(&error, ERROR_INPUT);
    }
    free(luma);
    return status;
}

static void index_check(y4m *y4m, int64_t first_offset, int64_t count_in_order, size_t size) {
    y4m_index index;
    error error = {0};
    uint32_t sum = 0;
    byte_reader_seek(&y4m->reader, first_offset);
    fuzz_require(frame_read(y4m, 0, size, &sum) == Y4M_FRAME);
    fuzz_require(y4m_index_build(&index, y4m, first_offset, &error));
    fuzz_require(index.count >= count_in_order);
    for (int64_t number = 0; number < index.count; number++) {
        fuzz_require(y4m_index_offset(&index, number) < (int64_t)size);
        byte_reader_seek(&y4m->reader, y4m_index_offset(&index, number));
        y4m_status status = frame_read(y4m, number, size, &sum);
        fuzz_require(status == Y4M_FRAME || !index.offsets || number == index.count - 1);
    }
    y4m_index_free(&index);
}

/* A sum of the frames, and of how they end. Closes the descriptor. */
static uint32_t video_read(int descriptor, size_t size) {
    static y4m y4m;
    error error = {0};
    uint32_t sum = 0;
    if (y4m_start(&y4m, "input", descriptor, size % 2 ? SPLIT_TOP_BOTTOM : SPLIT_SIDE_BY_SIDE, &error)) {
        const y4m_format *format = &y4m.format;
        fuzz_require(format->side.width >= 1 && format->side.width <= IMAGE_MAX_SIDE);
        fuzz_require(format->side.height >= 1 && format->side.height <= IMAGE_MAX_SIDE);
        fuzz_require(format->rate_hz >= 0 && format->rate_hz <= 1e6);
        int64_t first_offset = y4m.reader.offset, count = 0;
        y4m_status status;
        while ((status = frame_read(&y4m, count, size, &sum)) == Y4M_FRAME)
            count++;
        sum += 1 + status;
        if (count > 0 && y4m.reader.file_size >= 0)
            index_check(&y4m, first_offset, count, size);
    } else {
        fuzz_require_refusal(&error, ERROR_INPUT);
    }
    close(descriptor);
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    uint32_t sum = video_read(open(fuzz_file(0, data, size), O_RDONLY), size);
    if (size > PIPE_ROOM_BYTES)
        return 0;
    int ends[2];
    fuzz_require(pipe(ends) == 0 && write(ends[1], data, size) == (ssize_t)size);
    close(ends[1]);
    fuzz_require(video_read(ends[0], size) == sum);
    return 0;
}
