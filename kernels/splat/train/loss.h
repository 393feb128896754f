// UTrice's losses on a picture: L1, D-SSIM, and 2D Gaussian Splatting's agreement of normals with depth.
#pragma once
#include "splat/train/batch.h"

// SSIM's window (Wang et al., 2004) is a Gaussian of 1.5 pixels. Only windows wholly inside a tile count.
constexpr int SSIM_REACH = 5;
constexpr f32 WINDOWS_PER_PIXEL = f32((TILE_SIDE - 2 * SSIM_REACH) * (TILE_SIDE - 2 * SSIM_REACH)) / f32(TILE_PIXELS);

KERNEL_FN f32 ssim_weight(int offset) {
    const int size = offset < 0 ? -offset : offset;
    return size == 0 ? 0.26601172f : size == 1 ? 0.21300554f : size == 2 ? 0.10936069f : size == 3 ? 0.03600077f : size == 4 ? 0.00759876f : 0.00102838f;
}

KERNEL_FN Vec3 over(Vec3 a, Vec3 b) { return {a.x / b.x, a.y / b.y, a.z / b.z}; }

// Leaves a window's D-SSIM, and its slopes by the means of x, x² and xy.
KERNEL_FN void measure_window(const TrainingJob& job, u32 index) {
    const BatchRay ray(job, index);
    TrainingPixel& pixel = ray.pixel();
    pixel.loss = 0.0f;
    if (!ray.is_within(0, 0, SSIM_REACH)) return;
    // Moments about the centre lose less to rounding.
    const Vec3 x0 = pixel.shown, y0 = pixel.wanted;
    Vec3 mx = splat(0.0f), my = mx, squares = mx, products = mx;
    for (int down = -SSIM_REACH; down <= SSIM_REACH; ++down)
        for (int right = -SSIM_REACH; right <= SSIM_REACH; ++right) {
            const f32 weight = ssim_weight(right) * ssim_weight(down);
            const Vec3 x = ray.pixel(right, down).shown - x0, y = ray.pixel(right, down).wanted - y0;
            mx += x * weight, my += y * weight, squares += (x * x + y * y) * weight, products += x * y * weight;
        }
    const Vec3 b = (products - mx * my) * 2.0f + splat(9e-4f), d = squares - mx * mx - my * my + splat(9e-4f);
    mx += x0, my += y0;
    const Vec3 a = mx * my * 2.0f + splat(1e-4f), c = mx * mx + my * my + splat(1e-4f), ssim = over(a * b, c * d);
    const f32 scale = job.ssim_share / WINDOWS_PER_PIXEL;
    pixel.loss = scale * (1.0f - mean(ssim));
    pixel.slopes[0] = (over(my * (b - a), c * d) - ssim * (over(mx, c) - over(mx, d))) * (-2.0f * scale / 3.0f);
    pixel.slopes[1] = over(ssim, d) * (scale / 3.0f), pixel.slopes[2] = over(a, c * d) * (-2.0f * scale / 3.0f);
}

// The normal of the blended depths. The loss takes it as given, and it is zero at outlines.
KERNEL_FN void find_guide(const TrainingJob& job, u32 index) {
    const BatchRay ray(job, index);
    TrainingPixel& pixel = ray.pixel();
    pixel.guide = splat(0.0f);
    if (!ray.is_within(0, 0, 1)) return;
    const TrainingPixel &left = ray.pixel(-1, 0), &right = ray.pixel(1, 0), &up = ray.pixel(0, -1), &down = ray.pixel(0, 1);
    if (lesser(lesser(left.alpha, right.alpha), lesser(up.alpha, down.alpha)) < 0.5f) return;
    const Vec3 normal = unit_or(cross(right.point - left.point, down.point - up.point), splat(0.0f));
    pixel.guide = dot(normal, pixel.point) > 0.0f ? -normal : normal;
}

// The loss's slopes by a pixel's sums.
struct Pull {
    Vec3 shown, normal;
    f32 alpha;
};

// Completes the pixel's loss.
KERNEL_FN Pull pull_on(const TrainingJob& job, const BatchRay& ray) {
    TrainingPixel& pixel = ray.pixel();
    Vec3 slopes[3] = {};
    for (int down = -SSIM_REACH; down <= SSIM_REACH; ++down)
        for (int right = -SSIM_REACH; right <= SSIM_REACH; ++right) {
            if (!ray.is_within(right, down, SSIM_REACH)) continue;
            for (int i = 0; i < 3; ++i) slopes[i] += ray.pixel(right, down).slopes[i] * (ssim_weight(right) * ssim_weight(down));
        }
    const auto sign = [](f32 x) { return f32(x > 0.0f) - f32(x < 0.0f); };
    const Vec3 error = pixel.shown - pixel.wanted, signs = {sign(error.x), sign(error.y), sign(error.z)};
    const f32 plain = 1.0f - job.ssim_share, guided = magnitude(pixel.guide) > 0.0f ? job.normal_weight : 0.0f;
    pixel.loss += plain * mean(absolute(error)) + guided * (pixel.alpha - dot(pixel.guide, pixel.normal));
    return {signs * (plain / 3.0f) + slopes[0] + slopes[1] * pixel.shown * 2.0f + slopes[2] * pixel.wanted, pixel.guide * -guided, guided};
}
