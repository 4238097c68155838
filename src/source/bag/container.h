/* One file of a bag, and what each kind of file provides. Each kind is one file in containers/, and one row
 * in container.c's table. One thread opens and lists a file; after that any number may read it. */
#pragma once

#include "source/bag/topic_index.h"

#define BAG_HEAD_BYTES 1024 /* of a message: enough for its stamp, or a whole CameraInfo */

typedef struct container container;

/* Damage that hides messages from the listing. An unfinished end does not count. */
typedef struct bag_gap {
    uint64_t block;         /* where the first is, as in bag_location */
    uint64_t skipped_bytes; /* of the file */
    uint64_t absent_bytes;  /* an estimate of those that should be in the file or beside it, but are not */
} bag_gap;

typedef struct bag_file {
    char *name;     /* the user's path */
    char *path;     /* of what is read, which differs for a file that had to be unpacked */
    int number;     /* for bag_location.file */
    int descriptor; /* -1 while it is suspended */
    uint64_t size;
    bool is_listed; /* from then on its size, damage and gap stay as they are */
    bool is_copy;   /* unpacked, and we may write to it */
    const container *container;
    void *state;  /* the container's */
    error damage; /* the cause of the first that listing found; its code is ERROR_NONE if there was none */
    bool is_cut_short; /* its end is missing, and may have held messages */
    bag_gap gap;
} bag_file;

/* On failure, the messages of these functions are only the cause, for the caller to say where. */
struct container {
    const char *name;
    bool (*recognise)(byte_view start);
    /* Optional. It may be called when only the start of the file is written, and `path` is soon gone. */
    bool (*open)(bag_file *file, error *error);
    bool (*load)(bag_file *file, error *error); /* optional; once all of the file is there */
    void (*close)(bag_file *file);              /* optional */
    /* Adds every message. What follows damage may be left out, and that is not a failure. */
    bool (*list)(bag_file *file, topic_index *topic_index, error *error);

    /* A cursor keeps the block that it last read. One thread at a time uses it. */
    void *(*cursor_open)(const bag_file *file);
    void (*cursor_close)(void *cursor);
    /* `message` is valid until the next call. With `head_only` it may end after BAG_HEAD_BYTES. */
    bool (*read)(void *cursor, bag_location location, bool head_only, byte_view *message, error *error);
};

extern const container container_ros1, container_sqlite, container_mcap;

/* Whether the file starts as a bag does. */
bool bag_file_is_recognised(const char *path);

/* Opens and lists the file, and warns of damage. Close it even if this fails. */
bool bag_file_open(bag_file *file, const char *path, int number, topic_index *topic_index, error *error);
void bag_file_close(bag_file *file);

/* Gives up the descriptors and any copy, until it is resumed. That fails with only the cause. */
void bag_file_suspend(bag_file *file);
bool bag_file_resume(bag_file *file, error *error);

/* Fails, with only the cause, unless all of the bytes are there. */
bool bag_file_read(const bag_file *file, uint64_t offset, void *bytes, size_t size, error *error);

/* The same into `store`, which grows only if the file is long enough. */
bool bag_file_load(const bag_file *file, uint64_t offset, uint64_t size, byte_store *store, byte_view *loaded,
                   error *error);

void bag_file_note_damage(bag_file *file, uint64_t offset, const char *cause);
void bag_file_add_gap(bag_file *file, bag_gap gap);
