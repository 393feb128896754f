// The wind deformer: gusts that cross the field, and each copy's own sway within them. It is a pure function
// of time, made of a few sine waves.
#pragma once
#include "layout.h"

// The frequencies of the other waves, over that of the main gust or the main sway. The ratios are far from
// simple fractions, so the motion does not visibly repeat.
constexpr f64 SLOW_GUST_RATIO = 0.414;
constexpr f64 SIDE_SWAY_RATIO = 0.731;
constexpr f64 RIPPLE_RATIO = 2.67;

// The part of a cycle that has passed. Phases are f64 until here, so that late frames and distant copies move
// as smoothly as any.
KERNEL_FN f32 fract(f64 cycles) {
    return f32(cycles - floor(cycles));
}

KERNEL_FN WindPhases wind_phases(const DeformingCopy& copy, f64 time) {
    const Wind& wind = copy.wind;
    const f64 gust = (time - wind.gust_delay) * f64(wind.gust_frequency);
    const f64 sway = (time * copy.speed + copy.time_offset) * f64(wind.frequency) + f64(wind.phase);
    WindPhases phases;
    phases.gust[0] = fract(gust);
    phases.gust[1] = fract(gust * SLOW_GUST_RATIO);
    phases.sway[0] = fract(sway);
    phases.sway[1] = fract(sway * SIDE_SWAY_RATIO + 7.0 * f64(wind.phase));
    phases.sway[2] = fract(sway * RIPPLE_RATIO + 13.0 * f64(wind.phase));
    return phases;
}

KERNEL_FN bool is_blowing(const Wind& wind) {
    return length_squared(wind.reach) > 0.0f;
}

// How far the wind moves a point that is at `offset` from the copy's origin, and `rise` of the way to its
// top.
KERNEL_FN Vec3 wind_displacement(const Wind& wind, const WindPhases& phases, Vec3 offset, f32 rise,
                                 f32 ripple_gain) {
    rise = max(rise, 0.0f);
    const Vec3 side = {-wind.reach.z, 0.0f, wind.reach.x};

    // A gust reaches the parts that are downwind later.
    const f32 lag = dot(offset, normalize(wind.reach)) * wind.gust_gradient;
    const f32 gust = 0.6f + 0.25f * sin_turns(phases.gust[0] - lag) +
                     0.15f * sin_turns(phases.gust[1] - f32(SLOW_GUST_RATIO) * lag);

    // Parts of one copy lead and trail each other, by where they are in it.
    const Vec3 p = offset / wind.height;
    const f32 ripple = ripple_gain * sin_turns(phases.sway[2] + 1.1f * p.x + 0.5f * p.y + 0.9f * p.z);
    const f32 along = 0.55f + 0.37f * sin_turns(phases.sway[0] - 0.15f * p.y + 0.1f * p.z) + 0.08f * ripple;
    const f32 across = 0.22f * sin_turns(phases.sway[1] + 0.15f * p.x) - 0.05f * ripple;
    const Vec3 lean = (wind.reach * along + side * across) * (gust * rise);

    // A stem bent into a parabola keeps its length if it sinks by this much.
    const f32 sink = (2.0f / 3.0f) * length_squared(lean) / wind.height;
    return (lean - Vec3{0.0f, sink, 0.0f}) * rise;
}

// Bends the `offset` from the copy's origin of a point that is at `position` in the asset's space. Wind with
// no reach leaves it as it is.
KERNEL_FN Vec3 apply_wind(const Wind& wind, const WindPhases& phases, const Shape& shape, Vec3 position,
                          Vec3 offset, f32 ripple_gain) {
    if (!is_blowing(wind)) {
        return offset;
    }
    const f32 rise = (position.y - shape.base) / shape.height;
    return offset + wind_displacement(wind, phases, offset, rise, ripple_gain);
}
