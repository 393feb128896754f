// The update that brings a scene to a pose. It moves the cages and, for Tetrace's own traversal, refits the
// BVHs from the leaves up. src/layout/scene.rs lists its stages.
#pragma once
#include "bvh/refit_copies.h"
#include "deform/strands.h"
#include "geom/surface_point.h"

// Where a point that was hit in any pose is in this one.
KERNEL_FN Vec3 locate_hit(const KernelScene& scene, const Hit& hit) {
    return is_miss(hit) ? make_vec3(0.0f) : SurfacePoint(scene, hit, HitFragment(scene, hit)).position();
}

// Does the work of thread `index` in `STAGE_BRANCHES` or `STAGE_BONES`.
KERNEL_FN void run_plant_stage(const KernelScene& scene, const UpdateJob& job, u64 index) {
    const DeformingCopy& copy = scene.deforming[job.batch[index / job.width]];
    const Shape& shape = scene.shapes[copy.shape];
    const u32 part = u32(index % job.width);
    if (job.stage == STAGE_BRANCHES) {
        scene.branch_poses[copy.plant.first_branch + part] =
            pose_branch(scene.air, shape.plant, copy, copy_origin(scene, copy), part);
    } else {
        job.bones[index] = posed_plant(scene, copy, shape).bone_map(part);
    }
}

// The same in `STAGE_VERTICES` or `STAGE_DUAL_VERTICES`. A scene's vertices are numbered with 32 bits.
template <bool IS_DUAL>
KERNEL_FN void run_vertex_stage(const KernelScene& scene, const UpdateJob& job, u32 index) {
    const u32 member = index / job.width;
    const Affine* bones = job.bones + u64(member) * job.bone_count;
    pose_vertex<IS_DUAL>(scene, job.batch[member], bones, index % job.width);
}

// The same in `STAGE_STIR` or `STAGE_RIBBONS`.
KERNEL_FN void run_strand_stage(const KernelScene& scene, const UpdateJob& job, u32 index) {
    const u32 copy = job.batch[index / job.width];
    if (job.stage == STAGE_STIR) {
        stir_vertex(scene, copy, index % job.width);
    } else {
        pose_ribbon_normal(scene, copy, index % job.width);
    }
}

// The same in one of the lesser stages. The others have kernels of their own, each with the registers that it
// needs.
KERNEL_FN void run_update_stage(const KernelScene& scene, const UpdateJob& job, u64 index) {
    // A member is a copy or a hit. A part is a node.
    const u32 member = u32(index / job.width);
    const u32 part = u32(index % job.width);
    switch (job.stage) {
        case STAGE_WIND:
            scene.wind_phases[member] = wind_phases(scene.deforming[member], scene.wind_time);
            break;
        case STAGE_LOCATE:
            job.points[member] = locate_hit(scene, job.hits[member]);
            break;
        case STAGE_TOP_NODES:
            refit_top_node(scene, job, job.first_node + part);
            break;
    }
}
