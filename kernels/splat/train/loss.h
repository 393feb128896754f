// UTrice's losses on a picture: L1, D-SSIM, and 2D Gaussian Splatting's agreement of normals with depth.
#pragma once
#include "splat/train/ray.h"

// SSIM's window (Wang et al., 2004) is a Gaussian of 1.5 pixels. Only windows wholly inside a tile count.
constexpr int SSIM_RADIUS = 5;
constexpr f32 WINDOWS_PER_PIXEL =
    f32((TILE_SIDE - 2 * SSIM_RADIUS) * (TILE_SIDE - 2 * SSIM_RADIUS)) / f32(TILE_PIXELS);
// The constants that keep its two ratios stable: 0.01² and 0.03².
constexpr f32 SSIM_C1 = 1e-4f;
constexpr f32 SSIM_C2 = 9e-4f;

// The Gaussian's weight on one axis.
KERNEL_FN f32 ssim_weight(int offset) {
    const int distance = offset < 0 ? -offset : offset;
    return distance == 0   ? 0.26601172f
           : distance == 1 ? 0.21300554f
           : distance == 2 ? 0.10936069f
           : distance == 3 ? 0.03600077f
           : distance == 4 ? 0.00759876f
                           : 0.00102838f;
}

// Gives a pixel the D-SSIM of the window around it, and the derivatives of that by the means of x, x² and xy.
// Here x is what the splats show, and y is the picture.
KERNEL_FN void measure_ssim_window(const TrainingJob& job, u32 index) {
    const TrainingRay ray(job, index);
    TrainingPixel& pixel = ray.pixel();
    pixel.loss = 0.0f;
    if (!ray.is_within(0, 0, SSIM_RADIUS)) {
        return;
    }

    // Take the moments about the centre, where they lose less to rounding.
    const Vec3 centre_x = pixel.shown;
    const Vec3 centre_y = pixel.wanted;
    Vec3 mean_x = make_vec3(0.0f);
    Vec3 mean_y = make_vec3(0.0f);
    Vec3 squares = make_vec3(0.0f);
    Vec3 products = make_vec3(0.0f);
    for (int dy = -SSIM_RADIUS; dy <= SSIM_RADIUS; ++dy) {
        for (int dx = -SSIM_RADIUS; dx <= SSIM_RADIUS; ++dx) {
            const f32 weight = ssim_weight(dx) * ssim_weight(dy);
            const Vec3 x = ray.pixel(dx, dy).shown - centre_x;
            const Vec3 y = ray.pixel(dx, dy).wanted - centre_y;
            mean_x += x * weight;
            mean_y += y * weight;
            squares += (x * x + y * y) * weight;
            products += x * y * weight;
        }
    }

    // SSIM is a / c, which compares the means, times b / d, which compares the covariance with the variances.
    const Vec3 b = (products - mean_x * mean_y) * 2.0f + make_vec3(SSIM_C2);
    const Vec3 d = squares - mean_x * mean_x - mean_y * mean_y + make_vec3(SSIM_C2);
    mean_x += centre_x;
    mean_y += centre_y;
    const Vec3 a = mean_x * mean_y * 2.0f + make_vec3(SSIM_C1);
    const Vec3 c = mean_x * mean_x + mean_y * mean_y + make_vec3(SSIM_C1);
    const Vec3 ssim = (a * b) / (c * d);

    const f32 scale = job.ssim_share / WINDOWS_PER_PIXEL;
    pixel.loss = scale * (1.0f - average(ssim));
    pixel.slopes[0] =
        ((mean_y * (b - a)) / (c * d) - ssim * (mean_x / c - mean_x / d)) * (-2.0f * scale / 3.0f);
    pixel.slopes[1] = (ssim / d) * (scale / 3.0f);
    pixel.slopes[2] = (a / (c * d)) * (-2.0f * scale / 3.0f);
}

// Gives a pixel the normal of the blended depths around it. The loss takes that as given, and it is zero at
// outlines.
KERNEL_FN void find_depth_normal(const TrainingJob& job, u32 index) {
    const TrainingRay ray(job, index);
    TrainingPixel& pixel = ray.pixel();
    pixel.guide = make_vec3(0.0f);
    if (!ray.is_within(0, 0, 1)) {
        return;
    }

    const TrainingPixel& left = ray.pixel(-1, 0);
    const TrainingPixel& right = ray.pixel(1, 0);
    const TrainingPixel& up = ray.pixel(0, -1);
    const TrainingPixel& down = ray.pixel(0, 1);
    if (min(min(left.alpha, right.alpha), min(up.alpha, down.alpha)) < 0.5f) {
        return;
    }
    const Vec3 normal = normalize_or(cross(right.point - left.point, down.point - up.point), make_vec3(0.0f));
    pixel.guide = dot(normal, pixel.point) > 0.0f ? -normal : normal;
}

// The derivatives of the loss by a pixel's sums.
struct PixelGradient {
    Vec3 color;
    Vec3 normal;
    f32 alpha;
};

// Adds the L1 and normal terms to the pixel's loss, and returns the gradient of all three terms.
KERNEL_FN PixelGradient complete_pixel_loss(const TrainingJob& job, const TrainingRay& ray) {
    TrainingPixel& pixel = ray.pixel();

    // Gather the derivatives from every SSIM window that covers the pixel.
    Vec3 slopes[3] = {};
    for (int dy = -SSIM_RADIUS; dy <= SSIM_RADIUS; ++dy) {
        for (int dx = -SSIM_RADIUS; dx <= SSIM_RADIUS; ++dx) {
            if (!ray.is_within(dx, dy, SSIM_RADIUS)) {
                continue;
            }
            for (int i = 0; i < 3; ++i) {
                slopes[i] += ray.pixel(dx, dy).slopes[i] * (ssim_weight(dx) * ssim_weight(dy));
            }
        }
    }

    const auto sign = [](f32 x) { return f32(x > 0.0f) - f32(x < 0.0f); };
    const Vec3 error = pixel.shown - pixel.wanted;
    const Vec3 signs = {sign(error.x), sign(error.y), sign(error.z)};
    const f32 l1_weight = 1.0f - job.ssim_share;
    const f32 normal_weight = max_abs_component(pixel.guide) > 0.0f ? job.normal_weight : 0.0f;
    pixel.loss +=
        l1_weight * average(abs(error)) + normal_weight * (pixel.alpha - dot(pixel.guide, pixel.normal));

    const Vec3 by_color =
        signs * (l1_weight / 3.0f) + slopes[0] + slopes[1] * pixel.shown * 2.0f + slopes[2] * pixel.wanted;
    return {by_color, pixel.guide * -normal_weight, normal_weight};
}
