// Adds each ray's part of the loss's gradient to the splats that it met, going from front to back again.
#pragma once
#include "splat/train/forward.h"
#include "splat/train/loss.h"
#include "splat/train/sums.h"

// `by_log` is the slope by the logarithm of the window, and `by_normal` that by the unit normal.
KERNEL_FN void pull_corners(SplatParameters& gradient, const Meeting& met, Vec3 direction, f32 by_log, Vec3 by_normal) {
    const Vec3* at = met.corners.at;
    const Vec3 opposite[3] = {at[2] - at[1], at[0] - at[2], at[1] - at[0]};
    const Vec3 weights = {1.0f - met.crossing.at.x - met.crossing.at.y, met.crossing.at.x, met.crossing.at.y};
    const int nearest = met.window.corner;
    const Vec3 edge = nearest == 0 ? opposite[0] : nearest == 1 ? opposite[1] : opposite[2];
    // The window is a weight, times the perimeter, over an edge. To move a corner moves the triangle under the ray.
    const Vec3 slide = cross(direction, edge) * (-by_log / (dot(direction, met.face) * greater(component(weights, nearest), 1e-6f)));
    const Vec3 by_face = (by_normal - met.normal * dot(met.normal, by_normal)) / dot(met.normal, met.face);
    const auto stretch = [&](int side) { return unit(opposite[side]) * (by_log * (1.0f / met.window.perimeter - f32(side == nearest) / met.window.edge)); };
    for (int i = 0; i < 3; ++i) {
        const Vec3 sum = slide * component(weights, i) + stretch((i + 1) % 3) - stretch((i + 2) % 3) + cross(by_face, opposite[i]);
        if (is_finite(sum)) gradient.corners[i] = sum;
    }
}

KERNEL_FN void note_use(SplatUsage& usage, const BatchRay& ray, const Meeting& met, f32 weight, f32 error) {
    const Vec3* at = met.corners.at;
    const Vec3 centre = (at[0] + at[1] + at[2]) / 3.0f, towards = unit(centre - ray.view.origin);
    f32 angle = 0.0f;
    for (int i = 0; i < 3; ++i) angle = greater(angle, length(unit(at[i] - ray.view.origin) - towards));
    raise_to(usage.weight, bits_of(weight)), raise_to(usage.pixels, bits_of(angle * ray.view.focal.x));
    raise_to(usage.last_view, ray.tile.view), raise_to(usage.not_first_view, ~ray.tile.view), add_to(usage.error, weight * error);
}

KERNEL_FN void trace_backward(const TrainingJob& job, u32 index) {
    const BatchRay ray(job, index);
    const Pull pull = pull_on(job, ray);
    const TrainingPixel& pixel = ray.pixel();
    const Vec3 direction = ray.direction(), background = ray.tile.background;
    const RaySpace space = RaySpace::along(ray.view.origin, direction);
    const Harmonics basis(direction);
    // To first order the loss is a sum of each hit's weight times its worth. This is what the hits to come add to that.
    f32 behind = dot(pull.shown, pixel.shown - background) + pull.alpha * pixel.alpha + dot(pull.normal, pixel.normal), clear = 1.0f;
    for (u32 i = 0; i < pixel.count; ++i) {
        const u32 id = job.hit_splats[u64(i) * job.rays + index];
        const SplatParameters& own = job.splats[id];
        const Meeting met(own, space, direction);
        if (!(met.alpha > 0.0f)) continue;
        const Vec3 color = basis.color(own.harmonics, job.terms);
        const f32 weight = clear * met.alpha, worth = dot(pull.shown, color - background) + pull.alpha + dot(pull.normal, met.normal);
        behind -= weight * worth;
        // By the logarithm of its alpha.
        const f32 slope = met.alpha < MOST_OPAQUE ? weight * worth - behind * met.alpha / (1.0f - met.alpha) : 0.0f;
        const Vec3 by_color = pull.shown * Vec3{f32(color.x > 0.0f), f32(color.y > 0.0f), f32(color.z > 0.0f)} * weight;
        SplatParameters gradient = {};
        for (u32 term = 0; term < 16; ++term) gradient.harmonics[term] = by_color * basis.at[term];
        gradient.opacity = slope * (1.0f - opacity_of(own));
        gradient.sigma = slope * MATH(logf)(greater(met.window.value, 1e-20f)) * MATH(expf)(own.sigma);
        pull_corners(gradient, met, direction, slope * sigma_of(own), pull.normal * weight);
        note_use(job.usages[id], ray, met, weight, mean(absolute(pixel.shown - pixel.wanted)));
        add_gradient(job, id, gradient);
        clear -= weight;
    }
}
