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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_topic_is_a_prefix_of_another),
        cmocka_unit_test(a_peer_counts_once_and_only_while_subscribed_and_connected),
        cmocka_unit_test(prefixes_match_and_are_cancelled_one_by_one),
        cmocka_unit_test(a_session_is_due_on_joining_and_on_asking_for_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
