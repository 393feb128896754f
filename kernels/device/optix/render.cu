// Adds samples to the film, a thread to a pixel.
#include "splat/sample.h"
using Job = SampleJob;
#include "device/optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    if constexpr (SPLATS) sample_pixel_with_splats(launch.scene, launch.job, OptixQuery{}, optix::launch_x(), optix::launch_y());
    else sample_pixel(launch.scene, launch.job, OptixQuery{}, optix::launch_x(), optix::launch_y());
}
