// Traces a list of rays.
#include "layout.h"
using Job = RayJob;
#include "optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    const Probe& probe = launch.job.probes[optix::launch_x()];
    Hit hit;
    OptixQuery{}.trace(probe.ray, probe.options, probe.seed, hit);
    launch.job.hits[optix::launch_x()] = reported(launch.scene, probe, hit);
}
