// The tracer of the `optix` back end, and the programs that OptiX runs during its traversal.
// bvh/trace_state.h says what a tracer offers.
//
// The including file defines `Job`, the second half of the launch parameters.
#pragma once
#include "bvh/child_group.h"
#include "bvh/trace_state.h"
#include "device/optix/calls.h"
#include "geom/micro_mesh.h"
#include "splat/buffer.h"

// The launch parameters, which the host finds by the name `launch`.
struct Launch {
    KernelScene scene;
    Job job;
};

extern "C" {
__constant__ Launch launch;
}

// The payload's words.
constexpr u32 PAYLOAD_OPTIONS = 0;
constexpr u32 PAYLOAD_SEED = 1;
// A ray that counts crossings needs no seed, and keeps its count there.
constexpr u32 PAYLOAD_WINDING = 1;
// Two words hold the address of the ray's `SplatBuffer`, or null.
constexpr u32 PAYLOAD_SPLATS = 2;

// A hit's attributes. A built-in triangle has only the first two.
constexpr u32 ATTRIBUTE_U = 0;
constexpr u32 ATTRIBUTE_V = 1;
constexpr u32 ATTRIBUTE_FRAGMENT = 2;

// Where the current ray gathers its splats, or null if it gathers none.
KERNEL_FN SplatBuffer* payload_splats() {
    if constexpr (SPLATS) {
        const u64 high = optix::payload(PAYLOAD_SPLATS + 1);
        const u64 low = optix::payload(PAYLOAD_SPLATS);
        return reinterpret_cast<SplatBuffer*>((high << 32) | low);
    } else {
        return nullptr;
    }
}

// Makes a hit on an instance. Their ids count over all the scene's tets, and then over its copies.
KERNEL_FN Hit hit_on_instance(u32 id, f32 t, Vec2 barycentrics, u32 fragment) {
    const KernelScene& scene = launch.scene;
    if (id >= scene.tet_count) {
        return {t, barycentrics.x, barycentrics.y, id - scene.tet_count, NONE, fragment};
    }
    const u32 copy = scene.tet_owners[id];
    return {t, barycentrics.x, barycentrics.y, copy, id - scene.deforming[copy].first_tet, fragment};
}

// Traces rays with OptiX, through the scene in `launch`.
struct OptixTracer {
    KERNEL_FN Hit trace(const RayQuery& query) const {
        return traverse(query, nullptr);
    }

    // The hit may be a splat's, but only one that is beyond all those in the buffer.
    KERNEL_FN Hit gather_splats(const RayQuery& query, SplatBuffer& splats) const {
        return traverse(query, &splats);
    }

    KERNEL_FN int winding(const Ray& ray) const {
        return int(optix::traverse(launch.scene.top, ray, MASK_REFERENCE, optix::RAY_FLAG_NO_ANY_HIT,
                                   TRACE_REFERENCE | TRACE_WINDING, 0));
    }

private:
    KERNEL_FN static Hit traverse(const RayQuery& query, SplatBuffer* splats) {
        const u32 options = query.options;
        const u32 flags = (options & TRACE_ANY ? optix::RAY_FLAG_END_ON_FIRST_HIT : 0u) |
                          (options & TRACE_SOLID ? optix::RAY_FLAG_NO_ANY_HIT : 0u);
        const u32 kind = ray_kind(options);
        const u32 mask = options & TRACE_REFERENCE ? MASK_REFERENCE : kind ? kind : MASK_RENDERED;
        optix::traverse(launch.scene.top, query.ray, mask, flags, options, query.seed,
                        reinterpret_cast<u64>(splats));

        Hit hit = no_hit();
        if (!optix::is_hit()) {
            return hit;
        }
        // For `TRACE_ANY` it is enough to name any copy.
        hit.copy = 0;
        if ((options & (TRACE_ANY | TRACE_NAMED)) == TRACE_ANY) {
            return hit;
        }

        u32 id = optix::hit_instance_id();
        u32 fragment = optix::hit_primitive();
        if (optix::hit_kind() == optix::CUSTOM_HIT_KIND) {
            // Where instances' ids count tets, so do their primitives. Any other is one of a mesh's items.
            id += !CURVES || id < launch.scene.tet_count ? fragment : 0;
            fragment = optix::hit_attribute(ATTRIBUTE_FRAGMENT);
        }
        const f32 t = optix::hit_t();
        const f32 u = uint_as_float(optix::hit_attribute(ATTRIBUTE_U));
        const f32 v = uint_as_float(optix::hit_attribute(ATTRIBUTE_V));
        return hit_on_instance(id, t, {u, v}, fragment);
    }
};

// Gathers splats and tests alpha, on built-in triangles.
extern "C" __global__ void __anyhit__alpha() {
    const Ray ray = optix::world_ray();
    const Hit hit =
        hit_on_instance(optix::instance_id(), ray.t_max, optix::triangle_barycentrics(), optix::primitive());
    SplatBuffer* splats = payload_splats();
    bool accepted;
    if (splats && splats->add_if_splat(launch.scene, hit)) {
        // Only a hit that is accepted can shorten the ray, so a splat is accepted once it is too far for the
        // buffer.
        accepted = hit.t > splats->t_max();
    } else {
        accepted = cell_stops_ray(launch.scene, cutout_cell(launch.scene, hit), hit, ray.direction,
                                  optix::payload(PAYLOAD_SEED));
    }
    if (!accepted) {
        optix::ignore_intersection();
    }
}

// Intersects a piece of one of a copy's curves, whose control points are among these vertices.
KERNEL_FN bool intersect_piece(const Hit& on, const Shape& shape, const Vec3* vertices, const Fragment& item,
                               const RayQuery& query, const CurveRay& space, Hit& hit) {
    const CurvePiece piece(item);
    const TetCorners control = fetch_corners(vertices, ControlVertices(piece.first_vertex, piece.kind).ids);
    return intersect_curve(launch.scene, query, space, {shape, on.copy, on.tet, vertices, piece, control.at},
                           hit);
}

KERNEL_FN void report_hit(const Hit& hit) {
    optix::report_intersection(hit.t, float_as_uint(hit.u), float_as_uint(hit.v), hit.fragment);
}

// Intersects one item of a mesh that has curves and no cage: a triangle, or a piece of a curve.
extern "C" __global__ void __intersection__item() {
    if constexpr (CURVES) {
        const KernelScene& scene = launch.scene;
        const RayQuery query = {optix::world_ray(), optix::payload(PAYLOAD_OPTIONS),
                                optix::payload(PAYLOAD_SEED)};
        const Hit on_copy = hit_on_instance(optix::instance_id(), 0.0f, {}, 0);
        const Shape& shape = copy_shape(scene, on_copy.copy);
        const bool is_exact = is_deforming(scene, on_copy.copy);
        const Vec3* vertices =
            is_exact ? scene.posed_vertices + scene.deforming[on_copy.copy].first_vertex : shape.positions;
        const CurveRay space = CurveRay::along(
            {optix::object_origin_x(), optix::object_origin_y(), optix::object_origin_z()},
            {optix::object_direction_x(), optix::object_direction_y(), optix::object_direction_z()},
            is_exact ? width_scale(scene.deforming[on_copy.copy]) : 1.0f);

        const Fragment item = fetch(shape.instanced.fragments + optix::primitive());
        Hit hit;
        if (names_curve(item.source)) {
            if (!intersect_piece(on_copy, shape, vertices, item, query, space, hit)) {
                return;
            }
        } else {
            const auto corner = [&](int i) { return space.project(fetch(vertices + item.corners[i])); };
            TriangleHit crossing;
            if (!intersect_triangle(corner(0), corner(1), corner(2), query.ray.t_min, query.ray.t_max,
                                    crossing)) {
                return;
            }
            hit = {crossing.t, crossing.barycentrics.x, crossing.barycentrics.y, on_copy.copy,
                   NONE,       optix::primitive()};
        }
        if (stops_ray(scene, query, shape, shape.instanced.meshes[0].has_alpha ? 0 : NONE, hit)) {
            report_hit(hit);
        }
    }
}

// Intersects a tet that carries curves.
KERNEL_FN void intersect_curve_tet(const Hit& on_tet, const PosedTet& posed, RayQuery query) {
    const KernelScene& scene = launch.scene;
    const CurveSet& set = posed.shape.curves;
    const CurveTet curves = fetch(&posed.curves());
    CurveRay space;
    BoxRay box_ray;
    BoxRayUnits units;
    if (!enter_curve_tet(curves, posed.corners(scene), width_scale(posed.copy), query.ray, space, box_ray,
                         units)) {
        return;
    }
    Hit nearest = no_hit();
    traverse_bvh(set.nodes + curves.first_node, box_ray, [&](u32 index) {
        const Fragment item = fetch(set.pieces + curves.first_piece + index);
        Hit hit;
        if (!intersect_piece(on_tet, posed.shape, posed.shape.positions, item, query, space, hit) ||
            !stops_ray(scene, query, posed.shape, set.has_alpha ? 0 : NONE, hit)) {
            return false;
        }
        nearest = hit;
        query.ray.t_max = hit.t;
        units.shorten(box_ray, hit.t);
        return bool(query.options & TRACE_ANY);
    });
    if (is_hit(nearest)) {
        report_hit(nearest);
    }
}

// Intersects a world-space tet, by traversing its μBVH as the other back ends do.
extern "C" __global__ void __intersection__tet() {
    const KernelScene& scene = launch.scene;
    RayQuery query = {optix::world_ray(), optix::payload(PAYLOAD_OPTIONS), optix::payload(PAYLOAD_SEED)};

    // The tet is either an instance of one box, or a primitive of the instance numbered zero.
    const Hit on_tet = hit_on_instance(optix::instance_id() + optix::primitive(), 0.0f, {}, 0);
    const PosedTet posed = posed_tet(scene, on_tet.copy, on_tet.tet);
    if (is_hidden_from(posed.copy.flags, query.options)) {
        return;
    }

    if (posed.has_curves()) {
        intersect_curve_tet(on_tet, posed, query);
        return;
    }

    // Enter it.
    MicroMeshRay mesh_ray;
    BoxRay box_ray;
    BoxRayUnits units;
    const TetCorners corners = posed.corners(scene);
    const f32 epsilon = query.options & TRACE_REFERENCE ? 0.0f : posed.shape.epsilon;
    if (!mesh_ray.enter_world_tet(corners, epsilon, query.ray, box_ray, units)) {
        return;
    }

    // Find its nearest fragment that stops the ray.
    const MicroMeshSet& set = posed.shape.world;
    const MicroMesh mesh = fetch(set.meshes + on_tet.tet);
    const Vec3* vertices = set.vertices + mesh.first_vertex;
    SplatBuffer* splats = payload_splats();
    Hit nearest = no_hit();
    int winding = 0;
    traverse_bvh(set.nodes + mesh.first_node, box_ray, [&](u32 index) {
        const Fragment fragment = fetch(set.fragments + mesh.first_fragment + index);
        const Vec3 local[3] = {fetch(vertices + fragment.corners[0]), fetch(vertices + fragment.corners[1]),
                               fetch(vertices + fragment.corners[2])};
        TriangleHit crossing;
        if (!mesh_ray.intersect(local, query.ray, crossing)) {
            return false;
        }

        const Hit hit = {crossing.t, crossing.barycentrics.x, crossing.barycentrics.y, on_tet.copy,
                         on_tet.tet, index | FRAGMENT_WORLD};
        if (query.options & TRACE_WINDING) {
            winding += crossing.clockwise ? 1 : -1;
            return false;
        }
        const bool is_splat = splats && splats->add_if_splat(scene, hit);
        const u32 first_cutout = mesh.has_alpha ? mesh.first_cutout : NONE;
        if (!(is_splat ? hit.t > splats->t_max() : stops_ray(scene, query, posed.shape, first_cutout, hit))) {
            return false;
        }
        nearest = hit;
        query.ray.t_max = hit.t;
        units.shorten(box_ray, crossing.t);
        return bool(query.options & TRACE_ANY);
    });

    // Tell OptiX. For a ray that counts crossings, `query.seed` holds the count from before this tet.
    if (winding != 0) {
        optix::set_payload(PAYLOAD_WINDING, query.seed + u32(winding));
    }
    if (is_hit(nearest)) {
        report_hit(nearest);
    }
}
