/* Times the front end on an input's first pairs, which are decoded beforehand and taken in
 * turn. */
#pragma once

#include "base/error.h"
#include "camera/rig.h"
#include "compute/devices.h"
#include "config/config.h"
#include "device/profile.h"

enum { BENCHMARK_PACE_HZ = 500 };

typedef struct latency {
    double median_ms, mean_ms, p99_ms;
} latency;

/* Of one pair at a time, from host pixels. */
typedef struct latencies {
    int timed_pairs;
    latency results, pose; /* the second is zeros without tracking */
    latency later_pose; /* without each lap's first two pairs, which start a segment; zeros if none is left */
} latencies;

typedef struct benchmark_report {
    device_info device;
    rig rig;
    int input_pairs;
    latencies unpaced, paced; /* back to back, and at BENCHMARK_PACE_HZ or as near as the device gets */
    double pairs_per_s;       /* with every lane in flight */
    double keypoints;         /* an image, on average */
    profile kernels;          /* medians */
} benchmark_report;

/* Makes what the config enables, but the pyramids only if asked to or if that is all. Takes about `seconds`
 * after the set-up.
 */
bool benchmark_run(const config *config, bool with_pyramids, double seconds, benchmark_report *report,
                   error *error);
