// One stage of a step of fitting splats.
#include "fit/stage.h"

extern "C" __global__ void __launch_bounds__(128, 4) run(const __grid_constant__ FitJob job, const u64 threads) {
    const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index < threads) fit_stage(job, index);
}
