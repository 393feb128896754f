// Adds samples to the film, a thread to a pixel.
#include "path.h"
using Job = SampleJob;
#include "optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    sample_pixel(launch.scene, launch.job, OptixQuery{}, optix::launch_x(), optix::launch_y());
}
