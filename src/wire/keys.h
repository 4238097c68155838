/* CURVE keys in files, in the certificate format of CZMQ and pyzmq. No message quotes a file's text, or a
 * path that could be a key pasted in its place. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define PUBLIC_KEY_SUFFIX ".key"
#define SECRET_KEY_SUFFIX ".key_secret"

enum { KEY_BYTES = 32, KEY_TEXT_LENGTH = 40 };

typedef struct curve_key {
    uint8_t bytes[KEY_BYTES];
} curve_key;

typedef struct key_pair {
    curve_key public_key, secret_key;
} key_pair;

/* A zeroed struct is empty. The caller frees `keys`. */
typedef struct key_list {
    curve_key *keys;
    size_t count;
} key_list;

/* These fail with ERROR_CONFIG. `setting` names the config key or flag, for the message. */
bool key_pair_read(key_pair *pair, const char *path, const char *setting, error *error);
bool public_key_read(curve_key *key, const char *path, const char *setting, error *error);

/* Adds the key of a public file, or those of a folder's *.key files. */
bool key_list_add(key_list *list, const char *path, const char *setting, error *error);
bool key_list_has(const key_list *list, const curve_key *key);

/* Writes a new pair to two new files, both or neither. Fails with ERROR_OUTPUT. */
bool key_pair_create(const char *public_path, const char *secret_path, error *error);
