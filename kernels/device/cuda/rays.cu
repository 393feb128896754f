// Traces a list of rays, with a thread to each.
#include "bvh/tracer.h"
#include "integrator/ray_list.h"

extern "C" __global__ void run(const __grid_constant__ KernelScene scene, const RayJob job) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index >= job.count) {
        return;
    }
    if constexpr (SPLATS) {
        trace_listed_ray<SplatIntersector>(scene, job, BvhTracer{scene}, index);
    } else {
        trace_listed_ray<TriangleIntersector>(scene, job, BvhTracer{scene}, index);
    }
}
