// Tests seams, a thread to a bundle of rays.
#include "seams/bundle.h"
#include "walker.h"

extern "C" __global__ void run(const __grid_constant__ Scene scene, const __grid_constant__ SeamJob job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < job.bundles) test_bundle(scene, job, OwnQuery{scene}, index);
}
