#include "base/median.h"

#include <stdlib.h>

static int float_compare(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

void floats_sort(float *values, size_t count) {
    qsort(values, count, sizeof *values, float_compare);
}

static int double_compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

void doubles_sort(double *values, size_t count) {
    qsort(values, count, sizeof *values, double_compare);
}

float floats_median(float *values, size_t count) {
    floats_sort(values, count);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
