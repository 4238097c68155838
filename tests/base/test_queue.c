#include "support/test.h"

#include <uv.h>

#include "base/queue.h"

static int items[1000];

static void push_all(void *queue) {
    for (int i = 0; i < 1000; i++)
        queue_push(queue, &items[i]);
    queue_end(queue);
}

static void items_cross_a_small_queue_in_order(void **state) {
    (void)state;
    queue *queue = queue_open(2);
    uv_thread_t producer;
    assert_int_equal(uv_thread_create(&producer, push_all, queue), 0);
    for (int i = 0; i < 1000; i++)
        assert_ptr_equal(queue_pop(queue), &items[i]);
    assert_null(queue_pop(queue));
    uv_thread_join(&producer);
    queue_close(queue);
}

static void an_ended_queue_refuses_new_items_and_keeps_old_ones(void **state) {
    (void)state;
    queue *queue = queue_open(1);
    assert_true(queue_push(queue, &items[0]));
    queue_end(queue);
    assert_false(queue_push(queue, &items[1]));
    assert_ptr_equal(queue_pop(queue), &items[0]);
    assert_null(queue_pop(queue));
    queue_close(queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_cross_a_small_queue_in_order),
        cmocka_unit_test(an_ended_queue_refuses_new_items_and_keeps_old_ones),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
