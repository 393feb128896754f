// Intersectors, which find a ray's next hit. They are all that differs between the kinds of geometry.
//
// An intersector lives as long as one path, and offers:
//
//     Intersection next_hit(scene, job, tracer, path)  What the path's next ray finds.
//     void finish(path)                                Completes a path that has ended.
//     static Hit first_hit(scene, tracer, query)       What a ray from a list finds.
#pragma once
#include "film/data_passes.h"
#include "integrator/clipping.h"
#include "integrator/flight.h"
#include "splat/blend.h"

// What a path's ray has found.
struct Intersection {
    // The first surface, or a miss.
    Hit hit;
    // The splats in front of that.
    SplatOcclusion splats;
};

// The intersector for a scene of ordinary triangles.
struct TriangleIntersector {
    template <class Tracer>
    KERNEL_FN Intersection next_hit(const KernelScene&, const SampleJob&, const Tracer& tracer,
                                    const Path& path) {
        return {tracer.trace(path.next_query()), {}};
    }

    KERNEL_FN void finish(Path&) const {}

    template <class Tracer>
    KERNEL_FN static Hit first_hit(const KernelScene&, const Tracer& tracer, const RayQuery& query) {
        return tracer.trace(query);
    }
};

// The intersector for a scene that also has splats. They emit and hide light, but scatter none, so a ray
// blends all those in front of its first surface. A shadow ray meets each by chance, as it meets any blended
// surface.
struct SplatIntersector {
    // The shares of the camera's ray that passed the splats, and that holdouts among them took.
    f32 camera_transmittance = 1.0f;
    f32 camera_holdout = 0.0f;

    template <class Tracer>
    KERNEL_FN Intersection next_hit(const KernelScene& scene, const SampleJob& job, const Tracer& tracer,
                                    Path& path) {
        SplatBlend splats;
        const f32 threshold = to_unit_float(hash(path.alpha_seed));
        RayQuery query = path.next_query();
        query.ray.t_max = min(query.ray.t_max, visible_distance(scene.camera, path));
        // Splats are never solid.
        query.options &= ~TRACE_SOLID;
        Hit hit = splats.blend_to_surface(scene, tracer, query, threshold, 0.0f);
        const bool is_stopped = is_hit(splats.stopper);

        // A catcher counts whole samples, and a flight has one end, so chance decides between those and the
        // splats.
        const bool by_chance = has_media(scene) || (path.is_camera_ray() && is_hit(hit) &&
                                                    (copy_flags(scene, hit.copy) & COPY_CATCHER));
        const f32 transmittance = by_chance ? f32(!is_stopped) : splats.transmittance;
        const f32 weight = !by_chance ? 1.0f : is_stopped ? 1.0f / (1.0f - splats.transmittance) : 0.0f;

        const Vec3 emission = splats.emission(scene);
        if (splats.transmittance < 1.0f && weight > 0.0f) {
            const f32 t = by_chance ? splats.stopper.t : splats.t_sum / splats.coverage();
            const Vec3 seen = transmittance_along_path(scene, path, t, NO_LINK) * weight;
            see_at(scene, path, t);
            add_light(job, path, path.throughput * emission * seen, {SUM_SPLITS, SPLIT_EMISSION},
                      GROUP_EMISSION);
            if (DEEP && path.is_camera_ray()) {
                add_deep(path.film_pixel(job), path.splits.depth,
                         {make_vec3(0.0f), splats.coverage() * average(seen)});
            }
        }
        if (transmittance == 0.0f) {
            hit = no_hit();
        }

        if (path.is_camera_ray()) {
            if (is_stopped) {
                describe_stopper(scene, job, path, splats, emission);
            }
            camera_transmittance = transmittance;
            camera_holdout = min(splats.holdout, 1.0f - transmittance);
        }
        return {hit, {transmittance, is_stopped ? splats.stopper.t : FAR}};
    }

    // Puts the splats' alpha over that of what lies behind them.
    KERNEL_FN void finish(Path& path) const {
        path.alpha =
            max(1.0f - camera_transmittance - camera_holdout, 0.0f) + camera_transmittance * path.alpha;
    }

    // A ray that asks what is half opaque stops where the splats together become so.
    template <class Tracer>
    KERNEL_FN static Hit first_hit(const KernelScene& scene, const Tracer& tracer, const RayQuery& query) {
        if (query.seed != SEED_BY_HALF || (query.options & (TRACE_ANY | TRACE_SOLID))) {
            return tracer.trace(query);
        }
        SplatBlend splats;
        const Hit surface = splats.blend_to_surface(scene, tracer, query, 0.5f, 0.5f);
        return is_hit(splats.stopper) ? splats.stopper : surface;
    }

private:
    // Gives the data passes the splat that stopped the camera's ray, with the blended colour for an albedo.
    KERNEL_FN static void describe_stopper(const KernelScene& scene, const SampleJob& job, const Path& path,
                                           const SplatBlend& splats, Vec3 emission) {
        const Hit& stopper = splats.stopper;
        if (copy_flags(scene, stopper.copy) & (COPY_HOLDOUT | COPY_CATCHER)) {
            return;
        }
        const Vec3 albedo = emission / splats.coverage();
        const u32 material = HitFragment(scene, stopper).source_triangle().material;
        add_data_passes(scene, path.film_pixel(job), stopper.copy, material, albedo, -path.direction);
    }
};
