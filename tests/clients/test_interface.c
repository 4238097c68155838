/* What a program built against one release may expect of another, and the options' checks. */
#include "slamd/client.h"
#include "support/test.h"

#define RECORDING SLAMD_SOURCE_DIR "/tests/wire/rendered_sample_v1.mcap"

/* A member that moves breaks every program that is already built. New ones go at the ends. */
static void members_stay_where_release_0_1_has_them(void **state) {
    (void)state;
    if (sizeof(void *) != 8)
        skip();
    assert_int_equal(offsetof(slamd_options, takes_partial_start), 28);
    assert_int_equal(offsetof(slamd_rig, rectified_from_left), 48);
    assert_int_equal(offsetof(slamd_session, frames_skipped), 64);
    assert_int_equal(offsetof(slamd_keypoints, descriptors_i8), 64);
    assert_int_equal(offsetof(slamd_features, right), 8);
    assert_int_equal(offsetof(slamd_level, dy), 24);
    assert_int_equal(offsetof(slamd_pyramid, right), 16);
    assert_int_equal(offsetof(slamd_stereo, xyz), 24);
    assert_int_equal(offsetof(slamd_tracks, age), 24);
    assert_int_equal(offsetof(slamd_pose, is_keyframe), 353);
    assert_int_equal(offsetof(slamd_keyframe, stereo), 32);
    assert_int_equal(offsetof(slamd_images, right), 16);
    assert_int_equal(offsetof(slamd_frame, images), 96);
}

static void expect_only_poses(const void *options, size_t options_bytes) {
    slamd_client *client;
    const slamd_frame *frame;
    assert_int_equal(slamd_open_recording_sized(RECORDING, options, options_bytes, &client), SLAMD_OK);
    assert_int_equal(slamd_next(client, 0, &frame), SLAMD_OK);
    assert_int_equal(frame->topics, SLAMD_TOPIC_POSE);
    slamd_close(client);
}

static void expect_refusal(const void *options, size_t options_bytes, const char *words) {
    slamd_client *client;
    assert_int_equal(slamd_open_recording_sized(RECORDING, options, options_bytes, &client),
                     SLAMD_BAD_OPTIONS);
    assert_contains(slamd_explain(client), words);
    slamd_close(client);
}

static void shorter_and_longer_options_work(void **state) {
    (void)state;
    const slamd_options earlier = {.topics = SLAMD_TOPIC_POSE, .queue = -1};
    expect_only_poses(&earlier, offsetof(slamd_options, queue));
    struct {
        slamd_options known;
        uint64_t added;
    } later = {.known.topics = SLAMD_TOPIC_POSE};
    expect_only_poses(&later, sizeof later);
    later.added = 1;
    expect_refusal(&later, sizeof later, "install a later release");
}

static void wrong_options_are_refused(void **state) {
    (void)state;
    expect_refusal(&(slamd_options){.topics = SLAMD_TOPIC_DEPTH << 1}, sizeof(slamd_options), "a topic");
    expect_refusal(&(slamd_options){.queue = -1}, sizeof(slamd_options), "the queue is -1");
}

static void the_session_and_rig_keep_their_addresses(void **state) {
    (void)state;
    slamd_client *client;
    const slamd_session *session;
    const slamd_frame *frame;
    assert_int_equal(slamd_open_recording(RECORDING, NULL, &client), SLAMD_OK);
    assert_int_equal(slamd_wait_session(client, 0, &session), SLAMD_OK);
    assert_int_equal(session->state, SLAMD_OK);
    const slamd_rig *rig = session->rig;
    while (slamd_next(client, 0, &frame) == SLAMD_OK)
        assert_ptr_equal(frame->session, session);
    assert_int_equal(session->state, SLAMD_FINISHED);
    assert_int_equal(session->frames_published, 3);
    assert_ptr_equal(session->rig, rig);
    slamd_close(client);
}

static void a_client_that_could_not_be_allocated_can_be_used(void **state) {
    (void)state;
    const slamd_frame *frame;
    assert_int_equal(slamd_next(NULL, 0, &frame), SLAMD_NO_RESOURCES);
    assert_contains(slamd_explain(NULL), "out of memory");
    slamd_close(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_stay_where_release_0_1_has_them),
        cmocka_unit_test(shorter_and_longer_options_work),
        cmocka_unit_test(wrong_options_are_refused),
        cmocka_unit_test(the_session_and_rig_keep_their_addresses),
        cmocka_unit_test(a_client_that_could_not_be_allocated_can_be_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
