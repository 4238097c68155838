#include "wire/endpoint.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <zmq.h>

#include "base/memory.h"
#include "base/text.h"

#define IPC_MAX_PATH (sizeof((struct sockaddr_un){0}.sun_path) - 1)

/* Linux doubles this, so that a usual `features` message fits whole, unless net.core.wmem_max is lower. */
#define LOCAL_BUFFER_BYTES (512 << 10)

/* ZeroMQ reads a port with atoi and keeps the low 16 bits, so it would take 5555x and 99999. */
static bool port_is_valid(const char *port) {
    bool is_number = *port && port[strspn(port, "0123456789")] == '\0';
    return strcmp(port, "*") == 0 || (is_number && strtoul(port, NULL, 10) <= UINT16_MAX);
}

static bool endpoint_check_form(const char *endpoint, error *error) {
    const char *path = text_after(endpoint, "ipc://"), *host = text_after(endpoint, "tcp://");
    const char *colon = host ? strrchr(host, ':') : NULL;
    if (path && strlen(path) > IPC_MAX_PATH)
        return error_set(error, ERROR_OUTPUT, "the path has %zu bytes, and a socket's can have at most %zu",
                         strlen(path), IPC_MAX_PATH);
    if (colon && !port_is_valid(colon + 1))
        return error_set(error, ERROR_OUTPUT, "the port must be a number up to 65535");
    if ((path && *path) || (colon && colon != host))
        return true;
    return error_set(error, ERROR_OUTPUT, "an endpoint looks like tcp://127.0.0.1:5555 or ipc:///tmp/slamd");
}

int endpoint_probe(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path)
        return ENAMETOOLONG;
    memcpy(address.sun_path, path, strlen(path));
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return errno;
    int cause = connect(probe, (struct sockaddr *)&address, sizeof address) == 0 ? 0 : errno;
    close(probe);
    return cause == EAGAIN ? 0 : cause; /* its backlog is full */
}

/* ZeroMQ deletes whatever is at the path, so only a socket that nothing listens on may be there. */
static bool socket_path_check(const char *path, error *error) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return true;
    if (!S_ISSOCK(status.st_mode))
        return error_set(error, ERROR_OUTPUT, "the path exists and is not a socket, so it was left alone");
    int cause = endpoint_probe(path);
    if (cause == ECONNREFUSED)
        return true;
    return error_set(error, ERROR_OUTPUT, "%s",
                     cause == EACCES ? "the socket belongs to another user"
                                     : "the socket is in use, perhaps by another slamd");
}

static const char *bind_failure_text(int cause) {
    switch (cause) {
    case EADDRINUSE:
        return "the address is in use, perhaps by another slamd";
    case ENODEV:
    case EADDRNOTAVAIL:
        return "the host must be an IP address or interface of this machine, or * for all of them";
    case ENOENT:
        return "its folder does not exist";
    default:
        return zmq_strerror(cause);
    }
}

static void socket_choose_ip_version(void *socket, const char *endpoint) {
    /* With the option, a name such as localhost would stand for its IPv6 address alone. */
    int ipv6 = text_after(endpoint, "tcp://[") != NULL;
    zmq_setsockopt(socket, ZMQ_IPV6, &ipv6, sizeof ipv6);
}

static bool socket_bind(void *socket, const char *endpoint, error *error) {
    /* ZeroMQ connects to this name, but does not bind to it. */
    const char *port = text_after(endpoint, "tcp://localhost:");
    char *address = port ? memory_print("tcp://127.0.0.1:%s", port) : memory_print("%s", endpoint);
    socket_choose_ip_version(socket, endpoint);
    int cause = zmq_bind(socket, address) == 0 ? 0 : errno;
    free(address);
    return cause == 0 || error_set(error, ERROR_OUTPUT, "%s", bind_failure_text(cause));
}

bool endpoint_bind(void *socket, const char *endpoint, const char *setting, binding *binding, error *error) {
    const char *path = text_after(endpoint, "ipc://");
    if (!endpoint_check_form(endpoint, error) || (path && !socket_path_check(path, error)) ||
        !socket_bind(socket, endpoint, error))
        return error_set(error, ERROR_OUTPUT, "cannot publish on '%s': %s. Choose another endpoint with %s",
                         endpoint, error->message, setting);
    *binding = (struct binding){0};
    zmq_getsockopt(socket, ZMQ_LAST_ENDPOINT, binding->address, &(size_t){sizeof binding->address});
    struct stat status;
    if (path && lstat(path, &status) == 0) {
        binding->file_device = status.st_dev;
        binding->file_inode = status.st_ino;
    }
    return true;
}

static bool ipv4_is_loopback(const struct in_addr *address) {
    return ntohl(address->s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static bool ipv6_is_loopback(const struct in6_addr *address) {
    struct in_addr mapped = {address->s6_addr32[3]};
    return IN6_IS_ADDR_LOOPBACK(address) || (IN6_IS_ADDR_V4MAPPED(address) && ipv4_is_loopback(&mapped));
}

/* ZeroMQ has put a number in the place of an interface's name or a wildcard. */
bool endpoint_is_open(const char *address) {
    char host[INET6_ADDRSTRLEN];
    struct in_addr v4;
    struct in6_addr v6;
    if (sscanf(address, "tcp://[%45[^]]", host) == 1 && inet_pton(AF_INET6, host, &v6) == 1)
        return !ipv6_is_loopback(&v6);
    if (sscanf(address, "tcp://%45[^:]", host) == 1 && inet_pton(AF_INET, host, &v4) == 1)
        return !ipv4_is_loopback(&v4);
    return !text_after(address, "ipc://");
}

void endpoint_remove_file(const binding *binding) {
    const char *path = text_after(binding->address, "ipc://");
    struct stat status;
    if (path && lstat(path, &status) == 0 && S_ISSOCK(status.st_mode) &&
        status.st_dev == binding->file_device && status.st_ino == binding->file_inode)
        unlink(path);
}

static bool connection_is_local(int fd) {
    union {
        struct sockaddr_storage storage;
        struct sockaddr any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } own = {0};
    if (getsockname(fd, &own.any, &(socklen_t){sizeof own}) != 0)
        return false;
    if (own.any.sa_family == AF_INET)
        return ipv4_is_loopback(&own.v4.sin_addr);
    return own.any.sa_family == AF_INET6 ? ipv6_is_loopback(&own.v6.sin6_addr) : own.any.sa_family == AF_UNIX;
}

/* The default over ipc:// cuts a message into pieces, at each of which writer and reader wait for each other;
 * over tcp:// it grows to megabytes, which is slower too. ZMQ_SNDBUF would miss ipc://, and would stop the
 * growth that a real network needs. */
void endpoint_size_buffer(int fd) {
    if (connection_is_local(fd))
        setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){LOCAL_BUFFER_BYTES}, sizeof(int));
}

void endpoint_disconnect(int fd) {
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    shutdown(fd, SHUT_RDWR);
}

bool endpoint_check_permission(const char *endpoint, error *error) {
    const char *path = text_after(endpoint, "ipc://");
    return !path || *path == '@' || faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 || errno != EACCES ||
           error_set(error, ERROR_OUTPUT,
                     "this user may not connect to %s, which takes permission to write the socket and to "
                     "enter its folder; join the socket's group (slamd, for the service), or use tcp://",
                     endpoint);
}

bool endpoint_connect(void *socket, const char *endpoint, error *error) {
    if (!endpoint_check_form(endpoint, error))
        return error_set(error, ERROR_OUTPUT, "cannot connect to '%s': %s", endpoint, error->message);
    socket_choose_ip_version(socket, endpoint);
    if (zmq_connect(socket, endpoint) != 0)
        return error_set(error, ERROR_OUTPUT,
                         "cannot connect to '%s': %s; give the publisher's host and port", endpoint,
                         zmq_strerror(errno));
    return true;
}
