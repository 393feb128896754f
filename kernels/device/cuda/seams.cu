// Tests seams, with a thread to each bundle of rays.
#include "bvh/tracer.h"
#include "validate/bundle.h"

extern "C" __global__ void run(const __grid_constant__ KernelScene scene,
                               const __grid_constant__ SeamJob job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < job.bundles) {
        test_bundle(scene, job, BvhTracer{scene}, index);
    }
}
