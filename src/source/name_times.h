/* Tells file names that are time stamps from names that count. */
#pragma once

#include <stdbool.h>

#include "source/inventory.h"

/* If both sides are named by time: sets each file's time_ns, drops the odd file that has none with a warning,
 * and returns true. docs/inputs.md gives the rule. */
bool name_times_apply(inventory *inventory);
