// Validation's rays. Random rays almost never find a crack, so most of these aim at one.
//
// Inside a closed mesh, rays start where the winding number is not zero, and must hit something.
// On any mesh, short segments of ray pass through points of a seam, and must hit there. judge.h rules on
// those that miss.
#pragma once
#include "geom/material.h"
#include "util/warp.h"
#include "validate/judge.h"

// A bundle tries this many points for one that is inside the mesh.
constexpr int INSIDE_ATTEMPTS = 12;
// This share of the bundles first tries the camera.
constexpr f32 CAMERA_SHARE = 0.125f;
// Seams are listed tet by tet, so this many in a row are near each other on the surface.
constexpr u32 NEARBY_SEAMS = 32;
// Rounding moves the cut of a ray to a tet by at most this many of a point's margins.
constexpr f32 CUT_MARGINS = 4.0f;
// A mask's alpha that is this near its cutoff is on the outline, where rounding decides each hit.
constexpr f32 OUTLINE_ALPHA = 1.0f / 1024.0f;

// Whether two hits are on one layer of the surface: the same source triangle, from the same side, with the
// same alpha, and not on a mask's outline.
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
    const bool is_on_outline =
        material.alpha_mode == ALPHA_MASK && abs(alpha(point_a) - material.alpha_cutoff) < OUTLINE_ALPHA;
    return fragment_a.fragment.source == fragment_b.fragment.source &&
           cosine(point_a) * cosine(point_b) > 1e-4f && alpha(point_a) == alpha(point_b) && !is_on_outline;
}

// The `BUNDLE_RAYS` rays that one thread traces.
template <class Tracer>
struct RayBundle {
    const KernelScene& scene;
    const SeamJob& job;
    const Tracer& tracer;
    BundleRandom random;
    // The rays so far that were aimed at a seam, and those of them whose tet relies on its overlap.
    u32 aimed_rays = 0;
    u32 rays_at_overlap = 0;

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
            const TestPoint target = point_on(
                seam_at(i % 2 ? home_seam + random.below(NEARBY_SEAMS) : random.below(job.seam_count)));
            const bool is_aimed = f32(i) < job.aimed * f32(BUNDLE_RAYS);
            const Vec3 anywhere = random.direction();
            const Ray ray = {origin, 0.0f,
                             is_aimed ? normalize_or(target.position - origin, anywhere) : anywhere, FAR};
            if (is_aimed) {
                count_aim(target);
            }
            if (!judge().hits_anything(ray)) {
                const Ruling ruling = judge().rule_on_escape(ray);
                record(ruling, target);
                if (ruling.kind == Ruling::EXCUSED) {
                    atomic_add(job.counts->grazing_escapes, 1);
                }
            }
        }
        atomic_add(job.counts->inside, BUNDLE_RAYS);
        return true;
    }

    // Traces a short segment of each ray through a point of a seam.
    KERNEL_FN void trace_through_seams() {
        for (u32 i = 0; i < BUNDLE_RAYS; ++i) {
            const Seam& seam = seam_at(random.below(job.seam_count));
            const TestPoint target = point_on(seam);
            const Vec3 origin = draw_origin(target, random.bundle + i);
            const f32 t = length(target.position - origin);
            const Vec3 direction = normalize_or(target.position - origin, {0.0f, 0.0f, 1.0f});
            const Ray ray =
                segment_around({origin, 0.0f, direction, FAR}, t, 2.0f * SHORTEST_TUBE * target.margin);
            count_aim(target);
            if (!judge().hits_anything(ray)) {
                record(judge().rule_on_seam(ray, t, target, seam), target);
            }

            // The first ray stands for its bundle in the measure of how many could have shown a leak.
            if (i == 0) {
                atomic_add(job.counts->sampled, 1);
                atomic_add(job.counts->decisive, judge().is_decisive(ray, t, target, seam));
            }
            const Shape& shape = tested_shape(scene);
            const Material& material = scene.materials[shape.triangles[target.source].material];
            if (!shape.strict && material.alpha_mode != ALPHA_OPAQUE) {
                test_overlap(ray, t, target);
            }
        }
    }

private:
    KERNEL_FN MissJudge<Tracer> judge() {
        return {scene, job, tracer, random};
    }

    KERNEL_FN const Seam& seam_at(u32 index) const {
        return job.seams[index % job.seam_count];
    }

    // Draws a point along a seam or, one time in four, its first vertex.
    KERNEL_FN TestPoint point_on(const Seam& seam) {
        const f32 along = random.uniform() * (4.0f / 3.0f);
        return {scene, seam.tet, seam.source, along > 1.0f ? seam.from : lerp(seam.from, seam.to, along)};
    }

    // Draws where a ray through the target starts. Rays take turns: one from the camera, one from anywhere,
    // and two at a grazing angle.
    KERNEL_FN Vec3 draw_origin(const TestPoint& target, u32 turn) {
        if (turn % 4 == 0) {
            return make_vec3(0.0f);
        }
        const Vec3 normal = target.normal(scene);
        Vec3 heading = random.direction();
        if (turn % 4 >= 2) {
            const f32 kept_slope = random.log_uniform(0.01f, 0.5f);
            heading = normalize_or(heading - normal * (dot(heading, normal) * (1.0f - kept_slope)), normal);
        }

        // It starts well clear of the surface, and at most as far away as the camera is.
        const f32 farthest = max_abs_component(target.position) + target.size;
        const f32 clear =
            4.0f * target.margin * max(SHORTEST_TUBE, 1.0f / safe_divisor(abs(dot(heading, normal))));
        return target.position - heading * random.log_uniform(min(clear, farthest), farthest);
    }

    KERNEL_FN void count_aim(const TestPoint& target) {
        ++aimed_rays;
        rays_at_overlap += target.is_instanced(scene);
    }

    // Counts a ray that has missed its target.
    KERNEL_FN void record(const Ruling& ruling, const TestPoint& target) const {
        if (ruling.kind == Ruling::LEAKS) {
            const TestPoint place = is_hit(ruling.wall) ? TestPoint::at_hit(scene, ruling.wall) : target;
            record_fault(FAULT_LEAK, {ruling.ray, TRACE_SOLID, 0}, place);
        } else if (ruling.kind == Ruling::EXCUSED) {
            atomic_add(job.counts->excused[ruling.excuse], 1);
        } else if (ruling.kind == Ruling::PASSES_BY) {
            atomic_add(job.counts->passed_by, 1);
        }
    }

    KERNEL_FN void record_fault(u32 kind, const RayQuery& query, const TestPoint& point) const {
        atomic_add(job.counts->faults[kind], 1);
        const u64 slot = atomic_add(job.counts->kept_count, 1);
        if (slot < KEPT_FAULTS) {
            job.counts->kept[slot] = {query, kind, point.tet, point.local, 0};
        }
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
            const TestPoint point = point_on(seam_at(seam));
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

    // Tests whether the overlap stops a ray that the reference surface, being partly clear, lets through.
    KERNEL_FN void test_overlap(Ray ray, f32 t, const TestPoint& target) {
        const Shape& shape = tested_shape(scene);
        // A ray counts a splat once, however many tets it meets it in.
        if (shape.splats.windows) {
            return;
        }

        // Move the ray to somewhere within the overlap.
        const f32 overlap = shape.epsilon * target.size;
        ray = segment_around(ray, t, 4.0f * overlap + target.margin * SHORTEST_TUBE);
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
        // The overlap ends where the ray was cut to the tet, so its edge has that ray's rounding.
        const TestPoint point = TestPoint::at_hit(scene, stopped);
        const f32 rounding = CUT_MARGINS * point.margin / point.size;
        if (are_same_layer(scene, stopped, crossed, ray.direction) ||
            point.overhang() > 1.001f * shape.derived_epsilon + rounding) {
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
    const bool from_inside = job.closed && (tested_shape(scene).strict || job.aimed == 0.0f ||
                                            (job.seed + index / WARP_THREADS) % 2 == 0);
    if (!from_inside || !bundle.trace_from_inside()) {
        bundle.trace_through_seams();
    }
    atomic_add(job.counts->aimed, bundle.aimed_rays);
    atomic_add(job.counts->at_overlap, bundle.rays_at_overlap);
}
