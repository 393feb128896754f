// Traces a list of rays at a shot that has splats.
#define WITH_SPLATS true
#include "splat/own.h"

extern "C" __global__ void run(const __grid_constant__ Scene scene, const RayJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < job.count) job.hits[index] = first_hit(scene, OwnLayerQuery{{scene}}, job.probes[index]);
}
