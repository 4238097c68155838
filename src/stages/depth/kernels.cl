/* The paths of dense depth. A team of threads follows each, with TEAM_CELLS disparities a thread. A thread
 * that has no path or no disparities of its own repeats the last ones, for the barriers' sake, and writes
 * nothing. */
#include "device/opencl/block.cl"
#include "stages/depth/pixel_kernels.h"

enum { PATH_BLOCK = 64 };

typedef struct path_team {
    int path;         /* within the launch */
    int first_thread; /* in the block */
    int member, members;
    bool writes;
} path_team;

MATHS_FUNCTION path_team path_team_find(const depth_shape *shape, int path_count) {
    int size = depth_team_size(shape), path = GRID_COLUMN / size, member = GRID_COLUMN % size;
    int members = shape->range / TEAM_CELLS;
    path_team team = {min(path, path_count - 1), thread_index() - member, min(member, members - 1), members,
                      path < path_count && member < members};
    return team;
}

MATHS_FUNCTION uchar cells_least(uchar16 cells) {
    uchar8 eight = min(cells.lo, cells.hi);
    uchar4 four = min(eight.lo, eight.hi);
    return min(min(four.x, four.y), min(four.z, four.w));
}

/* `match` is the right descriptor at the thread's first disparity. */
MATHS_FUNCTION uchar16 cells_cost(uint left, GLOBAL const uint *match) {
    return convert_uchar16(popcount(vload16(0, match - (TEAM_CELLS - 1)) ^ left)).sfedcba9876543210;
}

/* `ends` has a place for each thread, and is not to be used again before another barrier. */
MATHS_FUNCTION uchar16 path_added(const path_team *team, uchar16 path, bool is_edge, SHARED uchar4 *ends) {
    ends[thread_index()] = (uchar4)(cells_least(path), path.s0, path.sf, 0);
    block_wait();
    ends += team->first_thread;
    uchar least = UCHAR_MAX;
    for (int i = 0; i < team->members; i++)
        least = min(least, ends[i].x);
    uchar before = team->member > 0 ? ends[team->member - 1].z : UCHAR_MAX;
    uchar after = team->member + 1 < team->members ? ends[team->member + 1].y : UCHAR_MAX;
    uchar16 below = (uchar16)(before, path.s0, path.s12, path.s3456, path.s789abcde);
    uchar16 above = (uchar16)(path.s12345678, path.s9abc, path.sde, path.sf, after);
    uchar16 small = (uchar16)((uchar)(is_edge ? SMALL_AT_EDGE : SMALL_PENALTY));
    uchar16 large = (uchar16)((uchar)(is_edge ? LARGE_AT_EDGE : LARGE_PENALTY));
    return min(min(path, min(below, above) + small) - (uchar16)(least), large);
}

/* The grid's y is the segment, and its z the direction. */
__kernel void depth_row_teams(KERNEL_ARGUMENTS(depth_arguments)) {
    SHARED uchar4 ends[2][PATH_BLOCK];
    depth_shape shape = arguments.shape;
    int top = stripe_start(&shape, arguments.stripes.first), is_leftward = side_index();
    path_team team = path_team_find(&shape, stripe_start(&shape, arguments.stripes.end) - top);
    int y = top + team.path;
    GLOBAL const uint *left = COMMON_ARRAY(uint, descriptors) + descriptor_row(&shape, 0, y);
    GLOBAL const uint *right =
        COMMON_ARRAY(uint, descriptors) + descriptor_row(&shape, 1, y) - team.member * TEAM_CELLS;
    GLOBAL uchar16 *out = (GLOBAL uchar16 *)(COMMON_ARRAY(uchar, added) +
                                             (is_leftward * shape.height + y) * added_row_bytes(&shape));
    uchar16 path = 0;
    row_path way = row_path_of(&shape, GRID_ROW, is_leftward);
    for (int step = 0; step < way.length; step++) {
        int x = way.first + step * way.step;
        uchar16 cost = cells_cost(left[x], right + x);
        uchar16 added = path_added(&team, path, left[x + is_leftward] & EDGE_ON_LEFT, ends[step % 2]);
        path = cost + added;
        if (team.writes && step >= way.lead_in)
            out[x * team.members + team.member] = added;
    }
}

/* `parts` is as `ends` above. */
MATHS_FUNCTION uint team_least(const path_team *team, uint value, SHARED uint *parts) {
    parts[thread_index()] = value;
    block_wait();
    for (int i = 0; i < team->members; i++)
        value = min(value, parts[team->first_thread + i]);
    return value;
}

/* Follows a column down a stripe, which is the grid's y, and picks the winners. */
__kernel void depth_column_teams(KERNEL_ARGUMENTS(depth_arguments)) {
    SHARED uchar4 ends[PATH_BLOCK];
    SHARED uint parts[2][PATH_BLOCK];
    const uchar16 places = (uchar16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    depth_shape shape = arguments.shape;
    path_team team = path_team_find(&shape, shape.width);
    int x = team.path, first_cell = team.member * TEAM_CELLS, stripe = arguments.stripes.first + GRID_ROW;
    int top = stripe_start(&shape, stripe), bottom = stripe_start(&shape, stripe + 1);
    GLOBAL const uint *descriptors = COMMON_ARRAY(uint, descriptors) + x;
    GLOBAL const uchar16 *added = COMMON_ARRAY(uchar16, added) + x * team.members + team.member;
    size_t row_pitch = added_row_bytes(&shape) / TEAM_CELLS;
    uchar16 path = 0;
    for (int y = max(top - LEAD_IN_ROWS, 0); y < bottom; y++) {
        uint left = descriptors[descriptor_row(&shape, 0, y)];
        uchar16 cost = cells_cost(left, descriptors + descriptor_row(&shape, 1, y) - first_cell);
        uchar16 sums = y < top ? (uchar16)(0) : added[y * row_pitch] + added[(shape.height + y) * row_pitch];
        path = cost + path_added(&team, path, left & EDGE_ABOVE, ends);
        sums += path;

        uchar own_least = cells_least(sums);
        int own_best = first_cell + cells_least(places | as_uchar16(sums != (uchar16)(own_least)));
        uint best = team_least(&team, (uint)own_least << 16 | own_best, parts[0]);
        int sum = best >> 16, winner = best & 0xFFFF;
        uchar from_winner = (uchar)clamp(first_cell + 1 - winner, -TEAM_CELLS, TEAM_CELLS);
        uchar16 others = sums | as_uchar16(places + (uchar16)(from_winner) < (uchar16)(3));
        int second = team_least(&team, cells_least(others), parts[1]);
        if (y >= top && team.writes && team.member == 0) {
            bool is_known = second >= sum + UNIQUE_MARGIN && winner <= x;
            COMMON_ARRAY(ushort, to)[y * shape.width + x] = is_known ? winner : DISPARITY_UNKNOWN;
            if (is_known)
                atomic_min(COMMON_ARRAY(uint, votes) + y * shape.width + x - winner, depth_vote(sum, winner));
        }
    }
}
