// Tests seams, with a thread to each bundle of rays.
#include "validate/bundle.h"
using Job = SeamJob;
#include "device/optix/tracer.h"

extern "C" __global__ void __raygen__main() {
    test_bundle(launch.scene, launch.job, OptixTracer{}, optix::launch_x());
}
