// What sampling any light takes and gives.
#pragma once
#include "util/vector.h"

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
};
