#include "camera/camera_names.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"

#define WORD_SEPARATORS "/_-."
#define MAX_NUMBER_DIGITS 2

size_t name_next_word(const char **name) {
    *name += strspn(*name, WORD_SEPARATORS);
    return strcspn(*name, WORD_SEPARATORS);
}

bool name_has_word(const char *name, const char *word, size_t length) {
    for (size_t own_length; (own_length = name_next_word(&name)); name += own_length)
        if (own_length == length && strncasecmp(name, word, length) == 0)
            return true;
    return false;
}

bool name_has(const char *name, const char *word) {
    return name_has_word(name, word, strlen(word));
}

bool name_is_variant_word(const char *word, size_t length) {
    return name_has_word("image/raw/rect/rectified/color/mono/gray/grey/compressed/zstd", word, length);
}

bool name_is_rectified(const char *topic) {
    return name_has(topic, "rect") || name_has(topic, "rectified");
}

bool names_are_one_topic(const char *played, const char *topic) {
    played += *played == '/';
    topic += *topic == '/';
    size_t length = strlen(topic);
    return length && strncmp(played, topic, length) == 0 &&
           (!played[length] || strcmp(played + length, "/compressed") == 0 ||
            strcmp(played + length, "/zstd") == 0);
}

static size_t next_camera_word(const char **name) {
    size_t length;
    while ((length = name_next_word(name)) && name_is_variant_word(*name, length))
        *name += length;
    return length;
}

bool names_are_one_camera(const char *a, const char *b) {
    for (;;) {
        size_t length = next_camera_word(&a);
        if (length != next_camera_word(&b) || strncmp(a, b, length) != 0)
            return false;
        if (length == 0)
            return true;
        a += length;
        b += length;
    }
}

static size_t skip_digits_backwards(const char *name, size_t position) {
    while (position > 0 && isdigit((unsigned char)name[position - 1]))
        position--;
    return position;
}

static int read_number(const char *digits, char **end) {
    size_t count = strspn(digits, "0123456789");
    return count >= 1 && count <= MAX_NUMBER_DIGITS ? (int)strtol(digits, end, 10) : -1;
}

static bool ends_in(const char *name, size_t length, const char *word) {
    length -= length > 0 && strchr("_-", name[length - 1]);
    return length >= strlen(word) && strncasecmp(name + length - strlen(word), word, strlen(word)) == 0;
}

bool names_find_camera_numbers(const char *const names[2], int numbers[2]) {
    if (!names[0] || !names[1])
        return false;
    size_t start = 0;
    while (names[0][start] && names[0][start] == names[1][start])
        start++;
    start = skip_digits_backwards(names[0], start);
    bool is_camera = ends_in(names[0], start, "cam") || ends_in(names[0], start, "camera");
    for (int side = 0; side < 2; side++) {
        char *end;
        numbers[side] = read_number(names[side] + start, &end);
        /* A folder image_2 is one of KITTI's cameras, but a file image_2.png is a frame. */
        if (numbers[side] < 0 || !(is_camera || (ends_in(names[0], start, "image") && *end == '/')))
            return false;
    }
    return numbers[0] != numbers[1];
}
