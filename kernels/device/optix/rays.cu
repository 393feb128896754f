// Traces a list of rays.
#include "layout.h"
using Job = RayJob;
#include "device/optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    const RayQuery& probe = launch.job.queries[optix::launch_x()];
    if constexpr (SPLATS) return void(launch.job.hits[optix::launch_x()] = first_hit(launch.scene, OptixQuery{}, probe));
    Hit hit;
    OptixQuery{}.trace(probe.ray, probe.options, probe.seed, hit);
    launch.job.hits[optix::launch_x()] = reported(launch.scene, probe, hit);
}
