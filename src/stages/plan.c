#include "stages/plan.h"

#include "device/family.h"

size_t plan_image_pitch(const plan *plan) {
    int pixels = plan->width * plan->height;
    for (int side = 0; side < SIDES; side++) {
        image input = rig_input_size(&plan->rig, side);
        pixels = int_max(pixels, input.width * input.height);
    }
    return (size_t)divide_up(pixels, BLOCK_ALIGNMENT) * BLOCK_ALIGNMENT;
}

size_t plan_pair_bytes(const plan *plan) {
    return (SIDES + plan->rig.has_depth) * plan_image_pitch(plan);
}

size_t plan_integral_entries(const plan *plan) {
    return (size_t)plan->integral_stride * (size_t)(plan->height + 1 + INTEGRAL_SPARE_ROWS);
}

int plan_index_of(const plan *plan, const stage *stage) {
    int index = 0;
    while (plan->stages[index] != stage)
        index++;
    return index;
}

void plan_place_images(const plan *plan, uint8_t *pair, image images[SIDES]) {
    for (int side = 0; side < SIDES; side++) {
        images[side] = rig_input_size(&plan->rig, side);
        images[side].pixels = pair + (size_t)side * plan_image_pitch(plan);
    }
}

integral_image plan_integral(const plan *plan, const uint32_t *sums) {
    return (integral_image){sums, plan->width, plan->height, plan->integral_stride};
}

void plan_integrate(const plan *plan, const uint8_t *pixels, uint32_t *sums) {
    memset(sums, 0, (size_t)(plan->width + 1) * sizeof *sums);
    for (int y = 0; y < plan->height; y++, pixels += plan->width, sums += plan->integral_stride) {
        uint32_t *row = sums + plan->integral_stride, running = 0;
        row[0] = 0;
        for (int x = 0; x < plan->width; x++) {
            running += pixels[x];
            row[x + 1] = sums[x + 1] + running;
        }
    }
}
