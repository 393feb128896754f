// Decides whether a ray that has missed should have hit.
//
// Rounding moves a ray or a surface by no more than a margin. So a ray must hit wherever the reference
// surface cuts right through a tube of that radius around it, at whatever angle. In fast mode the tube ends
// where the overlap does, since the two halves of an overlap may lie a margin apart and let a ray pass
// between them.
#pragma once
#include "validate/random.h"
#include "validate/test_point.h"

// The shortest tube reaches this many margins either way, and each longer one this many times as far.
constexpr f32 SHORTEST_TUBE = 16.0f;
constexpr f32 TUBE_GROWTH = 8.0f;
// A tube is probed by two rings of this many rays.
constexpr int RING_RAYS = 12;
// At most this many of the reference surface's layers on one ray are looked at.
constexpr int MOST_LAYERS = 16;

// The part of a ray that is within `half_length` of t.
KERNEL_FN Ray segment_around(Ray ray, f32 t, f32 half_length) {
    ray.t_min = max(t - half_length, 0.0f);
    ray.t_max = t + half_length;
    return ray;
}

// What has become of a ray that missed.
struct Ruling {
    enum Kind {
        // A longer segment of it hits after all.
        HITS,
        // It misses the reference surface too, beside an outline or a border.
        PASSES_BY,
        EXCUSED,
        LEAKS
    };

    Kind kind;
    // The part of the ray that was found to miss.
    Ray ray;
    // The `EXCUSE_` of one that is excused.
    u32 excuse = 0;
    // Where the reference surface stops it, if it does.
    Hit wall = no_hit();
};

template <class Tracer>
struct MissJudge {
    const KernelScene& scene;
    const SeamJob& job;
    const Tracer& tracer;
    BundleRandom& random;

    KERNEL_FN bool hits_anything(const Ray& ray) const {
        return is_hit(tracer.trace({ray, TRACE_ANY | TRACE_SOLID, 0}));
    }

    // Rules on a ray that was aimed through `target` on the seam, at t, and whose shortest segment has
    // missed.
    KERNEL_FN Ruling rule_on_seam(const Ray& whole, f32 t, const TestPoint& target, const Seam& seam) {
        // The more a ray grazes, the farther from its target it may cross.
        for (f32 reach = SHORTEST_TUBE * target.margin;; reach *= TUBE_GROWTH) {
            const Ray ray = segment_around(whole, t, 2.0f * reach);
            if (hits_anything(ray)) {
                return {Ruling::HITS, ray};
            }
            const Hit wall = reference_hit(ray);
            if (is_hit(wall)) {
                return rule_on_walls(ray, wall);
            }

            // The reference surface lets it through too, but that is made of the same cage, and could be at
            // fault. A crossing behind the ray's origin does not count.
            if (crosses_seam(ray.direction, target, seam, min(reach, t)) ||
                (tube_is_cut(ray, t, reach, target.margin) && !tube_meets_border(ray, t, reach, target))) {
                return {Ruling::LEAKS, ray};
            }
            if (!(reach < target.size)) {
                return {Ruling::PASSES_BY, ray};
            }
        }
    }

    // Rules on a ray that has got out of a closed mesh.
    KERNEL_FN Ruling rule_on_escape(const Ray& ray) {
        const Hit wall = reference_hit(ray);
        if (is_miss(wall) || tested_shape(scene).strict) {
            return {Ruling::LEAKS, ray, 0, wall};
        }
        return rule_on_walls(ray, wall);
    }

    // Whether this ray through a seam would have been a leak, had it missed.
    KERNEL_FN bool is_decisive(const Ray& ray, f32 t, const TestPoint& target, const Seam& seam) {
        const f32 longest = target.is_instanced(scene) ? target.overlap_along(scene, ray.direction) : FAR;
        for (f32 reach = SHORTEST_TUBE * target.margin;; reach *= TUBE_GROWTH) {
            const f32 allowed = min(reach, longest);
            if (crosses_seam(ray.direction, target, seam, min(allowed, t)) ||
                (!is_near_border(target, ray) && tube_is_cut(ray, t, allowed, target.margin))) {
                return true;
            }
            if (!(reach < min(longest, target.size))) {
                return false;
            }
        }
    }

private:
    KERNEL_FN Hit reference_hit(const Ray& ray) const {
        return tracer.trace({ray, TRACE_REFERENCE | TRACE_SOLID, 0});
    }

    KERNEL_FN bool is_near_border(const TestPoint& point, const Ray& ray) const {
        return point.is_near_border(scene, job.borders[point.source], ray.direction, 2.0f * point.margin);
    }

    // Rules on a ray that misses where the reference surface has this wall, and perhaps more behind it. It
    // needs an excuse for each.
    KERNEL_FN Ruling rule_on_walls(const Ray& ray, Hit wall) {
        Ruling ruling = {Ruling::HITS, ray};
        Ray rest = ray;
        for (int layer = 0; layer < MOST_LAYERS && is_hit(wall); ++layer) {
            ruling = rule_on_wall(ray, wall);
            if (ruling.kind != Ruling::EXCUSED) {
                return ruling;
            }
            rest.t_min = wall.t + TestPoint::at_hit(scene, wall).margin;
            wall = rest.t_min < rest.t_max ? reference_hit(rest) : no_hit();
        }

        // A ray that only touches the surface crosses it as often one way as the other.
        if (ruling.excuse == EXCUSE_GRAZING && tracer.winding(ray) == 0) {
            ruling.excuse = EXCUSE_OUTLINE;
        }
        return ruling;
    }

    KERNEL_FN Ruling rule_on_wall(const Ray& missed, const Hit& wall) {
        const TestPoint point = TestPoint::at_hit(scene, wall);
        // The wall's tet is instanced. One in world space has the reference's own arithmetic, and would have
        // hit.
        const f32 longest = point.overlap_along(scene, missed.direction);
        for (f32 reach = SHORTEST_TUBE * point.margin;; reach *= TUBE_GROWTH) {
            // The wall may lie at the very end of the part that missed.
            const Ray ray = segment_around(missed, wall.t, 2.0f * reach);
            if (hits_anything(ray)) {
                return {Ruling::HITS, ray};
            }

            const f32 allowed = min(reach, longest);
            if (is_near_border(point, ray)) {
                return {Ruling::EXCUSED, ray, EXCUSE_BORDER, wall};
            }
            if (tube_is_cut(ray, wall.t, allowed, point.margin)) {
                return tube_meets_border(ray, wall.t, allowed, point)
                           ? Ruling{Ruling::EXCUSED, ray, EXCUSE_BORDER, wall}
                           : Ruling{Ruling::LEAKS, ray, 0, wall};
            }
            if (!(reach < longest)) {
                return {Ruling::EXCUSED, ray, EXCUSE_GRAZING, wall};
            }
        }
    }

    // A ray beside this one, this many turns around it.
    KERNEL_FN static Ray beside(Ray ray, f32 turns, f32 distance) {
        const Basis basis(ray.direction);
        ray.origin += (basis.x * cos_turns(turns) + basis.y * sin_turns(turns)) * distance;
        return ray;
    }

    // Whether the reference surface cuts right through the tube that reaches this far either side of t. The
    // rays along the tube must all cross it alike. At an outline two layers cancel, or one runs out of the
    // tube's end.
    KERNEL_FN bool tube_is_cut(const Ray& ray, f32 t, f32 reach, f32 radius) {
        int agreed_winding = 0;
        for (int i = 0; i < 2 * RING_RAYS; ++i) {
            // The inner ring is longer, and shows that nothing ends just beyond the tube.
            const bool is_outer_ring = i < RING_RAYS;
            const f32 turns = (f32(i) + random.uniform()) / f32(RING_RAYS);
            const Ray axis = segment_around(ray, t, is_outer_ring ? reach : 2.0f * reach);
            const int winding = tracer.winding(beside(axis, turns, is_outer_ring ? radius : 0.5f * radius));
            if (winding == 0 || (i > 0 && winding != agreed_winding)) {
                return false;
            }
            agreed_winding = winding;
        }
        return true;
    }

    // Whether the source is open within the tube. A slit in it can be too narrow for `tube_is_cut` to notice.
    KERNEL_FN bool tube_meets_border(const Ray& ray, f32 t, f32 reach, const TestPoint& point) const {
        bool is_open = is_near_border(point, ray);
        for (int i = 0; i < RING_RAYS && !is_open && !job.closed; ++i) {
            const Hit hit =
                reference_hit(beside(segment_around(ray, t, reach), f32(i) / f32(RING_RAYS), point.margin));
            is_open = is_hit(hit) && is_near_border(TestPoint::at_hit(scene, hit), ray);
        }
        return is_open;
    }

    // Whether the seam's two fragments cut right through the tube around a ray through `target`. This traces
    // nothing, so it holds even where the reference surface is broken.
    KERNEL_FN bool crosses_seam(Vec3 direction, const TestPoint& target, const Seam& seam, f32 reach) const {
        if (seam.partner_tet == NONE) {
            return false;
        }
        const Affine partner_to_world =
            tet_map(posed_tet(scene, TESTED_COPY, seam.partner_tet).corners(scene));
        const Vec3 to_partner_apex = partner_to_world.origin - target.to_world.origin +
                                     transform_vector(partner_to_world, seam.partner_apex) -
                                     transform_vector(target.to_world, target.local);
        const Vec3 quad[4] = {target.to_local_point(seam.from), to_partner_apex,
                              target.to_local_point(seam.to), target.to_local_point(seam.apex)};

        // Seen along the ray, the tube must lie on the same side of all four sides of their quadrilateral.
        int side_sum = 0;
        for (int i = 0; i < 4; ++i) {
            const Vec3 across = cross(direction, quad[(i + 1) % 4] - quad[i]);
            const f32 distance = dot(quad[i], normalize_or(across, make_vec3(0.0f)));
            side_sum += int(distance > target.margin) - int(distance < -target.margin);
        }

        // Each fragment must be steep enough to cross the tube within its reach.
        const auto slope = [&](Vec3 apex) {
            return abs(
                dot(normalize_or(cross(quad[2] - quad[0], apex - quad[0]), make_vec3(0.0f)), direction));
        };
        return (side_sum == 4 || side_sum == -4) &&
               min(slope(quad[1]), slope(quad[3])) * reach > target.margin;
    }
};
