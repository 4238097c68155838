/* subscriber_rate ENDPOINT COUNT: takes `features` with ZeroMQ's defaults until COUNT have come or the
 * publisher goes quiet, and prints how many came and how fast. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zmq.h>

#include "base/clock.h"

#define TOPIC "features"
#define QUIET_MS 10000

int main(int argc, char **argv) {
    void *context = zmq_ctx_new(), *socket = zmq_socket(context, ZMQ_SUB);
    zmq_setsockopt(socket, ZMQ_RCVTIMEO, &(int){QUIET_MS}, sizeof(int));
    zmq_setsockopt(socket, ZMQ_LINGER, &(int){0}, sizeof(int));
    zmq_setsockopt(socket, ZMQ_SUBSCRIBE, TOPIC, strlen(TOPIC));
    if (argc != 3 || zmq_connect(socket, argv[1]) != 0) {
        fprintf(stderr, "usage: subscriber_rate ENDPOINT COUNT\n");
        return 2;
    }
    long count = 0, wanted = strtol(argv[2], NULL, 10);
    int64_t first_ns = 0, last_ns = 0;
    size_t bytes = 0;
    zmq_msg_t part;
    zmq_msg_init(&part);
    while (count < wanted && zmq_msg_recv(&part, socket, 0) >= 0) {
        if (zmq_msg_more(&part))
            continue;
        bytes += zmq_msg_size(&part);
        last_ns = clock_now_ns();
        if (count++ == 0)
            first_ns = last_ns;
    }
    printf("{\"frames\": %ld, \"bytes\": %zu, \"seconds\": %.6f}\n", count, bytes,
           (double)(last_ns - first_ns) / NS_PER_S);
    zmq_msg_close(&part);
    zmq_close(socket);
    zmq_ctx_term(context);
    return 0;
}
