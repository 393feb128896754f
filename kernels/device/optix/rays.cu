// Traces a list of rays, with a thread to each.
#include "integrator/ray_list.h"
using Job = RayJob;
#include "device/optix/tracer.h"

extern "C" __global__ void __raygen__main() {
    if constexpr (SPLATS) {
        trace_listed_ray<SplatIntersector>(launch.scene, launch.job, OptixTracer{}, optix::launch_x());
    } else {
        trace_listed_ray<TriangleIntersector>(launch.scene, launch.job, OptixTracer{}, optix::launch_x());
    }
}
