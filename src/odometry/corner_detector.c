#include "odometry/corner_detector.h"

#include <stdlib.h>

#include "base/median.h"
#include "base/memory.h"

/* For so many points to be followed until the next reference frame, one starts with WANTED_TRACKS. Half of
 * all cells hold no corner in a typical scene. These three scale with tracking.max_points. */
enum { USUAL_POINTS = 600, WANTED_TRACKS = 660, WANTED_CELLS = 1300, MOST_CELLS = 2048 };

/* Cells are grouped in square blocks. */
enum { MAX_CELLS = TRACK_MAX_REQUESTS, LEAST_CELL_SIDE = 4, BLOCK_SIDE = 4, MOST_IN_A_CELL = 2 };

/* A stereo search is most of a frame's work, so a block that lacks a few points searches only a few cells. */
enum { BLOCK_CELLS = BLOCK_SIDE * BLOCK_SIDE, CELLS_A_POINT = 3, MOST_LEVEL_RISE = 2 };
_Static_assert((int)BLOCK_CELLS <= CORNER_GROUP, "a block's cells are one group");

/* Among this many points, a corner is seldom much nearer than the nearest of them, so its search is short.
 * It is whole where half of a block's points have gone, since something near may hide them, and once in so
 * many searches, for what hides none. */
enum { LEAST_NEIGHBOURS = 4, REACH_MARGIN_PX = 16, WHOLE_SEARCH_PERIOD = 8 };
#define REACH_FACTOR 1.5F

typedef struct block {
    int population;
    float disparity; /* the largest of its points' */
    int wanted;      /* points that may still be taken from it */
    int first, end;  /* its empty cells */
} block;

struct corner_detector {
    const rig *rig;
    rig_error rig_error; /* of the plan */
    const image_grid *excluded;
    int wanted_tracks, track_limit;
    int room, empty_count;
    bool is_kept[MAX_TRACKS]; /* of the candidate's observations */
    int level;                /* the population up to which blocks were filled the last time */
    unsigned turn;            /* moves the choice of cells on from search to search */
    corner_cell cells[MAX_CELLS];
    int width, height; /* of the part of level 1 that can hold corners */
    int columns, rows, blocks_across, blocks_down, block_count;
    uint16_t population[MAX_CELLS];
    block blocks[MAX_CELLS];
    uint8_t filled[MAX_CELLS]; /* each block's population after the last search */
    corner_cell empty[MAX_CELLS];
    track_result found[MAX_CELLS];
    float strengths[MAX_CELLS]; /* of those; 0 unless it has a match and may still be taken */
};

static int16_t cell_edge(int index, int count, int pixels) {
    return (int16_t)(CORNER_MARGIN + index * pixels / count);
}

corner_detector *corner_detector_open(const rig *rig, int max_points, const image_grid *excluded) {
    corner_detector *detector = memory_zeroed(1, sizeof *detector);
    detector->rig = rig;
    detector->excluded = excluded;
    detector->wanted_tracks = WANTED_TRACKS * max_points / USUAL_POINTS;
    detector->track_limit = TRACK_LIMIT(max_points);
    detector->width = divide_up(rig->width, 2) - 2 * CORNER_MARGIN;
    detector->height = divide_up(rig->height, 2) - 2 * CORNER_MARGIN;
    if (detector->width < 1 || detector->height < 1)
        return detector;
    int most_cells = int_min(MOST_CELLS * max_points / USUAL_POINTS, MAX_CELLS);
    int wanted_cells = int_min(WANTED_CELLS * max_points / USUAL_POINTS, most_cells);
    double side = fmax(sqrt((double)detector->width * detector->height / wanted_cells), LEAST_CELL_SIDE);
    detector->rows = int_clamp((int)rint(detector->height / side), 1, wanted_cells);
    detector->columns = int_clamp((int)rint(detector->width / side), 1, most_cells / detector->rows);
    detector->blocks_across = divide_up(detector->columns, BLOCK_SIDE);
    detector->blocks_down = divide_up(detector->rows, BLOCK_SIDE);
    detector->block_count = detector->blocks_across * detector->blocks_down;
    /* A cell leaves out its last row and column, so that two cells cannot pick neighbouring pixels of one
     * corner. */
    for (int i = 0; i < detector->rows * detector->columns; i++) {
        int row = i / detector->columns, column = i % detector->columns;
        detector->cells[i] = (corner_cell){
            cell_edge(column, detector->columns, detector->width),
            cell_edge(row, detector->rows, detector->height),
            (int16_t)(cell_edge(column + 1, detector->columns, detector->width) - 1),
            (int16_t)(cell_edge(row + 1, detector->rows, detector->height) - 1), .shift = {0, 0}};
    }
    return detector;
}

void corner_detector_close(corner_detector *detector) {
    free(detector);
}

/* Older points come first, so they are the ones that stay. Returns how many do. */
static int corner_detector_count(corner_detector *detector, const pose_candidate *candidate) {
    memset(detector->population, 0,
           (size_t)detector->rows * (size_t)detector->columns * sizeof *detector->population);
    memset(detector->blocks, 0, (size_t)detector->block_count * sizeof(block));
    float across = (float)detector->columns / (float)detector->width,
          down = (float)detector->rows / (float)detector->height;
    int kept = 0, count = candidate ? candidate->observations.count : 0, columns = detector->columns,
        blocks_across = detector->blocks_across;
    float last_column = (float)(columns - 1), last_row = (float)(detector->rows - 1);
    for (int i = 0; i < count; i++) {
        const track_result *seen = &candidate->seen[i];
        unsigned column =
            (unsigned)float_clamp((seen->at.x / 2 - (CORNER_MARGIN - 0.5F)) * across, 0, last_column);
        unsigned row = (unsigned)float_clamp((seen->at.y / 2 - (CORNER_MARGIN - 0.5F)) * down, 0, last_row);
        uint16_t *population = &detector->population[row * columns + column];
        bool is_kept = fit_is_inlier(&candidate->fit, i) & (*population < MOST_IN_A_CELL) &
                       !image_grid_covers(detector->excluded, seen->at);
        block *block = &detector->blocks[row / BLOCK_SIDE * blocks_across + column / BLOCK_SIDE];
        float disparity = is_kept ? seen->disparity : 0;
        block->disparity = disparity > block->disparity ? disparity : block->disparity;
        block->population += is_kept;
        *population += is_kept;
        detector->is_kept[i] = is_kept;
        kept += is_kept;
    }
    return kept;
}

static point2 cell_middle(const corner_cell *cell) {
    return (point2){(float)(cell->left + cell->right), (float)(cell->top + cell->bottom)};
}

static int block_reach(const corner_detector *detector, int column, int row) {
    int index = row * detector->blocks_across + column, count = 0;
    if (2 * detector->blocks[index].population < detector->filled[index] ||
        (detector->turn + (unsigned)(column + 3 * row)) % WHOLE_SEARCH_PERIOD == 0)
        return 0;
    float largest = 0;
    for (int y = int_max(row - 1, 0); y <= int_min(row + 1, detector->blocks_down - 1); y++) {
        for (int x = int_max(column - 1, 0); x <= int_min(column + 1, detector->blocks_across - 1); x++) {
            const block *near = &detector->blocks[y * detector->blocks_across + x];
            count += near->population;
            largest = near->disparity > largest ? near->disparity : largest;
        }
    }
    return count < LEAST_NEIGHBOURS ? 0 : (int)(REACH_FACTOR * largest) + REACH_MARGIN_PX;
}

/* Adds up to `wanted` of a block's empty cells to the list. */
static void block_list_empty(corner_detector *detector, int block_column, int block_row, int wanted) {
    int left = block_column * BLOCK_SIDE, top = block_row * BLOCK_SIDE, places[BLOCK_CELLS], count = 0;
    for (unsigned i = 0; i < BLOCK_CELLS; i++) {
        /* Steps of seven visit every cell, and no two neighbours in a row. */
        unsigned place = 7 * (i + detector->turn) % BLOCK_CELLS;
        int row = top + (int)(place / BLOCK_SIDE), column = left + (int)(place % BLOCK_SIDE);
        bool is_inside = row < detector->rows && column < detector->columns;
        places[count] = is_inside ? row * detector->columns + column : 0;
        count += is_inside & (detector->population[places[count]] == 0);
    }
    point2 shift =
        rig_error_at(&detector->rig_error, detector->rig,
                     cell_middle(&detector->cells[int_min(top + 2, detector->rows - 1) * detector->columns +
                                                  int_min(left + 2, detector->columns - 1)]),
                     0);
    stereo_shift whole = {(int16_t)round_to_int(float_clamp(-shift.x, 0, 64)),
                          (int16_t)round_to_int(float_clamp(shift.y, -64, 64))};
    /* A row outside the image is not searched, and an RGB-D camera needs no search. */
    if (detector->rig->has_depth)
        whole.row = (int16_t)detector->rig->height;
    int reach = block_reach(detector, block_column, block_row), end = detector->empty_count + wanted;
    for (int i = 0; i < count && detector->empty_count < end; i++) {
        const corner_cell *cell = &detector->cells[places[i]];
        if (!image_grid_covers(detector->excluded, cell_middle(cell)))
            detector->empty[detector->empty_count++] =
                (corner_cell){cell->left, cell->top, cell->right, cell->bottom, whole, (int16_t)reach, -1, 0};
    }
}

static void corner_detector_list_empty(corner_detector *detector) {
    block *block = detector->blocks;
    detector->empty_count = 0;
    for (int row = 0; row < detector->blocks_down; row++) {
        for (int column = 0; column < detector->blocks_across; column++, block++) {
            block->first = detector->empty_count;
            if (block->population < detector->level)
                block_list_empty(detector, column, row,
                                 CELLS_A_POINT * (detector->level - block->population));
            block->end = detector->empty_count;
            block->wanted = int_min(detector->level - block->population, block->end - block->first);
            if (block->wanted > 0) {
                detector->empty[block->first].group = (int8_t)(block->end - block->first);
                detector->empty[block->first].wanted = (int8_t)block->wanted;
            }
        }
    }
    detector->turn += 5;
}

static void block_take_best(corner_detector *detector, block *block, landmarks *landmarks,
                            track_result *match) {
    /* Positive floats order as their bits do. This has no branch to mispredict, and takes the first of
     * equals. */
    uint64_t best = 0;
    for (int i = block->first; i < block->end; i++) {
        uint64_t key = (uint64_t)float_to_bits(detector->strengths[i]) << 32 | (uint32_t)(MAX_CELLS - i);
        best = key > best ? key : best;
    }
    int index = MAX_CELLS - (int)(uint32_t)best;
    if (best >> 32 == 0) {
        block->wanted = 0;
        return;
    }
    *match = detector->found[index];
    landmarks->at[landmarks->count++] = (landmark){.strength = match->quality};
    detector->strengths[index] = 0;
    block->wanted--;
    block->population++;
}

const bool *corner_detector_plan(corner_detector *detector, const pose_candidate *candidate,
                                 const rig_error *error) {
    if (detector->block_count == 0)
        return NULL;
    detector->rig_error = *error;
    detector->room = detector->track_limit - (candidate ? candidate->fit.inliers : 0);
    if (2 * corner_detector_count(detector, candidate) < detector->wanted_tracks) {
        detector->level = 3 * BLOCK_CELLS;
        detector->turn = 0;
    }
    corner_detector_list_empty(detector);
    return detector->is_kept;
}

bool corner_detector_start_reference(const corner_detector *detector, compute *compute, int lane,
                                     error *error) {
    return compute_start_reference(compute, lane, detector->empty, detector->empty_count, error);
}

static void corner_detector_note_strengths(corner_detector *detector) {
    for (int i = 0; i < detector->empty_count; i++) {
        const track_result *found = &detector->found[i];
        /* As a mask, since a compiler makes a branch of any choice between floats. */
        detector->strengths[i] =
            float_from_bits(float_to_bits(found->quality) & -(found->disparity_variance > 0));
    }
}

bool corner_detector_finish_reference(corner_detector *detector, compute *compute, int lane, error *error) {
    if (!compute_keep_reference(compute, lane, detector->empty, detector->empty_count, detector->found,
                                error))
        return false;
    corner_detector_note_strengths(detector);
    return true;
}

static int third_of(const corner_detector *detector, const track_result *corner) {
    return 3 * (int)corner->at.y / detector->rig->height;
}

/* Of the corners that are at least this strong. */
static match_counts corner_detector_count_matches(const corner_detector *detector, float least_strength) {
    match_counts counts = {0};
    for (const track_result *found = detector->found; found < detector->found + detector->empty_count;
         found++) {
        bool is_counted = found->quality >= least_strength;
        counts.found[third_of(detector, found)] += is_counted;
        counts.matched[third_of(detector, found)] += is_counted && found->disparity_variance > 0;
    }
    return counts;
}

/* Of a sample, since a first pose waits for the sorting. */
static float corner_detector_upper_quartile(const corner_detector *detector) {
    enum { STRIDE = 7 };
    float strengths[MAX_CELLS / STRIDE + 1];
    size_t count = 0;
    for (int i = 0; i < detector->empty_count; i += STRIDE) {
        if (detector->found[i].quality > 0)
            strengths[count++] = detector->found[i].quality;
    }
    floats_sort(strengths, count);
    return count > 0 ? strengths[3 * count / 4] : CORNER_LEAST_STRENGTH;
}

bool corner_detector_search(corner_detector *detector, compute *compute, int lane, corner_counts *counts,
                            error *error) {
    if (!compute_find_corners(compute, lane, detector->empty, detector->empty_count, detector->found, error))
        return false;
    corner_detector_note_strengths(detector);
    counts->least_strong = corner_detector_upper_quartile(detector);
    counts->all = corner_detector_count_matches(detector, CORNER_LEAST_STRENGTH);
    counts->strong = corner_detector_count_matches(detector, counts->least_strong);
    return true;
}

static bool may_be_chance(const match_counts *counts, int third) {
    return counts->matched[third] < CHANCE_MATCH_SHARE * counts->found[third];
}

void corner_detector_drop_chance_matches(corner_detector *detector, const corner_counts *counts) {
    for (int i = 0; i < detector->empty_count; i++) {
        int third = third_of(detector, &detector->found[i]);
        if (may_be_chance(&counts->all, third) &&
            (detector->strengths[i] < counts->least_strong || may_be_chance(&counts->strong, third)))
            detector->strengths[i] = 0;
    }
}

int corner_detector_take(corner_detector *detector, landmarks *landmarks, track_result matches[MAX_TRACKS]) {
    int carried = landmarks->count;
    /* Whole rounds, as far as there is room, so that no part of the image is served last. */
    int round = 0;
    for (; round < BLOCK_CELLS && landmarks->count < detector->wanted_tracks; round++) {
        for (block *block = detector->blocks; block < detector->blocks + detector->block_count; block++) {
            if (block->population <= round && block->wanted > 0 &&
                landmarks->count - carried < detector->room)
                block_take_best(detector, block, landmarks, &matches[landmarks->count - carried]);
        }
    }
    for (int i = 0; i < detector->block_count; i++)
        detector->filled[i] = (uint8_t)detector->blocks[i].population;
    detector->level = int_min(round + 1, detector->level + MOST_LEVEL_RISE);
    return landmarks->count - carried;
}
