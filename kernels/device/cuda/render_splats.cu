// Adds samples to the film of a shot that has splats, with a thread to each pixel.
#include "bvh/tracer.h"
#include "integrator/sample_pixel.h"
#include "util/warp.h"

// How many blocks should fit on a multiprocessor, which limits the registers.
constexpr u32 RESIDENT_BLOCKS = 4;

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
    run(const __grid_constant__ KernelScene scene, const __grid_constant__ SampleJob job) {
    const TiledPixel pixel = tiled_pixel(blockIdx.x * blockDim.x + threadIdx.x, job.width);
    if (pixel.x < job.width && pixel.y < job.height) {
        sample_pixel<SplatIntersector>(scene, job, BvhTracer{scene}, pixel.x, pixel.y);
    }
}
