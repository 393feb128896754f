// Adds samples to the film, a thread to a pixel.
#include "path.h"
using Job = SampleJob;
#include "optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    OptixQuery query;
    sample_pixel(launch.scene, launch.job, query, optix::launch_x(), optix::launch_y());
}
