// Takes a walker along its line and stands it on its ground. `Walk` and `Ground` in src/scene are its twins
// on the host.
#pragma once
#include "deform/clip.h"

// Grows each triangle in barycentric coordinates, so that a point on an edge is in both, however it rounds.
constexpr f64 GROUND_EDGE_SLACK = 1e-9;
// The most levels of a ground's BVH, each of which halves a 32-bit count of triangles.
constexpr u32 GROUND_LEVELS = 32;

// A node of a ground's BVH, with the triangles under it.
struct GroundSubtree {
    u32 node, first, count;

    KERNEL_FN static GroundSubtree whole(const Ground& ground) {
        return {0, 0, u32(ground.triangle_count)};
    }

    KERNEL_FN bool is_leaf() const {
        return count <= GROUND_LEAF_TRIANGLES;
    }

    KERNEL_FN GroundSubtree low() const {
        return {2 * node + 1, first, count / 2};
    }

    KERNEL_FN GroundSubtree high() const {
        return {2 * node + 2, first + count / 2, count - count / 2};
    }

    // Whether it has nothing within `reach` of a point, along X and Z.
    KERNEL_FN bool misses(const Ground& ground, PreciseVec3 point, f64 reach) const {
        const GroundNode box = fetch(ground.nodes + node);
        return point.x + reach < box.low[0] || point.z + reach < box.low[1] ||
               point.x - reach > box.high[0] || point.z - reach > box.high[1];
    }

    // A subtree that has all of this one's triangles within `reach` of a point.
    KERNEL_FN GroundSubtree around(const Ground& ground, PreciseVec3 point, f64 reach) const {
        GroundSubtree tree = *this;
        while (!tree.is_leaf()) {
            const bool misses_low = tree.low().misses(ground, point, reach);
            if (!misses_low && !tree.high().misses(ground, point, reach)) {
                break;
            }
            tree = misses_low ? tree.high() : tree.low();
        }
        return tree;
    }
};

// The topmost surface that the vertical line through a point has met so far.
struct GroundProbe {
    PreciseVec3 point;
    bool has_hit;
    f64 height;
    // It points upwards, and may have any length.
    PreciseVec3 normal;

    // Of surfaces that are equally high, it keeps the last.
    KERNEL_FN void intersect(const GroundTriangle& triangle) {
        const PreciseVec3 a = vector_at(triangle.corners);
        const PreciseVec3 edge_ab = vector_at(triangle.corners + 3) - a;
        const PreciseVec3 edge_ac = vector_at(triangle.corners + 6) - a;
        const PreciseVec3 offset = point - a;

        // The barycentric coordinates of `b` and `c`. A vertical triangle has no area from above, and so
        // fails the test.
        const PreciseVec3 area = edge_ab.cross(edge_ac);
        const f64 u = offset.cross(edge_ac).y / area.y;
        const f64 v = edge_ab.cross(offset).y / area.y;
        if (!(u >= -GROUND_EDGE_SLACK && v >= -GROUND_EDGE_SLACK && u + v <= 1.0 + GROUND_EDGE_SLACK)) {
            return;
        }

        const f64 hit_height = a.y + exact_mul(u, edge_ab.y) + exact_mul(v, edge_ac.y);
        if (!has_hit || hit_height >= height) {
            has_hit = true;
            height = hit_height;
            normal = area * (area.y < 0.0 ? -1.0 : 1.0);
        }
    }

    KERNEL_FN void search(const Ground& ground, GroundSubtree tree) {
        GroundSubtree pending[GROUND_LEVELS];
        u32 pending_count = 0;
        while (true) {
            tree = tree.around(ground, point, 0.0);
            if (!tree.is_leaf()) {
                pending[pending_count++] = tree.high();
                tree = tree.low();
                continue;
            }
            const u32 count = tree.misses(ground, point, 0.0) ? 0 : tree.count;
            for (u32 index = tree.first; index < tree.first + count; ++index) {
                intersect(ground.triangles[index]);
            }
            if (pending_count == 0) {
                return;
            }
            tree = pending[--pending_count];
        }
    }
};

// Lifts and tilts a transform that was made for level ground at height zero, so that it stands on the real
// one.
KERNEL_FN PreciseAffine settle(const Travel& travel, const Walker& walker, const PreciseAffine& transform) {
    const PreciseVec3 up = {0.0, 1.0, 0.0};
    GroundProbe probe = {column(transform, 3), false, walker.start_height, up};
    const Ground& ground = travel.grounds[walker.ground];
    probe.search(ground, GroundSubtree::whole(ground));

    // The full lean is the shortest arc from upright to the normal.
    const PreciseVec3 normal = probe.normal.normalized_or(up);
    const PreciseVec4 full_lean = PreciseVec4{normal.z, 0.0, -normal.x, 1.0 + normal.y}.as_rotation();
    const PreciseVec4 lean = slerp(no_rotation(), full_lean, walker.align).as_rotation();
    return with_origin(rotation_map(lean) * transform, probe.point + up * probe.height);
}

// The seconds of root motion that a walker's clip shows by itself. The clip stays in its frame's cycle for
// the whole shutter.
KERNEL_FN f64 time_in_cycle(const KernelScene& scene, const Walker& walker) {
    const f64 cycle = walker.root_motion_cycle;
    if (!(cycle > 0.0)) {
        return 0.0;
    }
    const f64 cycles = (scene.frame_time * walker.speed + walker.time_offset) / cycle;
    const f64 since = scene.time * walker.speed + walker.time_offset - whole_loops(cycles) * cycle;
    return since < 0.0 ? 0.0 : since > cycle ? cycle : since;
}

KERNEL_FN PreciseAffine walker_transform(const KernelScene& scene, const Travel& travel,
                                         const Walker& walker) {
    const PreciseVec3 velocity = vector_at(walker.velocity);
    const PreciseVec3 position = transform_point(walker.start, velocity * walker.speed * scene.time);
    PreciseAffine transform = with_origin(walker.start, position);
    if (walker.ground != NONE) {
        transform = settle(travel, walker, transform);
    }
    // The part that the clip shows by itself is taken out again, so that it does not count twice.
    return with_origin(transform, transform_point(transform, velocity * -time_in_cycle(scene, walker)));
}
