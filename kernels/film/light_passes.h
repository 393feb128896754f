// The passes that hold light: the splits, which add up to the beauty, and a shadow catcher's sums.
#pragma once
#include "film/film.h"

// What the first vertex of a path does with light.
constexpr u32 FIRST_REFLECTED = 0;
constexpr u32 FIRST_TRANSMITTED = 1;
constexpr u32 FIRST_IN_MEDIUM = 2;
// The light then belongs to the catcher's shadow, and not to the beauty.
constexpr u32 FIRST_ON_CATCHER = 3;

// How the first vertex on a path scatters the light from one direction.
struct FirstScattering {
    // The share that is diffuse, of light that it reflects. The rest is specular.
    Vec3 diffuse_share;
    // One of the `FIRST_` kinds.
    u32 kind;
};

// Adds scattered light to the splits. `indirect` is zero or one.
KERNEL_FN void add_to_splits(const FilmPixel& pixel, Vec3 light, FirstScattering scattering, u32 indirect) {
    if (VOLUMES && scattering.kind == FIRST_IN_MEDIUM) {
        pixel.add(SUM_VOLUME_SPLITS, VOLUME_DIRECT + indirect, light);
    } else if (scattering.kind == FIRST_TRANSMITTED) {
        pixel.add(SUM_SPLITS, SPLIT_TRANSMISSION + indirect, light);
    } else {
        const Vec3 diffuse = light * scattering.diffuse_share;
        pixel.add(SUM_SPLITS, SPLIT_DIFFUSE + indirect, diffuse);
        pixel.add(SUM_SPLITS, SPLIT_SPECULAR + indirect, light - diffuse);
    }
}

// The first three sums in the plane `CATCHER_LIGHT`: the light that could reach a catcher, the light that
// does, and the count of the samples that saw one.
KERNEL_FN f32& catcher_unshadowed_light(const FilmPixel& pixel) {
    return pixel.sum(SUM_CATCHER, CATCHER_LIGHT).rgb.x;
}

KERNEL_FN f32& catcher_shadowed_light(const FilmPixel& pixel) {
    return pixel.sum(SUM_CATCHER, CATCHER_LIGHT).rgb.y;
}

// Adds light to one of the first two. Both must round alike, so that a catcher with no shadow is wholly
// clear.
KERNEL_FN void add_catcher_light(f32& sum, Vec3 light) {
    const f32 of_channels = exact_sub(exact_sub(light.x, -light.y), -light.z);
    sum = exact_sub(sum, exact_mul(of_channels, -1.0f / 3.0f));
}

KERNEL_FN f32& catcher_coverage(const FilmPixel& pixel) {
    return pixel.sum(SUM_CATCHER, CATCHER_LIGHT).rgb.z;
}

// The sum of the depths of those samples, in a deep film.
KERNEL_FN f32& catcher_depth(const FilmPixel& pixel) {
    return pixel.sum(SUM_CATCHER, CATCHER_LIGHT).alpha;
}
