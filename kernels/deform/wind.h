// Wind: gusts that cross the field, and each copy's own sway within them. A pure function of time.
#pragma once
#include "layout.h"

// In f64, so that late frames and distant copies move as smoothly as any.
KERNEL_FN f32 cycle(f64 turns) { return f32(turns - MATH(floor)(turns)); }

KERNEL_FN WindPhases wind_phases(const DeformingCopy& copy, f64 time) {
    const Wind& wind = copy.wind;
    const f64 gust = (time - wind.gust_delay) * f64(wind.gust_frequency);
    const f64 sway = (time * copy.speed + copy.time_offset) * f64(wind.frequency) + f64(wind.phase);
    // The ratios are far from simple fractions, so the motion does not visibly repeat.
    return {{cycle(gust), cycle(gust * 0.414)},
            {cycle(sway), cycle(sway * 0.731 + 7.0 * f64(wind.phase)), cycle(sway * 2.67 + 13.0 * f64(wind.phase))}};
}

// How far the wind moves a point at `offset` from the copy's origin, `rise` of the way to its top.
KERNEL_FN Vec3 wind_displacement(const Wind& wind, const WindPhases& phases, Vec3 offset, f32 rise, f32 ripple_gain) {
    rise = greater(rise, 0.0f);
    const Vec3 side = {-wind.reach.z, 0.0f, wind.reach.x};
    const f32 lag = dot(offset, unit(wind.reach)) * wind.gust_gradient;
    const f32 gust = 0.6f + 0.25f * sin_turns(phases.gust[0] - lag) + 0.15f * sin_turns(phases.gust[1] - 0.414f * lag);
    // Parts of one copy lead and trail each other.
    const Vec3 place = offset / wind.height;
    const f32 ripple = ripple_gain * sin_turns(phases.sway[2] + 1.1f * place.x + 0.5f * place.y + 0.9f * place.z);
    const f32 along = 0.55f + 0.37f * sin_turns(phases.sway[0] - 0.15f * place.y + 0.1f * place.z) + 0.08f * ripple;
    const f32 across = 0.22f * sin_turns(phases.sway[1] + 0.15f * place.x) - 0.05f * ripple;
    const Vec3 lean = (wind.reach * along + side * across) * (gust * rise);
    // A stem bent into a parabola keeps its length if it sinks by this much.
    const f32 sink = (2.0f / 3.0f) * dot(lean, lean) / wind.height;
    return (lean - Vec3{0.0f, sink, 0.0f}) * rise;
}

KERNEL_FN bool is_windy(const Wind& wind) { return dot(wind.reach, wind.reach) > 0.0f; }
