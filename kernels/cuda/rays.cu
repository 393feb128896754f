// Traces a list of rays.
#include "walker.h"

extern "C" __global__ void run(const __grid_constant__ Scene scene, const RayJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < job.count) job.hits[index] = reported(scene, job.probes[index], OwnQuery{scene}.collect(job.probes[index]).hit);
}
