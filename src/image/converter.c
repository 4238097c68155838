#include "image/converter.h"

#include "image/grey.h"

/* The first pairs may be dark or colourless, so the search for a mosaic goes on, at a lower cost. */
enum { FIRST_PAIRS_CHECKED = 4, CHECK_INTERVAL = 16 };

void pair_converter_restart(pair_converter *converter) {
    converter->pair_count = 0;
    converter->auto_range = (auto_range){0};
    converter->is_mosaic[LEFT] = converter->is_mosaic[RIGHT] = false;
}

static bayer_pattern find_pattern(pair_converter *converter, int side, const raw_image *raw,
                                  const image *grey) {
    if (raw->pattern != BAYER_NONE)
        return raw->pattern;
    bool is_due = converter->pair_count < FIRST_PAIRS_CHECKED || converter->pair_count % CHECK_INTERVAL == 0;
    if (is_due && !converter->is_mosaic[side])
        converter->is_mosaic[side] = bayer_detect(raw, grey);
    return converter->is_mosaic[side] ? BAYER_UNKNOWN : BAYER_NONE;
}

static void map_samples(pair_converter *converter, sample_range range, const raw_image *raw,
                        const image *grey) {
    if (range.low != converter->table_range.low || range.high != converter->table_range.high)
        grey_table_fill(converter->table, range.low, range.high);
    converter->table_range = range;
    const uint16_t *samples = raw->samples;
    uint8_t *pixels = grey->pixels;
    for (size_t i = 0, count = image_bytes(grey); i < count; i++)
        pixels[i] = converter->table[samples[i]];
}

unsigned pair_converter_apply(pair_converter *converter, const raw_image raws[SIDES],
                              const image images[SIDES]) {
    bayer_pattern patterns[SIDES] = {BAYER_NONE, BAYER_NONE};
    for (int side = 0; side < SIDES && images[side].format == IMAGE_GREY8; side++) {
        patterns[side] = find_pattern(converter, side, &raws[side], &images[side]);
        if (patterns[side] != BAYER_NONE)
            bayer_demosaic(patterns[side], &raws[side], &images[side], &converter->scratch);
    }
    converter->pair_count++;

    sample_range range = converter->fixed_range;
    bool has_range = range.high > range.low;
    if (!has_range && (raws[LEFT].is_16_bit || raws[RIGHT].is_16_bit))
        has_range = auto_range_update(&converter->auto_range, raws, images, &range);
    for (int side = 0; side < SIDES; side++) {
        const raw_image *raw = &raws[side];
        if (raw->is_16_bit && (has_range || patterns[side] != BAYER_NONE))
            map_samples(converter, has_range ? range : (sample_range){raw->black, raw->white}, raw,
                        &images[side]);
    }

    unsigned before = converter->events;
    if (converter->is_mosaic[LEFT] || converter->is_mosaic[RIGHT])
        converter->events |= CONVERTER_FOUND_MOSAIC;
    if (converter->auto_range.follows_scene)
        converter->events |= CONVERTER_FOLLOWS_SCENE;
    return converter->events & ~before;
}

const char *pair_converter_explain(unsigned event) {
    return event == CONVERTER_FOUND_MOSAIC
               ? "the images are labelled as grey but hold a Bayer mosaic, so they are demosaiced"
               : "the scene fills little of the 16-bit range, so the grey levels follow the scene; "
                 "source.range sets fixed ones";
}
