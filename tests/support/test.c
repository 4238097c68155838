#include "support/test.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"

void test_assert_near(double actual, double expected, double tolerance, const char *file, int line) {
    if (!(fabs(actual - expected) <= tolerance)) {
        print_error("%.12g is not within %g of %.12g\n", actual, tolerance, expected);
        _fail(file, line);
    }
}

void test_assert_contains(const char *text, const char *part, const char *file, int line) {
    if (!strstr(text, part)) {
        print_error("\"%s\" does not contain \"%s\"\n", text, part);
        _fail(file, line);
    }
}

int test_random(uint64_t *seed, int low, int high) {
    return low + random_below(seed, high - low + 1);
}

const char *test_data_path(const char *name) {
    static char path[PATH_MAX];
    const char *root = getenv("SLAMD_TEST_DATA");
    snprintf(path, sizeof path, "%s/%s", root ? root : SLAMD_SOURCE_DIR "/../shared/data", name);
    if (access(path, R_OK) != 0) {
        print_message("skipped: no real data at %s\n", path);
        skip();
    }
    return path;
}
