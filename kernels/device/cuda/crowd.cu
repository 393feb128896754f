// Runs the stages of a pose's update that only shots with agents have.
#include "deform/crowd/pose.h"

extern "C" __global__ void pose_agents(const KernelScene scene, const UpdateJob job) {
    const u32 agent = blockIdx.x * blockDim.x + threadIdx.x;
    if (agent < job.count) {
        pose_agent(scene, *job.crowd, agent);
    }
}

template <u32 SLOTS>
KERNEL_FN void place_copy_of_thread(const KernelScene& scene, const UpdateJob& job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < job.count) {
        place_agent_copy<SLOTS>(scene, *job.travel, *job.crowd, job.agent_copies[index]);
    }
}

extern "C" __global__ void place_usual_rigs(const KernelScene scene, const UpdateJob job) {
    place_copy_of_thread<USUAL_RIG_SLOTS>(scene, job);
}

extern "C" __global__ void place_any_rigs(const KernelScene scene, const UpdateJob job) {
    place_copy_of_thread<RIG_SLOTS>(scene, job);
}
