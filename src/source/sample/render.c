/* A plane's inverse depth w is linear in the pixel's coordinates, and so are u w and v w, where (u, v) is the
 * place on its texture. So is each edge: u >= 0 is u w >= 0, and u <= width is width w - u w >= 0. Together
 * those two imply w >= 0, so nothing needs clipping at the camera.
 *
 * Each face takes the share of a pixel that it covers, or as much as nearer faces have left. That makes
 * silhouettes smooth, leaves no seam between faces that share an edge, and shades nothing hidden. */
#include "source/sample/render.h"

#include <math.h>
#include <string.h>

#include "base/maths.h"
#include "source/sample/filter.h"

#define EDGE_PIXELS 1.5 /* the width of a silhouette's ramp, to match the textures' blur */
#define STRIP_COLUMNS 512
#define NEGLIGIBLE 1e-3f /* of a pixel: a quarter of a grey level at most */

/* The function a x + b y + c of a pixel. */
typedef struct linear {
    double a, b, c;
} linear;

typedef struct projection {
    const texture *texture;
    linear w, uw, vw;
    linear edges[4]; /* two opposite pairs; each is 0 where its ramp starts and 1 where it ends */
    double least_w;  /* at the farthest corner */
} projection;

/* A part of the image, LANES rows high. */
typedef struct strip {
    int x, y, columns;
    lanes grey[STRIP_COLUMNS];
    lanes open[STRIP_COLUMNS]; /* the share of each pixel that no face has taken */
} strip;

static double linear_at(linear f, double x, double y) {
    return f.a * x + f.b * y + f.c;
}

static linear linear_mix(linear f, double f_weight, linear g, double g_weight) {
    return (linear){f.a * f_weight + g.a * g_weight, f.b * f_weight + g.b * g_weight,
                    f.c * f_weight + g.c * g_weight};
}

/* The dot product of `direction` with a pixel's ray of depth 1. */
static linear linear_along(const double direction[3], const viewpoint *view, const rig *rig) {
    double a = maths_dot(direction, view->axes[0]) / rig->fx,
           b = maths_dot(direction, view->axes[1]) / rig->fy;
    return (linear){a, b, maths_dot(direction, view->axes[2]) - a * rig->cx - b * rig->cy};
}

/* From a function that is 0 on an edge, to the share of a pixel that is on its positive side. */
static linear linear_ramp(linear edge) {
    double scale = 1 / (EDGE_PIXELS * sqrt(edge.a * edge.a + edge.b * edge.b) + 1e-30);
    return (linear){edge.a * scale, edge.b * scale, edge.c * scale + 0.5};
}

/* False if the face is certainly out of view. */
static bool face_project(const face *face, const viewpoint *view, const rig *rig, projection *projection) {
    const texture *texture = &face->texture;
    double eye[3];
    for (int i = 0; i < 3; i++)
        eye[i] = view->position[i] - face->origin[i];
    double farthest = -maths_dot(eye, view->axes[2]) +
                      fmax(0, texture->width_m * maths_dot(face->across, view->axes[2])) +
                      fmax(0, texture->height_m * maths_dot(face->up, view->axes[2]));
    if (farthest <= 0)
        return false;

    double texels_per_m = 1 / texture->texel_m;
    linear w =
        linear_mix(linear_along(face->normal, view, rig), -1 / maths_dot(eye, face->normal), (linear){0}, 0);
    linear uw = linear_mix(linear_along(face->across, view, rig), texels_per_m, w,
                           maths_dot(eye, face->across) * texels_per_m);
    linear vw = linear_mix(linear_along(face->up, view, rig), texels_per_m, w,
                           maths_dot(eye, face->up) * texels_per_m);
    *projection = (struct projection){
        .texture = texture,
        .w = w,
        .uw = uw,
        .vw = vw,
        .edges = {linear_ramp(uw), linear_ramp(linear_mix(w, texture->width_m * texels_per_m, uw, -1)),
                  linear_ramp(vw), linear_ramp(linear_mix(w, texture->height_m * texels_per_m, vw, -1))},
        .least_w = 1 / farthest,
    };
    for (int i = 0; i < 4; i++) {
        linear edge = projection->edges[i];
        if (!(linear_at(edge, edge.a > 0 ? rig->width : 0, edge.b > 0 ? rig->height : 0) > 0))
            return false;
    }
    return true;
}

typedef struct span {
    int first, end;
} span;

/* The strip's columns in which every edge, on its best or its worst row, is above `level`. */
static span strip_span(const strip *strip, const projection *face, bool best_row, double level) {
    double first = 0, end = strip->columns;
    for (int i = 0; i < 4 && first < end; i++) {
        linear edge = face->edges[i];
        double lack =
            level - linear_at(edge, strip->x, strip->y + ((edge.b > 0) == best_row ? LANES - 1 : 0));
        if (edge.a > 0)
            first = maths_clamp(lack / edge.a + 1, first, end);
        else if (edge.a < 0)
            end = maths_clamp(lack / edge.a + 1, first, end);
        else if (lack >= 0)
            end = first;
    }
    return (span){(int)first, (int)end};
}

/* A linear function over a strip: its value in column i is start + i step. */
typedef struct sweep {
    lanes start, step;
} sweep;

static sweep sweep_of(linear f, const strip *strip) {
    return (sweep){(float)linear_at(f, strip->x, strip->y) + (float)f.b * (lanes){0, 1, 2, 3},
                   lanes_of((float)f.a)};
}

static lanes sweep_at(sweep sweep, int column) {
    return sweep.start + sweep.step * (float)column;
}

/* Adding the ramps of opposite edges, not multiplying them, keeps a face thinner than a pixel right. */
static lanes edges_cover(const sweep edges[4], int column) {
    lanes one = lanes_of(1), ramps[4];
    for (int i = 0; i < 4; i++)
        ramps[i] = lanes_clamp(sweep_at(edges[i], column), one);
    return lanes_clamp(ramps[0] + ramps[1] - one, one) * lanes_clamp(ramps[2] + ramps[3] - one, one);
}

/* The pixel may be just off the face, even beyond its horizon, so the place is brought back onto it. */
static void projection_filter(const projection *face, double x, double y, filter *filter) {
    const texture_level *level = &face->texture->levels[0];
    double depth = 1 / maths_clamp(linear_at(face->w, x, y), face->least_w, INFINITY);
    double u = maths_clamp(linear_at(face->uw, x, y) * depth, 0, level->width);
    double v = maths_clamp(linear_at(face->vw, x, y) * depth, 0, level->height);
    filter_choose(filter, face->texture, (float)((face->uw.a - u * face->w.a) * depth),
                  (float)((face->uw.b - u * face->w.b) * depth),
                  (float)((face->vw.a - v * face->w.a) * depth),
                  (float)((face->vw.b - v * face->w.b) * depth));
}

/* The first run of columns in `within` that nearer faces do not fully cover; empty if there is none. */
static span strip_next_run(const strip *strip, span within) {
    int first = within.first;
    while (first < within.end && !lanes_any_above(strip->open[first], NEGLIGIBLE))
        first++;
    int end = first, limit = first + FILTER_COLUMNS < within.end ? first + FILTER_COLUMNS : within.end;
    while (end < limit && lanes_any_above(strip->open[end], NEGLIGIBLE))
        end++;
    return (span){first, end};
}

static void strip_draw(strip *strip, const projection *face) {
    span touched = strip_span(strip, face, true, 0), run = strip_next_run(strip, touched);
    if (run.first == run.end)
        return;
    span filled = strip_span(strip, face, false, 1);
    sweep w = sweep_of(face->w, strip), uw = sweep_of(face->uw, strip), vw = sweep_of(face->vw, strip),
          edges[4];
    for (int i = 0; i < 4; i++)
        edges[i] = sweep_of(face->edges[i], strip);

    for (; run.first < run.end; run = strip_next_run(strip, (span){run.end, touched.end})) {
        filter filter;
        projection_filter(face, strip->x + (run.first + run.end - 1) / 2.0, strip->y + (LANES - 1) / 2.0,
                          &filter);
        int count = run.end - run.first;
        lanes u[FILTER_COLUMNS], v[FILTER_COLUMNS], grey[FILTER_COLUMNS];
        for (int i = 0; i < count; i++) {
            lanes depth = 1 / sweep_at(w, run.first + i);
            u[i] = sweep_at(uw, run.first + i) * depth;
            v[i] = sweep_at(vw, run.first + i) * depth;
        }
        filter_read(&filter, count, u, v, grey);
        for (int i = 0; i < count; i++) {
            int column = run.first + i;
            lanes share = strip->open[column];
            if (column < filled.first || column >= filled.end)
                share = lanes_clamp(edges_cover(edges, column), share);
            strip->grey[column] += share * grey[i];
            strip->open[column] -= share;
        }
    }
}

static void strip_store(const strip *strip, float weight, const image *target) {
    int rows = target->height - strip->y < LANES ? target->height - strip->y : LANES;
    size_t stride = (size_t)target->width;
    uint8_t *corner = target->pixels + (size_t)strip->y * stride + strip->x;
    for (int column = 0; column < strip->columns; column++) {
        lanes grey = strip->grey[column] + strip->open[column] * SURFACE_HAZE_GREY + 0.5f;
        for (int row = 0; weight < 1 && row < rows; row++)
            grey[row] = weight * grey[row] + (1 - weight) * ((float)corner[row * stride + column] + 0.5f);
        int_lanes rounded = __builtin_convertvector(grey, int_lanes);
        for (int row = 0; row < LANES; row++)
            if (row < rows)
                corner[row * stride + column] = (uint8_t)rounded[row];
    }
}

void render_faces(const face *const *faces, int face_count, const viewpoint *view, const rig *rig,
                  float weight, const image *target) {
    projection projections[RENDER_MAX_FACES];
    int count = 0;
    for (int i = 0; i < face_count; i++)
        count += face_project(faces[i], view, rig, &projections[count]);

    strip strip;
    for (strip.x = 0; strip.x < target->width; strip.x += STRIP_COLUMNS) {
        strip.columns = target->width - strip.x < STRIP_COLUMNS ? target->width - strip.x : STRIP_COLUMNS;
        for (strip.y = 0; strip.y < target->height; strip.y += LANES) {
            for (int column = 0; column < strip.columns; column++) {
                strip.grey[column] = lanes_of(0);
                strip.open[column] = lanes_of(1);
            }
            for (int i = 0; i < count; i++)
                strip_draw(&strip, &projections[i]);
            strip_store(&strip, weight, target);
        }
    }
}

/* The columns of row `y` whose centres lie on the face, which is where each ramp is half way. */
static span row_span(const projection *face, int y, int width) {
    double first = 0, end = width;
    for (int i = 0; i < 4; i++) {
        linear edge = face->edges[i];
        double lack = 0.5 - linear_at(edge, 0, y);
        if (edge.a > 0)
            first = maths_clamp(ceil(lack / edge.a), first, end);
        else if (edge.a < 0)
            end = maths_clamp(floor(lack / edge.a) + 1, first, end);
        else if (lack > 0)
            end = first;
    }
    return (span){(int)first, (int)end};
}

void render_inverse_depths(const face *const *faces, int face_count, const viewpoint *view, const rig *rig,
                           float *inverse_depths) {
    memset(inverse_depths, 0, (size_t)rig->width * (size_t)rig->height * sizeof *inverse_depths);
    for (int i = face_count - 1; i >= 0; i--) {
        projection face;
        if (!face_project(faces[i], view, rig, &face))
            continue;
        for (int y = 0; y < rig->height; y++) {
            float *row = inverse_depths + (size_t)y * (size_t)rig->width;
            for (span run = row_span(&face, y, rig->width); run.first < run.end; run.first++)
                row[run.first] = (float)linear_at(face.w, run.first, y);
        }
    }
}
