// A step's rays: square tiles of the posed pictures, with a thread to each pixel.
#pragma once
#include "layout.h"

constexpr u32 TILE_PIXELS = TILE_SIDE * TILE_SIDE;

struct BatchRay {
    const TrainingTile& tile;
    const TrainingView& view;
    // Within the tile. A warp has a block of 8 by 4.
    u32 x, y;
    TrainingPixel* pixels;

    KERNEL_FN BatchRay(const TrainingJob& job, u32 index) : tile(job.tiles[index / TILE_PIXELS]), view(job.views[tile.view]) {
        const u32 block = index % TILE_PIXELS / 32;
        x = block % (TILE_SIDE / 8) * 8 + index % 8, y = block / (TILE_SIDE / 8) * 4 + index / 8 % 4;
        pixels = job.pixels + index / TILE_PIXELS * TILE_PIXELS;
    }

    KERNEL_FN TrainingPixel& pixel(int right = 0, int down = 0) const { return pixels[(int(y) + down) * int(TILE_SIDE) + int(x) + right]; }

    KERNEL_FN bool is_within(int right, int down, u32 margin) const {
        return u32(int(x) + right) - margin < TILE_SIDE - 2 * margin && u32(int(y) + down) - margin < TILE_SIDE - 2 * margin;
    }

    // Undoes the distortion of OpenCV's two models, by fixed-point iteration.
    KERNEL_FN Vec3 direction() const {
        const Vec2 seen = {(f32(tile.left + x) + 0.5f - view.centre.x) / view.focal.x, (f32(tile.top + y) + 0.5f - view.centre.y) / view.focal.y};
        const f32* k = view.radial;
        Vec2 p = seen;
        for (int i = 0; i < 12; ++i) {
            const f32 r = p.x * p.x + p.y * p.y, both = 2.0f * p.x * p.y;
            const Vec2 shift = {view.tangential.x * both + view.tangential.y * (r + 2.0f * p.x * p.x), view.tangential.y * both + view.tangential.x * (r + 2.0f * p.y * p.y)};
            p = (seen - shift) * (1.0f / (1.0f + r * (k[0] + r * (k[1] + r * (k[2] + r * k[3])))));
        }
        const Vec3 across = view.right * p.x + view.down * p.y;
        if (!view.is_fisheye) return unit_or(view.forward + across, view.forward);
        const f32 angle = length(across);
        return unit_or(view.forward * MATH(cosf)(angle) + unit_or(across, view.right) * MATH(sinf)(angle), view.forward);
    }

    // Its picture is premultiplied.
    KERNEL_FN Vec3 wanted() const {
        const u32 texel = view.texels[u64(tile.top + y) * view.width + tile.left + x];
        return (Vec3{f32(texel & 255u), f32(texel >> 8 & 255u), f32(texel >> 16 & 255u)} + tile.background * f32(255u - (texel >> 24))) / 255.0f;
    }
};
