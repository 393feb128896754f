// Runs the stages of a pose's update that only shots with agents have.
#include "deform/crowd/pose.h"

// These kernels mostly wait for memory, so they gain more from further blocks on a multiprocessor than they
// lose by the registers that they then spill.
constexpr u32 AGENT_BLOCKS = 6;
constexpr u32 RIG_BLOCKS = 4;

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, AGENT_BLOCKS)
    pose_agents(const KernelScene scene, const UpdateJob job) {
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

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, RIG_BLOCKS)
    place_usual_rigs(const KernelScene scene, const UpdateJob job) {
    place_copy_of_thread<USUAL_RIG_SLOTS>(scene, job);
}

extern "C" __global__ void place_any_rigs(const KernelScene scene, const UpdateJob job) {
    place_copy_of_thread<RIG_SLOTS>(scene, job);
}
