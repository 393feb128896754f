// Tests seams, a thread to a bundle of rays.
#include "validate/bundle.h"
#include "bvh/walker.h"

extern "C" __global__ void run(const __grid_constant__ KernelScene scene, const __grid_constant__ SeamJob job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < job.bundles) test_bundle(scene, job, OwnQuery{scene}, index);
}
