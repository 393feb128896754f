// Adds samples to the film of a shot that has splats, with a thread to a pixel and a warp to a tile of 8 by 4.
#include "splat/own.h"
#include "splat/sample.h"

extern "C" __global__ void __launch_bounds__(128, 4) run(const __grid_constant__ KernelScene scene, const __grid_constant__ SampleJob job) {
    const u32 index = blockIdx.x * blockDim.x + threadIdx.x, columns = (job.width + 7) / 8;
    const u32 x = index / 32 % columns * 8 + index % 8, y = index / 32 / columns * 4 + index / 8 % 4;
    if (x < job.width && y < job.height) sample_pixel_with_splats(scene, job, OwnLayerQuery{{scene}}, x, y);
}
