// Validation's rays. Random rays almost never find a crack, so most of these aim at one.
//
// Inside a closed mesh, rays start where the winding number is not zero, and must hit something.
// On any mesh, short segments of ray pass through points of a seam, and must hit there, unless the
// reference shows an outline or an open border within the rounding margin.
#pragma once
#include "geom/material.h"
#include "util/warp.h"
#include "validate/random.h"
#include "validate/test_point.h"

// A segment of ray reaches this many margins either side of its target. A surface that the ray meets
// at less than one part in this many, 3.6 degrees, counts as an outline.
constexpr f32 SEGMENT_MARGINS = 16.0f;
// The reference is probed by two rings of this many rays around one that missed.
constexpr int RING_RAYS = 12;
// A bundle tries this many points for one that is inside the mesh.
constexpr int INSIDE_ATTEMPTS = 12;
// This share of the bundles first tries the camera.
constexpr f32 CAMERA_SHARE = 0.125f;
// Seams are listed tet by tet, so this many in a row are near each other on the surface.
constexpr u32 NEARBY_SEAMS = 32;

// The part of a ray that is within `half_length` of t.
KERNEL_FN Ray segment_around(Ray ray, f32 t, f32 half_length) {
    ray.t_min = max(t - half_length, 0.0f);
    ray.t_max = t + half_length;
    return ray;
}

// Whether two hits are on one layer of the surface: the same source triangle, from the same side, with the
// same alpha.
KERNEL_FN bool are_same_layer(const KernelScene& scene, const Hit& a, const Hit& b, Vec3 direction) {
    const HitFragment fragment_a(scene, a);
    const SurfacePoint point_a(scene, a, fragment_a);
    const HitFragment fragment_b(scene, b);
    const SurfacePoint point_b(scene, b, fragment_b);
    const Material& material = scene.materials[point_a.triangle.material];
    const auto cosine = [&](const SurfacePoint& point) {
        return dot(normalize(point.area_normal), direction);
    };
    const auto alpha = [&](const SurfacePoint& point) {
        return base_color_at(scene, point, material, point.footprint()).alpha;
    };
    return fragment_a.fragment.source == fragment_b.fragment.source &&
           cosine(point_a) * cosine(point_b) > 1e-4f && alpha(point_a) == alpha(point_b);
}

// The `BUNDLE_RAYS` rays that one thread traces.
template <class Tracer>
struct RayBundle {
    const KernelScene& scene;
    const SeamJob& job;
    const Tracer& tracer;
    BundleRandom random;
    // The count of the rays so far that were aimed at a seam.
    u32 aimed_rays = 0;

    // Traces the rays from one point inside the mesh. Returns false if it finds no inside to start from, as
    // when the copy is pressed flat.
    KERNEL_FN bool trace_from_inside() {
        u32 home_seam = 0;
        Vec3 origin;
        if (!find_inside(home_seam, origin)) {
            return false;
        }

        for (u32 i = 0; i < BUNDLE_RAYS; ++i) {
            // Every other ray takes a seam that is near the origin.
            const TestPoint target =
                point_on_seam(i % 2 ? home_seam + random.below(NEARBY_SEAMS) : random.below(job.seam_count));
            const bool is_aimed = f32(i) < job.aimed * f32(BUNDLE_RAYS);
            const Vec3 anywhere = random.direction();
            const Ray ray = {origin, 0.0f,
                             is_aimed ? normalize_or(target.position - origin, anywhere) : anywhere, FAR};
            aimed_rays += is_aimed;
            if (!hits_anything(ray)) {
                judge_escape(ray, target);
            }
        }
        atomic_add(job.counts->inside, BUNDLE_RAYS);
        return true;
    }

    // Traces a short segment of each ray through a point of a seam.
    KERNEL_FN void trace_through_seams() {
        for (u32 i = 0; i < BUNDLE_RAYS; ++i) {
            const TestPoint target = point_on_seam(random.below(job.seam_count));

            // Rays take turns: one from the camera, one from anywhere, and two at a grazing angle.
            const bool from_camera = i % 4 == 0;
            const bool grazes = i % 4 >= 2;
            Vec3 heading = random.direction();
            if (grazes) {
                const Vec3 normal = target.normal(scene);
                const f32 kept_slope = random.log_uniform(0.01f, 0.5f);
                heading =
                    normalize_or(heading - normal * (dot(heading, normal) * (1.0f - kept_slope)), normal);
            }
            const f32 distance = random.log_uniform(4.0f * SEGMENT_MARGINS * target.margin,
                                                    max_abs_component(target.position) + target.size);
            const Vec3 origin = from_camera ? make_vec3(0.0f) : target.position - heading * distance;
            const f32 t = length(target.position - origin);
            const Ray whole = {origin, 0.0f, normalize_or(target.position - origin, heading), FAR};
            const Ray ray = segment_around(whole, t, 2.0f * SEGMENT_MARGINS * target.margin);

            if (!hits_anything(ray) && reference_lies_across(ray, t, target)) {
                record_fault(FAULT_LEAK, {ray, TRACE_SOLID, 0}, target);
            }
            const Shape& shape = tested_shape(scene);
            const Material& material = scene.materials[shape.triangles[target.source].material];
            if (!shape.strict && material.alpha_mode != ALPHA_OPAQUE) {
                test_overlap(ray, t, target);
            }
        }
        aimed_rays += BUNDLE_RAYS;
    }

private:
    // Draws a point along a seam or, one time in four, its first vertex.
    KERNEL_FN TestPoint point_on_seam(u32 index) {
        const Seam& seam = job.seams[index % job.seam_count];
        const f32 along = random.uniform() * (4.0f / 3.0f);
        return {scene, seam.tet, seam.source, along > 1.0f ? seam.from : lerp(seam.from, seam.to, along)};
    }

    KERNEL_FN void record_fault(u32 kind, const RayQuery& query, const TestPoint& point) const {
        atomic_add(job.counts->faults[kind], 1);
        const u64 slot = atomic_add(job.counts->kept_count, 1);
        if (slot < KEPT_FAULTS) {
            job.counts->kept[slot] = {query, kind, point.tet, point.local, 0};
        }
    }

    KERNEL_FN bool hits_anything(const Ray& ray) const {
        return is_hit(tracer.trace({ray, TRACE_ANY | TRACE_SOLID, 0}));
    }

    // Whether the reference surface lies across the ray at t, so that rounding cannot excuse a miss.
    KERNEL_FN bool reference_lies_across(const Ray& ray, f32 t, const TestPoint& point) {
        if (point.is_near_border(scene, job.borders[point.source], ray.direction, 2.0f * point.margin)) {
            return false;
        }
        // A ray that runs along this facet can pass between its overlapping halves, whatever it meets next.
        if (!tested_shape(scene).strict &&
            abs(dot(point.normal(scene), ray.direction)) * SEGMENT_MARGINS < 1.0f) {
            return false;
        }

        // All the rays around this one must agree. At an outline, two layers cancel, or one runs out of the
        // segment.
        const Basis basis(ray.direction);
        int agreed_winding = 0;
        for (int i = 0; i < 2 * RING_RAYS; ++i) {
            const bool is_outer_ring = i < RING_RAYS;
            const f32 turns = (f32(i) + random.uniform()) / f32(RING_RAYS);
            const f32 radius = is_outer_ring ? 1.0f : 0.5f;
            Ray beside =
                segment_around(ray, t, point.margin * SEGMENT_MARGINS * (is_outer_ring ? 1.0f : 2.0f));
            beside.origin +=
                (basis.x * cos_turns(turns) + basis.y * sin_turns(turns)) * (radius * point.margin);
            const int winding = tracer.winding(beside);
            if (winding == 0 || (i > 0 && winding != agreed_winding)) {
                return false;
            }
            agreed_winding = winding;
        }
        return true;
    }

    // Whether the winding number is other than zero at the point, and a little way from it on every side.
    KERNEL_FN bool is_inside(Vec3 position, f32 margin) {
        // Test the point itself, and then the four corners of a tetrahedron around it.
        for (u32 i = 0; i < 5; ++i) {
            const f32 x = i & 1u ? 1.0f : -1.0f;
            const f32 y = i & 2u ? 1.0f : -1.0f;
            const Vec3 offset = i == 0 ? make_vec3(0.0f) : Vec3{x, y, x * y};
            if (tracer.winding({position + offset * margin, 0.0f, random.direction(), FAR}) == 0) {
                return false;
            }
        }
        return true;
    }

    // Looks for an `origin` inside the mesh, near a seam. Shallow starts see their neighbouring seams at
    // grazing angles. The camera may be inside too.
    KERNEL_FN bool find_inside(u32& seam, Vec3& origin) {
        bool found = false;
        for (int attempt = 0; attempt < INSIDE_ATTEMPTS && !found; ++attempt) {
            seam = random.below(job.seam_count);
            const TestPoint point = point_on_seam(seam);
            if (attempt == 0 && (job.aimed == 0.0f || random.uniform() < CAMERA_SHARE)) {
                origin = make_vec3(0.0f);
            } else {
                const f32 depth = random.log_uniform(4.0f * point.margin, 4.0f * point.size);
                origin = point.position + random.direction() * depth;
            }
            found = is_inside(origin, point.margin);
        }
        return found;
    }

    // Counts a ray that got out from inside as a leak, unless it only grazed the wall where it should have
    // hit.
    KERNEL_FN void judge_escape(const Ray& ray, TestPoint point) {
        const Hit wall = tracer.trace({ray, TRACE_REFERENCE | TRACE_SOLID, 0});
        if (is_hit(wall)) {
            point = TestPoint::at_hit(scene, wall);
        }
        if (is_hit(wall) && !reference_lies_across(ray, wall.t, point)) {
            atomic_add(job.counts->grazing_escapes, 1);
        } else {
            record_fault(FAULT_LEAK, {ray, TRACE_SOLID, 0}, point);
        }
    }

    // Tests whether the overlap stops a ray that the reference surface, being partly clear, lets through.
    KERNEL_FN void test_overlap(Ray ray, f32 t, const TestPoint& target) {
        const Shape& shape = tested_shape(scene);
        // A ray counts a splat once, however many tets it meets it in.
        if (shape.splats.windows) {
            return;
        }

        // Move the ray to somewhere within the overlap.
        const f32 overlap = shape.epsilon * target.size;
        ray = segment_around(ray, t, 4.0f * overlap + target.margin * SEGMENT_MARGINS);
        const f32 shift = overlap * random.uniform();
        ray.origin += random.direction() * shift;

        // It is suspect if it stops, yet with the same seed crosses the reference surface and goes on.
        const u32 seed = random.bits();
        const Hit stopped = tracer.trace({ray, 0, seed});
        if (is_miss(stopped) || is_hit(tracer.trace({ray, TRACE_REFERENCE, seed}))) {
            return;
        }
        const Hit crossed = tracer.trace({ray, TRACE_REFERENCE | TRACE_SOLID, 0});
        if (is_miss(crossed)) {
            return;
        }

        // Within the derived overlap, a neighbouring triangle or texel may rightly answer for the ray.
        const TestPoint point = TestPoint::at_hit(scene, stopped);
        if (are_same_layer(scene, stopped, crossed, ray.direction) ||
            point.overhang() > 1.001f * shape.derived_epsilon) {
            record_fault(FAULT_DOUBLE_HIT, {ray, 0, seed}, point);
        }
    }
};

// Traces the job's bundle with this index, and adds what it finds to the job's counts.
template <class Tracer>
KERNEL_FN void test_bundle(const KernelScene& scene, const SeamJob& job, const Tracer& tracer, u32 index) {
    RayBundle<Tracer> bundle = {scene, job, tracer, {job, index}};
    // Fast mode's rounding grows along a ray, so half of its bundles come from as far as the camera. A warp's
    // bundles are all of one kind.
    const bool from_inside =
        job.closed && (tested_shape(scene).strict || job.aimed == 0.0f || index / WARP_THREADS % 2 == 0);
    if (!from_inside || !bundle.trace_from_inside()) {
        bundle.trace_through_seams();
    }
    atomic_add(job.counts->aimed, bundle.aimed_rays);
}
