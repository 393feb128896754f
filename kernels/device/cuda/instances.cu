// Describes every tet and every whole copy to OptiX, once the cages have moved.
//
// An instance's id counts over all the scene's tets, and then over its copies.
#include "bvh/refit.h"
#include "geom/tet.h"

// OptiX's instance flag that turns the any-hit program off.
constexpr u32 INSTANCE_NO_ANY_HIT = 4;

// Writes an instance in whole 16-byte words. One with a handle of zero is hidden from every ray.
KERNEL_FN void write_instance(const InstanceJob& job, GpuInstance& instance, const Affine& to_world, u32 id,
                              u32 flags, u32 hit_group, bool has_alpha, u64 handle) {
    if (instance.handle != handle) {
        raise_flag(*job.changed);
    }
    float4* rows = reinterpret_cast<float4*>(instance.rows);
    rows[0] = {to_world.x.x, to_world.y.x, to_world.z.x, to_world.origin.x};
    rows[1] = {to_world.x.y, to_world.y.y, to_world.z.y, to_world.origin.y};
    rows[2] = {to_world.x.z, to_world.y.z, to_world.z.z, to_world.origin.z};
    const u32 mask = handle ? MASK_RENDERED | (~flags & RAY_KINDS) : 0u;
    *reinterpret_cast<uint4*>(&instance.id) = {id, hit_group, mask, has_alpha ? 0u : INSTANCE_NO_ANY_HIT};
    *reinterpret_cast<ulonglong2*>(&instance.handle) = {handle, 0};
}

// The map from the unit cube to a box.
KERNEL_FN Affine box_map(Vec3 low, Vec3 size) {
    return {{size.x, 0.0f, 0.0f}, {0.0f, size.y, 0.0f}, {0.0f, 0.0f, size.z}, low};
}

KERNEL_FN void hide_instance(const InstanceJob& job, GpuInstance& instance) {
    write_instance(job, instance, box_map(make_vec3(0.0f), make_vec3(1.0f)), 0, 0, HIT_GROUP_TRIANGLES, false,
                   0);
}

// Describes the tets, with a block to each deforming copy.
extern "C" __global__ void describe_tets(const KernelScene scene, const InstanceJob job) {
    const DeformingCopy& copy = scene.deforming[blockIdx.x];
    const Shape& shape = scene.shapes[copy.shape];
    for (u32 tet = threadIdx.x; tet < shape.tet_count; tet += blockDim.x) {
        const PosedTet posed = {copy, shape, tet};
        const TetCorners corners = posed.corners(scene);
        const bool in_world = posed.has_curves() || classify_tet(scene, posed, corners);
        const u32 id = copy.first_tet + tet;
        scene.tet_owners[id] = blockIdx.x;
        if (job.tet_boxes) {
            job.tet_boxes[id] = tet_bounds(posed, corners);
        }
        if (!job.tet_instances) {
            continue;
        }

        GpuInstance& instance = job.tet_instances[id];
        if (!in_world) {
            write_instance(job, instance, tet_map(corners), id, copy.flags, HIT_GROUP_TRIANGLES,
                           shape.instanced.meshes[tet].has_alpha, shape.handles[tet]);
            continue;
        }

        // A world-space tet's own matrix may be singular, so OptiX gets a box around it instead.
        const Bounds box = tet_bounds(posed, corners);
        if (is_empty(box)) {
            hide_instance(job, instance);
        } else {
            write_instance(job, instance, box_map(box.low, box.high - box.low), id, copy.flags,
                           HIT_GROUP_TETS, false, job.unit_box);
        }
    }
}

// Describes the exact copies and then the rigid ones, with a thread to each.
extern "C" __global__ void describe_whole_copies(const KernelScene scene, const InstanceJob job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= job.exact_count + job.rigid_count) {
        return;
    }
    const auto describe = [&](const Affine& to_world, u32 copy, u32 shape, u64 handle) {
        const u32 flags = copy_flags(scene, copy);
        const bool has_alpha = scene.shapes[shape].instanced.meshes[0].has_alpha;
        const u32 hit_group = scene.shapes[shape].curves.segments ? HIT_GROUP_CURVES : HIT_GROUP_TRIANGLES;
        write_instance(job, job.whole_instances[index], to_world, scene.tet_count + copy, flags, hit_group,
                       has_alpha, handle);
    };

    if (index < job.exact_count) {
        const DeformingCopy& copy = scene.deforming[job.exact_copies[index]];
        describe(copy_frame(scene, copy), job.exact_copies[index], copy.shape, job.exact_handles[index]);
        return;
    }
    const u32 rigid_index = index - job.exact_count;
    const RigidCopy& copy = scene.rigid[rigid_index];
    if (copy.flags & COPY_COLLAPSED) {
        hide_instance(job, job.whole_instances[index]);
    } else {
        describe(rigid_to_world(scene, copy), scene.deforming_count + rigid_index, copy.shape,
                 scene.shapes[copy.shape].handles[0]);
    }
}

// Describes the triangles and the pieces of a mesh with curves, with a thread to each.
extern "C" __global__ void describe_items(const KernelScene scene, const ItemBoxJob job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < job.count) {
        const f32 scale = job.copy == NONE ? 1.0f : width_scale(scene.deforming[job.copy]);
        const Bounds box = item_bounds_with_curves(job.vertices, job.items + index, scale);
        job.boxes[index] = is_empty(box) ? box : pad_bounds(box, 0.0f);
    }
}
