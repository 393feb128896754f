// The stages of a step of training splats. Each is a kernel of its own, so that it holds only the registers
// that it needs.
#include "splat/train/stages.h"

// How many blocks should fit on a multiprocessor. The forward pass mostly waits for memory, and gains from
// more.
constexpr u32 resident_blocks(u32 stage) {
    return stage == TRAIN_FORWARD ? 6 : 4;
}

// Defines the kernel `stage_N` for the `TRAIN_` stage with that number.
#define DEFINE_STAGE(number)                                                             \
    extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, resident_blocks(number)) \
        stage_##number(const __grid_constant__ TrainingJob job, const u64 threads) {     \
        const u64 index = u64(blockIdx.x) * blockDim.x + threadIdx.x;                    \
        if (index < threads) {                                                           \
            run_training_stage(job, number, index);                                      \
        }                                                                                \
    }

DEFINE_STAGE(0)
DEFINE_STAGE(1)
DEFINE_STAGE(2)
DEFINE_STAGE(3)
DEFINE_STAGE(4)
DEFINE_STAGE(5)
DEFINE_STAGE(6)
static_assert(TRAIN_STAGES == 7);
