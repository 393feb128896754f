// Traces a wavefront's queued rays, with a thread to each.
#include "wavefront/queues.h"
using Job = WavefrontJob;
#include "device/optix/tracer.h"

extern "C" __global__ void __raygen__main() {
    const u32 index = optix::launch_x();
    if (index < queued_ray_count(launch.job)) {
        QueuedRay& ray = queued_ray(launch.job, queued_ray_id(launch.job, index));
        ray.hit = OptixTracer{}.trace(ray.query);
    }
}
