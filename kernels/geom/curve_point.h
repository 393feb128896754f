// Follows a hit on a curve to its place and its directions in the world.
#pragma once
#include "geom/curve.h"
#include "geom/hit.h"
#include "geom/tet.h"

// What a point of a curve has that a point of a triangle lacks. Directions are in the world, of unit length.
struct CurvePoint {
    // From the root towards the tip.
    Vec3 tangent;
    // Outward from a tube or a sphere, or a ribbon's own.
    Vec3 normal;
    // From -1 to 1 over a ribbon's width.
    f32 across;
    // In the world.
    f32 radius;
    // The last of the `ControlVertices`, and its weight. The others stand in for a triangle's corners.
    u32 last_vertex;
    f32 last_weight;
    u32 strand;
    bool is_sphere;
    bool is_ribbon;
};

// A hit on a curve, as `SurfacePoint` takes it.
struct PlacedCurvePoint {
    CurvePoint curve;
    // The map from the space of the vertices, and the point of the centre line there.
    Affine to_world;
    Vec3 centre;
    // From there to the hit, in the world.
    Vec3 offset;
    // The weights of the second and third of the `ControlVertices`.
    Vec2 weights;

    KERNEL_FN PlacedCurvePoint(const KernelScene& scene, const Hit& hit, const HitFragment& fragment) {
        const Shape& shape = *fragment.shape;
        const CurveSegment segment = named_segment(shape, hit.fragment);
        const Cubic<Vec3> line = curve_through(fragment.vertices, segment.first_vertex, segment.kind);
        const f32 radius = segment_radius(segment, hit.fragment).at(hit.u);
        centre = line.at(hit.u);

        // Only a rigid copy's curves are stretched as its vertices are.
        const bool is_rigid = !is_deforming(scene, hit.copy);
        const f32 scale = is_rigid ? 1.0f : width_scale(scene.deforming[hit.copy]);
        if (hit.tet != NONE) {
            const PosedTet posed = posed_tet(scene, hit.copy, hit.tet);
            to_world = compose(tet_map(posed.corners(scene)), fetch(&posed.curves().to_tet));
        } else if (is_rigid) {
            to_world = rigid_to_world(scene, rigid_copy(scene, hit.copy));
        } else {
            to_world = copy_frame(scene, scene.deforming[hit.copy]);
        }

        curve.is_sphere = (segment.kind & SEGMENT_BASIS_BITS) == SEGMENT_POINT;
        curve.is_ribbon = segment.kind & SEGMENT_RIBBON;
        curve.across = curve.is_ribbon ? hit.v : 0.0f;
        curve.strand = segment.strand;
        const Vec3 heading = transform_vector(to_world, curve_heading(line, hit.u));
        if (curve.is_ribbon) {
            const Vec3* normals = ribbon_normals(scene, shape, hit.copy, hit.tet);
            const Vec3 side =
                ribbon_side(line, curve_through(normals, segment.first_vertex, segment.kind), hit.u);
            const Vec3 to_edge =
                transform_vector(to_world, side * (hit.tet != NONE ? radius : radius * scale));
            offset = to_edge * hit.v;
            curve.normal = normalize_or(cross(heading, to_edge), {0.0f, 1.0f, 0.0f});
            curve.radius = length(to_edge);
        } else {
            const Vec3 outward = unpack_normal(hit.v);
            const bool is_in_world = hit.tet != NONE;
            offset = (is_in_world ? outward : transform_vector(to_world, outward)) * (radius * scale);
            const Vec3 mapped = transform_normal(to_world, outward);
            curve.normal = is_in_world
                               ? outward
                               : normalize_or(determinant(to_world) < 0.0f ? -mapped : mapped, outward);
            curve.radius = length(offset);
            offset = is_widened(hit.fragment) ? offset * WIDENED_DEPTH : offset;
        }
        curve.tangent = normalize_or(heading, Basis(curve.normal).x);

        // A control vertex's weight is the curve through a one there and zeros elsewhere.
        const Vec3 later_weights = Cubic<Vec3>::of(segment.kind, {0.0f, 0.0f, 0.0f}, {1.0f, 0.0f, 0.0f},
                                                   {0.0f, 1.0f, 0.0f}, {0.0f, 0.0f, 1.0f})
                                       .at(hit.u);
        weights = {later_weights.x, later_weights.y};
        curve.last_weight = later_weights.z;
        curve.last_vertex = ControlVertices(segment.first_vertex, segment.kind).ids[3];
    }
};
