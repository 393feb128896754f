// The integral of a `HeightProfile` along a ray, and its inverse, both in closed form.
#pragma once
#include "layout.h"

// A stretch of a ray over which a density changes exponentially, or not at all.
struct ExponentialStretch {
    // Below this exponent, a series is more precise than the difference of two exponentials.
    static constexpr f32 SMALL_EXPONENT = 0.02f;

    f32 start;
    f32 length;
    // The density at its start, and the rate at which that falls for each unit of length.
    f32 density;
    f32 decay;

    KERNEL_FN f32 integral() const {
        const f32 exponent = decay * length;
        if (abs(exponent) < SMALL_EXPONENT) {
            return density * length * (1.0f - exponent * (0.5f - exponent * (1.0f / 6.0f)));
        }
        return density * (1.0f - exp(-exponent)) / decay;
    }

    // Where along the ray the integral reaches this value.
    KERNEL_FN f32 distance_at(f32 value) const {
        const f32 if_even = value / max(density, LEAST_DIVISOR);
        const f32 share = decay * if_even;
        const f32 distance = abs(share) < SMALL_EXPONENT
                                 ? if_even * (1.0f + share * (0.5f + share * (1.0f / 3.0f)))
                                 : -log(max(1.0f - share, LEAST_DIVISOR)) / decay;
        return start + min(distance, length);
    }
};

// A profile along a ray, as the stretches before and after the ray crosses its base.
struct ProfileAlongRay {
    ExponentialStretch first;
    ExponentialStretch second;

    KERNEL_FN ProfileAlongRay(const HeightProfile& profile, const Ray& ray) {
        const f32 climb = safe_divisor(ray.direction.y);
        const auto crossing = [&](f32 height) {
            return clamp((height - ray.origin.y) / climb, 0.0f, ray.t_max);
        };
        const bool rises = climb > 0.0f;
        const f32 entry = crossing(rises ? profile.bottom : profile.top);
        const f32 exit = max(crossing(rises ? profile.top : profile.bottom), entry);
        const f32 at_base = clamp(crossing(profile.base), entry, exit);

        const auto stretch = [&](f32 start, f32 end, bool is_above_base) {
            const f32 height = max(ray.origin.y + climb * start - profile.base, 0.0f);
            const f32 decay = is_above_base ? profile.decay : 0.0f;
            return ExponentialStretch{start, end - start, exp(-decay * height), decay * climb};
        };
        first = stretch(entry, at_base, !rises);
        second = stretch(at_base, exit, rises);
    }

    KERNEL_FN f32 integral() const {
        return first.integral() + second.integral();
    }

    // Where the integral reaches this value, which must be less than the whole.
    KERNEL_FN f32 distance_at(f32 value) const {
        const f32 of_first = first.integral();
        return value < of_first ? first.distance_at(value) : second.distance_at(value - of_first);
    }
};
