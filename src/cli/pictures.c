#include "cli/pictures.h"

#include <math.h>

#include "base/maths.h"

static const colour UNMATCHED = {230, 130, 255, 150};

/* The ring is about as large as the blob that was found. Returns its centre. */
static point keypoint_draw(const canvas *canvas, const keypoint_set *set, size_t index, int left,
                           colour colour) {
    point centre = {left + set->xy[2 * index], set->xy[2 * index + 1]};
    canvas_ring(canvas, centre, set->size[index] / 6, canvas_line_width(canvas), colour);
    return centre;
}

bool picture_of_matches(canvas *canvas, const image images[SIDES], const keypoint_set keypoints[SIDES],
                        const keypoint_match *matches, int match_count, error *error) {
    if (!canvas_open(canvas, images, 0, error))
        return false;
    for (int side = 0; side < SIDES; side++)
        for (uint32_t i = 0; i < keypoints[side].count; i++)
            keypoint_draw(canvas, &keypoints[side], i, side * images[LEFT].width, UNMATCHED);
    /* The more lines, the fainter each, or they would hide the images. The strongest end up on top. */
    uint8_t opacity = (uint8_t)maths_clamp(2000 / sqrt(match_count + 1), 50, 255);
    for (int i = match_count - 1; i >= 0; i--) {
        /* By height in the first image: right matches make bands of colour, and a wrong one crosses them. */
        float height = keypoints[LEFT].xy[(size_t)2 * matches[i].a + 1] / images[LEFT].height;
        colour colour = colour_of_spectrum(height);
        point from = keypoint_draw(canvas, &keypoints[LEFT], matches[i].a, 0, colour);
        point to = keypoint_draw(canvas, &keypoints[RIGHT], matches[i].b, images[LEFT].width, colour);
        colour.opacity = opacity;
        canvas_line(canvas, from, to, canvas_line_width(canvas), colour);
    }
    return true;
}
