/* A camera at rest makes no keyframes, so a subscriber that joins may ask for the last one. */
#include "wire/encode.h"
#include "wire/publisher/state.h"

void publisher_set_last_keyframe(publisher *publisher, packet *keyframe) {
    if (publisher->last_keyframe)
        pool_release(publisher->last_keyframe);
    publisher->last_keyframe = keyframe;
    publisher->must_make_keyframe = false;
}

static void publisher_take_keyframe(void *context, const frame_report *frame) {
    publisher *publisher = context;
    publisher_set_last_keyframe(publisher,
                                topic_encode(TOPIC_KEYFRAME, frame, publisher->pools[TOPIC_KEYFRAME]));
}

void publisher_answer_requests(publisher *publisher) {
    for (int i = 0; i < publisher->socket_count && !publisher->has_sent_pose; i++) {
        publish_socket *socket = publisher->sockets[i];
        if (!subscriptions_await_keyframe(&socket->subscriptions))
            continue;
        if (publisher->must_make_keyframe)
            publisher->run.make_last_keyframe(publisher->run.keyframe_maker, publisher_take_keyframe,
                                              publisher);
        publish_socket_send_last_keyframe(socket, publisher->last_keyframe);
    }
}
