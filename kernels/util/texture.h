// Reads 8-bit textures, the same way on every target.
#pragma once
#include "util/features.h"

struct Rgba {
    Vec3 rgb;
    f32 alpha;
};
KERNEL_FN Rgba operator+(Rgba a, Rgba b) { return {a.rgb + b.rgb, a.alpha + b.alpha}; }
KERNEL_FN Rgba operator*(Rgba a, f32 s) { return {a.rgb * s, a.alpha * s}; }
KERNEL_FN Rgba operator*(Rgba a, Rgba b) { return {a.rgb * b.rgb, a.alpha * b.alpha}; }

// Brings a coordinate into [0, 1].
KERNEL_FN f32 wrap_coordinate(f32 x, u32 wrap) {
    if (wrap == WRAP_REPEAT) x -= MATH(floorf)(x);
    if (wrap == WRAP_MIRROR) x = absolute(x - 2.0f * MATH(floorf)(0.5f * x + 0.5f));
    return saturate01(x);
}

// For an index at most one texel outside the image.
KERNEL_FN u32 wrap_index(int i, u32 size, u32 wrap) {
    if (i < 0) return wrap == WRAP_REPEAT ? size - 1 : 0;
    if (u32(i) >= size) return wrap == WRAP_REPEAT ? 0 : size - 1;
    return u32(i);
}

// Bilinear interpolation of `texel(x, y)`, at a position measured in texels from the corner.
template <class Texel> KERNEL_FN auto bilinear(f32 x, f32 y, Texel texel) {
    const int left = int(x + 0.5f) - 1, top = int(y + 0.5f) - 1;
    const f32 right = x - 0.5f - f32(left), down = y - 0.5f - f32(top);
    return mix(mix(texel(left, top), texel(left + 1, top), right), mix(texel(left, top + 1), texel(left + 1, top + 1), right), down);
}

// Where a texture is read, and how widely.
struct Footprint {
    Vec2 uv;
    // In the mesh's coordinates. Zero reads the finest level.
    f32 width;
    // In [0, 1). It picks between the two nearest levels, so that a pixel's samples blend them.
    f32 dither;
};

KERNEL_FN Rgba filter_texture(const Texture& texture, const f32* srgb_to_linear, const Footprint& at) {
    const f32 span = at.width * texture.density;
    const u32 level = span > 1.0f ? u32(lesser(MATH(log2f)(span) + at.dither, f32(texture.levels - 1))) : 0;
    const auto side = [&](u32 whole) { return whole >> level ? whole >> level : 1u; };
    const u32 width = side(texture.width), height = side(texture.height);
    const u32* texels = texture.texels + texture.starts[level];
    const bool srgb = texture.srgb;
    const auto texel = [&](int x, int y) {
        const u32 bits = texels[wrap_index(y, height, texture.wrap[1]) * width + wrap_index(x, width, texture.wrap[0])];
        const auto channel = [&](u32 byte) { return srgb ? srgb_to_linear[byte] : f32(byte) * (1.0f / 255.0f); };
        return Rgba{{channel(bits & 255u), channel(bits >> 8 & 255u), channel(bits >> 16 & 255u)}, f32(bits >> 24) / 255.0f};
    };
    const Vec2 uv = RICH ? texture.transform[0] * at.uv.x + texture.transform[1] * at.uv.y + texture.transform[2] : at.uv;
    const f32 x = wrap_coordinate(uv.x, texture.wrap[0]) * f32(width), y = wrap_coordinate(uv.y, texture.wrap[1]) * f32(height);
    return texture.nearest && level == 0 ? texel(int(x), int(y)) : bilinear(x, y, texel);
}

APART_FN Rgba filter_rare_texture(const Texture& texture, const f32* srgb_to_linear, Footprint at) {
    return filter_texture(texture, srgb_to_linear, at);
}

// White if the material has no such texture. The rarer ones share one copy of the code.
KERNEL_FN Rgba read_map(const KernelScene& scene, const Material& material, u32 map, const Footprint& at) {
    const u32 index = material.maps[map];
    if (index == NONE) return {splat(1.0f), 1.0f};
    if (map > MAP_METALLIC_ROUGHNESS) return filter_rare_texture(scene.textures[index], scene.srgb_to_linear, at);
    return filter_texture(scene.textures[index], scene.srgb_to_linear, at);
}
