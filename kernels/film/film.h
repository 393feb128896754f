// The film's running sums. src/layout/film.rs says what each `SUM_` holds.
#pragma once
#include "util/color.h"

// One pixel of the film. Only one thread works on a pixel, and it adds the samples in order, so the sums do
// not depend on how they are batched.
struct FilmPixel {
    const SampleJob& job;
    u32 index;

    KERNEL_FN Rgba& plane(u32 number) const {
        return reinterpret_cast<Rgba*>(job.film)[u64(number) * job.width * job.height + index];
    }

    KERNEL_FN Rgba& beauty() const {
        return plane(0);
    }

    // Whether the film keeps this `SUM_`.
    KERNEL_FN bool has(u32 kind) const {
        return PASSES && job.first_planes[kind];
    }

    // One of the planes of a `SUM_` that the film keeps.
    KERNEL_FN Rgba& sum(u32 kind, u32 part = 0) const {
        return plane(job.first_planes[kind] + part);
    }

    KERNEL_FN void clear() const {
        for (u32 i = 0; i < (PASSES ? job.planes : 1); ++i) {
            plane(i) = {};
        }
    }

    // Adds to one of the planes of a `SUM_`, if the film keeps it.
    KERNEL_FN void add(u32 kind, u32 part, Vec3 value) const {
        if (has(kind)) {
            sum(kind, part).rgb += value;
        }
    }

    // Adds a finished path to the beauty.
    KERNEL_FN void add_sample(Rgba sample) const {
        beauty() = beauty() + sample;
        if (has(SUM_MOMENTS)) {
            sum(SUM_MOMENTS) = sum(SUM_MOMENTS) + Rgba{sample.rgb * sample.rgb, 1.0f};
        }
    }
};
