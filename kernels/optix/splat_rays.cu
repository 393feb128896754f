// Traces a list of rays at a shot that has splats.
#define WITH_SPLATS true
#include "layout.h"
using Job = RayJob;
#include "optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    launch.job.hits[optix::launch_x()] = first_hit(launch.scene, OptixQuery{}, launch.job.probes[optix::launch_x()]);
}
