// Aerial perspective: the air between things, which fades them into the daylight sky.
//
// That sky and its sun already hold what the air does to them. So the air only veils what is a finite way
// off, and its light is the sky's own in the ray's direction.
#pragma once
#include "light/environment.h"
#include "volume/profile.h"

// The sine of the lowest elevation at which the sky's image has none of the ground in it.
constexpr f32 HORIZON = 0.007f;

KERNEL_FN Vec3 aerial_transmittance(const KernelScene& scene, const Ray& ray) {
    Vec3 depth = make_vec3(0.0f);
    if (scene.media.has_aerial && ray.t_max < FAR) {
        for (const AerialLayer& layer : scene.media.aerial_layers) {
            depth += layer.extinction * ProfileAlongRay(layer.profile, ray).integral();
        }
    }
    return exp(-depth);
}

// The radiance that things fade into. Below the horizon, it is that of the sky just above.
KERNEL_FN Vec3 aerial_radiance(const KernelScene& scene, Vec3 direction) {

    const Environment& sky = scene.dome_count ? scene.domes[0].environment : scene.environment;
    direction.y = max(direction.y, HORIZON * polar_sine(direction));
    return environment_radiance(sky, environment_uv(sky, direction));
}

// How far off the daylight's own ground is along a ray that has hit nothing, or `FAR` if that sees the sky.
KERNEL_FN f32 distance_to_aerial_ground(const KernelScene& scene, const Ray& ray) {
    const f32 height = ray.origin.y - scene.media.aerial_layers[0].profile.base;
    if (!(height > 0.0f && ray.direction.y < HORIZON)) {
        return FAR;
    }
    // What the image has of the ground above the horizon is too far off to show.
    constexpr f32 OUT_OF_SIGHT = 1e7f;
    return ray.direction.y < 0.0f ? min(height / -safe_divisor(ray.direction.y), OUT_OF_SIGHT) : OUT_OF_SIGHT;
}
