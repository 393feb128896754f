// Tetrace's own traversal of three levels: the top BVH over copies, each copy's BVH over its tets, and the
// μBVHs.
//
// A traversal advances in small steps of four kinds, each of which starts from one record, so that a GPU's
// threads can read theirs together. The order of a ray's own steps is fixed, and so is its result.
#pragma once
#include "bvh/child_group.h"
#include "bvh/trace_state.h"
#include "geom/micro_mesh.h"

// The kinds of step. The first three are taken on items, and are also the levels that hold those items.
enum Step : u32 {
    STEP_COPY,
    STEP_TET,
    STEP_TRIANGLE,
    STEP_NODE,
    STEP_NONE
};

// All three levels share one stack. A GPU keeps only its usual depth close at hand, and spills the rest.
constexpr u32 STACK_DEPTH = 3 * BVH_DEPTH;
#ifdef __CUDACC_RTC__
constexpr u32 FAST_STACK_DEPTH = 7;
#else
constexpr u32 FAST_STACK_DEPTH = STACK_DEPTH;
#endif
// It has one entry to spare, since an array cannot be empty.
using SpillStack = ChildGroup[STACK_DEPTH + 1 - FAST_STACK_DEPTH];

// Whether a box ray may measure distances otherwise than its ray does.
constexpr bool HAS_UNITS = WORLD_TETS || CURVES;

// A BVH of any level. Its items are `TopLeaf`s, `CageLeaf`s or `Fragment`s, and the last two index its
// vertices.
struct TraversedBvh {
    const BvhNode* nodes = nullptr;
    const Vec3* vertices = nullptr;
    const void* items = nullptr;
};

// The state that a traversal seldom touches. It stays in memory, so that the rest fits in registers.
struct TraversalMemory {
    ChildGroup stack[FAST_STACK_DEPTH];
    // Its ray ends at the nearest hit so far.
    RayQuery query;
    BoxRayUnits units = {};
    // The ray in the current cage's frame, for coming back to that.
    ThickLine cage_ray = {};
    // The first of the stack's entries that belongs to the current copy.
    u32 copy_stack_base = 0;

    // The μMesh that the ray is in. `first_cutout` is `NONE` if that has no alpha.
    u32 copy = 0;
    u32 tet = 0;
    u32 first_cutout = 0;
    u32 shape = 0;

    // The cage that the ray is in.
    TraversedBvh cage;
};

// A tet, a fragment or a piece of a curve that has been read from memory. A fragment has only its index and
// three corners, and a piece has its record and its control points.
struct LeafItem {
    u32 index;
    bool in_world;
    bool has_curves;
    TetCorners corners;
    MicroMesh mesh;
    u32 record[4];
};

// One ray's traversal. A driver calls `start`, and then takes the step that `next_step` names and calls
// `refill`, until `is_done`.
struct Traversal {
    TraversalMemory& memory;
    SpillStack& spill_stack;
    // The ray in the current BVH's space.
    BoxRay box_ray = {};
    // What the next step is taken on.
    Child child = {};
    MicroMeshRay mesh_ray = {};
    TraversedBvh bvh = {};
    u32 stack_size = 0;
    // The first of the stack's entries that belongs to the current BVH.
    u32 stack_base = 0;
    // The step that the current BVH's items need, or `STEP_NONE` once the traversal is done.
    Step level = STEP_NONE;

    KERNEL_FN void start(const KernelScene& scene, const RayQuery& query) {
        const Ray& ray = query.ray;
        memory.query = query;
        box_ray = BoxRay::along(ray.origin, ray.direction, 0.0f, ray.t_min, ray.t_max);
        stack_size = 0;
        enter_bvh(top_bvh(scene), STEP_COPY);
        if (!is_finite(abs(ray.origin) + abs(ray.direction))) {
            stop();
        }
    }

    KERNEL_FN bool is_done() const {
        return level == STEP_NONE;
    }

    // The next step. It may be `STEP_NONE` for now, until `refill` finds one.
    KERNEL_FN Step next_step() const {
        return child.is_empty() ? STEP_NONE : child.is_node() ? STEP_NODE : level;
    }

    // If there is no step to take, looks for one on top of the stack. That may take several calls, or end the
    // traversal.
    KERNEL_FN void refill(const KernelScene& scene) {
        if (!child.is_empty()) {
            return;
        }
        if (stack_size == 0 || is_done()) {
            stop();
            return;
        }
        if (stack_size == stack_base) {
            leave_bvh(scene);
        }

        // Pop a group, and take its next child.
        ChildGroup top;
        --stack_size;
        if (stack_size < FAST_STACK_DEPTH) {
            top = memory.stack[stack_size];
        } else {
            top = spill_stack[stack_size - FAST_STACK_DEPTH];
        }
        if (top.is_beyond(box_ray.far)) {
            return;
        }
        child = top.take();
        if (top.is_empty()) {
            return;
        }

        // Push the rest of the group back. Only one of its words has changed.
        if (stack_size < FAST_STACK_DEPTH) {
            memory.stack[stack_size].pending = top.pending;
        } else {
            spill_stack[stack_size - FAST_STACK_DEPTH].pending = top.pending;
        }
        ++stack_size;
    }

    // What the next step starts from: a `BvhNode`, a `TopLeaf`, a `CageLeaf` or a `Fragment`.
    template <class Record>
    KERNEL_FN const Record* record(Step step) const {
        // A byte for each kind of step. A GPU's compiler would make branches of comparisons.
        constexpr u32 SIZES = sizeof(TopLeaf) << 8 * STEP_COPY | sizeof(CageLeaf) << 8 * STEP_TET |
                              sizeof(Fragment) << 8 * STEP_TRIANGLE | sizeof(BvhNode) << 8 * STEP_NODE;
        const void* list = step == STEP_NODE ? bvh.nodes : bvh.items;
        const u32 size = byte_of(SIZES, step % STEP_NONE);
        return reinterpret_cast<const Record*>(static_cast<const char*>(list) + u64(child.index) * size);
    }

    // Takes a `STEP_NODE`.
    KERNEL_FN void open_node(const BvhNode& node) {
        ChildGroup others;
        child = others.open(node, box_ray);
        if (others.is_empty()) {
            return;
        }
        if (stack_size < FAST_STACK_DEPTH) {
            memory.stack[stack_size] = others;
        } else {
            spill_stack[stack_size - FAST_STACK_DEPTH] = others;
        }
        ++stack_size;
        prefetch_child(others.take());
    }

    // Takes a `STEP_COPY`.
    KERNEL_FN void enter_copy(const KernelScene& scene, const TopLeaf& leaf) {
        child.take_item();
        if (is_hidden_from(leaf.contents, memory.query.options)) {
            return;
        }
        const u32 shape = leaf.contents >> TOP_LEAF_SHAPE_SHIFT;
        const ShapeBvhs bvhs = fetch(scene.shape_bvhs + shape);
        const Ray& ray = memory.query.ray;
        const Vec3 origin = transform_by_rows(leaf.rows, ray.origin - leaf.origin);
        const Vec3 direction = transform_by_rows(leaf.rows, ray.direction);

        const TraversedBvh of_copy = {bvhs.nodes + leaf.first_node, bvhs.vertices + leaf.first_vertex,
                                      reinterpret_cast<const void*>(bvhs.items)};
        if (leaf.contents & TOP_LEAF_TETS) {
            box_ray = BoxRay::along(origin, direction, 2.0f * box_ray.pad, box_ray.near, box_ray.far);
            memory.cage_ray = box_ray;
            memory.cage = of_copy;
            enter_bvh(of_copy, STEP_TET);
        } else if (leaf.contents & TOP_LEAF_TRIANGLES) {
            if (CURVES && bvhs.has_curves) {
                const f32 scale =
                    is_deforming(scene, leaf.copy) ? width_scale(scene.deforming[leaf.copy]) : 1.0f;
                mesh_ray.enter_curves(origin, direction, scale, box_ray.near, box_ray.far, box_ray);
            } else {
                mesh_ray.enter_instance(origin, direction, box_ray.near, box_ray.far, box_ray);
            }
            enter_bvh(of_copy, STEP_TRIANGLE);
            if (HAS_UNITS) {
                memory.units = BoxRayUnits::identity();
            }
            memory.first_cutout = leaf.contents & TOP_LEAF_ALPHA ? 0 : NONE;
            memory.tet = NONE;
        }
        memory.shape = shape;
        memory.copy = leaf.copy;
        memory.copy_stack_base = stack_base;
    }

    // Reads the rest of the item for a `STEP_TET` or a `STEP_TRIANGLE`. A `Fragment` starts as a `CageLeaf`
    // does, with its corners' ids, so the threads of a GPU read the corners of both together.
    KERNEL_FN LeafItem take_item(const KernelScene& scene, const CageLeaf& record) {
        const bool is_tet = level == STEP_TET;
        LeafItem item = {};
        item.in_world =
            WORLD_TETS && (child.bits == CHILD_WORLD_TET || wants_reference(memory.query.options));
        item.has_curves = CURVES && (is_tet ? child.bits == CHILD_CURVE_TET : names_curve(record.corners[3]));
        item.index = child.take_item();
        const bool is_piece = item.has_curves && !is_tet;
        const ControlVertices control(record.corners[0], record.corners[2]);
        const auto corner = [&](int i) {
            return fetch(bvh.vertices + (is_piece ? control.ids[i] : record.corners[i]));
        };
        for (int i = 0; i < 3; ++i) {
            item.corners.at[i] = corner(i);
        }
        if (is_tet || is_piece) {
            item.corners.at[3] = corner(3);
        }
        if (is_tet) {
            item.index = record.tet;
        }
        if (is_tet && !item.has_curves) {
            item.mesh = fetch(fetch(&mesh_set(scene, item).meshes) + item.index);
        }
        for (int i = 0; CURVES && i < 4; ++i) {
            item.record[i] = record.corners[i];
        }
        return item;
    }

    // Takes a `STEP_TET`.
    KERNEL_FN void enter_tet(const KernelScene& scene, const LeafItem& tet) {
        if (tet.has_curves) {
            enter_tet_with_curves(scene, tet);
            return;
        }
        const Ray& ray = memory.query.ray;
        const f32 epsilon =
            wants_reference(memory.query.options) ? 0.0f : fetch(&scene.shapes[memory.shape].epsilon);
        BoxRayUnits units = BoxRayUnits::identity();
        prefetch(mesh_set(scene, tet).nodes + tet.mesh.first_node);
        prefetch(mesh_set(scene, tet).nodes + tet.mesh.first_node + 1);
        const bool entered = tet.in_world
                                 ? mesh_ray.enter_world_tet(tet.corners, epsilon, ray, box_ray, units)
                                 : mesh_ray.enter_instanced_tet(tet.corners, epsilon, ray, box_ray);
        if (!entered) {
            return;
        }

        const MicroMeshSet& set = mesh_set(scene, tet);
        enter_bvh({fetch(&set.nodes) + tet.mesh.first_node, fetch(&set.vertices) + tet.mesh.first_vertex,
                   fetch(&set.fragments) + tet.mesh.first_fragment},
                  STEP_TRIANGLE);
        if (HAS_UNITS) {
            memory.units = units;
        }
        memory.tet = tet.index;
        if (ALPHA_TESTS) {
            memory.first_cutout = tet.mesh.has_alpha ? tet.mesh.first_cutout : NONE;
        }
    }

    // Takes a `STEP_TRIANGLE`. Calls `on_hit(hit, clockwise)` if the ray crosses the triangle, or the piece
    // of a curve.
    template <class OnHit>
    KERNEL_FN void test_primitive(const KernelScene& scene, const LeafItem& item, OnHit on_hit) {
        if (item.has_curves) {
            test_piece(scene, item, on_hit);
        } else {
            test_triangle(item, on_hit);
        }
    }

    // Ends the ray at a crossing, if that stops it. Returns whether it does.
    KERNEL_FN bool report(const KernelScene& scene, const Hit& hit) {
        if (!stops_ray(scene, memory.query, scene.shapes[memory.shape], memory.first_cutout, hit)) {
            return false;
        }
        shorten(hit.t);
        if (memory.query.options & TRACE_ANY) {
            stop();
        }
        return true;
    }

    // Ends the ray at t, if it goes farther.
    KERNEL_FN void shorten(f32 t) {
        memory.query.ray.t_max = min(memory.query.ray.t_max, t);
        (HAS_UNITS ? memory.units : BoxRayUnits::identity()).shorten(box_ray, t);
    }

private:
    template <class OnHit>
    KERNEL_FN void test_piece(const KernelScene& scene, const LeafItem& item, OnHit on_hit) {
        const PieceOfCopy piece = {scene.shapes[memory.shape], memory.copy,    memory.tet, bvh.vertices,
                                   CurvePiece(item.record),    item.corners.at};
        Hit hit;
        if (intersect_curve(scene, memory.query, mesh_ray.curve_space, piece, hit)) {
            on_hit(hit, false);
        }
    }

    template <class OnHit>
    KERNEL_FN void test_triangle(const LeafItem& triangle, OnHit on_hit) {
        const Vec3* corners = triangle.corners.at;
        // An instanced tet's triangles may be unclipped, and count only along the ray's part in that tet.
        Ray ray = memory.query.ray;
        if (!mesh_ray.in_world()) {
            ray.t_min = box_ray.near;
            ray.t_max = box_ray.far;
        }
        TriangleHit crossing;
        if (!mesh_ray.intersect({corners[0], corners[1], corners[2]}, ray, crossing)) {
            return;
        }
        const Hit hit = {crossing.t,
                         crossing.barycentrics.x,
                         crossing.barycentrics.y,
                         memory.copy,
                         memory.tet,
                         triangle.index | (mesh_ray.in_world() ? FRAGMENT_WORLD : 0u)};
        on_hit(hit, crossing.clockwise);
    }

    KERNEL_FN void enter_tet_with_curves(const KernelScene& scene, const LeafItem& tet) {
        const Shape& shape = scene.shapes[memory.shape];
        const CurveSet& set = shape.curves;
        const CurveTet curves = fetch(fetch(&set.tets) + (tet.index - fetch(&set.first_tet)));
        const f32 scale = width_scale(scene.deforming[memory.copy]);
        if (!enter_curve_tet(curves, tet.corners, scale, memory.query.ray, mesh_ray.curve_space, box_ray,
                             memory.units)) {
            return;
        }
        mesh_ray.slack = MicroMeshRay::WITH_CURVES;
        enter_bvh({fetch(&set.nodes) + curves.first_node, fetch(&shape.positions),
                   fetch(&set.pieces) + curves.first_piece},
                  STEP_TRIANGLE);
        memory.tet = tet.index;
        if (ALPHA_TESTS) {
            memory.first_cutout = fetch(&set.has_alpha) ? 0 : NONE;
        }
    }

    KERNEL_FN static TraversedBvh top_bvh(const KernelScene& scene) {
        return {reinterpret_cast<const BvhNode*>(scene.top), nullptr, scene.top_leaves};
    }

    KERNEL_FN const MicroMeshSet& mesh_set(const KernelScene& scene, const LeafItem& tet) const {
        const Shape& shape = scene.shapes[memory.shape];
        return tet.in_world ? shape.world : shape.instanced;
    }

    KERNEL_FN void stop() {
        level = STEP_NONE;
        child.bits = 0;
    }

    KERNEL_FN void enter_bvh(const TraversedBvh& entered, Step bvh_level) {
        bvh = entered;
        level = bvh_level;
        stack_base = stack_size;
        child = Child::root();
    }

    // Goes back to the level that the top of the stack belongs to.
    KERNEL_FN void leave_bvh(const KernelScene& scene) {
        const bool to_cage = stack_size > memory.copy_stack_base;
        level = to_cage ? STEP_TET : STEP_COPY;
        stack_base = to_cage ? memory.copy_stack_base : 0;
        bvh = to_cage ? memory.cage : top_bvh(scene);
        const Ray& ray = memory.query.ray;
        box_ray = to_cage ? BoxRay{memory.cage_ray, ray.t_min, ray.t_max}
                          : BoxRay::along(ray.origin, ray.direction, 0.0f, ray.t_min, ray.t_max);
    }

    // A CPU spends much of a traversal waiting for memory, and has no other ray to turn to.
    KERNEL_FN void prefetch_child(Child later) const {
        const bool is_fragment = !later.is_node() && level == STEP_TRIANGLE;
        const void* address =
            is_fragment ? static_cast<const void*>(static_cast<const Fragment*>(bvh.items) + later.index)
                        : bvh.nodes + later.index;
        prefetch(address);
        prefetch(static_cast<const char*>(address) + sizeof(BvhNode) - 1);
    }
};
