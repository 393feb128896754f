// Blends the splats along each ray, and lists them for the way back.
#pragma once
#include "bvh/group.h"
#include "splat/train/batch.h"
#include "splat/nearest.h"
#include "splat/window.h"
#include "geom/triangle.h"

KERNEL_FN f32 opacity_of(const SplatParameters& own) { return 1.0f / (1.0f + MATH(expf)(-own.opacity)); }
KERNEL_FN f32 sigma_of(const SplatParameters& own) { return 0.01f + MATH(expf)(own.sigma); }

struct Triple {
    Vec3 at[3];
};

KERNEL_FN Triple corners_of(const SplatParameters& own) { return {{fetch(own.corners), fetch(own.corners + 1), fetch(own.corners + 2)}}; }

KERNEL_FN bool crosses(const RaySpace& space, const Triple& corners, Crossing& crossing) {
    return cross_triangle(space.of(corners.at[0]), space.of(corners.at[1]), space.of(corners.at[2]), 0.0f, FAR, crossing);
}

// What both passes know of a hit.
struct Meeting {
    Triple corners;
    Crossing crossing = {};
    Window window;
    f32 alpha;
    // The cross product of its edges, and its unit normal on the ray's side.
    Vec3 face, normal;

    KERNEL_FN Meeting(const SplatParameters& own, const RaySpace& space, Vec3 direction)
        : corners(corners_of(own)), window(corners.at[0], corners.at[1], corners.at[2], crosses(space, corners, crossing) ? crossing.at : Vec2{-1.0f, -1.0f}) {
        alpha = window.alpha(opacity_of(own), sigma_of(own));
        face = cross(corners.at[1] - corners.at[0], corners.at[2] - corners.at[0]);
        normal = unit_or(dot(face, direction) > 0.0f ? -face : face, splat(0.0f));
    }
};

struct Met {
    f32 t;
    u32 id;
};

KERNEL_FN void trace_forward(const TrainingJob& job, u32 index) {
    const BatchRay ray(job, index);
    const Vec3 origin = ray.view.origin, direction = ray.direction();
    const RaySpace space = RaySpace::along(origin, direction);
    const Harmonics basis(direction);
    Vec3 color = splat(0.0f), normal = splat(0.0f);
    f32 clear = 1.0f, depth = 0.0f;
    u32 count = 0;
    Nearest<Met> nearest;
    for (f32 start = 0.0f;; start = nearest.next_round()) {
        BoxProbe probe = BoxProbe::along(origin, direction, 0.0f, start, FAR);
        walk(job.nodes, probe, [&](u32 item) {
            Crossing crossing;
            if (crosses(space, corners_of(job.splats[item]), crossing)) nearest.add({crossing.t, item}), probe.far = nearest.reach();
            return false;
        });
        for (u32 i = 0; i < nearest.count && clear >= LEAST_CLEAR; ++i) {
            const u32 id = nearest.at[i].id;
            const Meeting met(job.splats[id], space, direction);
            if (!(met.alpha > 0.0f)) continue;
            const f32 weight = clear * met.alpha;
            color += basis.color(job.splats[id].harmonics, job.terms) * weight, normal += met.normal * weight;
            depth += met.crossing.t * weight, clear -= weight;
            if (count < LISTED_HITS) job.hit_splats[u64(count++) * job.rays + index] = id;
        }
        if (!nearest.is_full() || clear < LEAST_CLEAR) break;
    }
    TrainingPixel& pixel = ray.pixel();
    pixel.shown = color + ray.tile.background * clear, pixel.wanted = ray.wanted();
    pixel.alpha = 1.0f - clear, pixel.normal = normal, pixel.count = count;
    pixel.point = direction * (depth / greater(pixel.alpha, 1e-6f));
}
