// Tests seams, a thread to a bundle of rays.
#include "validate/bundle.h"
using Job = SeamJob;
#include "device/optix/ray_query.h"

extern "C" __global__ void __raygen__main() { test_bundle(launch.scene, launch.job, OptixQuery{}, optix::launch_x()); }
