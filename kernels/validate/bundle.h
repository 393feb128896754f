// Validation's rays. Random rays almost never find a crack, so most of these aim at one.
//
// Inside a closed mesh, rays start where the winding number is not zero, and must hit something.
// On any mesh, short stretches of ray pass through points of a seam, and must hit there, unless the
// reference shows an outline or an open border within the rounding margin.
#pragma once
#include "validate/place.h"

// A stretch of ray reaches this many margins either side of its target. A surface that the ray meets
// at less than one part in this many, 3.6 degrees, counts as an outline.
constexpr f32 STRETCH_MARGINS = 16.0f;

template <class Query> struct Bundle {
    const KernelScene& scene;
    const SeamJob& job;
    const Query& query;
    u32 index;
    u32 draws = 0, aimed = 0;

    KERNEL_FN u32 bits() { return hash(hash(job.seed, draws++), index); }
    KERNEL_FN f32 number() { return to_unit(bits()); }
    KERNEL_FN u32 below(u32 count) { return u32(u64(bits()) * count >> 32); }
    KERNEL_FN f32 log_uniform(f32 low, f32 high) { return low * MATH(powf)(greater(high / low, 1.0f), number()); }
    KERNEL_FN Vec3 direction() { return sample_cone(2.0f, {number(), number()}); }

    // A vertex of the seam one time in four, else a point along it.
    KERNEL_FN Place on_seam(u32 which) {
        const Seam& seam = job.seams[which % job.seam_count];
        const f32 along = number() * (4.0f / 3.0f);
        return {scene, seam.tet, seam.source, along > 1.0f ? seam.from : mix(seam.from, seam.to, along)};
    }

    KERNEL_FN void record(u32 kind, const RayQuery& probe, const Place& place) const {
        fetch_add(job.counts->faults[kind], 1);
        const u64 slot = fetch_add(job.counts->kept_count, 1);
        if (slot < KEPT_FAULTS) job.counts->kept[slot] = {probe, kind, place.tet, place.local, 0};
    }

    KERNEL_FN bool hits(const Ray& ray, u32 options) const {
        Hit hit;
        return query.trace(ray, options | TRACE_ANY | TRACE_SOLID, 0, hit);
    }

    KERNEL_FN static Ray stretch(Ray ray, f32 t, f32 reach) {
        ray.t_min = greater(t - reach, 0.0f), ray.t_max = t + reach;
        return ray;
    }

    // Whether the reference surface lies across the ray at t, so that rounding cannot excuse a miss.
    // At an outline, two layers cancel, or one runs out of the stretch.
    KERNEL_FN bool lies_across(const Ray& ray, f32 t, const Place& place) {
        if (place.at_border(scene, job.borders[place.source], ray.direction, 2.0f * place.margin)) return false;
        // A ray that runs along this facet can pass between its overlapping halves, whatever it meets next.
        if (!scene.shapes[0].strict && absolute(dot(place.normal(scene), ray.direction)) * STRETCH_MARGINS < 1.0f) return false;
        const Basis basis(ray.direction);
        int agreed = 0;
        for (int i = 0; i < 24; ++i) {
            const f32 turn = (f32(i) + number()) / 12.0f, radius = i < 12 ? 1.0f : 0.5f;
            Ray beside = stretch(ray, t, place.margin * STRETCH_MARGINS * (i < 12 ? 1.0f : 2.0f));
            beside.origin += (basis.x * cos_turns(turn) + basis.y * sin_turns(turn)) * (radius * place.margin);
            const int winding = query.winding(beside);
            if (winding == 0 || (i > 0 && winding != agreed)) return false;
            agreed = winding;
        }
        return true;
    }

    // The winding number is not zero at the point, nor a little way from it on any side.
    KERNEL_FN bool is_inside(Vec3 point, f32 margin) {
        for (u32 i = 0; i < 5; ++i) {
            // The point itself, then the corners of a tetrahedron around it.
            const f32 x = i & 1u ? 1.0f : -1.0f, y = i & 2u ? 1.0f : -1.0f;
            const Vec3 side = i == 0 ? splat(0.0f) : Vec3{x, y, x * y};
            if (query.winding({point + side * margin, 0.0f, direction(), FAR}) == 0) return false;
        }
        return true;
    }

    // Returns false if it finds no inside to start from, as when the copy is pressed flat.
    KERNEL_FN bool from_inside() {
        u32 home = 0;
        Vec3 origin;
        bool found = false;
        for (int attempt = 0; attempt < 12 && !found; ++attempt) {
            home = below(job.seam_count);
            const Place place = on_seam(home);
            // Shallow starts see their neighbouring seams at grazing angles. The camera may be inside too.
            const bool camera = attempt == 0 && (job.aimed == 0.0f || number() < 0.125f);
            origin = camera ? splat(0.0f) : place.position + direction() * log_uniform(4.0f * place.margin, 4.0f * place.size);
            found = is_inside(origin, place.margin);
        }
        if (!found) return false;
        for (u32 i = 0; i < BUNDLE_RAYS; ++i) {
            // Seams are listed tet by tet, so those near in the list are near on the surface.
            Place place = on_seam(i % 2 ? home + below(32) : below(job.seam_count));
            const bool aim = f32(i) < job.aimed * f32(BUNDLE_RAYS);
            const Vec3 anywhere = direction();
            const Ray ray = {origin, 0.0f, aim ? unit_or(place.position - origin, anywhere) : anywhere, FAR};
            aimed += aim;
            if (hits(ray, 0)) continue;
            Hit wall;
            const bool crossed = query.trace(ray, TRACE_REFERENCE | TRACE_SOLID, 0, wall);
            if (crossed) place = Place::of_hit(scene, wall);
            if (crossed && !lies_across(ray, wall.t, place)) fetch_add(job.counts->grazing_escapes, 1);
            else record(FAULT_LEAK, {ray, TRACE_SOLID, 0}, place);
        }
        fetch_add(job.counts->inside, BUNDLE_RAYS);
        return true;
    }

    // Whether the overlap stops a ray that the reference surface, being partly clear, lets through.
    // Within the derived overlap, a neighbouring triangle or texel may rightly answer for the ray.
    KERNEL_FN void test_overlap(Ray ray, f32 t, const Place& target) {
        const Shape& shape = scene.shapes[0];
        // A ray counts a splat once, however many tets it meets it in.
        if (shape.splats.windows) return;
        const f32 band = shape.epsilon * target.size;
        ray = stretch(ray, t, 4.0f * band + target.margin * STRETCH_MARGINS);
        ray.origin += direction() * (band * number());
        const u32 draw = bits();
        Hit stopped, truth;
        if (!query.trace(ray, 0, draw, stopped) || query.trace(ray, TRACE_REFERENCE, draw, truth)) return;
        if (!query.trace(ray, TRACE_REFERENCE | TRACE_SOLID, 0, truth)) return;
        const Place place = Place::of_hit(scene, stopped);
        const Site twin(scene, stopped, HitFragment(scene, stopped)), site(scene, truth, HitFragment(scene, truth));
        const Material& material = scene.materials[twin.triangle.material];
        const bool same_layer = place.source == HitFragment(scene, truth).fragment.source &&
                                dot(unit(twin.world_face_normal), ray.direction) * dot(unit(site.world_face_normal), ray.direction) > 1e-4f &&
                                twin.base_color(scene, material, twin.footprint()).alpha == site.base_color(scene, material, site.footprint()).alpha;
        if (same_layer || place.overhang() > 1.001f * shape.derived_epsilon) record(FAULT_DOUBLE_HIT, {ray, 0, draw}, place);
    }

    KERNEL_FN void through_seams() {
        for (u32 i = 0; i < BUNDLE_RAYS; ++i) {
            const Place place = on_seam(below(job.seam_count));
            // In turn: from the camera, from anywhere, and twice at a grazing angle.
            Vec3 heading = direction();
            if (i % 4 >= 2) {
                const Vec3 normal = place.normal(scene);
                heading = unit_or(heading - normal * (dot(heading, normal) * (1.0f - log_uniform(0.01f, 0.5f))), normal);
            }
            const f32 distance = log_uniform(4.0f * STRETCH_MARGINS * place.margin, magnitude(place.position) + place.size);
            const Vec3 origin = i % 4 == 0 ? splat(0.0f) : place.position - heading * distance;
            const f32 t = length(place.position - origin);
            const Ray ray = stretch({origin, 0.0f, unit_or(place.position - origin, heading), FAR}, t, 2.0f * STRETCH_MARGINS * place.margin);
            if (!hits(ray, 0) && lies_across(ray, t, place)) record(FAULT_LEAK, {ray, TRACE_SOLID, 0}, place);
            const Material& material = scene.materials[scene.shapes[0].triangles[place.source].material];
            if (!scene.shapes[0].strict && material.alpha_mode != ALPHA_OPAQUE) test_overlap(ray, t, place);
        }
        aimed += BUNDLE_RAYS;
    }
};

template <class Query> KERNEL_FN void test_bundle(const KernelScene& scene, const SeamJob& job, const Query& query, u32 index) {
    Bundle<Query> bundle = {scene, job, query, index};
    // Fast mode's rounding grows along a ray, so half of its bundles come from as far as the camera.
    const bool inside = job.closed && (scene.shapes[0].strict || job.aimed == 0.0f || index / 32 % 2 == 0);
    if (!inside || !bundle.from_inside()) bundle.through_seams();
    fetch_add(job.counts->aimed, bundle.aimed);
}
