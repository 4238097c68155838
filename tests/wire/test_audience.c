#include "support/test.h"

#include <string.h>

#include "wire/audience.h"

#define SESSION (1U << TOPIC_SESSION)
#define FEATURES (1U << TOPIC_FEATURES)
#define EVERYTHING ((1U << TOPIC_COUNT) - 1)

static bool subscribe(audience *audience, int fd, const char *prefix) {
    return audience_subscribe(audience, fd, true, prefix, strlen(prefix));
}

static bool cancel(audience *audience, int fd, const char *prefix) {
    return audience_subscribe(audience, fd, false, prefix, strlen(prefix));
}

static void no_topic_is_a_prefix_of_another(void **state) {
    (void)state;
    for (topic_id topic = 0; topic < TOPIC_COUNT; topic++) {
        audience audience = {0};
        audience_connect(&audience, 7);
        subscribe(&audience, 7, TOPICS[topic].name);
        assert_int_equal(audience_topics(&audience), 1U << topic);
        audience_free(&audience);
    }
}

static void a_peer_counts_once_and_only_while_subscribed_and_connected(void **state) {
    (void)state;
    audience audience = {0};
    audience_connect(&audience, 7);
    audience_connect(&audience, 8);
    assert_int_equal(audience_subscriber_count(&audience), 0);
    subscribe(&audience, 7, "features");
    subscribe(&audience, 7, "features");
    subscribe(&audience, 7, "session");
    assert_int_equal(audience_subscriber_count(&audience), 1);
    audience_disconnect(&audience, 7);
    assert_false(subscribe(&audience, 7, "pyramid"));
    audience_connect(&audience, 7);
    assert_int_equal(audience_subscriber_count(&audience), 0);
    assert_int_equal(audience_topics(&audience), 0);
    audience_free(&audience);
}

static void prefixes_match_and_are_cancelled_one_by_one(void **state) {
    (void)state;
    audience audience = {0};
    audience_connect(&audience, 7);
    subscribe(&audience, 7, "features2");
    assert_int_equal(audience_topics(&audience), 0);
    subscribe(&audience, 7, "feat");
    subscribe(&audience, 7, "");
    assert_int_equal(audience_topics(&audience), EVERYTHING);
    cancel(&audience, 7, "");
    cancel(&audience, 7, "features");
    assert_int_equal(audience_topics(&audience), FEATURES);
    cancel(&audience, 7, "feat");
    assert_int_equal(audience_topics(&audience), 0);
    audience_free(&audience);
}

static void a_session_is_due_on_joining_and_on_asking_for_it(void **state) {
    (void)state;
    audience audience = {0};
    audience_connect(&audience, 7);
    assert_true(subscribe(&audience, 7, "features"));
    assert_false(subscribe(&audience, 7, "stereo"));
    assert_true(subscribe(&audience, 7, "session"));
    assert_int_equal(audience_topics(&audience), SESSION | FEATURES | 1U << TOPIC_STEREO);
    assert_false(cancel(&audience, 7, "session"));
    audience_free(&audience);
}

static void a_peer_may_send_only_so_much(void **state) {
    (void)state;
    audience audience = {0};
    audience_connect(&audience, 7);
    for (int i = 0; i < 2 * PEER_MAX_MESSAGES_A_SECOND; i++) {
        assert_true(audience_tolerates(&audience, 7, (1 + i / PEER_MAX_MESSAGES_A_SECOND) * NS_PER_S));
        subscribe(&audience, 7, "features");
    }
    assert_false(audience_tolerates(&audience, 7, 2 * NS_PER_S));
    for (int i = 0; i <= PEER_MAX_STRAY_BYTES / 8; i++) {
        assert_true(audience_tolerates(&audience, 7, (3 + i) * NS_PER_S));
        subscribe(&audience, 7, "imu/data");
        cancel(&audience, 7, "imu/none");
    }
    assert_false(audience_tolerates(&audience, 7, INT64_MAX));
    audience_free(&audience);
}

static void nothing_is_made_for_a_peer_while_it_is_stalled(void **state) {
    (void)state;
    audience audience = {0};
    audience_connect(&audience, 7);
    subscribe(&audience, 7, "features");
    peer *peer = audience.peers;
    peer_note_room(peer, false, 2, 1);
    audience_note_offer(&audience, TOPIC_FEATURES);
    audience_note_offer(&audience, TOPIC_POSE);
    peer_note_room(peer, false, 2, 1 + PEER_STALL_NS);
    assert_int_equal(audience_topics(&audience), FEATURES); /* its queue still has room */
    audience_note_offer(&audience, TOPIC_FEATURES);
    peer_note_room(peer, false, 2, PEER_STALL_NS);
    assert_int_equal(audience_topics(&audience), FEATURES); /* too soon to tell */
    peer_note_room(peer, false, 2, 1 + PEER_STALL_NS);
    assert_int_equal(audience_topics(&audience), 0);
    assert_int_equal(audience_subscriber_count(&audience), 1);
    peer_note_room(peer, true, 2, 2 + PEER_STALL_NS);
    assert_int_equal(audience_topics(&audience), FEATURES);
    audience_free(&audience);
}

static void a_topic_is_kept_up_with_while_one_who_takes_it_is_not_behind(void **state) {
    (void)state;
    audience audience = {0};
    for (int fd = 7; fd <= 8; fd++)
        audience_connect(&audience, fd);
    subscribe(&audience, 7, "pyramid");
    subscribe(&audience, 8, "pose");
    peer_note_room(audience.peers, false, 1, 1);
    assert_true(audience_keeps_up(&audience, TOPIC_PYRAMID));
    audience_note_offer(&audience, TOPIC_PYRAMID);
    peer_note_room(audience.peers, false, 1, 2);
    assert_false(audience_keeps_up(&audience, TOPIC_PYRAMID));
    subscribe(&audience, 8, "pyramid");
    assert_true(audience_keeps_up(&audience, TOPIC_PYRAMID));
    audience_free(&audience);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_topic_is_a_prefix_of_another),
        cmocka_unit_test(a_peer_counts_once_and_only_while_subscribed_and_connected),
        cmocka_unit_test(prefixes_match_and_are_cancelled_one_by_one),
        cmocka_unit_test(a_session_is_due_on_joining_and_on_asking_for_it),
        cmocka_unit_test(a_peer_may_send_only_so_much),
        cmocka_unit_test(nothing_is_made_for_a_peer_while_it_is_stalled),
        cmocka_unit_test(a_topic_is_kept_up_with_while_one_who_takes_it_is_not_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
