// How a ray asks for textures.
#pragma once
#include "util/texture.h"

// A scattered ray reads paged images over this share of the angle that its lobe spreads over.
constexpr f32 FILTERED_SHARE_OF_LOBE = 1.0f / 16.0f;
// Once a path has scattered diffusely, it reads them at least this many times wider than the camera would.
constexpr f32 DIFFUSE_WIDENING = 8.0f;

// What a lookup needs to know of its ray.
struct TextureAccess {
    // As in `Footprint`.
    f32 dither = 0.0f;
    // Whether the ray's path has scattered diffusely, and so sees little detail.
    bool is_diffuse = false;
    // It is set if a texel is not on the device yet. It is null if the ray cannot wait for that.
    bool* lacks_tiles = nullptr;
    // What `lobe_widening` gives for the ray.
    f32 widening = 1.0f;

    // The factor on a footprint in a paged image. Without it, stray rays would need every fine page in the
    // scene.
    KERNEL_FN f32 paged_widening() const {
        return max(widening, is_diffuse ? DIFFUSE_WIDENING : 1.0f);
    }
};

// How many times wider than `ray_width` a ray has spread, `distance` after it was drawn with the density
// `pdf`. That is zero for a camera's ray.
KERNEL_FN f32 lobe_widening(f32 ray_width, f32 distance, f32 pdf) {
    const f32 divisor = ray_width * sqrt(pdf);
    return PAGING && divisor > 0.0f ? FILTERED_SHARE_OF_LOBE * distance / divisor : 1.0f;
}
