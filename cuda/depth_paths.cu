/* The paths of dense depth. A warp follows a row, or a group of columns, and works out the costs as it goes.
 * Only what the two paths along the rows add goes through memory, a byte each.
 *
 * A lane has 2 K disparities from `first_cell` on, as 16-bit halves: word j holds cells j and j + K, so that
 * all but two of their neighbours are whole words. Where the range is less than a warp holds, the last lanes
 * repeat the one before them. */
#include "stages/depth/arguments.h"
#include "warp.cuh"

constexpr int PATH_BLOCK = 64;
constexpr uint32_t BOTH_HALVES = 0x00010001U;

/* In each half, the lesser of a + b, which wraps, and c. It is one instruction on Hopper, as __vminu2 is. */
static __device__ __forceinline__ uint32_t sum_or_lesser(uint32_t a, uint32_t b, uint32_t c) {
#if __CUDA_ARCH__ >= 900 && CUDART_VERSION >= 12000
    return __viaddmin_u16x2(a, b, c);
#else
    return __vminu2(__vadd2(a, b), c);
#endif
}

static __device__ __forceinline__ uint32_t warp_least(uint32_t value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_min_sync(ALL_LANES, value);
#else
    return ~warp_max(~value);
#endif
}

/* The compiler would turn this into shifts, masks and selects, which share their pipe with the minima. */
static __device__ __forceinline__ uint32_t multiply_add(uint32_t a, uint32_t b, uint32_t c) {
    uint32_t result;
    asm("mad.lo.u32 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

/* In both halves. `edge` is 0 or FLAG. */
template <uint32_t FLAG, int USUAL, int AT_EDGE>
static __device__ __forceinline__ uint32_t penalty(uint32_t edge) {
    static_assert((USUAL - AT_EDGE) % FLAG == 0, "the flag is a factor of the difference");
    return multiply_add(edge, 0U - (USUAL - AT_EDGE) / FLAG * BOTH_HALVES, USUAL * BOTH_HALVES);
}

/* Aligned for the widest load that its size allows. */
template <int COUNT> struct alignas(COUNT % 4 == 0 ? 16 : COUNT % 2 == 0 ? 8 : 4) words {
    uint32_t at[COUNT];
};

/* The descriptors that a lane needs for a group of pixels. */
template <int K> struct group_descriptors {
    words<COLUMN_GROUP> left;
    words<2 * K + COLUMN_GROUP> right;
};

/* What a lane's paths add to a group of pixels. Two pixels' words share one, a byte for each half. */
template <int K> using group_added = words<K * COLUMN_GROUP / 2>;

template <int K> struct path_lane {
    int lane, lanes, first_cell;
    uint32_t none_below, none_above; /* stand in for the neighbours of the range's two ends */

    __device__ explicit path_lane(int range)
        : lane(min(lane_index(), range / (2 * K) - 1)), lanes(range / (2 * K)), first_cell(2 * K * lane),
          none_below(lane == 0 ? 0xFFU : 0), none_above(lane == lanes - 1 ? 0xFF0000U : 0) {}

    /* The pointers are to the group's first pixel, and to its match at the lane's first disparity. */
    __device__ group_descriptors<K> load(const uint32_t *left, const uint32_t *right) const {
        return {*reinterpret_cast<const words<COLUMN_GROUP> *>(left),
                *reinterpret_cast<const words<2 * K + COLUMN_GROUP> *>(right - 2 * K)};
    }

    static __device__ words<K> costs(const group_descriptors<K> &group, int pixel) {
        uint32_t left = group.left.at[pixel];
        words<K> costs;
#pragma unroll
        for (int j = 0; j < K; j++)
            costs.at[j] = multiply_add(__popc(left ^ group.right.at[K + pixel - j]), 0x10000U,
                                       __popc(left ^ group.right.at[2 * K + pixel - j]));
        return costs;
    }

    static __device__ uint32_t least_halves(const words<K> &values) {
        uint32_t least = values.at[0];
#pragma unroll
        for (int j = 1; j < K; j++)
            least = __vminu2(least, values.at[j]);
        return least;
    }

    /* Moves the path on to a pixel with these costs, and returns what it adds there. */
    template <uint32_t EDGE_FLAG>
    __device__ words<K> advance(words<K> &path, const words<K> &costs, uint32_t flags) const {
        uint32_t halves = least_halves(path);
        uint32_t least = warp_least(__vminu2(halves, __byte_perm(halves, 0, 0x1032)));
        uint32_t before = __shfl_sync(ALL_LANES, path.at[K - 1], lane - 1);
        uint32_t after = __shfl_sync(ALL_LANES, path.at[0], lane + 1);
        uint32_t first_below = __byte_perm(before, path.at[K - 1], 0x5432) + none_below;
        uint32_t last_above = __byte_perm(path.at[0], after, 0x5432) + none_above;
        uint32_t small = penalty<EDGE_FLAG, SMALL_PENALTY, SMALL_AT_EDGE>(flags & EDGE_FLAG);
        uint32_t large = penalty<EDGE_FLAG, LARGE_PENALTY, LARGE_AT_EDGE>(flags & EDGE_FLAG);
        words<K> added;
#pragma unroll
        for (int j = 0; j < K; j++) {
            uint32_t beside = __vminu2(j > 0 ? path.at[(j + K - 1) % K] : first_below,
                                       j < K - 1 ? path.at[(j + 1) % K] : last_above);
            added.at[j] = __vminu2(sum_or_lesser(beside, small, path.at[j]) - least, large);
        }
#pragma unroll
        for (int j = 0; j < K; j++)
            path.at[j] = added.at[j] + costs.at[j];
        return added;
    }

    /* The least sum in the high half and its first disparity in the low one, or NO_VOTE if it is not unique.
     */
    __device__ uint32_t winner(const words<K> &sums) const {
        words<K> keys;
#pragma unroll
        for (int j = 0; j < K; j++)
            keys.at[j] = multiply_add(sums.at[j], 256, j | (j + K) << 16);
        uint32_t halves = least_halves(keys);
        uint32_t own = min(__byte_perm(halves, 0, 0x4140), __byte_perm(halves, 0, 0x4342)) + first_cell;
        uint32_t best = warp_least(own);
        /* The winner and its neighbours are 0 to 2 from the cell below it, and have their keys raised. */
        uint32_t from_below = __byte_perm(first_cell + 1 - best, 0, 0x1010);
#pragma unroll
        for (int j = 0; j < K; j++)
            keys.at[j] = sums.at[j] + 256 * (3 * BOTH_HALVES -
                                             sum_or_lesser(from_below, j | (j + K) << 16, 3 * BOTH_HALVES));
        uint32_t limit = __byte_perm(best, 0, 0x3232) + UNIQUE_MARGIN * BOTH_HALVES;
        return __any_sync(ALL_LANES, __vminu2(least_halves(keys), limit) != limit) ? NO_VOTE : best;
    }
};

/* Through the segment that is the grid's y. Each step waits for the one before, and few warps share a
 * multiprocessor, so loads run some groups ahead, and the cache is filled further ahead still. */
template <int K, bool IS_LEFTWARD>
static __device__ __forceinline__ void row_follow(const depth_arguments &arguments, int y) {
    constexpr int AHEAD = K <= 2 ? 2 : 1, CACHED_AHEAD = 48, STEP = IS_LEFTWARD ? -1 : 1;
    static_assert(2 * AHEAD * COLUMN_GROUP + CACHED_AHEAD <= SPARE_DESCRIPTORS,
                  "loads run past the row's end");
    const depth_shape &shape = arguments.shape;
    const path_lane<K> lane(shape.range);
    const row_path way = row_path_of(&shape, blockIdx.y, IS_LEFTWARD);
    int groups = way.length / COLUMN_GROUP, own_groups = groups - way.lead_in / COLUMN_GROUP,
        start = way.first / COLUMN_GROUP;
    const uint32_t *left = arguments.descriptors + descriptor_row(&shape, LEFT, y) + COLUMN_GROUP * start;
    const uint32_t *right = left + size_t(shape.height) * descriptor_pitch(&shape) - lane.first_cell;
    uint8_t *row = arguments.added + (IS_LEFTWARD * shape.height + y) * added_row_bytes(&shape);
    auto *out = reinterpret_cast<group_added<K> *>(row) + start * lane.lanes + lane.lane;
    auto load = [&]() {
        group_descriptors<K> group = lane.load(left, right);
        left += STEP * COLUMN_GROUP;
        right += STEP * COLUMN_GROUP;
        return group;
    };
    group_descriptors<K> ahead[AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; i++)
        ahead[i] = load();
    words<K> path = {};
    uint32_t previous = 0;
    for (int remaining = groups; remaining > 0; remaining -= AHEAD) {
        const uint32_t *right_front = right + lane.first_cell - (IS_LEFTWARD ? shape.range : 0);
        asm volatile("prefetch.global.L1 [%0];"
                     :
                     : "l"((lane_index() % 2 ? left : right_front) + STEP * CACHED_AHEAD));
#pragma unroll
        for (int i = 0; i < AHEAD; i++) {
            group_descriptors<K> group = ahead[i];
            ahead[i] = load();
            group_added<K> packed = {};
#pragma unroll
            for (int step = 0; step < COLUMN_GROUP; step++) {
                int pixel = IS_LEFTWARD ? COLUMN_GROUP - 1 - step : step;
                uint32_t flags = IS_LEFTWARD ? previous : group.left.at[pixel];
                words<K> added = lane.template advance<EDGE_ON_LEFT>(path, lane.costs(group, pixel), flags);
                previous = group.left.at[pixel];
#pragma unroll
                for (int j = 0; j < K; j++)
                    packed.at[pixel / 2 * K + j] += added.at[j] << 8 * (pixel % 2);
            }
            if (i < remaining && remaining - i <= own_groups)
                *out = packed;
            out += STEP * lane.lanes;
        }
    }
}

template <int K> static __device__ __forceinline__ void rows_follow(const depth_arguments &arguments) {
    int path = blockIdx.x * warp_count() + warp_index();
    int y = stripe_start(&arguments.shape, arguments.stripes.first) + path / 2;
    if (y >= stripe_start(&arguments.shape, arguments.stripes.end))
        return;
    if (path % 2)
        row_follow<K, true>(arguments, y);
    else
        row_follow<K, false>(arguments, y);
}

/* Lane i has the winner of the group's pixel i. */
static __device__ void winner_note(const depth_arguments &arguments, int x, int y, uint32_t best) {
    int winner = best & 0xFFFF, pixel = y * arguments.shape.width + x;
    arguments.to[pixel] = winner <= x ? winner : DISPARITY_UNKNOWN;
    if (winner <= x)
        atomicMin(&arguments.votes[pixel - winner], depth_vote(best >> 16, winner));
}

/* Down the stripe that is the grid's y. Each row is loaded while the one before it is worked on. */
template <int K> static __device__ __forceinline__ void columns_follow(const depth_arguments &arguments) {
    const depth_shape &shape = arguments.shape;
    int group_index = blockIdx.x * warp_count() + warp_index(), x = COLUMN_GROUP * group_index;
    if (x >= shape.padded_width)
        return;
    const path_lane<K> lane(shape.range);
    int stripe = arguments.stripes.first + blockIdx.y, top = stripe_start(&shape, stripe);
    int bottom = stripe_start(&shape, stripe + 1), y = max(top - LEAD_IN_ROWS, 0),
        pitch = descriptor_pitch(&shape);
    const uint32_t *left = arguments.descriptors + descriptor_row(&shape, LEFT, y) + x;
    const uint32_t *right = arguments.descriptors + descriptor_row(&shape, RIGHT, y) + x - lane.first_cell;
    int added_pitch = shape.padded_width / COLUMN_GROUP * lane.lanes;
    const auto *rightward = reinterpret_cast<const group_added<K> *>(arguments.added) +
                            size_t(top) * added_pitch + group_index * lane.lanes + lane.lane;
    const auto *leftward = rightward + size_t(shape.height) * added_pitch;

    group_descriptors<K> group = lane.load(left, right);
    group_added<K> along[2] = {*rightward, *leftward};
    words<K> paths[COLUMN_GROUP] = {};
    auto step_down = [&](bool has_next) {
        words<K> costs[COLUMN_GROUP];
        words<COLUMN_GROUP> flags = group.left;
#pragma unroll
        for (int pixel = 0; pixel < COLUMN_GROUP; pixel++)
            costs[pixel] = lane.costs(group, pixel);
        if (has_next)
            group = lane.load(left += pitch, right += pitch);
#pragma unroll
        for (int pixel = 0; pixel < COLUMN_GROUP; pixel++)
            lane.template advance<EDGE_ABOVE>(paths[pixel], costs[pixel], flags.at[pixel]);
    };
    for (; y < top; y++)
        step_down(true);
    for (; y < bottom; y++) {
        group_added<K> both;
#pragma unroll
        for (int i = 0; i < 2 * K; i++)
            both.at[i] = along[0].at[i] + along[1].at[i];
        if (y + 1 < bottom) {
            along[0] = *(rightward += added_pitch);
            along[1] = *(leftward += added_pitch);
        }
        step_down(y + 1 < bottom);
        uint32_t own_best = NO_VOTE;
#pragma unroll
        for (int pixel = 0; pixel < COLUMN_GROUP; pixel++) {
            words<K> sums;
#pragma unroll
            for (int j = 0; j < K; j++)
                sums.at[j] = paths[pixel].at[j] +
                             __byte_perm(both.at[pixel / 2 * K + j], 0, pixel % 2 ? 0x4341 : 0x4240);
            uint32_t best = lane.winner(sums);
            own_best = lane_index() == pixel ? best : own_best;
        }
        if (lane_index() < COLUMN_GROUP && x + lane_index() < shape.width)
            winner_note(arguments, x + lane_index(), y, own_best);
    }
}

static __global__ void __launch_bounds__(PATH_BLOCK) depth_rows(depth_arguments arguments) {
    if (arguments.shape.range <= 64)
        rows_follow<1>(arguments);
    else if (arguments.shape.range <= 128)
        rows_follow<2>(arguments);
    else if (arguments.shape.range <= 256)
        rows_follow<4>(arguments);
    else
        rows_follow<8>(arguments);
}

/* The widest range would take twice the registers that the usual ones do, and so halve their occupancy. */
static __global__ void __launch_bounds__(PATH_BLOCK, 10) depth_columns(depth_arguments arguments) {
    if (arguments.shape.range <= 64)
        columns_follow<1>(arguments);
    else if (arguments.shape.range <= 128)
        columns_follow<2>(arguments);
    else if (arguments.shape.range <= 256)
        columns_follow<4>(arguments);
    else
        columns_follow<8>(arguments);
}

extern "C" const kernel_variant depth_rows_variants[] = {
    PLAIN_VARIANT("warp a path", depth_rows, PATH_BLOCK, threads_per_item(WARP)), {}};
extern "C" const kernel_variant depth_columns_variants[] = {
    PLAIN_VARIANT("warp a group", depth_columns, PATH_BLOCK, threads_per_item(WARP)), {}};
