/* Makes an inventory's pairs from its two lists of images, neither of them empty. Partners are found by what
 * they share, not by position, so a missing file shifts nothing. On failure these fill `error` with
 * ERROR_INPUT. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "source/inventory.h"

/* source.pair_tolerance_ms in nanoseconds, for frames this far apart; a period of 0 is unknown. */
int64_t pairing_tolerance_ns(double tolerance_ms, int64_t period_ns);

/* The same for an RGB-D camera, whose two sensors seldom fire together. */
int64_t pairing_depth_tolerance_ns(double tolerance_ms, int64_t period_ns);

/* The typical time between the images of the faster side; 0 if each has only one. */
int64_t pairing_period_ns(const inventory *inventory);

/* By each file's time_ns, in order of epoch and time. A pair's time is its left image's. Fails if most images
 * are further than the tolerance from the other side's. With depth, each left image makes a pair with the
 * nearest depth image, which may serve two. */
bool pairing_by_time(inventory *inventory, double tolerance_ms, error *error);

/* The same for lists in order of arrival, whose clock may step back. */
bool pairing_by_arrival(inventory *inventory, double tolerance_ms, error *error);

/* For pairs made in another way, of files that have times: fails as pairing_by_time does. */
bool pairing_check_times(const inventory *inventory, double tolerance_ms, error *error);

/* By the part of the names that both sides share, in natural order. Gives no times. */
bool pairing_by_name(inventory *inventory, error *error);
