/* Preloaded into slamd, it hands the system calls on /dev/video* and /dev/v4l/ to the mock driver in
 * tests/mock_camera.py, through sockets in the folder $MOCK_CAMERAS. It holds no state: a camera's descriptor
 * is a socket, on which the driver sends a one-byte packet while a frame is ready, so poll works as it is. */
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { CALL_OPEN = 1, CALL_MMAP = 2 };

typedef struct packet {
    uint32_t number; /* the request; in the reply, errno */
    uint8_t argument[508];
} packet;

/* The reply's argument replaces the caller's, unless the call fails. */
static int call(int descriptor, uint32_t request, void *argument, size_t size) {
    packet packet = {.number = request};
    memcpy(packet.argument, argument, size);
    ssize_t count = send(descriptor, &packet, sizeof packet.number + size, MSG_NOSIGNAL) > 0;
    while (count == 1)
        count = recv(descriptor, &packet, sizeof packet, 0);
    errno = count > 0 ? (int)packet.number : ENODEV;
    if (errno)
        return -1;
    memcpy(argument, packet.argument, size);
    return 0;
}

static bool is_socket(int descriptor) {
    int type;
    return descriptor >= 0 &&
           getsockopt(descriptor, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0;
}

static int camera_open(const char *path, int flags) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", getenv("MOCK_CAMERAS"),
             strrchr(path, '/') + 1);
    int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connect(descriptor, (struct sockaddr *)&address, sizeof address) == 0 &&
        call(descriptor, CALL_OPEN, &flags, sizeof flags) == 0)
        return descriptor;
    int fault = errno;
    close(descriptor);
    errno = fault;
    return -1;
}

/* The parameters have the names that glibc declares. */
int open(const char *file, int oflag, ...) {
    if (strncmp(file, "/dev/video", 10) == 0 || strncmp(file, "/dev/v4l/", 9) == 0)
        return camera_open(file, oflag);
    va_list rest;
    va_start(rest, oflag);
    mode_t mode = oflag & (O_CREAT | O_TMPFILE) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return openat(AT_FDCWD, file, oflag, mode);
}

int ioctl(int fd, unsigned long request, ...) {
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) == 'V' && is_socket(fd))
        return call(fd, (uint32_t)request, argument, _IOC_SIZE(request));
    return (int)syscall(SYS_ioctl, fd, request, argument);
}

/* The driver's buffers lie in a file, whose path it replies with. */
void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset) {
    __typeof__(mmap) *next_mmap = (__typeof__(mmap) *)dlsym(RTLD_NEXT, "mmap");
    if (!is_socket(fd))
        return next_mmap(addr, len, prot, flags, fd, offset);
    union {
        int64_t numbers[4];
        char path[256];
    } argument = {.numbers = {(int64_t)len, prot, flags, offset}};
    if (call(fd, CALL_MMAP, &argument, sizeof argument) != 0)
        return MAP_FAILED;
    int memory = openat(AT_FDCWD, argument.path, O_RDWR | O_CLOEXEC);
    void *bytes = next_mmap(addr, len, prot, flags, memory, offset);
    close(memory);
    return bytes;
}
