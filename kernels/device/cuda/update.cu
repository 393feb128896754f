// Runs one stage of a pose's update.
#include "deform/travel.h"
#include "deform/update.h"
#include "device/cuda/refit.h"

extern "C" __global__ void run(const KernelScene scene, const UpdateJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < u64(job.count) * job.width) {
        run_update_stage(scene, job, index);
    }
}

extern "C" __global__ void pose_vertices(const KernelScene scene, const UpdateJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < u64(job.count) * job.width) {
        run_vertex_stage<false>(scene, job, u32(index));
    }
}

// It has `BVH_WIDTH` threads for each of the stage's.
extern "C" __global__ void refit_copies(const KernelScene scene, const UpdateJob job) {
    const u64 index = (u64(blockIdx.x) * blockDim.x + threadIdx.x) / BVH_WIDTH;
    if (index < u64(job.count) * job.width) {
        const u32 member = u32(index) / job.width;
        refit_copy_child(scene, job, job.batch[member], job.nodes + u64(member) * job.tree_size,
                         job.first_node + u32(index) % job.width, threadIdx.x % BVH_WIDTH);
    }
}

extern "C" __global__ void place_travellers(const KernelScene scene, const UpdateJob job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < job.count) {
        place_traveller(scene, *job.travel, index);
    }
}

extern "C" __global__ void pose_plants(const KernelScene scene, const UpdateJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < u64(job.count) * job.width) {
        run_plant_stage(scene, job, index);
    }
}

extern "C" __global__ void pose_dual_skins(const KernelScene scene, const UpdateJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < u64(job.count) * job.width) {
        run_vertex_stage<true>(scene, job, u32(index));
    }
}

extern "C" __global__ void pose_strands(const KernelScene scene, const UpdateJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < u64(job.count) * job.width) {
        run_strand_stage(scene, job, u32(index));
    }
}

template <u32 SLOTS>
KERNEL_FN void pose_joints_of_thread(const KernelScene& scene, const UpdateJob& job) {
    const u32 copy = blockIdx.x * blockDim.x + threadIdx.x;
    if (copy < job.count) {
        pose_joints<SLOTS>(scene, scene.deforming[copy]);
    }
}

extern "C" __global__ void pose_usual_rigs(const KernelScene scene, const UpdateJob job) {
    pose_joints_of_thread<USUAL_RIG_SLOTS>(scene, job);
}

extern "C" __global__ void pose_any_rigs(const KernelScene scene, const UpdateJob job) {
    pose_joints_of_thread<RIG_SLOTS>(scene, job);
}
