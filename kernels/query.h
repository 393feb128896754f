// What every ray query shares: the alpha test, and hits on world-space tets.
//
// A query offers `bool trace(Ray, u32 options, u32 seed, Hit&)`, and `int winding(Ray)`,
// which sums the reference surface's signed crossings.
#pragma once
#include "random.h"
#include "site.h"
#include "strict.h"

// A blended surface stops a ray by chance. The draw is a hash of the ray's seed and the layer: the
// copy, the source triangle and the side that the ray meets. Both halves of a seam's overlap
// therefore draw the same number and act as one layer, in whatever order they are found.
KERNEL_FN bool stops_ray(const Scene& scene, const Hit& hit, Vec3 direction, u32 options, u32 seed) {
    if (options & TRACE_SOLID) return true;
    const HitFragment found(scene, hit);
    const Material& material = scene.materials[found.source().material];
    if (material.alpha_mode == ALPHA_OPAQUE) return true;
    const Site site(scene, hit, found);
    const f32 alpha = site.base_color(scene, material).alpha;
    if (material.alpha_mode == ALPHA_MASK) return alpha >= material.alpha_cutoff;
    const u32 copy = hit.piece < scene.tet_count ? posed_tet(scene, hit.piece).copy.first_tet : hit.piece;
    const u32 side = dot(site.world_face_normal(), direction) > 0.0f;
    return to_unit(hash(hash(seed, copy), found.fragment.source * 2u + side)) < alpha;
}

// Keeps the nearest crossing that stops the ray.
struct Collector {
    const Scene& scene;
    Ray ray;
    u32 options, seed;
    Hit hit = {0.0f, 0.0f, 0.0f, NONE, 0};
    int winding = 0;

    // Returns true once the search is over.
    KERNEL_FN bool offer(u32 piece, bool has_alpha, u32 fragment, const Crossing& crossing) {
        if (options & TRACE_WINDING) {
            winding += crossing.clockwise ? 1 : -1;
            return false;
        }
        const Hit candidate = {crossing.t, crossing.at.x, crossing.at.y, piece, fragment};
        if (has_alpha && !stops_ray(scene, candidate, ray.direction, options, seed)) return false;
        hit = candidate;
        ray.t_max = crossing.t;
        return options & TRACE_ANY;
    }

    KERNEL_FN bool visit_world_tet(u32 piece) {
        const PosedTet posed = posed_tet(scene, piece);
        const MicroSet& set = posed.shape.world;
        const Corners corners = posed.corners(scene);
        // Half of what new rays start above a surface, so that they cannot brush it.
        const f32 rounding = 16.0f * STEP * greater(magnitude(corners.at[0]), magnitude(ray.origin));
        const f32 slack = options & TRACE_REFERENCE ? 0.0f : lesser(rounding, posed.shape.epsilon * tet_size(tet_map(corners)));
        return cross_world_tet(corners, set, posed.index, ray, slack, [&](u32 fragment, const Crossing& crossing) {
            return offer(piece, set.meshes[posed.index].has_alpha, fragment, crossing);
        });
    }
};
