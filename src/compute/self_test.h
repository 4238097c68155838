/* Proves a device before it is trusted: its kernels must give the plain C kernels' bytes on a built-in pair.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "compute/devices.h"
#include "compute/results.h"

/* Matches the device's kernels to `config` and runs them all. On failure fills `device->problem` or `error`.
 */
bool self_test_run(device_info *device, const config *config, error *error);

/* The name of the first array in which the results differ, or NULL if they are the same bytes. */
const char *results_difference(const pair_results *a, const pair_results *b);
