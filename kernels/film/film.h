// One pixel's running sums. Only one thread works on a pixel, and it adds the samples in order, so
// the sums do not depend on how they are batched.
#pragma once
#include "util/texture.h"

// A pixel may stop only after a whole number of these.
constexpr u32 ADAPTIVE_STEP = 16;

struct FilmPixel {
    const SampleJob& job;
    u32 index;

    KERNEL_FN Rgba& plane(u32 number) const { return reinterpret_cast<Rgba*>(job.film)[u64(number) * job.width * job.height + index]; }
    KERNEL_FN bool has(u32 pass) const { return PASSES && job.first_planes[pass]; }
    KERNEL_FN Rgba& pass(u32 name, u32 part = 0) const { return plane(job.first_planes[name] + part); }

    KERNEL_FN void clear() const {
        for (u32 i = 0; i < (PASSES ? job.planes : 1); ++i) plane(i) = {};
    }

    KERNEL_FN void add(u32 name, u32 part, Vec3 value) const {
        if (has(name)) pass(name, part).rgb += value;
    }

    KERNEL_FN void add_sample(Rgba sample) const {
        plane(0) = plane(0) + sample;
        if (has(SUM_MOMENTS)) pass(SUM_MOMENTS) = pass(SUM_MOMENTS) + Rgba{sample.rgb * sample.rgb, 1.0f};
    }

    // An id that finds every slot taken is dropped. No id is zero.
    KERNEL_FN void add_id(u32 matte, u32 id) const {
        for (u32 slot = 0; slot < MATTE_SLOTS; ++slot) {
            u32* entry = reinterpret_cast<u32*>(&pass(SUM_MATTES, (matte * MATTE_SLOTS + slot) / 2)) + slot % 2 * 2;
            if (entry[0] != 0 && entry[0] != id) continue;
            entry[0] = id, entry[1] += 1;
            return;
        }
    }

    // A pixel stops when each channel's standard error is below `noise` times the root of its brightness.
    // It looks at nothing but itself, so a crop has the same pixels as the whole picture.
    KERNEL_FN bool wants(u32 sample) const {
        if (!PASSES || !(job.noise > 0.0f) || sample < job.least_samples) return true;
        const Rgba squares = pass(SUM_MOMENTS);
        if (squares.alpha < f32(sample)) return false;
        if (sample % ADAPTIVE_STEP != 0 || (has(SUM_CATCHER) && pass(SUM_CATCHER).rgb.z > 0.0f)) return true;
        const f32 share = 1.0f / f32(sample);
        const Rgba average = plane(0) * share;
        const f32 of_color = largest(squares.rgb * share - average.rgb * average.rgb) / greater(largest(average.rgb), 1e-4f);
        return greater(of_color, average.alpha * (1.0f - average.alpha)) * share > square(job.noise);
    }
};
