// The film's running sums. src/layout/film.rs says what each `SUM_` holds.
#pragma once
#include "util/color.h"
#include "util/hash.h"

// One of the planes of a `SUM_`.
struct SumPlane {
    u32 sum;
    u32 plane;
};

// One pixel of the film. Only one thread works on a pixel, and it adds the samples in order, so the sums do
// not depend on how they are batched.
struct FilmPixel {
    const SampleJob& job;
    u32 index;

    KERNEL_FN Rgba& plane(u32 number) const {
        return reinterpret_cast<Rgba*>(job.film)[u64(number) * job.width * job.height + index];
    }

    // Its place in the whole picture, as two's complement.
    KERNEL_FN u32 column() const {
        return job.left + index % job.width;
    }

    KERNEL_FN u32 row() const {
        return job.top + job.first_row + index / job.width * job.row_step;
    }

    // The seed of its random numbers. It goes by that place, so they do not depend on the crop.
    KERNEL_FN u32 seed(u32 of_frame) const {
        return hash(of_frame, (row() << 16) ^ (column() & 0xffffu));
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
