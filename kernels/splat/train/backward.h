// The backward pass: adds each ray's part of the loss's gradient to the splats that it met, going from front
// to back again. A name such as `by_color` is the derivative of the loss by that quantity.
#pragma once
#include "splat/harmonics.h"
#include "splat/train/accumulate.h"
#include "splat/train/intersection.h"
#include "splat/train/loss.h"

// Writes the gradient of a splat's corners, given those of its window's logarithm and of its unit normal.
KERNEL_FN void differentiate_corners(SplatParameters& gradient, const SplatIntersection& intersection,
                                     Vec3 direction, f32 by_log_window, Vec3 by_normal) {
    const SplatWindow& window = intersection.window;
    const Vec3* corners = intersection.corners.at;
    // Each edge is numbered as the corner opposite it.
    const Vec3 edges[3] = {corners[2] - corners[1], corners[0] - corners[2], corners[1] - corners[0]};
    const Vec3 weights = corner_weights(intersection.hit.barycentrics);
    const int nearest = window.opposite_corner;
    const Vec3 nearest_edge = nearest == 0 ? edges[0] : nearest == 1 ? edges[1] : edges[2];

    // The window is a weight, times the perimeter, over an edge. To move a corner slides the triangle under
    // the ray, which changes the weight, and stretches two edges. It also turns the normal.
    const f32 projected_area = dot(direction, intersection.area_normal);
    const Vec3 by_slide = cross(direction, nearest_edge) *
                          (-by_log_window / (projected_area * max(component(weights, nearest), 1e-6f)));
    const Vec3 normal = intersection.normal;
    const Vec3 by_area_normal =
        (by_normal - normal * dot(normal, by_normal)) / dot(normal, intersection.area_normal);
    const auto by_edge = [&](int edge) {
        return normalize(edges[edge]) *
               (by_log_window * (1.0f / window.perimeter - f32(edge == nearest) / window.edge_length));
    };
    for (int i = 0; i < 3; ++i) {
        const Vec3 sum = by_slide * component(weights, i) + by_edge((i + 1) % 3) - by_edge((i + 2) % 3) +
                         cross(by_area_normal, edges[i]);
        if (is_finite(sum)) {
            gradient.corners[i] = sum;
        }
    }
}

// Notes that a splat has taken the share `weight` of a ray whose pixel has this error.
KERNEL_FN void record_usage(SplatUsage& usage, const TrainingRay& ray, const SplatCorners& corners,
                            f32 weight, f32 error) {
    const Vec3 centre = (corners.at[0] + corners.at[1] + corners.at[2]) / 3.0f;
    const Vec3 to_centre = normalize(centre - ray.view.origin);
    f32 angular_radius = 0.0f;
    for (int i = 0; i < 3; ++i) {
        angular_radius = max(angular_radius, length(normalize(corners.at[i] - ray.view.origin) - to_centre));
    }

    // The bits of numbers that are not negative sort as the numbers do.
    atomic_max(usage.weight, float_as_uint(weight));
    atomic_max(usage.pixels, float_as_uint(angular_radius * ray.view.focal.x));
    atomic_max(usage.last_view, ray.tile.view);
    atomic_max(usage.not_first_view, ~ray.tile.view);
    atomic_add(usage.error, weight * error);
}

KERNEL_FN void trace_backward(const TrainingJob& job, u32 index) {
    const TrainingRay ray(job, index);
    const PixelGradient by_pixel = complete_pixel_loss(job, ray);
    const TrainingPixel& pixel = ray.pixel();
    const Vec3 direction = ray.direction();
    const Vec3 background = ray.tile.background;
    const RaySpace space = RaySpace::along(ray.view.origin, direction);
    const Harmonics harmonics(direction);

    // To first order the loss is the sum of each hit's weight times `by_weight`. This is what the hits to
    // come add to that sum.
    f32 loss_behind = dot(by_pixel.color, pixel.shown - background) + by_pixel.alpha * pixel.alpha +
                      dot(by_pixel.normal, pixel.normal);
    f32 transmittance = 1.0f;
    for (u32 i = 0; i < pixel.count; ++i) {
        const u32 id = listed_splat(job, index, i);
        const SplatParameters& splat = job.splats[id];
        const SplatIntersection intersection(splat, space, direction);
        const f32 alpha = intersection.alpha;
        if (!(alpha > 0.0f)) {
            continue;
        }

        // More alpha gives this hit more weight, and all those behind it less.
        const Vec3 color = harmonics.color(splat.harmonics, job.terms);
        const f32 weight = transmittance * alpha;
        const f32 by_weight = dot(by_pixel.color, color - background) + by_pixel.alpha +
                              dot(by_pixel.normal, intersection.normal);
        loss_behind -= weight * by_weight;
        const f32 by_log_alpha =
            alpha < MOST_SPLAT_ALPHA ? weight * by_weight - loss_behind * alpha / (1.0f - alpha) : 0.0f;

        // Take that on to the parameters. A channel that was clamped at zero has no gradient.
        const Vec3 is_unclamped = {f32(color.x > 0.0f), f32(color.y > 0.0f), f32(color.z > 0.0f)};
        const Vec3 by_color = by_pixel.color * is_unclamped * weight;
        SplatParameters gradient = {};
        for (u32 term = 0; term < HARMONIC_TERMS; ++term) {
            gradient.harmonics[term] = by_color * harmonics.basis[term];
        }
        gradient.opacity = by_log_alpha * (1.0f - splat_opacity(splat));
        gradient.sigma = by_log_alpha * log(max(intersection.window.value, 1e-20f)) * exp(splat.sigma);
        differentiate_corners(gradient, intersection, direction, by_log_alpha * splat_sigma(splat),
                              by_pixel.normal * weight);

        record_usage(job.usages[id], ray, intersection.corners, weight,
                     average(abs(pixel.shown - pixel.wanted)));
        accumulate_gradient(job, id, gradient);
        transmittance -= weight;
    }
}
