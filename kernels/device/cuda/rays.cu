// Traces a list of rays.
#include "splat/own.h"

extern "C" __global__ void run(const __grid_constant__ KernelScene scene, const RayJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index >= job.count) return;
    if constexpr (SPLATS) job.hits[index] = first_hit(scene, OwnLayerQuery{{scene}}, job.queries[index]);
    else job.hits[index] = reported(scene, job.queries[index], OwnQuery{scene}.collect(job.queries[index]).hit);
}
