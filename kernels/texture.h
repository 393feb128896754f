// Reads 8-bit textures, the same way on every target.
#pragma once
#include "layout.h"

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

// White if there is no texture.
KERNEL_FN Rgba read_texture(const Scene& scene, u32 index, Vec2 uv, bool srgb) {
    if (index == NONE) return {splat(1.0f), 1.0f};
    const Texture& texture = scene.textures[index];
    const auto texel = [&](int x, int y) {
        const u32 bits = texture.texels[u64(wrap_index(y, texture.height, texture.wrap[1])) * texture.width +
                                        wrap_index(x, texture.width, texture.wrap[0])];
        const auto channel = [&](u32 byte) { return srgb ? scene.srgb_to_linear[byte] : f32(byte) * (1.0f / 255.0f); };
        return Rgba{{channel(bits & 255u), channel(bits >> 8 & 255u), channel(bits >> 16 & 255u)}, f32(bits >> 24) / 255.0f};
    };
    const f32 x = wrap_coordinate(uv.x, texture.wrap[0]) * f32(texture.width);
    const f32 y = wrap_coordinate(uv.y, texture.wrap[1]) * f32(texture.height);
    return texture.nearest ? texel(int(x), int(y)) : bilinear(x, y, texel);
}
