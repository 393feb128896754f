// A frame's update: moves the cages and, for Tetrace's own traversal, refits the trees from the leaves up.
//
// All copies of a shape share one tree's topology, and each has its own boxes, in its own frame. The
// only other thing that a copy stores is its cage's vertices, which give every tet's transform.
#pragma once
#include "bvh/refit.h"
#include "geom/site.h"

// A tet has one of its child's bits. It tells how the tet is traced.
constexpr u32 CHILD_INSTANCED_TET = 1, CHILD_WORLD_TET = 2;

KERNEL_FN void fit_copy_node(const KernelScene& scene, const UpdateJob& job, u32 copy_index, BvhNode* tree, u32 index) {
    const DeformingCopy& copy = scene.deforming[copy_index];
    const Shape& shape = scene.shapes[copy.shape];
    const Vec3* vertices = scene.posed_vertices + copy.first_vertex;
    const Vec3 origin = copy_origin(scene, copy);
    BvhNode node = fetch(tree + index);
    const auto of_node = [&](u32 child) { return node_bounds(fetch(tree + child)); };
    const auto of_item = [&](u32 item, int child) {
        if (!shape.tets) return fragment_bounds(vertices, shape.instanced.fragments + item);
        const CageLeaf leaf = fetch(job.leaves + item);
        const PosedTet posed = {copy, shape, leaf.tet};
        Corners corners = gather(vertices, leaf.corners);
        const u32 kind = classify_tet(scene, posed, corners) ? CHILD_WORLD_TET : CHILD_INSTANCED_TET;
        node.valid = (node.valid & ~(15u << 4 * child)) | kind << 4 * child;
        for (Vec3& corner : corners.at) corner = turn_back(copy.rotation, corner - origin);
        return tet_bounds(posed, corners, 2.0f * magnitude(origin));
    };
    fit_node(node, of_node, of_item);
    tree[index] = node;
}

// Gives a copy its frame, and returns its box in the world.
KERNEL_FN Bounds place_copy(const KernelScene& scene, TopLeaf& placed) {
    const bool deforming = placed.copy < scene.deforming_count;
    if (!deforming && scene.rigid[placed.copy - scene.deforming_count].hidden) {
        placed.contents &= ~TOP_LEAF_TRIANGLES;
        return empty_bounds();
    }
    if (!deforming) placed.contents |= TOP_LEAF_TRIANGLES;
    Affine map;
    if (deforming) map = copy_frame(scene, scene.deforming[placed.copy]);
    else map = scene.rigid[placed.copy - scene.deforming_count].to_world;
    const f32 volume = determinant(map);
    placed.rows[0] = deforming ? map.x : cross(map.y, map.z) / volume;
    placed.rows[1] = deforming ? map.y : cross(map.z, map.x) / volume;
    placed.rows[2] = deforming ? map.z : cross(map.x, map.y) / volume;
    placed.origin = map.origin;
    // The root's children fit a turned copy more tightly than the root does.
    const BvhNode top = fetch(placed.nodes);
    if (is_empty(node_bounds(top))) return empty_bounds();
    Bounds box = empty_bounds();
    for (int child = 0; child < 8; ++child) {
        const Bounds part = child_bounds(top, child);
        if (!is_empty(part)) box = merged(box, map_bounds(map, part));
    }
    return padded(box, largest(box.high - box.low) / 1024.0f, magnitude(map.origin));
}

// Thread `index` of the job's stage.
KERNEL_FN void update(const KernelScene& scene, const UpdateJob& job, u64 index) {
    const u32 member = u32(index / job.width), part = u32(index % job.width);
    switch (job.stage) {
        case STAGE_WIND:
            scene.wind_phases[member] = wind_phases(scene.deforming[member], scene.time);
            break;
        case STAGE_VERTICES:
            pose_vertex(scene, job.batch[member], part);
            break;
        case STAGE_COPY_NODES:
            fit_copy_node(scene, job, job.batch[member], job.nodes + u64(member) * job.tree_size, job.first_node + part);
            break;
        case STAGE_TOP_LEAVES:
            job.boxes[member] = place_copy(scene, scene.top_leaves[member]);
            break;
        case STAGE_LOCATE:
            job.points[member] = locate(scene, job.hits[member]);
            break;
        case STAGE_TOP_NODES:
            fit_node(job.nodes[job.first_node + part], [&](u32 child) { return node_bounds(job.nodes[child]); },
                     [&](u32 item, int) { return job.boxes[item]; });
    }
}
