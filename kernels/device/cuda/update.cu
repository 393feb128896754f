// Runs one stage of a pose's update.
#include "deform/update.h"

extern "C" __global__ void run(const KernelScene scene, const UpdateJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < u64(job.count) * job.width) {
        run_update_stage(scene, job, index);
    }
}
