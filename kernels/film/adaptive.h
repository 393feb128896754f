// Adaptive sampling. A pixel stops when each channel's standard error is below `SampleJob::noise` times the
// square root of its brightness. It looks at nothing but itself, so a crop has the same pixels as the whole
// picture.
#pragma once
#include "film/light_passes.h"

// A pixel may stop only after a multiple of this many samples.
constexpr u32 ADAPTIVE_STEP = 16;
// A darker pixel is judged as if it were this bright.
constexpr f32 LEAST_BRIGHTNESS = 1e-4f;

// Whether the pixel should take the sample with this number.
KERNEL_FN bool needs_sample(const FilmPixel& pixel, u32 sample) {
    const SampleJob& job = pixel.job;
    if (!PASSES || !(job.noise > 0.0f) || sample < job.least_samples) {
        return true;
    }

    // A pixel that has stopped stays so. One that shows a shadow catcher never stops.
    const Rgba moments = pixel.sum(SUM_MOMENTS);
    const f32 samples_taken = moments.alpha;
    if (samples_taken < f32(sample)) {
        return false;
    }
    if (sample % ADAPTIVE_STEP != 0 || (pixel.has(SUM_CATCHER) && catcher_coverage(pixel) > 0.0f)) {
        return true;
    }

    const f32 per_sample = 1.0f / f32(sample);
    const Rgba mean = pixel.beauty() * per_sample;
    const Vec3 variance = moments.rgb * per_sample - mean.rgb * mean.rgb;
    const f32 color_variance = max_component(variance) / max(max_component(mean.rgb), LEAST_BRIGHTNESS);
    const f32 alpha_variance = mean.alpha * (1.0f - mean.alpha);
    return max(color_variance, alpha_variance) * per_sample > square(job.noise);
}
