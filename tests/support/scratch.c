#include "support/scratch.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "support/test.h"

static char *scratch_path, *previous_path;

int scratch_enter(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    scratch_path = memory_print("%s/slamd-test-XXXXXX", parent ? parent : "/tmp");
    previous_path = get_current_dir_name();
    return mkdtemp(scratch_path) ? chdir(scratch_path) : -1;
}

int scratch_leave(void **state) {
    (void)state;
    int status = chdir(previous_path);
    scratch_remove(scratch_path);
    free(scratch_path);
    free(previous_path);
    return status;
}

void scratch_write(const char *path, const void *bytes, size_t size) {
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        char *parent = memory_print("%.*s", (int)(slash - path), path);
        mkdir(parent, 0700);
        free(parent);
    }
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
}

void scratch_write_text(const char *path, const char *text) {
    scratch_write(path, text, strlen(text));
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void scratch_remove(const char *path) {
    nftw(path, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}
