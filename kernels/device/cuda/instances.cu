// Describes every tet and every whole copy to OptiX, once the cages have moved.
#include "geom/site.h"

constexpr u32 INSTANCE_NO_ANY_HIT = 4;

KERNEL_FN void write_instance(const InstanceJob& job, GpuInstance& target, const Affine& m, u32 id, u32 flags, u32 hit_group, bool has_alpha, u64 handle) {
    if (target.handle != handle) raise_flag(*job.changed);
    float4* rows = reinterpret_cast<float4*>(target.rows);
    rows[0] = {m.x.x, m.y.x, m.z.x, m.origin.x};
    rows[1] = {m.x.y, m.y.y, m.z.y, m.origin.y};
    rows[2] = {m.x.z, m.y.z, m.z.z, m.origin.z};
    *reinterpret_cast<uint4*>(&target.id) = {id, hit_group, handle ? MASK_RENDERED | (~flags & RAY_KINDS) : 0u, has_alpha ? 0u : INSTANCE_NO_ANY_HIT};
    *reinterpret_cast<ulonglong2*>(&target.handle) = {handle, 0};
}

KERNEL_FN Affine box_map(Vec3 low, Vec3 size) {
    return {{size.x, 0.0f, 0.0f}, {0.0f, size.y, 0.0f}, {0.0f, 0.0f, size.z}, low};
}

KERNEL_FN void hide_instance(const InstanceJob& job, GpuInstance& target) {
    write_instance(job, target, box_map(splat(0.0f), splat(1.0f)), 0, 0, HIT_GROUP_TRIANGLES, false, 0);
}

// A block serves one copy.
extern "C" __global__ void describe_tets(const KernelScene scene, const InstanceJob job) {
    const DeformingCopy& copy = scene.deforming[blockIdx.x];
    const Shape& shape = scene.shapes[copy.shape];
    for (u32 i = threadIdx.x; i < shape.tet_count; i += blockDim.x) {
        const PosedTet posed = {copy, shape, i};
        const Corners corners = posed.corners(scene);
        const bool world = classify_tet(scene, posed, corners);
        const u32 piece = copy.first_tet + i;
        scene.tet_owners[piece] = blockIdx.x;
        if (job.tet_boxes) job.tet_boxes[piece] = tet_bounds(posed, corners);
        if (!job.tet_instances) continue;
        GpuInstance& instance = job.tet_instances[piece];
        if (!world) {
            write_instance(job, instance, tet_map(corners), piece, copy.flags, HIT_GROUP_TRIANGLES, shape.instanced.meshes[i].has_alpha, shape.handles[i]);
            continue;
        }
        // Its own matrix may be singular, so OptiX gets a box around it instead.
        const Bounds box = tet_bounds(posed, corners);
        if (is_empty(box)) hide_instance(job, instance);
        else write_instance(job, instance, box_map(box.low, box.high - box.low), piece, copy.flags, HIT_GROUP_TETS, false, job.unit_box);
    }
}

extern "C" __global__ void describe_whole_copies(const KernelScene scene, const InstanceJob job) {
    const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= job.exact_count + job.rigid_count) return;
    const auto write = [&](const Affine& map, u32 copy, u32 shape, u64 handle) {
        write_instance(job, job.whole_instances[i], map, scene.tet_count + copy, flags_of(scene, copy), HIT_GROUP_TRIANGLES, scene.shapes[shape].instanced.meshes[0].has_alpha, handle);
    };
    if (i < job.exact_count) {
        const DeformingCopy& copy = scene.deforming[job.exact_copies[i]];
        return write(copy_frame(scene, copy), job.exact_copies[i], copy.shape, job.exact_handles[i]);
    }
    const RigidCopy& copy = scene.rigid[i - job.exact_count];
    if (copy.hidden) hide_instance(job, job.whole_instances[i]);
    else write(copy.to_world, scene.deforming_count + i - job.exact_count, copy.shape, scene.shapes[copy.shape].handles[0]);
}
