#include "source/grabber.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"

struct grabber {
    const source *source;
    source_reader *reader;
    playback_control *playback;
    _Atomic uint64_t stale_count;

    /* For the thread that takes frames. */
    bool has_taken, has_sought;
    uint64_t stretch;
    uint32_t segment;
};

grabber *grabber_open(const config *config, const source *source, frame_set *frames, int frame_count,
                      error *error) {
    source_reader *reader = source_reader_open(config, source, frames, frame_count, error);
    if (!reader)
        return NULL;
    const source_info *info = source_describe(source);
    grabber *grabber = memory_zeroed(1, sizeof *grabber);
    grabber->source = source;
    grabber->reader = reader;
    grabber->playback = playback_open(&(playback_settings){
        .speed = config->source.speed,
        .rate_hz = info->rate_hz,
        .first_index = info->first_index,
        .end_index = info->end_index,
        .can_seek = info->pair_count > 0,
        .is_camera = info->is_camera,
        .checks_clock = source_stream(source) != NULL,
    });
    return grabber;
}

void grabber_close(grabber *grabber) {
    if (!grabber)
        return;
    source_reader_close(grabber->reader);
    playback_close(grabber->playback);
    free(grabber);
}

playback_control *grabber_playback(grabber *grabber) {
    return grabber->playback;
}

source_reader *grabber_reader(grabber *grabber) {
    return grabber->reader;
}

/* Only a frame that leaves starts a segment, so their numbers have no gaps. */
static frame_set *grabber_number(grabber *grabber, frame_set *frame) {
    uint64_t stretch = source_stretch(grabber->source, (int64_t)frame->index);
    bool is_new =
        playback_take_reset(grabber->playback) || grabber->has_sought || stretch != grabber->stretch;
    grabber->segment += grabber->has_taken && is_new;
    grabber->has_taken = true;
    grabber->has_sought = false;
    grabber->stretch = stretch;
    frame->segment = grabber->segment;
    return frame;
}

frame_set *grabber_take(grabber *grabber) {
    for (;;) {
        frame_set *frame = source_reader_next(grabber->reader);
        error failure;
        if (!frame && source_reader_failed(grabber->reader, &failure))
            return NULL;
        int64_t seek_index = 0;
        playback_action action =
            frame ? playback_offer(grabber->playback, (int64_t)frame->index, frame->time_ns, &seek_index)
                  : playback_offer_end(grabber->playback, &seek_index);
        if (frame && action == PLAYBACK_PLAY)
            return grabber_number(grabber, frame);
        if (frame)
            source_reader_release(grabber->reader, frame);
        if (action == PLAYBACK_END)
            return NULL;
        if (action == PLAYBACK_SEEK) {
            grabber->has_sought = true;
            source_reader_seek(grabber->reader, seek_index);
        } else {
            grabber->stale_count++;
        }
    }
}

void grabber_stop(grabber *grabber) {
    playback_stop(grabber->playback);
    source_reader_stop(grabber->reader);
}

reader_status grabber_read_status(grabber *grabber) {
    reader_status status = source_reader_read_status(grabber->reader);
    status.dropped += grabber->stale_count;
    return status;
}
