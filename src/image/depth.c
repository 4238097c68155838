/* Depth images become the disparities of a virtual right camera. Each step is one correctly rounded float
 * operation, so all hosts agree. */
#include <math.h>
#include <string.h>

#include "base/median.h"
#include "image/decode.h"
#include "image/decode_job.h"

enum { SUMMARY_SIDE = 24, LEAST_SUMMARY_SAMPLES = 24 };

/* A disparity is factor / sample or, for an inverse depth, factor * (sample - offset). */
typedef struct depth_scale {
    float factor, offset, units_per_m;
    const inverse_depth *inverse;
} depth_scale;

static depth_scale depth_scale_for(const decode_job *job, const image_raster *raster) {
    const depth_units *units = &job->decoder->depth_units;
    const inverse_depth *inverse = job->inverse;
    double per_m = raster->sample_bytes == 2 && !inverse ? units->integers_per_m : units->floats_per_m;
    double factor = DISPARITY_SCALE * units->focal_baseline * per_m;
    return (depth_scale){(float)(inverse ? factor / inverse->numerator : factor),
                         inverse ? (float)inverse->offset : 0, (float)per_m, inverse};
}

static inline float sample_read(const uint8_t *row, size_t x, int sample_bytes, bool is_big_endian) {
    if (sample_bytes == 2) {
        uint16_t sample;
        memcpy(&sample, row + 2 * x, sizeof sample);
        return is_big_endian ? (uint16_t)(sample << 8 | sample >> 8) : sample;
    }
    uint32_t bits;
    float value;
    memcpy(&bits, row + 4 * x, sizeof bits);
    bits = is_big_endian ? __builtin_bswap32(bits) : bits;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A loop for each kind of sample, so that they vectorise. */
static void row_read(const image_raster *raster, const uint8_t *restrict row, float *restrict samples) {
    size_t width = raster->width;
    bool is_big_endian = raster->is_big_endian;
    if (raster->sample_bytes == 2) {
        for (size_t x = 0; x < width; x++)
            samples[x] = sample_read(row, x, 2, is_big_endian);
    } else {
        for (size_t x = 0; x < width; x++)
            samples[x] = sample_read(row, x, 4, is_big_endian);
    }
}

/* What is too near for 16 bits of disparity is unknown too. */
static inline uint16_t disparity_round(float disparity, bool is_known) {
    bool fits = is_known & (disparity >= 0) & (disparity < DISPARITY_UNKNOWN - 1);
    return (uint16_t)(int)(fits ? disparity + 0.5F : DISPARITY_UNKNOWN);
}

/* Drivers write 0, NaN or an infinity where they have no measurement. */
static inline bool depth_is_known(float sample) {
    return (sample > 0) & (sample < INFINITY);
}

/* A 16-bit depth that has run into the end of its range says only that the point is far. */
static float largest_sample(const image_raster *raster) {
    return raster->sample_bytes == 2 ? UINT16_MAX : INFINITY;
}

static void row_convert(const float *restrict samples, size_t width, depth_scale scale, float largest,
                        uint16_t *restrict disparities) {
    if (scale.inverse) {
        float unknown = (float)scale.inverse->unknown;
        for (size_t x = 0; x < width; x++)
            disparities[x] =
                disparity_round(scale.factor * (samples[x] - scale.offset), samples[x] != unknown);
    } else {
        for (size_t x = 0; x < width; x++)
            disparities[x] =
                disparity_round(scale.factor / samples[x], (samples[x] > 0) & (samples[x] < largest));
    }
}

/* It is made of the samples, since a wrong scale can leave no disparity known. */
static depth_summary depth_summarise(const image_raster *raster, const depth_scale *scale) {
    float depths_m[SUMMARY_SIDE * SUMMARY_SIDE];
    size_t count = 0;
    for (size_t i = 0; i < (size_t)SUMMARY_SIDE * SUMMARY_SIDE; i++) {
        size_t x = (2 * (i % SUMMARY_SIDE) + 1) * raster->width / SUMMARY_SIDE / 2,
               y = (2 * (i / SUMMARY_SIDE) + 1) * raster->height / SUMMARY_SIDE / 2;
        float sample = sample_read(raster->bytes + y * raster->row_bytes, x, raster->sample_bytes,
                                   raster->is_big_endian);
        if (scale->inverse ? sample == (float)scale->inverse->unknown : sample == largest_sample(raster))
            continue;
        sample = scale->inverse ? (float)scale->inverse->numerator / (sample - scale->offset) : sample;
        if (depth_is_known(sample))
            depths_m[count++] = sample / scale->units_per_m;
    }
    if (count < LEAST_SUMMARY_SAMPLES)
        return (depth_summary){0};
    floats_sort(depths_m, count);
    return (depth_summary){depths_m[count / 10], depths_m[count / 2], depths_m[count - 1 - count / 10],
                           scale->units_per_m};
}

static bool job_refuse_picture(decode_job *job, int channels) {
    job->status = DECODE_UNSUPPORTED;
    return error_set(job->error, ERROR_INPUT,
                     "%s has %s, so it is a picture and no depth image; give the camera's own depth, as one "
                     "channel of 16 bits or of floats, without a colour map",
                     job->path, channels > 1 ? "several channels" : "only 8 bits a pixel");
}

bool job_read_depth_raster(decode_job *job, const image_raster *raster) {
    if (raster->channels != 1 || raster->sample_bytes == 1)
        return job_refuse_picture(job, raster->channels);
    size_t width = raster->width;
    if (!job_reserve(job, &job->decoder->scratch, width * sizeof(float)))
        return false;
    float *samples = (float *)(void *)job->decoder->scratch.bytes;
    depth_scale scale = depth_scale_for(job, raster);
    for (size_t y = 0; y < raster->height; y++) {
        row_read(raster, raster->bytes + y * raster->row_bytes, samples);
        row_convert(samples, width, scale, largest_sample(raster),
                    image_disparities(job->target) + y * width);
    }
    raw_image *raw = job->decoder->raw;
    if (raw) {
        raw->depth = depth_summarise(raster, &scale);
        raw->is_16_bit = false;
    }
    return true;
}

bool job_read_depth_file(decode_job *job, bool (*read)(decode_job *job)) {
    image_decoder *decoder = job->decoder;
    const image *target = job->target;
    image grey = {target->width, target->height, .pixels = NULL};
    if (!job_reserve(job, &decoder->depth_grey, image_bytes(&grey)))
        return false;
    grey.pixels = decoder->depth_grey.bytes;
    raw_image *callers = decoder->raw, *own = &decoder->depth_raw;
    own->is_16_bit = false;
    own->channels = 1;
    decoder->raw = own;
    job->target = &grey;
    bool is_read = read(job);
    decoder->raw = callers;
    job->target = target;
    return is_read && job_read_depth_raster(job, &(image_raster){.width = (uint32_t)grey.width,
                                                                 .height = (uint32_t)grey.height,
                                                                 .row_bytes = 2 * (uint32_t)grey.width,
                                                                 .channels = own->channels,
                                                                 .sample_bytes = own->is_16_bit ? 2 : 1,
                                                                 .bytes = (const uint8_t *)own->samples});
}
