// The atmosphere, as two media: its least density, which has a closed form, and the patches on top of that.
// Each function returns where the ray collides, or `FAR`.
#pragma once
#include "pattern/noise.h"
#include "volume/profile.h"
#include "volume/tracker.h"

// Value noise from 0 to 1 with a mean of one half, which repeats after `PATCH_PERIOD`.
KERNEL_FN f32 periodic_noise(Vec3 point, u32 seed) {
    const LatticePoint corner = lattice_point(point);
    const Vec3 within = fractional_part(point);
    const Vec3 weights = {smoothstep(within.x), smoothstep(within.y), smoothstep(within.z)};
    const auto value = [&](u32 x, u32 y, u32 z) {
        const auto wrapped = [](int place, u32 step) { return (u32(place) + step) % PATCH_PERIOD; };
        const u32 row = wrapped(corner.z, z) * PATCH_PERIOD + wrapped(corner.y, y);
        return to_unit_float(hash((row * PATCH_PERIOD + wrapped(corner.x, x)) ^ seed));
    };
    const auto along_x = [&](u32 y, u32 z) { return lerp(value(0, y, z), value(1, y, z), weights.x); };
    const auto along_y = [&](u32 z) { return lerp(along_x(0, z), along_x(1, z), weights.y); };
    return lerp(along_y(0), along_y(1), weights.z);
}

// The patches' share of their greatest density at a point. Its mean is one half.
KERNEL_FN f32 patch_share(const Atmosphere& atmosphere, Vec3 position) {
    constexpr f32 DETAIL_FREQUENCY = 3.0f;
    constexpr f32 DETAIL_WEIGHT = 0.3f;
    // Interpolated noise seldom strays far from its mean, so it is stretched evenly about that.
    constexpr f32 CONTRAST = 2.0f;
    const Vec3 point = position * atmosphere.patch_frequency + atmosphere.patch_offset;
    const f32 noise =
        lerp(periodic_noise(point, 0), periodic_noise(point * DETAIL_FREQUENCY, ~0u), DETAIL_WEIGHT);
    return smoothstep(0.5f + CONTRAST * (noise - 0.5f));
}

KERNEL_FN f32 track_least_density(const Atmosphere& atmosphere, const Ray& ray, Tracker& tracker) {
    const f32 density = atmosphere.density * (1.0f - atmosphere.patchiness);
    if (!(density > 0.0f)) {
        return FAR;
    }
    const ProfileAlongRay profile(atmosphere.profile, ray);
    tracker.transmittance = exp(-density * profile.integral());
    if (tracker.transmittance > tracker.level) {
        return FAR;
    }
    return profile.distance_at(-log(max(tracker.level, LEAST_DIVISOR)) / density);
}

KERNEL_FN f32 track_patches(const Atmosphere& atmosphere, const Ray& ray, Tracker& tracker) {
    // A ray that has come through this optical depth has left the patches' precision behind, and collides.
    constexpr f32 GREATEST_DEPTH = 4096.0f;
    const f32 greatest = 2.0f * atmosphere.density * atmosphere.patchiness;
    if (!(greatest > 0.0f)) {
        return FAR;
    }
    const ProfileAlongRay profile(atmosphere.profile, ray);
    const f32 whole_depth = greatest * profile.integral();
    for (f32 depth = tracker.next_step(); depth < whole_depth; depth += tracker.next_step()) {
        const f32 t = profile.distance_at(depth / greatest);
        if (tracker.collides(patch_share(atmosphere, ray.origin + ray.direction * t)) ||
            depth > GREATEST_DEPTH) {
            return t;
        }
    }
    return FAR;
}
