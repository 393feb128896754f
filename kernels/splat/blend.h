// Blends the splats in front of a ray's first surface, from front to back.
#pragma once
#include "bvh/trace_state.h"
#include "splat/buffer.h"
#include "splat/harmonics.h"

// A frame that stretches with a triangle: two of its edges, and a normal in proportion to them on this side.
KERNEL_FN Affine triangle_frame(Vec3 first_edge, Vec3 second_edge, f32 side) {
    const f32 size = max_abs_component(first_edge);
    const Vec3 x = first_edge / size;
    const Vec3 y = second_edge / size;
    const Vec3 normal = cross(x, y);
    return {x, y, normal * (side / safe_sqrt(length(normal))), {}};
}

// Takes a direction in the world back to the mesh at rest, by the map that takes the splat there.
KERNEL_FN Vec3 direction_at_rest(const SurfacePoint& point, Vec3 direction, bool mirrored) {
    const Affine posed = triangle_frame(point.edges[0], point.edges[1], mirrored ? -1.0f : 1.0f);
    const Vec3 in_frame = inverse_transform_vector(posed, direction);
    const Affine rest = triangle_frame(point.rest_edge(1), point.rest_edge(2), 1.0f);
    return normalize_or(transform_vector(rest, in_frame), direction);
}

// The running blend of one ray's splats.
struct SplatBlend {
    // Sums in which each splat is weighted by its share of the ray. Splats are trained on sRGB values, so
    // those are what blend.
    Vec3 srgb_sum = make_vec3(0.0f);
    Vec3 tint_sum = make_vec3(0.0f);
    f32 t_sum = 0.0f;
    // The shares of the ray that pass, and that holdouts take.
    f32 transmittance = 1.0f;
    f32 holdout = 0.0f;
    // The splat that stops the ray by chance: the one at which its transmittance falls to a random threshold.
    Hit stopper = no_hit();

    // Blends the splats along a ray, and returns the surface behind them. If the transmittance falls to
    // `cutoff` before that, it returns a miss. `threshold` chooses the `stopper`.
    template <class Tracer>
    KERNEL_FN Hit blend_to_surface(const KernelScene& scene, const Tracer& tracer, RayQuery query,
                                   f32 threshold, f32 cutoff) {
        SplatBuffer splats;
        for (;;) {
            const Hit surface = tracer.gather_splats(query, splats);
            const f32 t_surface = is_miss(surface) ? FAR : surface.t;
            u32 blended = 0;
            for (; blended < splats.count && splats.entries[blended].t < t_surface; ++blended) {
                add(scene, splats.entries[blended].hit(), query.ray.direction, threshold,
                    ray_kind(query.options) == RAY_CAMERA);
                if (transmittance <= cutoff) {
                    return no_hit();
                }
            }
            if (blended < K_BUFFER_SIZE) {
                return surface;
            }
            query.ray.t_min = splats.next_round();
        }
    }

    // The share of the ray that the sums cover. It is never too small to divide by.
    KERNEL_FN f32 coverage() const {
        return max(1.0f - transmittance - holdout, 1e-6f);
    }

    // The splats' light, premultiplied, in the film's space.
    KERNEL_FN Vec3 emission(const KernelScene& scene) const {
        const Vec3 srgb = srgb_sum / coverage();
        const Vec3 linear = {decode_srgb(srgb.x), decode_srgb(srgb.y), decode_srgb(srgb.z)};
        return to_film_space(scene, linear * tint_sum);
    }

private:
    KERNEL_FN void add(const KernelScene& scene, const Hit& hit, Vec3 direction, f32 threshold,
                       bool from_camera) {
        const HitFragment fragment(scene, hit);
        const SurfacePoint point(scene, hit, fragment);
        const u32 splat = fragment.fragment.source;

        // Take the splat's share of the ray.
        const f32 weight = transmittance * splat_alpha_at(point, splat);
        if (!(weight > 0.0f)) {
            return;
        }
        transmittance = transmittance - weight < LEAST_TRANSMITTANCE ? 0.0f : transmittance - weight;
        if (is_miss(stopper) && transmittance <= threshold) {
            stopper = hit;
        }
        const u32 flags = copy_flags(scene, hit.copy);
        if (from_camera && (flags & (COPY_HOLDOUT | COPY_CATCHER))) {
            holdout += weight;
            return;
        }

        // Add its colour, as seen along the ray's direction at rest.
        const SplatSet& set = point.shape.splats;
        const Vec3 rest_direction = direction_at_rest(point, direction, flags & COPY_MIRRORED);
        const Harmonics harmonics(transform_by_columns(set.frame, rest_direction));
        srgb_sum += harmonics.color(set.harmonics + u64(splat) * set.terms, set.terms) * weight;
        tint_sum += copy_tint(scene, hit.copy) * weight;
        t_sum += hit.t * weight;
    }
};
