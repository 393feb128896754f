// The forward pass: blends the splats along each ray, and lists them for the backward pass.
#pragma once
#include "bvh/child_group.h"
#include "splat/harmonics.h"
#include "splat/k_buffer.h"
#include "splat/train/intersection.h"
#include "splat/train/ray.h"

// A splat that a ray crosses, as a k-buffer's entry.
struct TrainingHit {
    f32 t;
    u32 id;
};

// Fills the buffer with the nearest splats from `t_min` on.
KERNEL_FN void gather_nearest_splats(const TrainingJob& job, const RaySpace& space, Vec3 direction, f32 t_min,
                                     KBuffer<TrainingHit>& nearest) {
    BoxRay box_ray = BoxRay::along(space.origin, direction, 0.0f, t_min, FAR);
    traverse_bvh(job.nodes, box_ray, [&](u32 id) {
        TriangleHit hit;
        if (intersect_splat(space, fetch_corners(job.splats[id]), hit)) {
            nearest.insert({hit.t, id});
            box_ray.far = nearest.t_max();
        }
        return false;
    });
}

KERNEL_FN void trace_forward(const TrainingJob& job, u32 index) {
    const TrainingRay ray(job, index);
    const Vec3 origin = ray.view.origin;
    const Vec3 direction = ray.direction();
    const RaySpace space = RaySpace::along(origin, direction);
    const Harmonics harmonics(direction);

    // Blend the splats from front to back, a round of the k-buffer at a time.
    Vec3 color = make_vec3(0.0f);
    Vec3 normal = make_vec3(0.0f);
    f32 transmittance = 1.0f;
    f32 depth = 0.0f;
    u32 listed = 0;
    KBuffer<TrainingHit> nearest;
    for (f32 t_min = 0.0f;; t_min = nearest.next_round()) {
        gather_nearest_splats(job, space, direction, t_min, nearest);
        for (u32 i = 0; i < nearest.count && transmittance >= LEAST_TRANSMITTANCE; ++i) {
            const u32 id = nearest.entries[i].id;
            const SplatIntersection intersection(job.splats[id], space, direction);
            if (!(intersection.alpha > 0.0f)) {
                continue;
            }
            const f32 weight = transmittance * intersection.alpha;
            color += harmonics.color(job.splats[id].harmonics, job.terms) * weight;
            normal += intersection.normal * weight;
            depth += intersection.hit.t * weight;
            transmittance -= weight;
            if (listed < LISTED_HITS) {
                listed_splat(job, index, listed++) = id;
            }
        }
        if (!nearest.is_full() || transmittance < LEAST_TRANSMITTANCE) {
            break;
        }
    }

    TrainingPixel& pixel = ray.pixel();
    pixel.shown = color + ray.tile.background * transmittance;
    pixel.wanted = ray.target_color();
    pixel.alpha = 1.0f - transmittance;
    pixel.normal = normal;
    pixel.count = listed;
    pixel.point = direction * (depth / max(pixel.alpha, 1e-6f));
}
