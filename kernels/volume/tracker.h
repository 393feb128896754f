// Ratio tracking (Novák, Selle and Jarosz, "Residual Ratio Tracking", 2014): an unbiased estimate of the
// transmittance through a medium that varies, from its density at random points.
//
// The estimate only ever falls. So the place where it falls to a uniform random level is a collision, drawn
// as the medium itself would, and one stratified number decides it.
#pragma once
#include "util/hash.h"

struct Tracker {
    // Below this transmittance, a point takes all of the ray or none, so that dense media end a ray soon.
    static constexpr f32 FAINT = 0.05f;

    u32 seed;
    // The transmittance at which the ray collides.
    f32 level;
    // How many times more points it takes than the greatest density calls for, to be less noisy.
    f32 oversampling;
    f32 transmittance = 1.0f;

    KERNEL_FN f32 next_uniform() {
        seed = hash(seed, 1);
        return to_unit_float(seed);
    }

    // The optical depth to the next point, at the greatest density.
    KERNEL_FN f32 next_step() {
        return -log(1.0f - next_uniform()) / oversampling;
    }

    // Takes a point that has this share of the greatest density. Returns whether the ray collides there.
    KERNEL_FN bool collides(f32 share) {
        const f32 taken = clamp01(share) / oversampling;
        transmittance *= transmittance < FAINT ? f32(next_uniform() >= taken) : 1.0f - taken;
        return transmittance <= level;
    }
};
