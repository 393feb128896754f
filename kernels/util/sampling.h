// Warps uniform random numbers into directions and choices.
#pragma once
#include "util/hash.h"
#include "util/vector.h"

// Draws uniformly from a cone around z. `spread` is one minus the cosine of its half angle.
KERNEL_FN Vec3 sample_cone(f32 spread, Vec2 u) {
    const f32 one_minus_cosine = u.x * spread;
    const f32 sine = safe_sqrt(one_minus_cosine * (2.0f - one_minus_cosine));
    return {sine * cos_turns(u.y), sine * sin_turns(u.y), 1.0f - one_minus_cosine};
}

KERNEL_FN f32 cone_solid_angle(f32 spread) {
    return 2.0f * PI * spread;
}

KERNEL_FN f32 cone_pdf(f32 spread) {
    return 1.0f / cone_solid_angle(spread);
}

KERNEL_FN Vec3 sample_uniform_hemisphere(Vec2 u) {
    return sample_cone(1.0f, u);
}

KERNEL_FN Vec3 sample_uniform_sphere(Vec2 u) {
    return sample_cone(2.0f, u);
}

KERNEL_FN Vec3 sample_cosine_hemisphere(Vec2 u) {
    const f32 radius = safe_sqrt(u.x);
    return {radius * cos_turns(u.y), radius * sin_turns(u.y), safe_sqrt(1.0f - u.x)};
}

// Makes many binary choices from one stratified number. When few of its bits are left, hashed ones take over.
struct ChoiceSampler {
    static constexpr f32 LEAST_RANGE = 1.0f / 4096.0f;

    // The number, rescaled to [0, 1) after each choice.
    f32 u;
    u32 seed;
    // The share of the number's range that the choices so far have left.
    f32 range = 1.0f;

    // Returns true with this probability.
    KERNEL_FN bool choose(f32 probability) {
        const bool chosen = u < probability;
        const f32 width = chosen ? probability : 1.0f - probability;
        u = min((chosen ? u : u - probability) / width, 1.0f - F32_STEP);
        range *= width;
        if (range < LEAST_RANGE) {
            seed = hash(seed, 1);
            u = to_unit_float(seed);
            range = 1.0f;
        }
        return chosen;
    }
};
