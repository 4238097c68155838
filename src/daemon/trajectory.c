#include "daemon/trajectory.h"

#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <inttypes.h>
#include <regex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/memory.h"

#define MAX_FIELDS 12
#define LINE_BYTES (MAX_FIELDS * (DBL_MAX_10_EXP + 16) + 1) /* enough for any doubles */

/* A first line as we write it. Twelve decimals tell it from a dataset's true poses, or another program's. */
#define OWN_FIELD "-?[0-9]+\\.[0-9]{12}"
#define OWN_START "^(-?[0-9]+\\.[0-9]{9}( " OWN_FIELD "){7}|" OWN_FIELD "( " OWN_FIELD "){11})\n"

struct trajectory {
    const trajectory_settings *settings;
    int fd;
    bool is_created, is_regular;
    bool has_told_of_segment, has_told_of_gap;
    uint64_t line_count, last_index;
    off_t whole_bytes;
};

static bool trajectory_fail(const trajectory *trajectory, error *error) {
    const char *cure = errno == ENXIO || errno == EPIPE ? "a pipe needs a reader from start to end"
                                                        : "choose a place with room that you can write to";
    return error_set(error, ERROR_OUTPUT, "cannot write the trajectory '%s': %s; %s",
                     trajectory->settings->path, strerror(errno), cure);
}

static bool file_is_own(const char *path) {
    char start[LINE_BYTES] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    regex_t pattern;
    bool is_own = false;
    if (fgets(start, sizeof start, file) && regcomp(&pattern, OWN_START, REG_EXTENDED | REG_NOSUB) == 0) {
        is_own = regexec(&pattern, start, 0, NULL, 0) == 0;
        regfree(&pattern);
    }
    fclose(file);
    return is_own;
}

static bool trajectory_claim_file(const trajectory *trajectory, off_t size, error *error) {
    const char *path = trajectory->settings->path;
    if (flock(trajectory->fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return error_set(error, ERROR_OUTPUT,
                         "another run is writing the trajectory '%s'; choose another name", path);
    if (size > 0 && !file_is_own(path))
        return error_set(
            error, ERROR_OUTPUT,
            "the trajectory would overwrite '%s', which slamd did not write and may be an input; "
            "choose another name, or remove that file",
            path);
    /* Some file systems cannot reserve room, which is no fault. */
    if (size == 0 && fallocate(trajectory->fd, FALLOC_FL_KEEP_SIZE, 0, LINE_BYTES) != 0 &&
        (errno == ENOSPC || errno == EDQUOT))
        return trajectory_fail(trajectory, error);
    return true;
}

/* Without O_NONBLOCK, opening a pipe that nobody reads would wait for ever. */
static bool trajectory_claim(trajectory *trajectory, error *error) {
    const char *path = trajectory->settings->path;
    const int flags = O_WRONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    trajectory->fd = open(path, flags | O_CREAT | O_EXCL, 0666);
    trajectory->is_created = trajectory->fd >= 0;
    if (!trajectory->is_created && errno == EEXIST)
        trajectory->fd = open(path, flags);
    struct stat status;
    if (trajectory->fd < 0 || fstat(trajectory->fd, &status) != 0 || fcntl(trajectory->fd, F_SETFL, 0) != 0)
        return trajectory_fail(trajectory, error);
    trajectory->is_regular = S_ISREG(status.st_mode);
    if (trajectory->is_regular)
        return trajectory_claim_file(trajectory, status.st_size, error);
    return write(trajectory->fd, "", 0) == 0 || trajectory_fail(trajectory, error);
}

trajectory *trajectory_open(const trajectory_settings *settings, error *error) {
    trajectory *trajectory = memory_zeroed(1, sizeof *trajectory);
    trajectory->settings = settings;
    if (trajectory_claim(trajectory, error))
        return trajectory;
    trajectory_close(trajectory);
    return NULL;
}

void trajectory_close(trajectory *trajectory) {
    if (!trajectory)
        return;
    if (trajectory->is_created && trajectory->line_count == 0)
        unlink(trajectory->settings->path);
    if (trajectory->fd >= 0)
        close(trajectory->fd);
    free(trajectory);
}

/* Ends the line that holds `length` bytes so far, and returns its new length. */
static int fields_print(char line[LINE_BYTES], int length, const double *values, int count) {
    for (int i = 0; i < count; i++)
        length +=
            snprintf(line + length, LINE_BYTES - length, "%.12f%c", values[i], i + 1 < count ? ' ' : '\n');
    return length;
}

/* The time is printed from whole numbers, since a double would round it to a quarter of a microsecond. */
static int tum_print(char line[LINE_BYTES], int64_t time_ns, const pose_estimate *pose) {
    const double *t = pose->position, *q = pose->orientation;
    int length = snprintf(line, LINE_BYTES, "%s%lld.%09lld ", time_ns < 0 ? "-" : "",
                          llabs(time_ns / NS_PER_S), llabs(time_ns % NS_PER_S));
    return fields_print(line, length, (double[]){t[0], t[1], t[2], q[0], q[1], q[2], q[3]}, 7);
}

static int kitti_print(char line[LINE_BYTES], const pose_estimate *pose) {
    const double *t = pose->position, *q = pose->orientation, x = q[0], y = q[1], z = q[2], w = q[3];
    const double matrix[MAX_FIELDS] = {
        1 - 2 * (y * y + z * z), 2 * (x * y - z * w),     2 * (x * z + y * w),     t[0],
        2 * (x * y + z * w),     1 - 2 * (x * x + z * z), 2 * (y * z - x * w),     t[1],
        2 * (x * z - y * w),     2 * (y * z + x * w),     1 - 2 * (x * x + y * y), t[2],
    };
    return fields_print(line, 0, matrix, MAX_FIELDS);
}

static bool trajectory_empty(const trajectory *trajectory, error *error) {
    struct stat status;
    if (!trajectory->is_regular || (fstat(trajectory->fd, &status) == 0 && status.st_size == 0))
        return true;
    log_info("replacing the earlier trajectory in '%s'", trajectory->settings->path);
    return ftruncate(trajectory->fd, 0) == 0 || trajectory_fail(trajectory, error);
}

/* Neither format can say these things, and a reader would draw wrong conclusions without them. */
static void trajectory_warn(trajectory *trajectory, const frame_report *frame) {
    const trajectory_settings *settings = trajectory->settings;
    if (frame->motion->pose.segment > 0 && !trajectory->has_told_of_segment) {
        trajectory->has_told_of_segment = true;
        log_warning("line %" PRIu64
                    " of '%s' starts a new segment, as each lap and seek does: its poses begin again at the "
                    "origin, and that jump is no motion",
                    trajectory->line_count + 1, settings->path);
    }
    if (settings->format == TRAJECTORY_KITTI && trajectory->line_count > 0 &&
        frame->index != trajectory->last_index + 1 && !trajectory->has_told_of_gap) {
        trajectory->has_told_of_gap = true;
        log_warning(
            "pairs that are skipped, or that a seek passes over, have no line in '%s', so from line %" PRIu64
            " it is out of step with the "
            "input; set trajectory.format to tum, which has times",
            settings->path, trajectory->line_count + 1);
    }
}

/* Half a line would make evo refuse the whole file, so it is cut off. */
static bool trajectory_append(trajectory *trajectory, const char *line, int length, error *error) {
    size_t done = file_write(trajectory->fd, line, (size_t)length);
    if (done < (size_t)length) {
        trajectory_fail(trajectory, error);
        bool is_whole = done == 0 || ftruncate(trajectory->fd, trajectory->whole_bytes) == 0;
        return error_set(error, ERROR_OUTPUT, "%s. It has the first %" PRIu64 " poses%s", error->message,
                         trajectory->line_count, is_whole ? "" : ", and part of a line");
    }
    trajectory->whole_bytes += length;
    trajectory->line_count++;
    return true;
}

bool trajectory_write(trajectory *trajectory, const frame_report *frame, error *error) {
    if (trajectory->line_count == 0 && !trajectory_empty(trajectory, error))
        return false;
    trajectory_warn(trajectory, frame);
    trajectory->last_index = frame->index;
    char line[LINE_BYTES];
    const pose_estimate *pose = &frame->motion->pose;
    int length = trajectory->settings->format == TRAJECTORY_TUM ? tum_print(line, frame->time_ns, pose)
                                                                : kitti_print(line, pose);
    return trajectory_append(trajectory, line, length, error);
}
