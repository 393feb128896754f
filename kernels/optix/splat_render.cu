// Adds samples to the film of a shot that has splats, a thread to a pixel.
#define WITH_SPLATS true
#include "splat/sample.h"
using Job = SampleJob;
#include "optix/ray_query.h"

extern "C" __global__ void __raygen__main() {
    sample_pixel_with_splats(launch.scene, launch.job, OptixQuery{}, optix::launch_x(), optix::launch_y());
}
