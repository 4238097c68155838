/* A temporary folder for one test. It is the current folder while the test runs, and is removed after it. */
#pragma once

#include <stddef.h>

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

int scratch_enter(void **state);
int scratch_leave(void **state);

/* These make the path's folders too. */
void scratch_write(const char *path, const void *bytes, size_t size);
void scratch_write_text(const char *path, const char *text);

/* Removes a file, or a folder and all in it, if it is there. */
void scratch_remove(const char *path);
