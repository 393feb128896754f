// The stages of a step of fitting splats. Each is a kernel of its own, so that it holds only the registers that it needs.
#include "splat/train/stage.h"

// The way forward mostly waits for memory, and gains from more blocks at once.
constexpr u32 blocks_for(u32 stage) { return stage == TRAIN_FORWARD ? 6 : 4; }

#define STAGE(number) \
    extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, blocks_for(number)) stage_##number(const __grid_constant__ TrainingJob job, const u64 threads) { \
        const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x; \
        if (index < threads) fit_stage(job, number, index); \
    }

STAGE(0) STAGE(1) STAGE(2) STAGE(3) STAGE(4) STAGE(5) STAGE(6)
static_assert(TRAIN_STAGES == 7);
