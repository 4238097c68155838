/* Writes an MCAP file: chunks with checksums, in zstd where that pays, their indexes, and a summary. Room
 * for the ending is set aside before each chunk is written, so a file that fills its disk still ends
 * properly. One thread at a time uses a writer. Functions that return false have set errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "mcap/reader.h"

/* A Metadata record of one entry. */
typedef struct mcap_label {
    const char *name, *key, *value;
} mcap_label;

/* Copies its arguments, and writes nothing yet. The caller owns `fd`. Each channel's `number` is its place in
 * `channels`. */
mcap_writer *mcap_writer_open(int fd, const char *library, mcap_label label, const mcap_channel *channels,
                              int channel_count);
void mcap_writer_close(mcap_writer *writer); /* accepts NULL */

/* The bytes that the file should hold by now, and the most that its ending would add. */
uint64_t mcap_writer_size(const mcap_writer *writer);
size_t mcap_writer_ending_bytes(const mcap_writer *writer);

/* Writes the header and the label. The file must be empty. */
bool mcap_writer_begin(mcap_writer *writer);

/* Any thread, so that the one that writes need not read the data before the kernel does. */
uint32_t mcap_data_crc(byte_view data);

/* Adds a message to the open chunk. Its data must last until the flush, and its locator is not used. Log
 * times must not fall. */
void mcap_writer_add(mcap_writer *writer, const mcap_message *message, uint32_t data_crc);

/* Writes the open chunk, if that leaves room for `spare_bytes` more of messages and for the ending. If not,
 * the chunk is dropped and the file is as it was. With `hurries`, the chunk is made faster and is larger. */
bool mcap_writer_flush(mcap_writer *writer, size_t spare_bytes, bool hurries);

/* Writes the file's one attachment. Count it among the `spare_bytes`. */
bool mcap_writer_attach(mcap_writer *writer, const char *name, byte_view data);

/* Writes the ending. Should even that fail, the file is left with a footer and no summary, if need be at the
 * cost of its last chunk. */
bool mcap_writer_finish(mcap_writer *writer);
