/* The files of one bag, with the blocks that were last read from them, which all threads share: a chunk
 * is unpacked once, however many threads want its messages. Once it is open, any thread may call these. */
#pragma once

#include "source/bag/container.h"

#define BAG_READER_MAX_THREADS 32

typedef struct bag_reader bag_reader;

/* Holds one message until it is released. */
typedef struct message_buffer {
    byte_view message;
    byte_store copy;
    decompressor *decompressor;
    struct message_buffer *next_spare;
} message_buffer;

/* `path` is a file or a folder; `threads` is how many will read at once. On failure returns NULL and fills
 * `error`. */
bag_reader *bag_reader_open(const char *path, int threads, error *error);
void bag_reader_close(bag_reader *reader); /* accepts NULL */

const topic_index *bag_reader_topic_index(const bag_reader *reader);
int bag_reader_file_count(const bag_reader *reader);
const bag_file *bag_reader_file(const bag_reader *reader, int number);
int bag_reader_threads(const bag_reader *reader);

/* A name for the last file if that is cut short, and else NULL. */
const char *bag_reader_cut_file(const bag_reader *reader);

/* Whether the file is shorter than when it was listed, or cannot be read any more. */
bool bag_reader_has_shrunk(bag_reader *reader, int number);

/* The message, without rosbag2's own compression. With `head_only` it may end after BAG_HEAD_BYTES. On
 * failure returns NULL, and the error's message is only the cause. */
message_buffer *bag_reader_acquire(bag_reader *reader, bag_location location, bool head_only, error *error);
void bag_reader_release(bag_reader *reader, message_buffer *buffer);
