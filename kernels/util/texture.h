// Reads 8-bit textures, the same way on every target.
#pragma once
#include "util/color.h"

// Brings a coordinate into [0, 1].
KERNEL_FN f32 wrap_coordinate(f32 x, u32 wrap) {
    if (wrap == WRAP_REPEAT) {
        x -= floor(x);
    }
    if (wrap == WRAP_MIRROR) {
        x = abs(x - 2.0f * floor(0.5f * x + 0.5f));
    }
    return clamp01(x);
}

// Brings an index into the image. It may be at most one texel outside.
KERNEL_FN u32 wrap_index(int i, u32 size, u32 wrap) {
    // With no branches, a GPU reads neighbouring texels at once.
    const u32 before_start = wrap == WRAP_REPEAT ? size - 1 : 0;
    const u32 past_end = size - 1 - before_start;
    const u32 beyond = i < 0 ? before_start : past_end;
    return u32(i) < size ? u32(i) : beyond;
}

// Interpolates `texel(x, y)` bilinearly, at a position measured in texels from the image's corner.
template <class Texel>
KERNEL_FN auto bilinear(f32 x, f32 y, Texel texel) {
    const int left = int(x + 0.5f) - 1;
    const int top = int(y + 0.5f) - 1;
    const f32 dx = x - 0.5f - f32(left);
    const f32 dy = y - 0.5f - f32(top);
    const auto upper = lerp(texel(left, top), texel(left + 1, top), dx);
    const auto lower = lerp(texel(left, top + 1), texel(left + 1, top + 1), dx);
    return lerp(upper, lower, dy);
}

// Where a texture is read, and how widely.
struct Footprint {
    Vec2 uv;
    // The width in the mesh's texture coordinates. Zero reads the finest level.
    f32 width;
    // A number in [0, 1) that picks between the two nearest levels, so that a pixel's samples blend them.
    f32 dither;
};

KERNEL_FN u32 mip_level(const Texture& texture, const Footprint& footprint) {
    const f32 texels = footprint.width * texture.density;
    return texels > 1.0f ? u32(min(log2(texels) + footprint.dither, f32(texture.levels - 1))) : 0;
}

// The width or the height of a level, given that of the finest.
KERNEL_FN u32 mip_size(u32 finest, u32 level) {
    return finest >> level ? finest >> level : 1u;
}

KERNEL_FN Rgba decode_texel(u32 bits, bool is_srgb, const f32* srgb_to_linear) {
    const auto channel = [&](u32 byte) {
        return is_srgb ? srgb_to_linear[byte] : f32(byte) * (1.0f / 255.0f);
    };
    const Vec3 rgb = {channel(byte_of(bits, 0)), channel(byte_of(bits, 1)), channel(byte_of(bits, 2))};
    return {rgb, f32(byte_of(bits, 3)) / 255.0f};
}

KERNEL_FN Rgba filter_texture(const Texture& texture, const f32* srgb_to_linear, const Footprint& footprint) {
    const u32 level = mip_level(texture, footprint);
    const u32 width = mip_size(texture.width, level);
    const u32 height = mip_size(texture.height, level);
    const u32* texels = texture.texels + texture.starts[level];
    const bool is_srgb = texture.srgb;
    const auto texel = [&](int x, int y) {
        const u32 row = wrap_index(y, height, texture.wrap[1]);
        const u32 index = row * width + wrap_index(x, width, texture.wrap[0]);
        return decode_texel(texels[index], is_srgb, srgb_to_linear);
    };

    Vec2 uv = footprint.uv;
    if (RICH) {
        uv = texture.transform[0] * uv.x + texture.transform[1] * uv.y + texture.transform[2];
    }
    const f32 x = wrap_coordinate(uv.x, texture.wrap[0]) * f32(width);
    const f32 y = wrap_coordinate(uv.y, texture.wrap[1]) * f32(height);
    return texture.nearest && level == 0 ? texel(int(x), int(y)) : bilinear(x, y, texel);
}

// The one copy of `filter_texture` that the rarer kinds of map share.
NOINLINE_FN Rgba filter_rare_texture(const Texture& texture, const f32* srgb_to_linear, Footprint footprint) {
    return filter_texture(texture, srgb_to_linear, footprint);
}

// Reads one of a material's `MAP_` textures, or returns white if it has none.
KERNEL_FN Rgba read_map(const KernelScene& scene, const Material& material, u32 map,
                        const Footprint& footprint) {
    const u32 index = material.maps[map];
    if (index == NONE) {
        return {make_vec3(1.0f), 1.0f};
    }
    if (map > MAP_METALLIC_ROUGHNESS) {
        return filter_rare_texture(scene.textures[index], scene.srgb_to_linear, footprint);
    }
    return filter_texture(scene.textures[index], scene.srgb_to_linear, footprint);
}
