// Refits each copy's BVH, and the top BVH over the copies, to a pose.
//
// All copies of a shape share one BVH's topology, and each has its own boxes, in its own frame. The
// only other thing that a copy stores is its cage's vertices, which give every tet's transform.
#pragma once
#include "bvh/refit.h"
#include "geom/copy.h"
#include "geom/tet.h"

// The box of one item of a deforming copy's BVH, in the copy's frame. If it is a tet, `bits` become those
// that say how it is to be traced.
KERNEL_FN Bounds copy_item_bounds(const KernelScene& scene, const UpdateJob& job, u32 copy_index, u32 item,
                                  u32& bits) {
    const DeformingCopy& copy = scene.deforming[copy_index];
    const Shape& shape = scene.shapes[copy.shape];
    const Vec3* vertices = scene.posed_vertices + copy.first_vertex;
    if (!shape.tets) {
        const Fragment* address = shape.instanced.fragments + item;
        return CURVES && shape.curves.segments ? item_bounds_with_curves(vertices, address, width_scale(copy))
                                               : fragment_bounds(vertices, address);
    }

    const CageLeaf leaf = fetch(job.leaves + item);
    const PosedTet posed = {copy, shape, leaf.tet};
    TetCorners corners = fetch_corners(vertices, leaf.corners);
    bits = posed.has_curves()                    ? CHILD_CURVE_TET
           : classify_tet(scene, posed, corners) ? CHILD_WORLD_TET
                                                 : CHILD_INSTANCED_TET;

    const Vec3 origin = copy_origin(scene, copy);
    for (Vec3& corner : corners.at) {
        corner = transpose_transform_vector(copy.rotation, corner - origin);
    }
    return tet_bounds(posed, corners, 2.0f * max_abs_component(origin));
}

// Refits one node of a deforming copy's BVH, and notes in it how each of its tets is to be traced.
// kernels/device/cuda/refit.h does the same with a thread to each child.
KERNEL_FN void refit_copy_node(const KernelScene& scene, const UpdateJob& job, u32 copy_index, BvhNode* nodes,
                               u32 index) {
    BvhNode node = nodes[index];
    const auto node_box = [&](u32 child) { return node_bounds(nodes[child]); };
    const auto item_box = [&](u32 item, u32 slot) {
        u32 bits = child_bits(node.valid, slot);
        const Bounds box = copy_item_bounds(scene, job, copy_index, item, bits);
        const u32 shift = CHILD_BITS * slot;
        node.valid = (node.valid & ~(CHILD_MASK << shift)) | (bits << shift);
        return box;
    };
    refit_node(node, node_box, item_box);
    nodes[index] = node;
}

// Gives a copy's leaf the map into the copy's frame, and returns its box in the world.
KERNEL_FN Bounds refit_top_leaf(const KernelScene& scene, TopLeaf& leaf) {
    const bool is_rigid = !is_deforming(scene, leaf.copy);
    if (is_rigid && (rigid_copy(scene, leaf.copy).flags & COPY_COLLAPSED)) {
        leaf.contents &= ~TOP_LEAF_TRIANGLES;
        return empty_bounds();
    }
    if (is_rigid) {
        leaf.contents |= TOP_LEAF_TRIANGLES;
    } else if (scene.deforming[leaf.copy].flags & COPY_COLLAPSED) {
        return empty_bounds();
    }

    // Invert the map. A deforming copy's is a rotation, whose inverse is its transpose.
    const Affine map = is_rigid ? rigid_to_world(scene, rigid_copy(scene, leaf.copy))
                                : copy_frame(scene, scene.deforming[leaf.copy]);
    const f32 volume = determinant(map);
    leaf.rows[0] = is_rigid ? cross(map.y, map.z) / volume : map.x;
    leaf.rows[1] = is_rigid ? cross(map.z, map.x) / volume : map.y;
    leaf.rows[2] = is_rigid ? cross(map.x, map.y) / volume : map.z;
    leaf.origin = map.origin;

    // The root's children bound a turned copy more tightly than the root does.
    const BvhNode root =
        fetch(scene.shape_bvhs[leaf.contents >> TOP_LEAF_SHAPE_SHIFT].nodes + leaf.first_node);
    if (is_empty(node_bounds(root))) {
        return empty_bounds();
    }
    Bounds box = empty_bounds();
    for (u32 slot = 0; slot < BVH_WIDTH; ++slot) {
        const Bounds child = child_bounds(root, slot);
        if (!is_empty(child)) {
            box = merge(box, transform_bounds(map, child));
        }
    }
    return pad_bounds(box, max_component(box.high - box.low) / 1024.0f, max_abs_component(map.origin));
}

// Refits one node of the top BVH, and the leaves that it holds. So no leaf's box need be stored.
KERNEL_FN void refit_top_node(const KernelScene& scene, const UpdateJob& job, u32 index) {
    if (job.skips_rigid && !job.nodes[index].holds_deforming) {
        return;
    }
    bool holds_deforming = false;
    const auto node_box = [&](u32 child) {
        holds_deforming |= job.nodes[child].holds_deforming != 0;
        return node_bounds(job.nodes[child]);
    };
    const auto item_box = [&](u32 item, u32) {
        TopLeaf leaf = fetch(scene.top_leaves + item);
        holds_deforming |= is_deforming(scene, leaf.copy);
        const Bounds box = refit_top_leaf(scene, leaf);
        store(scene.top_leaves + item, leaf);
        return box;
    };
    BvhNode node = fetch(job.nodes + index);
    refit_node(node, node_box, item_box);
    node.holds_deforming = u16(holds_deforming ? HOLDS_DEFORMING : 0);
    job.nodes[index] = node;
}
