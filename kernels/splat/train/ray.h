// A step's rays: square tiles of the posed pictures, with a thread to each pixel.
#pragma once
#include "util/warp.h"

constexpr u32 TILE_PIXELS = TILE_SIDE * TILE_SIDE;

// The fixed-point iterations that undo a lens's distortion.
constexpr int UNDISTORT_ITERATIONS = 12;

// One thread's ray, and its pixel.
struct TrainingRay {
    const TrainingTile& tile;
    const TrainingView& view;
    // The pixel's place within the tile.
    u32 x, y;
    TrainingPixel* tile_pixels;

    KERNEL_FN TrainingRay(const TrainingJob& job, u32 index)
        : tile(job.tiles[index / TILE_PIXELS]), view(job.views[tile.view]) {
        const TiledPixel tiled = tiled_pixel(index % TILE_PIXELS, TILE_SIDE);
        x = tiled.x;
        y = tiled.y;
        tile_pixels = job.pixels + index / TILE_PIXELS * TILE_PIXELS;
    }

    // The ray's pixel, or one that is this far to the right of it and below it.
    KERNEL_FN TrainingPixel& pixel(int dx = 0, int dy = 0) const {
        return tile_pixels[(int(y) + dy) * int(TILE_SIDE) + int(x) + dx];
    }

    // Whether such a pixel has at least `margin` others between it and each side of the tile.
    KERNEL_FN bool is_within(int dx, int dy, u32 margin) const {
        const u32 inner_side = TILE_SIDE - 2 * margin;
        return u32(int(x) + dx) - margin < inner_side && u32(int(y) + dy) - margin < inner_side;
    }

    KERNEL_FN Vec3 direction() const {
        const Vec2 distorted = {(f32(tile.left + x) + 0.5f - view.centre.x) / view.focal.x,
                                (f32(tile.top + y) + 0.5f - view.centre.y) / view.focal.y};
        const Vec2 p = undistort(distorted);
        const Vec3 across = view.right * p.x + view.down * p.y;
        if (!view.is_fisheye) {
            return normalize_or(view.forward + across, view.forward);
        }
        const f32 angle = length(across);
        return normalize_or(view.forward * cos(angle) + normalize_or(across, view.right) * sin(angle),
                            view.forward);
    }

    // The picture's colour over the tile's background. The picture is premultiplied.
    KERNEL_FN Vec3 target_color() const {
        const u32 texel = view.texels[u64(tile.top + y) * view.width + tile.left + x];
        const Vec3 color = {f32(byte_of(texel, 0)), f32(byte_of(texel, 1)), f32(byte_of(texel, 2))};
        return (color + tile.background * f32(255u - byte_of(texel, 3))) / 255.0f;
    }

private:
    // Undoes the distortion of OpenCV's two lens models.
    KERNEL_FN Vec2 undistort(Vec2 distorted) const {
        const f32* k = view.radial;
        const Vec2& t = view.tangential;
        Vec2 p = distorted;
        for (int i = 0; i < UNDISTORT_ITERATIONS; ++i) {
            const f32 r2 = p.x * p.x + p.y * p.y;
            const f32 two_xy = 2.0f * p.x * p.y;
            const Vec2 tangential = {t.x * two_xy + t.y * (r2 + 2.0f * p.x * p.x),
                                     t.y * two_xy + t.x * (r2 + 2.0f * p.y * p.y)};
            const f32 radial = 1.0f + r2 * (k[0] + r2 * (k[1] + r2 * (k[2] + r2 * k[3])));
            p = (distorted - tangential) * (1.0f / radial);
        }
        return p;
    }
};

// The entry of `TrainingJob::hit_splats` for one hit of one ray.
KERNEL_FN u32& listed_splat(const TrainingJob& job, u32 ray, u32 hit) {
    return job.hit_splats[u64(hit) * job.rays + ray];
}
