/* JPEG through libjpeg-turbo. A colour file's luma is its grey, so its chroma is never rebuilt. */
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#include "image/block_edges.h"
#include "image/formats.h"

#define READ_AHEAD_BYTES 8 /* libjpeg's bit buffer, whose bytes it does not count as extra */

typedef struct jpeg_reader {
    struct jpeg_decompress_struct state;
    struct jpeg_error_mgr errors;
    struct jpeg_source_mgr source;
    jmp_buf escape;
    decode_job *job;
    bool has_all_rows;
} jpeg_reader;

enum { ESCAPE_FAILED = 1, ESCAPE_WHOLE };

/* What follows the last row may be a camera's padding of any bytes, or the rest of data that damage has put
 * out of step. libjpeg says the same of both, so only the pixels can tell. */
static void on_error(j_common_ptr state) {
    jpeg_reader *reader = state->client_data;
    if (reader->has_all_rows && !block_edges_show_step(reader->job->target))
        longjmp(reader->escape, ESCAPE_WHOLE);
    char message[JMSG_LENGTH_MAX];
    state->err->format_message(state, message);
    if (state->err->msg_code == JERR_IMAGE_TOO_BIG)
        job_set_size(reader->job, reader->state.image_width, reader->state.image_height);
    else if (state->err->msg_code == JERR_CONVERSION_NOTIMPL)
        job_fail(reader->job, "the JPEG is CMYK, and must be saved as grey or RGB");
    else
        job_fail(reader->job, message);
    longjmp(reader->escape, ESCAPE_FAILED);
}

/* How many bytes of one value come just before `end`, up to `limit`. */
static size_t count_repeats_before(decode_job *job, size_t end, size_t limit) {
    uint8_t piece[256], value = 0;
    size_t count = 0;
    for (limit = limit < end ? limit : end; count < limit;) {
        size_t size = limit - count < sizeof piece ? limit - count : sizeof piece;
        if (!job_read(job, end - count - size, piece, size))
            return 0;
        value = count ? value : piece[size - 1];
        for (; size > 0; size--, count++)
            if (piece[size - 1] != value)
                return count;
    }
    return count;
}

/* Damage can make the decoder finish early, and then leaves extra bytes before a marker, as padding does. But
 * most padding repeats one value, and starts where the decoder stopped. Between restart markers cameras add a
 * few bytes of any value, which libjpeg reports later, and as a sum. */
static bool take_as_padding(jpeg_reader *reader) {
    const struct jpeg_decompress_struct *state = &reader->state;
    decode_job *job = reader->job;
    size_t extra = (size_t)state->err->msg_parm.i[0];
    if (state->input_scan_number == 0 || job->decoder->allows_padding ||
        (state->restart_interval && extra <= (size_t)READ_AHEAD_BYTES * state->MCUs_per_row *
                                                 state->MCU_rows_in_scan / state->restart_interval))
        return true;
    size_t end = job->block_offset + (size_t)(state->src->next_input_byte - job->decoder->block);
    size_t most = extra + 2 * (size_t)READ_AHEAD_BYTES, repeats = count_repeats_before(job, end, most);
    reader->has_all_rows &= repeats < most; /* else the last ones were decoded from the filling */
    return repeats >= extra && repeats < most;
}

/* libjpeg only warns of damaged data, and invents the missing pixels. A few warnings are about the header
 * alone. */
static void on_message(j_common_ptr state, int level) {
    jpeg_reader *reader = state->client_data;
    int code = state->err->msg_code;
    bool harmless = code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM || code == JWRN_NOT_SEQUENTIAL ||
                    (code == JWRN_EXTRANEOUS_DATA && take_as_padding(reader));
    if (level < 0 && !harmless)
        on_error(state);
}

static void source_take_block(j_decompress_ptr state) {
    const jpeg_reader *reader = state->client_data;
    state->src->next_input_byte = reader->job->decoder->block;
    state->src->bytes_in_buffer = reader->job->block_size;
}

static boolean source_fill(j_decompress_ptr state) {
    jpeg_reader *reader = state->client_data;
    if (!job_next_block(reader->job))
        longjmp(reader->escape, ESCAPE_FAILED);
    source_take_block(state);
    return TRUE;
}

static void source_skip(j_decompress_ptr state, long count) {
    size_t left = count > 0 ? (size_t)count : 0;
    while (left > state->src->bytes_in_buffer) {
        left -= state->src->bytes_in_buffer;
        source_fill(state);
    }
    state->src->next_input_byte += left;
    state->src->bytes_in_buffer -= left;
}

static void source_end(j_decompress_ptr state) {
    (void)state;
}

static void reader_create(jpeg_reader *reader) {
    reader->state.err = jpeg_std_error(&reader->errors);
    reader->errors.error_exit = on_error;
    reader->errors.emit_message = on_message;
    reader->state.client_data = reader;
    jpeg_create_decompress(&reader->state);
    reader->source = (struct jpeg_source_mgr){.init_source = source_take_block,
                                              .fill_input_buffer = source_fill,
                                              .skip_input_data = source_skip,
                                              .resync_to_restart = jpeg_resync_to_restart,
                                              .term_source = source_end};
    reader->state.src = &reader->source;
}

static bool reader_run(jpeg_reader *reader) {
    struct jpeg_decompress_struct *state = &reader->state;
    decode_job *job = reader->job;
    switch (setjmp(reader->escape)) {
    case ESCAPE_FAILED:
        return false;
    case ESCAPE_WHOLE:
        return true;
    default:
        break;
    }
    reader_create(reader);
    jpeg_read_header(state, TRUE);
    if (!job_set_size(job, state->image_width, state->image_height))
        return false;
    if (!job->target)
        return true;
    if (!job_set_format(job, state->num_components, UINT8_MAX, &(sample_format){0}))
        return false;
    state->out_color_space = JCS_GRAYSCALE;
    jpeg_start_decompress(state);
    while (state->output_scanline < state->output_height) {
        JSAMPROW row = job->target->pixels + (size_t)state->output_scanline * state->output_width;
        jpeg_read_scanlines(state, &row, 1);
    }
    reader->has_all_rows = true;
    jpeg_finish_decompress(state);
    return true;
}

/* A fresh state for each file: libjpeg would keep the old tables, and pixels would depend on the file before.
 */
bool format_read_jpeg(decode_job *job) {
    jpeg_reader reader = {.job = job};
    bool ok = reader_run(&reader);
    jpeg_destroy_decompress(&reader.state);
    return ok;
}
