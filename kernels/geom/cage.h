// Poses cages, and describes a posed tet.
//
// A tet's own space has coordinates 1 >= a >= b >= c >= 0 inside it. The corners' weights are
// (1 - a, a - b, b - c, c), so the map to the world has the edges 0-1, 1-2 and 2-3 as its columns.
#pragma once
#include "deform/motion.h"
#include "deform/wind.h"

struct Corners {
    Vec3 at[4];
};

KERNEL_FN Corners gather(const Vec3* vertices, const u32 (&ids)[4]) {
    return {{fetch(vertices + ids[0]), fetch(vertices + ids[1]), fetch(vertices + ids[2]), fetch(vertices + ids[3])}};
}

KERNEL_FN Affine tet_map(const Corners& c) {
    return {c.at[1] - c.at[0], c.at[2] - c.at[1], c.at[3] - c.at[2], c.at[0]};
}

KERNEL_FN f32 tet_size(const Affine& map) {
    return largest(absolute(map.x) + absolute(map.y) + absolute(map.z));
}

// One tet of one copy.
struct PosedTet {
    const DeformingCopy& copy;
    const Shape& shape;
    u32 index;
    KERNEL_FN Tet tet() const { return fetch(shape.tets + index); }
    KERNEL_FN Corners corners(const KernelScene& scene) const { return gather(scene.posed_vertices + copy.first_vertex, tet().corners); }
    KERNEL_FN Affine rest_map() const { return tet_map(gather(shape.cage_vertices, tet().corners)); }
};

KERNEL_FN PosedTet posed_tet(const KernelScene& scene, u32 copy, u32 tet) {
    return {scene.deforming[copy], scene.shapes[scene.deforming[copy].shape], tet};
}

KERNEL_FN Vec3 copy_origin(const KernelScene& scene, const DeformingCopy& copy) {
    return {f32(copy.position[0] - scene.origin[0]), f32(copy.position[1] - scene.origin[1]), f32(copy.position[2] - scene.origin[2])};
}

// From the copy's frame to the world.
KERNEL_FN Affine copy_frame(const KernelScene& scene, const DeformingCopy& copy) {
    return {copy.rotation.x, copy.rotation.y, copy.rotation.z, copy_origin(scene, copy)};
}

// Takes a posed point of the asset to its offset from the copy's origin.
KERNEL_FN Vec3 place_and_sway(const DeformingCopy& copy, const Shape& shape, const WindPhases& phases, Vec3 point, f32 ripple) {
    const Vec3 offset = map_vector(copy.linear, point);
    if (!is_windy(copy.wind)) return offset;
    return offset + wind_displacement(copy.wind, phases, offset, (point.y - shape.base) / shape.height, ripple);
}

KERNEL_FN void pose_vertex(const KernelScene& scene, u32 copy_index, u32 vertex) {
    const DeformingCopy& copy = scene.deforming[copy_index];
    const Shape& shape = scene.shapes[copy.shape];
    Vec3 point = moved_point(scene, copy, shape.cage_binding, vertex, shape.cage_vertices[vertex]);
    const Vec3 offset = place_and_sway(copy, shape, scene.wind_phases[copy_index], point, shape.ripple);
    if (shape.tets) point = copy_origin(scene, copy) + offset;
    else point = turn_back(copy.rotation, offset);
    scene.posed_vertices[copy.first_vertex + vertex] = point;
}

// Inverting a tet's map magnifies rounding by its shear: the volume that its edges could span, over
// the volume that they do. Past this, overlapping fragments part enough to let a slanting ray through.
constexpr f32 MAX_SHEAR = 2.0f;

// Whether rays can be taken into this tet's space: it is far from flat, and its overlap is wider
// than the rounding at its distance from the camera.
KERNEL_FN bool can_instance(const Affine& map, f32 epsilon) {
    const f32 size = tet_size(map);
    if (!(size > 1e-10f && size < 1e10f)) return false;
    const Vec3 x = map.x / size, y = map.y / size, z = map.z / size;
    const Vec3 a = cross(y, z), b = cross(z, x), c = cross(x, y);
    const f32 volume = absolute(dot(x, a));
    const f32 shear = root(dot(x, x) * dot(y, y) * dot(z, z)) / greater(volume, 1e-30f);
    const f32 widest_face = root(greater(greater(dot(a, a), dot(a - b, a - b)), greater(dot(b - c, b - c), dot(c, c))));
    const f32 rounding = f32(SEAM_STEPS) * STEP * (magnitude(map.origin) / size + 1.0f) * shear;
    return shear < MAX_SHEAR && epsilon * volume > rounding * widest_face && volume > 1e-12f;
}

// The μMesh's box in the space of the corners, cut by the box of the tet grown by its overlap.
KERNEL_FN Bounds tet_bounds(const PosedTet& posed, const Corners& c, f32 reach = 0.0f) {
    const Affine map = tet_map(c);
    if (!is_finite(absolute(map.x) + absolute(map.y) + absolute(map.z) + absolute(map.origin))) return empty_bounds();
    const MicroMesh* meshes = posed.shape.strict ? posed.shape.world.meshes : posed.shape.instanced.meshes;
    const Bounds mesh = map_bounds(map, fetch(meshes + posed.index).bounds);
    const Vec3 low = lesser(lesser(c.at[0], c.at[1]), lesser(c.at[2], c.at[3]));
    const Vec3 high = greater(greater(c.at[0], c.at[1]), greater(c.at[2], c.at[3]));
    const Vec3 growth = (high - low) * (3.0f * posed.shape.epsilon);
    return padded({greater(mesh.low, low - growth), lesser(mesh.high, high + growth)}, tet_size(map), reach);
}

// Whether this frame traces the tet in world space. If so, it asks for the fragments that this needs.
KERNEL_FN bool classify_tet(const KernelScene& scene, const PosedTet& posed, const Corners& corners) {
    const bool world = posed.shape.strict || !can_instance(tet_map(corners), posed.shape.derived_epsilon);
    if (world) raise_flag(scene.wants_world[posed.copy.shape]);
    return world;
}
