/* Rectification and the pyramids: a thread a pixel. A level's rows are the second dimension. */

__kernel void rectify(KERNEL_ARGUMENTS) {
    __constant side_layout *side = &layout->sides[side_index()];
    int index = (int)get_global_id(0);
    GLOBAL const rectify_entry *map = ARRAY(const rectify_entry, fixed, side->map);
    GLOBAL uchar *pixels = ARRAY(uchar, lane, side->pixels);
    if (index < layout->width * layout->height)
        pixels[index] = rectify_pixel(ARRAY(uchar, lane, side->uploaded), layout->width, map[index]);
}

__kernel void pyramid_convert(KERNEL_ARGUMENTS) {
    __constant side_layout *side = &layout->sides[side_index()];
    int x = (int)get_global_id(0), index = (int)get_global_id(1) * layout->width + x;
    GLOBAL float *intensity = ARRAY(float, lane, side->levels[0].intensity);
    if (x < layout->width)
        intensity[index] = pyramid_intensity(ARRAY(uchar, lane, side->pixels)[index]);
}

__kernel void pyramid_reduce(KERNEL_ARGUMENTS) {
    __constant level_layout *level = &layout->sides[side_index()].levels[launch.level], *finer = level - 1;
    int x = (int)get_global_id(0), y = (int)get_global_id(1);
    GLOBAL float *intensity = ARRAY(float, lane, level->intensity);
    if (x < level->width)
        intensity[y * level->width + x] =
            pyramid_reduce_at(ARRAY(float, lane, finer->intensity), finer->width, finer->height, x, y);
}

__kernel void pyramid_differentiate(KERNEL_ARGUMENTS) {
    __constant level_layout *level = &layout->sides[side_index()].levels[launch.level];
    int x = (int)get_global_id(0), y = (int)get_global_id(1);
    if (x < level->width)
        pyramid_gradients_at(ARRAY(float, lane, level->intensity), level->width, level->height, x, y,
                             layout->gradient, ARRAY(float, lane, level->dx), ARRAY(float, lane, level->dy));
}
