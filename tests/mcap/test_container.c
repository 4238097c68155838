/* The writer against the reader, whole, cut at every length, and with every byte changed. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#include "mcap/writer.h"
#include "support/scratch.h"
#include "support/test.h"

#define PATH "test.mcap"

enum { MESSAGES = 12, PER_CHUNK = 3, THREADS = 3 };

static const mcap_channel CHANNELS[] = {
    {0, "even", "text", "Letters", "plain", {(const uint8_t *)"abc", 3}},
    {1, "odd", "text", "Letters", "plain", {(const uint8_t *)"", 0}},
};

static const char LETTERS[] = "abcdefghijklmnopqrstuvwxyz";

typedef struct listing {
    const mcap_reader *reader;
    mcap_message messages[MESSAGES];
    int count, matched_count;
    unsigned seen; /* bit N: message N was visited, with the right data */
} listing;

/* Message N has the first N letters. */
static byte_view file_write(off_t chunk_ends[MESSAGES / PER_CHUNK]) {
    int fd = open(PATH, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    mcap_writer *writer = mcap_writer_open(fd, "test", (mcap_label){"name", "key", "value"}, CHANNELS, 2);
    assert_true(mcap_writer_begin(writer));
    for (int i = 0; i < MESSAGES; i++) {
        byte_view data = {(uint8_t *)LETTERS, i};
        mcap_writer_add(writer, &(mcap_message){&CHANNELS[i % 2], {0}, 100 + i, 200 + i, data},
                        mcap_data_crc(data));
        if (i % PER_CHUNK == PER_CHUNK - 1) {
            assert_true(mcap_writer_flush(writer, 0, i % 2));
            chunk_ends[i / PER_CHUNK] = lseek(fd, 0, SEEK_END);
        }
    }
    assert_true(mcap_writer_finish(writer));
    mcap_writer_close(writer);
    static uint8_t bytes[4096];
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);
    assert_in_range(size, 1, sizeof bytes - 1);
    close(fd);
    return (byte_view){bytes, size};
}

static bool message_is(const mcap_message *message, int i) {
    return strcmp(message->channel->topic, CHANNELS[i % 2].topic) == 0 && message->log_time_ns == 100U + i &&
           message->publish_time_ns == 200U + i && message->data.size == (size_t)i &&
           memcmp(message->data.bytes, LETTERS, i) == 0;
}

static bool listing_visit(void *context, const mcap_message *message, error *error) {
    listing *listing = context;
    if (listing->count == MESSAGES)
        return error_set(error, ERROR_INPUT, "too many");
    int i = (int)message->data.size;
    if (message->data.bytes && i < MESSAGES && listing->seen >> i == 0 && message_is(message, i)) {
        listing->matched_count++;
        listing->seen |= 1U << i;
    }
    listing->messages[listing->count++] = *message;
    return true;
}

static void listing_read_backwards(void *context) {
    listing *listing = context;
    mcap_cursor *cursor = mcap_cursor_open(listing->reader);
    listing->matched_count = 0;
    for (int i = listing->count - 1; i >= 0; i--) {
        mcap_message message;
        listing->matched_count +=
            mcap_read(cursor, listing->messages[i].locator, &message, &(error){0}) && message_is(&message, i);
    }
    mcap_cursor_close(cursor);
}

static void threads_read_what_the_index_lists(void **state) {
    (void)state;
    file_write((off_t[MESSAGES / PER_CHUNK]){0});
    error error;
    mcap_reader *reader = mcap_open(PATH, &error);
    const mcap_info *info = mcap_describe(reader);
    assert_int_equal(info->channel_count, 2);
    assert_string_equal(info->channels[0]->schema_name, "Letters");
    assert_memory_equal(info->channels[0]->schema.bytes, "abc", 3);
    assert_string_equal(mcap_metadata(reader, "name", "key"), "value");
    assert_null(mcap_metadata(reader, "name", "other"));
    listing listed = {.reader = reader}, copies[THREADS];
    assert_true(mcap_list(reader, listing_visit, &listed, &error));
    uv_thread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++) {
        copies[i] = listed;
        assert_int_equal(uv_thread_create(&threads[i], listing_read_backwards, &copies[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        uv_thread_join(&threads[i]);
        assert_int_equal(copies[i].matched_count, MESSAGES);
    }
    assert_false(mcap_scan(reader, listing_visit, &listed, &error));
    assert_string_equal(error.message, "too many");
    assert_null(info->damage);
    mcap_close(reader);
}

/* Requires that damage is found, and that at least the chunks before `intact_bytes` are read, and read right.
 * After a changed byte, all other chunks must be read too, and a loss must be reported.
 */
static void damaged_file_check(const off_t chunk_ends[MESSAGES / PER_CHUNK], off_t intact_bytes,
                               bool is_cut) {
    int least = 0;
    while (least < MESSAGES && chunk_ends[least / PER_CHUNK] <= intact_bytes)
        least += PER_CHUNK;
    error error;
    mcap_reader *reader = mcap_open(PATH, &error);
    if (!reader) {
        assert_int_equal(error.code, ERROR_INPUT);
        assert_int_equal(least, 0);
        return;
    }
    listing listed = {.reader = reader}, scanned = listed;
    mcap_list(reader, listing_visit, &listed, &error);
    listed.count = least < listed.count ? least : listed.count;
    listing_read_backwards(&listed);
    assert_int_equal(listed.matched_count, least);
    assert_true(mcap_scan(reader, listing_visit, &scanned, &error));
    assert_int_equal(scanned.matched_count, scanned.count);
    assert_int_equal(scanned.count % PER_CHUNK, 0);
    assert_true(scanned.count >= least);
    assert_true(mcap_describe(reader)->damage);
    assert_true(is_cut || scanned.count >= MESSAGES - PER_CHUNK);
    assert_int_equal(mcap_describe(reader)->has_lost_messages, !is_cut && scanned.count < MESSAGES);
    mcap_close(reader);
}

static void a_file_cut_anywhere_gives_its_whole_chunks(void **state) {
    (void)state;
    off_t chunk_ends[MESSAGES / PER_CHUNK];
    for (off_t size = (off_t)file_write(chunk_ends).size - 1; size >= 0; size--) {
        assert_int_equal(truncate(PATH, size), 0);
        damaged_file_check(chunk_ends, size, true);
    }
}

static void any_changed_byte_is_found(void **state) {
    (void)state;
    off_t chunk_ends[MESSAGES / PER_CHUNK];
    byte_view file = file_write(chunk_ends);
    int fd = open(PATH, O_WRONLY | O_CLOEXEC);
    for (off_t offset = 0; offset < (off_t)file.size; offset++) {
        for (int bit = 0; bit < 8; bit += 3) {
            assert_int_equal(pwrite(fd, &(uint8_t){file.bytes[offset] ^ 1 << bit}, 1, offset), 1);
            damaged_file_check(chunk_ends, offset, false);
        }
        assert_int_equal(pwrite(fd, &file.bytes[offset], 1, offset), 1);
    }
    close(fd);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(threads_read_what_the_index_lists),
        scratch_test(a_file_cut_anywhere_gives_its_whole_chunks),
        scratch_test(any_changed_byte_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
