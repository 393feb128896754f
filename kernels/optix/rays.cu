// Traces a list of rays.
#include "layout.h"
using Job = RayJob;
#include "optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    const Probe& probe = launch.job.probes[optix::launch_x()];
    OptixQuery{}.trace(probe.ray, probe.options, probe.seed, launch.job.hits[optix::launch_x()]);
}
