#include "source/stream/inlet.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

#define PIPE_BYTES (1 << 20) /* the most that Linux allows anyone; the usual 64 KiB wakes both ends often */
#define LINE_READ_BYTES 256  /* what follows a line is better read straight to where it is needed */

void inlet_start(inlet *inlet, int descriptor) {
    struct stat status;
    bool is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    inlet->descriptor = descriptor;
    inlet->stop_descriptor = -1;
    inlet->file_size = is_file ? status.st_size : -1;
    inlet_seek(inlet, is_file ? lseek(descriptor, 0, SEEK_CUR) : 0);
    if (!is_file && fcntl(descriptor, F_GETPIPE_SZ) < PIPE_BYTES)
        fcntl(descriptor, F_SETPIPE_SZ, PIPE_BYTES);
}

void inlet_seek(inlet *inlet, int64_t offset) {
    inlet->offset = offset;
    inlet->start = inlet->end = 0;
    inlet->fault = 0;
}

/* Returns as poll does, with errno ECANCELED after a stop. */
static int inlet_wait(const inlet *inlet, const struct timespec *timeout) {
    struct pollfd waits[] = {{inlet->descriptor, POLLIN, 0}, {inlet->stop_descriptor, POLLIN, 0}};
    sigset_t none;
    sigemptyset(&none);
    int count = ppoll(waits, COUNT_OF(waits), timeout, inlet->stop_descriptor < 0 ? &none : NULL);
    if (count <= 0 || !waits[1].revents)
        return count;
    errno = ECANCELED;
    return -1;
}

bool inlet_is_ready(inlet *inlet, int timeout_ms) {
    return inlet_wait(inlet, &(struct timespec){timeout_ms / 1000, timeout_ms % 1000 * NS_PER_MS}) != 0;
}

/* At least one byte, unless they have ended. Nothing may be left ahead. */
static size_t inlet_fetch(inlet *inlet, uint8_t *bytes, size_t size) {
    ssize_t count;
    do {
        if (inlet->file_size >= 0)
            count = pread(inlet->descriptor, bytes, size, inlet->offset);
        else
            count = inlet_wait(inlet, NULL) > 0 ? read(inlet->descriptor, bytes, size) : -1;
    } while (count < 0 && (errno == EINTR || errno == EAGAIN));
    if (count < 0)
        inlet->fault = errno;
    return count > 0 ? (size_t)count : 0;
}

size_t inlet_read_line(inlet *inlet, char *line, size_t size) {
    size_t length = 0;
    while (length + 1 < size && (length == 0 || line[length - 1] != '\n')) {
        if (inlet->start == inlet->end) {
            inlet->start = 0;
            inlet->end = inlet_fetch(inlet, inlet->ahead, LINE_READ_BYTES);
            if (inlet->end == 0)
                break;
        }
        line[length++] = (char)inlet->ahead[inlet->start++];
        inlet->offset++;
    }
    line[length] = '\0';
    return length;
}

static size_t smaller(size_t a, size_t b) {
    return a < b ? a : b;
}

bool inlet_read(inlet *inlet, uint8_t *bytes, size_t size) {
    if (!bytes && inlet->file_size >= 0) {
        inlet_seek(inlet, inlet->offset + (int64_t)size);
        return inlet->offset <= inlet->file_size;
    }
    size_t done = smaller(size, inlet->end - inlet->start);
    if (bytes)
        memcpy(bytes, inlet->ahead + inlet->start, done);
    inlet->start += done;
    inlet->offset += (int64_t)done;
    while (done < size) {
        size_t count = bytes ? inlet_fetch(inlet, bytes + done, size - done)
                             : inlet_fetch(inlet, inlet->ahead, smaller(size - done, sizeof inlet->ahead));
        if (count == 0)
            return false;
        done += count;
        inlet->offset += (int64_t)count;
    }
    return true;
}
