#include "wire/connection_limit.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

#include "base/clock.h"
#include "base/log.h"

#define RETRY_MS 10

/* A connection has this long to be used. A client that is refused connects again, but one that is ended after
 * it has sent its request has lost that. */
#define GRACE_MS 1000

typedef struct connection {
    uint64_t number; /* in the order accepted, from 1; 0 if there is no connection */
    ino_t inode;     /* ZeroMQ closes descriptors without telling us, and the numbers are reused */
    int64_t accepted_ns;
    bool is_kept;
} connection;

/* Linux gives out the lowest free descriptor, so a new one's number tells how many are open. */
static struct {
    pthread_mutex_t mutex;
    int replacing_fd, refusing_fd; /* from these numbers on, a new connection replaces one, or is refused */
    int max_kept;
    connection *connections; /* by descriptor */
    int capacity;
    uint64_t accepted_count;
} limit = {.mutex = PTHREAD_MUTEX_INITIALIZER, .replacing_fd = INT_MAX, .refusing_fd = INT_MAX};

void connection_limit_update(void) {
    struct rlimit files;
    int first_free = eventfd(0, EFD_CLOEXEC);
    if (first_free < 0)
        return;
    close(first_free);
    if (getrlimit(RLIMIT_NOFILE, &files) != 0)
        return;
    int room = ((files.rlim_cur < INT_MAX ? (int)files.rlim_cur : INT_MAX) - first_free) / 2;
    pthread_mutex_lock(&limit.mutex);
    limit.max_kept = room - room / 4; /* the rest lets a command in, and replaced connections close */
    limit.replacing_fd = first_free + limit.max_kept;
    limit.refusing_fd = first_free + room;
    pthread_mutex_unlock(&limit.mutex);
}

static ino_t socket_inode(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

static bool connection_forget_if_closed(int fd) {
    bool is_closed = socket_inode(fd) != limit.connections[fd].inode;
    if (is_closed)
        limit.connections[fd] = (connection){0};
    return is_closed;
}

static int kept_count(bool checks_each) {
    int count = 0;
    for (int fd = 0; fd < limit.capacity; fd++)
        count += limit.connections[fd].is_kept && !(checks_each && connection_forget_if_closed(fd));
    return count;
}

bool connection_limit_keep(int fd) {
    pthread_mutex_lock(&limit.mutex);
    bool is_kept =
        fd < 0 || fd >= limit.capacity || !limit.connections[fd].number || limit.connections[fd].is_kept;
    if (!is_kept && (kept_count(false) < limit.max_kept || kept_count(true) < limit.max_kept))
        is_kept = limit.connections[fd].is_kept = true;
    pthread_mutex_unlock(&limit.mutex);
    return is_kept;
}

/* -1 if there is none. */
static int oldest_unused_fd(void) {
    const connection *connections = limit.connections;
    int oldest = -1;
    for (int fd = 0; fd < limit.capacity; fd++)
        if (connections[fd].number && !connections[fd].is_kept &&
            (oldest < 0 || connections[fd].number < connections[oldest].number))
            oldest = fd;
    return oldest;
}

/* ZeroMQ closes the descriptor when it sees the shutdown. */
static void end_oldest_unused(void) {
    int fd;
    while ((fd = oldest_unused_fd()) >= 0 && connection_forget_if_closed(fd))
        continue;
    if (fd >= 0 && clock_now_ns() - limit.connections[fd].accepted_ns > GRACE_MS * NS_PER_MS) {
        shutdown(fd, SHUT_RDWR);
        limit.connections[fd] = (connection){0};
    }
}

static bool connection_add(int fd) {
    if (fd >= limit.capacity) {
        int capacity = 2 * fd + 1;
        connection *connections = reallocarray(limit.connections, capacity, sizeof *connections);
        if (!connections)
            return false;
        memset(connections + limit.capacity, 0, (capacity - limit.capacity) * sizeof *connections);
        limit.connections = connections;
        limit.capacity = capacity;
    }
    limit.connections[fd] = (connection){++limit.accepted_count, socket_inode(fd), clock_now_ns(), false};
    return true;
}

/* ZeroMQ's listeners block, so no lock is held while accepting. They ignore ECONNABORTED. */
static int accept_within_limit(int listener, __SOCKADDR_ARG address, socklen_t *size, int flags) {
    int fd = accept(listener, address, size);
    bool is_out_of_files = fd < 0 && (errno == EMFILE || errno == ENFILE);
    if (fd < 0 && !is_out_of_files)
        return -1;
    pthread_mutex_lock(&limit.mutex);
    if (fd >= 0 && fd < limit.capacity)
        limit.connections[fd] = (connection){0};
    bool is_crowded = is_out_of_files || fd >= limit.replacing_fd;
    if (is_crowded)
        end_oldest_unused();
    bool is_admitted = fd >= 0 && fd < limit.refusing_fd && connection_add(fd);
    pthread_mutex_unlock(&limit.mutex);
    if (is_crowded)
        log_seldom("connections are near the limit on open files, so idle ones are closed; to allow more, "
                   "raise `ulimit -n`");
    if (is_admitted) {
        fcntl(fd, F_SETFD, flags & SOCK_CLOEXEC ? FD_CLOEXEC : 0);
        fcntl(fd, F_SETFL, flags & SOCK_NONBLOCK ? O_NONBLOCK : 0);
        return fd;
    }
    if (is_out_of_files)
        uv_sleep(RETRY_MS); /* the connection still waits, so ZeroMQ would call again at once */
    else
        close(fd);
    errno = ECONNABORTED;
    return -1;
}

__attribute__((visibility("default"))) int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len,
                                                   int flags) {
    return accept_within_limit(fd, addr, addr_len, flags);
}
