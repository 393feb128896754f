// The light that volumes give off along a ray.
#pragma once
#include "volume/grid.h"

// What a volume adds for each unit of length, where its grid of emission has this value.
KERNEL_FN Vec3 emission_of_value(const Volume& volume, f32 value) {
    if (!volume.is_blackbody) {
        return volume.emission_color * value;
    }
    // A black body brightens with the fourth power of its temperature, by Stefan and Boltzmann's law.
    constexpr f32 FIRST_KELVINS = f32(BLACKBODY_FIRST_KELVINS);
    const f32 place =
        clamp((value - FIRST_KELVINS) / f32(BLACKBODY_STEP_KELVINS), 0.0f, f32(BLACKBODY_COLORS - 1));
    const u32 below = min(u32(place), BLACKBODY_COLORS - 2);
    const Vec3 color =
        lerp(volume.blackbody_colors[below], volume.blackbody_colors[below + 1], place - f32(below));
    return volume.emission_color * color * square(square(value / FIRST_KELVINS));
}

// The emission along a ray, were nothing to dim it.
struct RayEmission {
    Vec3 radiance;
    // For a deep frame: the distance of one of its points, drawn in proportion to their light.
    f32 t;
};

// Sums each volume's emission at up to `most_points`, which are evenly spaced. `u` shifts them, which makes
// the sum unbiased.
NOINLINE_FN RayEmission emission_along(const Media& media, Ray ray, u32 most_points, f32 u) {
    constexpr f32 VOXELS_PER_POINT = 2.0f;
    Vec3 sum = make_vec3(0.0f);
    f32 drawn_t = 0.0f;
    f32 u_draw = u;
    for (u32 index = 0; index < media.volume_count; ++index) {
        const Volume& volume = media.volumes[index];
        if (!volume.emission.cells) {
            continue;
        }
        const GridRay inside(volume.emission, ray);
        if (inside.is_empty()) {
            continue;
        }
        const f32 voxels = inside.length * length(inside.direction);
        const u32 points = u32(clamp(voxels / VOXELS_PER_POINT, 1.0f, f32(most_points)));
        const f32 step = inside.length / f32(points);
        for (u32 point = 0; point < points; ++point) {
            const f32 distance = (f32(point) + u) * step;
            const Vec3 added =
                emission_of_value(volume, grid_value(volume.emission, inside.at(distance))) * step;
            sum += added;

            // Each point takes the place of the last by its share of the sum so far, and the number is used
            // again.
            if (DEEP && average(added) > 0.0f) {
                const f32 share = average(added) / average(sum);
                const bool is_drawn = !(u_draw > share);
                drawn_t = is_drawn ? inside.t_entry + distance : drawn_t;
                u_draw = is_drawn ? u_draw / share : (u_draw - share) / (1.0f - share);
            }
        }
    }
    return {sum, drawn_t};
}
