// Adds samples to the film, with a thread to each pixel.
#include "integrator/sample_pixel.h"
using Job = SampleJob;
#include "device/optix/tracer.h"

extern "C" __global__ void __raygen__main() {
    const u32 x = optix::launch_x();
    const u32 y = optix::launch_y();
    if constexpr (SPLATS) {
        sample_pixel<SplatIntersector>(launch.scene, launch.job, OptixTracer{}, x, y);
    } else {
        sample_pixel<TriangleIntersector>(launch.scene, launch.job, OptixTracer{}, x, y);
    }
}
