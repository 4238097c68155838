/* Order statistics of numbers, none of which is NaN. Any thread may call them. */
#pragma once

#include <stddef.h>

void floats_sort(float *values, size_t count);
void doubles_sort(double *values, size_t count);

/* Sorts the values, of which there is at least one. */
float floats_median(float *values, size_t count);
