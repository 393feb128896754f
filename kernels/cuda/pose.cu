// Each frame's update on the GPU: move the cages, then describe every tet to OptiX.
// A block serves one copy.
#include "cage.h"

constexpr u32 INSTANCE_NO_ANY_HIT = 4;

KERNEL_FN void write_instance(GpuInstance& target, const Affine& m, u32 id, u32 hit_group, u32 mask, bool has_alpha, u64 handle) {
    float4* rows = reinterpret_cast<float4*>(target.rows);
    rows[0] = {m.x.x, m.y.x, m.z.x, m.origin.x};
    rows[1] = {m.x.y, m.y.y, m.z.y, m.origin.y};
    rows[2] = {m.x.z, m.y.z, m.z.z, m.origin.z};
    *reinterpret_cast<uint4*>(&target.id) = {id, hit_group, mask, has_alpha ? 0u : INSTANCE_NO_ANY_HIT};
    *reinterpret_cast<ulonglong2*>(&target.handle) = {handle, 0};
}

KERNEL_FN Affine box_map(Vec3 low, Vec3 size) {
    return {{size.x, 0.0f, 0.0f}, {0.0f, size.y, 0.0f}, {0.0f, 0.0f, size.z}, low};
}

KERNEL_FN void hide_instance(GpuInstance& target) {
    write_instance(target, box_map(splat(0.0f), splat(1.0f)), 0, HIT_GROUP_TRIANGLES, 0, false, 0);
}

extern "C" __global__ void move_cages(const Scene scene, const InstanceJob) {
    pose_vertices(scene, blockIdx.x, threadIdx.x, blockDim.x);
}

extern "C" __global__ void describe_tets(const Scene scene, const InstanceJob job) {
    const CagedCopy& copy = scene.caged[blockIdx.x];
    const Shape& shape = scene.shapes[copy.shape];
    for (u32 i = threadIdx.x; i < shape.tet_count; i += blockDim.x) {
        const PosedTet posed = {copy, shape, i};
        const Corners corners = posed.corners(scene);
        const bool world = classify_tet(scene, blockIdx.x, posed, corners);
        const u32 piece = copy.first_tet + i;
        if (job.tet_boxes) job.tet_boxes[piece] = tet_bounds(scene, posed, corners);
        if (!job.tet_instances) continue;
        GpuInstance& instance = job.tet_instances[piece];
        if (!world) {
            write_instance(instance, tet_map(corners), piece, HIT_GROUP_TRIANGLES, MASK_RENDERED,
                           shape.instanced.meshes[i].has_alpha, shape.handles[i]);
            continue;
        }
        // Its own matrix may be singular, so OptiX gets a box around it instead.
        const Bounds box = tet_bounds(scene, posed, corners);
        if (box.low.x > box.high.x) hide_instance(instance);
        else write_instance(instance, box_map(box.low, box.high - box.low), piece, HIT_GROUP_TETS, MASK_RENDERED, false, job.unit_box);
    }
}

extern "C" __global__ void describe_rigid_copies(const Scene scene, const InstanceJob job) {
    const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= job.rigid_count) return;
    const RigidCopy& copy = scene.rigid[i];
    if (copy.shape == NONE) return hide_instance(job.rigid_instances[i]);
    const Shape& shape = scene.shapes[copy.shape];
    write_instance(job.rigid_instances[i], copy.to_world, scene.tet_count + i, HIT_GROUP_TRIANGLES, MASK_RENDERED,
                   shape.instanced.meshes[0].has_alpha, shape.handles[0]);
}
