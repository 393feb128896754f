// Adds samples to the film of a shot that has splats, with a thread to each pixel.
#include "integrator/sample_pixel.h"
using Job = SampleJob;
#include "device/optix/tracer.h"

extern "C" __global__ void __raygen__main() {
    sample_pixel<SplatIntersector>(launch.scene, launch.job, OptixTracer{}, optix::launch_x(),
                                   optix::launch_y());
}
