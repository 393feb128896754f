// Traces a list of rays.
#include "layout.h"
using Job = RayJob;
#include "optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    const u32 i = optix::launch_x();
    OptixQuery{}.trace(launch.job.rays[i], TRACE_SOLID, 0, launch.job.hits[i]);
}
