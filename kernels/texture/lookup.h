// Reads the textures of patterns.
#pragma once
#include "texture/paged.h"

// The scene's textures, as one ray reads them.
struct TextureReader {
    const Texture* textures;
    const Paging* paging;
    const f32* srgb_to_linear;
    TextureAccess access;

    KERNEL_FN TextureReader(const KernelScene& scene, TextureAccess its_access)
        : textures(scene.textures), paging(scene.paging), srgb_to_linear(scene.srgb_to_linear),
          access(its_access) {}

    // Filters a texture over `width`, at coordinates that start at the image's bottom left.
    KERNEL_FN Rgba read(u32 index, Vec2 coordinates, f32 width) const {
        const Texture& texture = textures[index];
        const Vec2 uv = {coordinates.x, 1.0f - coordinates.y};
        const auto is_black = [](f32 x, u32 wrap) {
            return wrap == WRAP_BLACK && abs(x - 0.5f) > 0.5f + IMAGE_EDGE_TOLERANCE;
        };
        if (is_black(uv.x, texture.wrap[0]) || is_black(uv.y, texture.wrap[1])) {
            return {make_vec3(0.0f), 0.0f};
        }
        if (PAGING && texture.paged_set != NONE) {
            return filter_paged_texture(*paging, texture, srgb_to_linear, uv, width, access);
        }
        return filter_rare_texture(texture, srgb_to_linear, {uv, width, access.dither});
    }
};
