// What sampling any light takes and gives.
#pragma once
#include "layout.h"
#include "util/features.h"

// The point that lights are sampled for.
struct Receiver {
    Vec3 position;
    // Its normal, or zero if light may arrive from either side.
    Vec3 normal;
    // How far the lights may be from their boxes.
    f32 slack;
};

// A direction to a light. With a weight of zero it is no sample.
struct LightSample {
    Vec3 direction;
    f32 distance;
    // The arriving light, already divided by the density of this sample.
    Vec3 weight;
    // That density, per solid angle. It is zero for a light that no scattered ray can find.
    f32 pdf;
    // The light's controls, or null if they change nothing.
    const LightControls* controls = nullptr;
    u32 group = GROUP_OTHER;
};

KERNEL_FN const LightControls* active_controls(const LightControls& controls) {
    return LUX && controls.flags ? &controls : nullptr;
}

// The last of these intervals that starts at or before `x`, or else the first. Their starts must rise.
KERNEL_FN u32 find_interval(const f32* starts, u32 intervals, f32 x) {
    u32 low = 0;
    u32 high = intervals;
    while (high - low > 1) {
        const u32 middle = (low + high) / 2;
        if (starts[middle] <= x) {
            low = middle;
        } else {
            high = middle;
        }
    }
    return low;
}
