// Validation's random numbers.
#pragma once
#include "layout.h"
#include "util/sampling.h"

// One bundle's stream of random numbers. Each call draws from it, so no expression should hold two calls
// whose order C++ leaves open.
struct BundleRandom {
    const SeamJob& job;
    u32 bundle;
    u32 draws = 0;

    KERNEL_FN u32 bits() {
        return hash(hash(job.seed, draws++), bundle);
    }

    // Draws a number in [0, 1).
    KERNEL_FN f32 uniform() {
        return to_unit_float(bits());
    }

    // Draws an integer that is less than `count`.
    KERNEL_FN u32 below(u32 count) {
        return u32((u64(bits()) * count) >> 32);
    }

    KERNEL_FN f32 log_uniform(f32 low, f32 high) {
        return low * pow(max(high / low, 1.0f), uniform());
    }

    KERNEL_FN Vec3 direction() {
        const f32 u = uniform();
        const f32 v = uniform();
        return sample_uniform_sphere({u, v});
    }
};
