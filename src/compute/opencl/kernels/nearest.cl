/* Each descriptor's two nearest among the other side's: a block a descriptor. */

__kernel void find_nearest(KERNEL_ARGUMENTS) {
    SHARED nearest parts[WIDE_BLOCK];
    int side = side_index(), index = launch.first + block_index();
    if (index >= (side ? launch.right : launch.left))
        return;
    GLOBAL const short *query = ARRAY(short, spare, layout->sides[side].compared) + index * layout->length;
    nearest found =
        nearest_search(query, ARRAY(short, spare, layout->sides[1 - side].compared),
                       side ? launch.left : launch.right, layout->length, thread_index(), thread_count());
    BLOCK_MERGE(found, parts, nearest_merge);
    if (thread_index() == 0)
        ARRAY(nearest, spare, layout->sides[side].nearest)[index] = found;
}
