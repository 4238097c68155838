#include "source/bag/open_files.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <uv.h>

#include "base/memory.h"

/* A file takes two descriptors, or more with a write-ahead log, and most must be left for subscribers. */
#define DESCRIPTORS_A_FILE 8
#define MOST_FILES 1024

typedef struct file_use {
    int holders;
    uint64_t last_use; /* 0 while it is suspended */
} file_use;

struct open_files {
    bag_file *files;
    int count, limit;

    uv_mutex_t lock;
    file_use *uses;
    int open_count;
    uint64_t clock;
};

open_files *open_files_open(bag_file *files, int count) {
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    rlim_t share = descriptors.rlim_cur / DESCRIPTORS_A_FILE;
    int limit = share < MOST_FILES ? (int)share : MOST_FILES;
    open_files *made = memory_zeroed(1, sizeof *made);
    *made = (open_files){.files = files,
                         .count = count,
                         .limit = limit,
                         .uses = memory_zeroed((size_t)count + 1, sizeof(file_use))};
    uv_mutex_init(&made->lock);
    return made;
}

void open_files_close(open_files *files) {
    if (!files)
        return;
    uv_mutex_destroy(&files->lock);
    free(files->uses);
    free(files);
}

static void suspend_oldest(open_files *files) {
    file_use *oldest = NULL;
    for (file_use *use = files->uses; use < files->uses + files->count; use++)
        if (use->last_use && use->holders == 0 && (!oldest || use->last_use < oldest->last_use))
            oldest = use;
    if (!oldest)
        return;
    bag_file_suspend(&files->files[oldest - files->uses]);
    oldest->last_use = 0;
    files->open_count--;
}

void open_files_add(open_files *files, int number) {
    if (files->open_count >= files->limit)
        suspend_oldest(files);
    files->open_count++;
    files->uses[number].last_use = ++files->clock;
}

bool open_files_hold(open_files *files, int number, error *error) {
    file_use *use = &files->uses[number];
    uv_mutex_lock(&files->lock);
    if (!use->last_use && bag_file_resume(&files->files[number], error))
        open_files_add(files, number);
    bool is_open = use->last_use != 0;
    if (is_open) {
        use->holders++;
        use->last_use = ++files->clock;
    }
    uv_mutex_unlock(&files->lock);
    return is_open;
}

void open_files_release(open_files *files, int number) {
    uv_mutex_lock(&files->lock);
    files->uses[number].holders--;
    uv_mutex_unlock(&files->lock);
}
