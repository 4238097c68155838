#include "support/test.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "wire/endpoint.h"

#define SMALL_BYTES 8192

static int buffer_bytes(int fd) {
    int bytes = 0;
    assert_int_equal(getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &bytes, &(socklen_t){sizeof bytes}), 0);
    return bytes;
}

/* Closes the socket. */
static bool buffer_grows(int fd) {
    assert_int_equal(setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){SMALL_BYTES}, sizeof(int)), 0);
    int before = buffer_bytes(fd);
    endpoint_size_buffer(fd);
    bool grew = buffer_bytes(fd) > before;
    close(fd);
    return grew;
}

static void a_local_socket_gets_its_buffer_sized(void **state) {
    (void)state;
    assert_true(buffer_grows(socket(AF_UNIX, SOCK_STREAM, 0)));
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    assert_int_equal(bind(fd, (struct sockaddr *)&loopback, sizeof loopback), 0);
    assert_true(buffer_grows(fd));
}

static void any_other_is_left_to_the_kernel(void **state) {
    (void)state;
    assert_false(buffer_grows(socket(AF_INET, SOCK_STREAM, 0)));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_local_socket_gets_its_buffer_sized),
        cmocka_unit_test(any_other_is_left_to_the_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
