/* Y4M with both sides in each frame, as a stream.
 * A file is read by Frame.index, and a pipe in the order that it comes. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "config/paths.h"
#include "source/conversion.h"
#include "source/loss.h"
#include "source/stream/deinterlace.h"
#include "source/stream/repeats.h"
#include "source/stream/stream_kind.h"
#include "source/stream/y4m_index.h"
#include "source/times.h"

#define QUIET_WAIT_MS 1000

typedef struct video {
    int descriptor;
    double period_ns;
    y4m y4m;
    y4m_index index;    /* empty for a pipe */
    loss_counter *loss; /* NULL for a pipe, which fails at its first damaged frame */
    luma_levels levels;
    raw_image raws[SIDES];
    pair_converter *converter;
    repeat_finder repeats;
    uint8_t *luma, *previous_luma;
    bool has_previous;
    int64_t luma_number; /* in a pipe, the frame that `luma` holds */
    int64_t skipped_in_a_row, expected_index;
    bool has_warned, has_warned_of_repeats;
    error cut;          /* written once, before the next is set */
    atomic_bool is_cut; /* the run has come to a last frame that is not whole */
} video;

static bool path_is_standard_input(const char *path) {
    return strcmp(path, PATH_STANDARD_INPUT) == 0;
}

/* The config has made every other path absolute, URLs too. */
static bool path_is_url(const char *path) {
    return strstr(path, "://") && access(path, F_OK) != 0;
}

/* These are accepted here so that the error can say how to play them. */
static bool path_names_video(const char *path) {
    static const char *const suffixes[] = {".y4m",  ".mp4",  ".m4v",   ".mkv", ".mov", ".avi",
                                           ".webm", ".mpg",  ".mpeg",  ".ts",  ".mts", ".h264",
                                           ".h265", ".hevc", ".mjpeg", ".mjpg"};
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(suffixes); i++)
        if (strcasecmp(suffix, suffixes[i]) == 0)
            return true;
    return false;
}

static bool file_has_magic(const char *path) {
    char start[sizeof Y4M_MAGIC - 1];
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return false;
    bool has_magic = pread(descriptor, start, sizeof start, 0) == sizeof start &&
                     memcmp(start, Y4M_MAGIC, sizeof start) == 0;
    close(descriptor);
    return has_magic;
}

static bool video_probe(const source_settings *settings) {
    const char *path = settings->path;
    struct stat status;
    if (!path)
        return false;
    if (path_is_standard_input(path) || path_is_url(path))
        return true;
    if (stat(path, &status) != 0)
        return path_names_video(path);
    return S_ISFIFO(status.st_mode) ||
           (S_ISREG(status.st_mode) && (path_names_video(path) || file_has_magic(path)));
}

static bool video_open_descriptor(video *video, const char *path, source_info *info, error *error) {
    if (!path)
        return error_set(error, ERROR_CONFIG,
                         "source.layout is video, but there is no input; give a Y4M file, a camera such as "
                         "/dev/video0, or `-` for a pipe");
    if (path_is_url(path)) /* not repeated, since it may hold a password */
        return error_set(error, ERROR_INPUT, "slamd opens no URLs; let ffmpeg fetch and decode it: `%s`",
                         Y4M_RECIPE);
    bool is_standard_input = path_is_standard_input(path);
    info->path = is_standard_input ? "standard input" : path;
    /* No inherited descriptor has this flag, so one of our own has taken the free number. */
    if (is_standard_input && fcntl(STDIN_FILENO, F_GETFD) & FD_CLOEXEC)
        return error_set(error, ERROR_INPUT,
                         "standard input is closed; pipe Y4M video into slamd, as in `%s`", Y4M_RECIPE);
    /* Without O_NONBLOCK, opening a FIFO waits for a writer, and nothing can end that wait. */
    video->descriptor = is_standard_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (video->descriptor < 0)
        return error_set(error, ERROR_INPUT, "cannot open %s: %s; check the path and its permissions",
                         info->path, strerror(errno));
    if (isatty(video->descriptor))
        return error_set(error, ERROR_INPUT, "%s is a terminal; pipe Y4M video into slamd, as in `%s`",
                         info->path, Y4M_RECIPE);
    byte_reader_start(&video->y4m.reader, video->descriptor);
    if (!byte_reader_is_ready(&video->y4m.reader, QUIET_WAIT_MS))
        log_info("waiting for Y4M video from %s", info->path);
    return true;
}

/* It comes before anything else is sized by the header, so that a wrong header wastes no memory. */
static bool video_read_first_frame(video *video, error *error) {
    y4m *y4m = &video->y4m;
    bool is_file = y4m->reader.file_size >= 0;
    int64_t first_offset = y4m->reader.offset;
    video->luma = malloc(y4m->format.luma_bytes);
    video->previous_luma = malloc(y4m->format.luma_bytes);
    if (!video->luma || !video->previous_luma)
        return error_set(error, ERROR_INPUT, "no memory for the %dx%d frames of %s; scale the video down",
                         y4m->format.width, y4m->format.height, y4m->name);
    y4m_status status = y4m_read_frame(y4m, 0, is_file ? NULL : video->luma, error);
    if (status == Y4M_END || status == Y4M_CUT)
        error_format(error, ERROR_INPUT, "%s, so there is nothing to play; write the video again",
                     error->message);
    return status == Y4M_FRAME && (!is_file || y4m_index_build(&video->index, y4m, first_offset, error));
}

static bool video_describe(video *video, const config *config, source_info *info, error *error) {
    const y4m_format *format = &video->y4m.format;
    info->layout = "video";
    info->pair_count = video->index.count;
    info->rate_hz = format->rate_hz ? format->rate_hz : config->source.rate_hz;
    video->period_ns = NS_PER_S / info->rate_hz;
    if (!stream_kind_resolve_info(config, (image[]){format->side, format->side}, info, error))
        return false;
    luma_levels_set(&video->levels, format->bit_depth, config->source.bit_depth, format->is_limited);
    video->loss = info->pair_count ? loss_counter_open(&config->source, info, NULL) : NULL;
    video->converter = conversion_open(&config->source);
    if (format->is_interlaced)
        log_info("%s is interlaced, so frames that show combing use only their first field; ffmpeg's `yadif` "
                 "filter "
                 "keeps more detail",
                 info->path);
    if (info->pair_count)
        log_info("playing %s (video): %" PRId64 " pair%s of %dx%d at %.4g Hz", info->path, info->pair_count,
                 info->pair_count == 1 ? "" : "s", info->rig.width, info->rig.height, info->rate_hz);
    else
        log_info("playing %s (video): pairs of %dx%d at %.4g Hz", info->path, info->rig.width,
                 info->rig.height, info->rate_hz);
    return true;
}

static void video_close(void *state) {
    video *video = state;
    if (video->descriptor >= 0)
        close(video->descriptor);
    y4m_index_free(&video->index);
    raw_pair_free(video->raws);
    loss_counter_close(video->loss);
    free(video->converter);
    free(video->luma);
    free(video->previous_luma);
    free(video);
}

static void *video_open(const config *config, source_info *info, error *error) {
    video *video = memory_zeroed(1, sizeof *video);
    video->descriptor = -1;
    if (video_open_descriptor(video, config->source.path, info, error) &&
        y4m_start(&video->y4m, info->path, video->descriptor, split_of_stream(&config->source), error) &&
        video_read_first_frame(video, error) && video_describe(video, config, info, error))
        return video;
    video_close(video);
    return NULL;
}

static bool video_has_shrunk(const video *video) {
    struct stat status;
    return fstat(video->descriptor, &status) != 0 || status.st_size < video->y4m.reader.file_size;
}

static void video_note_cut(video *video, const error *reason) {
    if (video->is_cut)
        return;
    video->cut = *reason;
    video->is_cut = true;
}

/* Y4M_CUT is a frame to skip, whatever is wrong with it; the others mean that no more can be read. */
static y4m_status video_read_from_file(video *video, int64_t index, error *error) {
    int64_t number = index % video->index.count, last = video->index.count - 1;
    if (index != video->expected_index)
        video->skipped_in_a_row = 0;
    video->expected_index = index + 1;
    byte_reader_seek(&video->y4m.reader, y4m_index_offset(&video->index, number));
    y4m_status status = y4m_read_frame(&video->y4m, number, video->luma, error);
    if (status == Y4M_FRAME || status == Y4M_FAILED)
        return status;
    bool has_shrunk = status == Y4M_END || (status == Y4M_CUT && (number < last || video_has_shrunk(video)));
    if (has_shrunk || video->skipped_in_a_row > last) {
        error_format(error, ERROR_INPUT, "%s has changed while it played; let it be written to its end first",
                     video->y4m.name);
        return Y4M_FAILED;
    }
    if (status == Y4M_CUT)
        video_note_cut(video, error);
    else
        loss_counter_add(video->loss, index, OUTCOME_UNREADABLE, error);
    return status == Y4M_DAMAGED && number == last ? Y4M_DAMAGED : Y4M_CUT;
}

static y4m_status video_read_from_pipe(video *video, int64_t index, error *error) {
    y4m_status status = Y4M_FRAME;
    while (status == Y4M_FRAME && video->luma_number < index)
        status = y4m_read_frame(&video->y4m, ++video->luma_number, video->luma, error);
    if (status == Y4M_CUT)
        video_note_cut(video, error);
    return status;
}

/* After a seek or a loop's wrap, nothing may depend on the frames before. */
static void video_restart(video *video) {
    pair_converter_restart(video->converter);
    video->repeats = (repeat_finder){0};
    video->has_previous = false;
}

static bool video_is_repeat(video *video, int64_t index) {
    if (!video->has_previous ||
        !repeat_finder_check(&video->repeats, &video->y4m.format, video->luma, video->previous_luma))
        return false;
    if (!video->has_warned_of_repeats)
        log_warning("skipping frame %" PRId64
                    " of %s: it repeats an image of the frame before, as ffmpeg does "
                    "where a video has a gap. Any more like it are skipped and only counted",
                    index, video->y4m.name);
    video->has_warned_of_repeats = true;
    return true;
}

static bool video_fill(video *video, frame_set *pair, error *error) {
    const y4m_format *format = &video->y4m.format;
    luma_plane plane = {video->luma,     luma_row_bytes(format->packing, format->width),
                        format->packing, &video->levels,
                        BAYER_NONE,      format->split};
    if (!luma_split(&plane, pair->images, video->raws))
        return error_set(error, ERROR_INPUT, "no memory for the 16-bit frames of %s; scale the video down",
                         video->y4m.name);
    conversion_apply(video->converter, video->raws, pair->images);
    pair->time_ns = llround(fmin((double)pair->index * video->period_ns, (double)TIME_MAX_NS));
    return true;
}

/* Passes on the frame in `luma`, which then becomes the previous one. */
static bool video_deliver(video *video, frame_queue *queue, frame_set *pair, error *error) {
    if (video->y4m.format.is_interlaced)
        deinterlace(&video->y4m.format, video->luma);
    bool is_repeat = video_is_repeat(video, (int64_t)pair->index);
    if (!is_repeat && !video_fill(video, pair, error))
        return false;
    frame_queue_submit(queue, pair, is_repeat ? PAIR_SKIPPED : PAIR_READ);
    uint8_t *spare = video->previous_luma;
    video->previous_luma = video->luma;
    video->luma = spare;
    video->has_previous = true;
    return true;
}

static bool video_run(void *state, frame_queue *queue, error *error) {
    video *video = state;
    bool is_file = video->index.count > 0, has_played = false;
    video->y4m.reader.stop_descriptor = frame_queue_stop_descriptor(queue);
    for (frame_set *pair; (pair = frame_queue_claim(queue));) {
        int64_t index = (int64_t)pair->index;
        if (frame_queue_claim_follows_seek(queue) || (is_file && index % video->index.count == 0))
            video_restart(video);
        y4m_status status =
            is_file ? video_read_from_file(video, index, error) : video_read_from_pipe(video, index, error);
        if (!is_file && !has_played && (status == Y4M_END || status == Y4M_CUT))
            return error_set(error, ERROR_INPUT, "source.first is %" PRId64 ", but %s; use a lower one",
                             index, error->message);
        if (status != Y4M_FRAME && status != Y4M_CUT)
            return status == Y4M_END;
        if (status == Y4M_CUT && !video->has_warned)
            log_warning("skipping a frame: %s", error->message);
        has_played = true;
        video->has_warned |= status == Y4M_CUT;
        video->skipped_in_a_row = status == Y4M_CUT ? video->skipped_in_a_row + 1 : 0;
        if (status == Y4M_CUT)
            frame_queue_submit(queue, pair, PAIR_SKIPPED);
        else if (!video_deliver(video, queue, pair, error))
            return false;
        if (!is_file && status == Y4M_CUT)
            break; /* a FIFO's next writer must not be read as the rest of this frame */
    }
    return true;
}

static bool video_check_loss(void *state, error *error) {
    video *video = state;
    if (video->is_cut)
        return error_set(error, ERROR_INPUT,
                         "%s, so the results are incomplete; copy or write it again, or select its whole "
                         "frames with source.count",
                         video->cut.message);
    return !video->loss || loss_counter_check(video->loss, error);
}

const stream_kind stream_kind_video = {video_probe, video_open, video_run, video_check_loss, video_close};
