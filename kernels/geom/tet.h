// A tet of a posed cage: its map, its box, and how it is traced.
//
// A tet's own space has coordinates 1 >= a >= b >= c >= 0 inside it. The corners' weights are
// (1 - a, a - b, b - c, c), so the map to the world has the edges 0-1, 1-2 and 2-3 as its columns.
//
// A tet is either *instanced*, so that rays are taken into its own space, or traced in *world space*.
#pragma once
#include "geom/curve.h"
#include "util/atomic.h"
#include "util/bounds.h"

// The positions of a tet's corners.
struct TetCorners {
    Vec3 at[4];
};

KERNEL_FN TetCorners fetch_corners(const Vec3* vertices, const u32 (&ids)[4]) {
    return {{fetch(vertices + ids[0]), fetch(vertices + ids[1]), fetch(vertices + ids[2]),
             fetch(vertices + ids[3])}};
}

KERNEL_FN Bounds corner_bounds(const TetCorners& corners) {
    const Vec3* at = corners.at;
    return {min(min(at[0], at[1]), min(at[2], at[3])), max(max(at[0], at[1]), max(at[2], at[3]))};
}

// The map from the tet's own space to that of its corners.
KERNEL_FN Affine tet_map(const TetCorners& corners) {
    const Vec3* at = corners.at;
    return {at[1] - at[0], at[2] - at[1], at[3] - at[2], at[0]};
}

// The longest side of the box around the unit cube of the tet's own space, once it is mapped.
KERNEL_FN f32 tet_size(const Affine& map) {
    return max_component(abs(map.x) + abs(map.y) + abs(map.z));
}

// The least of the corners' weights at a point of the tet's own space. It is negative outside the tet.
KERNEL_FN f32 least_corner_weight(Vec3 local) {
    return min(min(1.0f - local.x, local.x - local.y), min(local.y - local.z, local.z));
}

// Clips a line in the tet's own space to where no corner's weight is below `-margin`. Returns false if
// nothing is left. A tet fills a sixth of its voxel, so this spares about half of the μBVHs that boxes alone
// would enter.
KERNEL_FN bool clip_to_tet(Vec3 origin, Vec3 direction, f32 margin, f32& near, f32& far) {
    const auto clip = [&](f32 weight, f32 rate) {
        const f32 t = -(weight + margin) / safe_divisor(rate);
        const bool leaving = rate < -LEAST_DIVISOR;
        near = max(near, leaving ? near : t);
        far = min(far, leaving ? t : far);
    };
    clip(1.0f - origin.x, -direction.x);
    clip(origin.x - origin.y, direction.x - direction.y);
    clip(origin.y - origin.z, direction.y - direction.z);
    clip(origin.z, direction.z);
    return near <= far;
}

// One tet of one copy.
struct PosedTet {
    const DeformingCopy& copy;
    const Shape& shape;
    u32 index;

    KERNEL_FN Tet tet() const {
        return fetch(shape.tets + index);
    }

    KERNEL_FN bool has_curves() const {
        return CURVES && index >= shape.curves.first_tet;
    }

    KERNEL_FN const CurveTet& curves() const {
        return shape.curves.tets[index - shape.curves.first_tet];
    }

    // The corners in the world.
    KERNEL_FN TetCorners corners(const KernelScene& scene) const {
        return fetch_corners(scene.posed_vertices + copy.first_vertex, tet().corners);
    }

    // The map from the tet's own space to the asset at rest.
    KERNEL_FN Affine rest_map() const {
        return tet_map(fetch_corners(shape.cage_vertices, tet().corners));
    }
};

KERNEL_FN PosedTet posed_tet(const KernelScene& scene, u32 copy, u32 tet) {
    return {scene.deforming[copy], scene.shapes[scene.deforming[copy].shape], tet};
}

// The box around a tet's curves in the space of its corners. They keep their widths however it is squashed.
NOINLINE_FN Bounds curve_tet_bounds(const CurveTet& curves, TetCorners corners, f32 scale) {
    const Bounds in_frame = {-curves.half_size, curves.half_size};
    const Bounds of_frame = transform_bounds(compose(tet_map(corners), curves.frame_to_tet), in_frame);
    const Bounds tet = corner_bounds(corners);
    const Vec3 growth = (tet.high - tet.low) * (3.0f * max(curves.overhang, 0.0f));
    const Vec3 radius = make_vec3(curves.greatest_radius * scale);
    return {max(of_frame.low, tet.low - growth) - radius, min(of_frame.high, tet.high + growth) + radius};
}

// The μMesh's box in the space of the corners, cut by the box of the tet grown by its overlap.
KERNEL_FN Bounds tet_bounds(const PosedTet& posed, const TetCorners& corners, f32 camera_distance = 0.0f) {
    const Affine map = tet_map(corners);
    if (!is_finite(abs(map.x) + abs(map.y) + abs(map.z) + abs(map.origin))) {
        return empty_bounds();
    }
    if (posed.has_curves()) {
        const Bounds box = curve_tet_bounds(posed.curves(), corners, width_scale(posed.copy));
        return tet_size(map) > 0.0f ? pad_bounds(box, tet_size(map), camera_distance) : empty_bounds();
    }
    const MicroMesh* meshes = posed.shape.strict ? posed.shape.world.meshes : posed.shape.instanced.meshes;
    const Bounds mesh = transform_bounds(map, fetch(meshes + posed.index).bounds);
    const Bounds tet = corner_bounds(corners);
    const Vec3 growth = (tet.high - tet.low) * (3.0f * posed.shape.epsilon);
    const Bounds common = {max(mesh.low, tet.low - growth), min(mesh.high, tet.high + growth)};
    return pad_bounds(common, tet_size(map), camera_distance);
}

// Inverting a tet's map magnifies rounding by its shear: the volume that its edges could span, over
// the volume that they do. Past this, overlapping fragments part enough to let a slanting ray through.
constexpr f32 MAX_SHEAR = 2.0f;

// Whether rays can be taken into this tet's space: it is far from flat, and its overlap is wider
// than the rounding at its distance from the camera.
KERNEL_FN bool can_instance(const Affine& map, f32 epsilon) {
    const f32 size = tet_size(map);
    if (!(size > 1e-10f && size < 1e10f)) {
        return false;
    }

    // Measure the tet at unit size.
    const Vec3 x = map.x / size;
    const Vec3 y = map.y / size;
    const Vec3 z = map.z / size;
    const Vec3 yz = cross(y, z);
    const Vec3 zx = cross(z, x);
    const Vec3 xy = cross(x, y);
    const f32 volume = abs(dot(x, yz));
    const f32 shear =
        safe_sqrt(length_squared(x) * length_squared(y) * length_squared(z)) / max(volume, 1e-30f);
    const f32 widest_face = safe_sqrt(max(max(length_squared(yz), length_squared(yz - zx)),
                                          max(length_squared(zx - xy), length_squared(xy))));

    // The overlap is thinnest over the widest face, where the tet's height is the volume over that face.
    const f32 rounding = f32(SEAM_STEPS) * F32_STEP * (max_abs_component(map.origin) / size + 1.0f) * shear;
    return shear < MAX_SHEAR && epsilon * volume > rounding * widest_face && volume > 1e-12f;
}

// Returns whether this pose traces a tet of triangles in world space. If so, it asks the host for the
// fragments that this needs.
KERNEL_FN bool classify_tet(const KernelScene& scene, const PosedTet& posed, const TetCorners& corners) {
    const bool in_world = posed.shape.strict || !can_instance(tet_map(corners), posed.shape.derived_epsilon);
    if (in_world) {
        raise_flag(scene.wants_world[posed.copy.shape]);
    }
    return in_world;
}
