// Adds one ray's gradient to a splat's, which many rays do at once.
#pragma once
#include "splat/train/parameters.h"
#include "util/atomic.h"
#include "util/warp.h"

#ifdef __CUDACC_RTC__

// The threads of a warp that are here take their splats in turn, and add neighbouring numbers, which the
// cache serves together.
KERNEL_FN void accumulate_gradient(const TrainingJob& job, u32 id, const SplatParameters& gradient) {
    // Rows of an odd length start in different banks.
    __shared__ f32 rows[BLOCK_THREADS][SPLAT_NUMBERS | 1];
    const u32 lanes = __activemask();
    const u32 lane = threadIdx.x % WARP_THREADS;
    const u32 rank = popcount(lanes & ~(~0u << lane));
    memcpy(rows[threadIdx.x], &gradient, sizeof(gradient));
    __syncwarp(lanes);

    for (u32 remaining = lanes; remaining; remaining ^= 1u << highest_bit(remaining)) {
        const u32 owner = highest_bit(remaining);
        f32* sums = reinterpret_cast<f32*>(job.gradients + __shfl_sync(lanes, id, owner));
        for (u32 i = rank; i < numbers_in_training(job); i += popcount(lanes)) {
            atomic_add(sums[i], rows[threadIdx.x - lane + owner][i]);
        }
    }
    __syncwarp(lanes);
}

#else

KERNEL_FN void accumulate_gradient(const TrainingJob& job, u32 id, const SplatParameters& gradient) {
    f32* sums = reinterpret_cast<f32*>(job.gradients + id);
    const f32* numbers = reinterpret_cast<const f32*>(&gradient);
    for (u32 i = 0; i < numbers_in_training(job); ++i) {
        atomic_add(sums[i], numbers[i]);
    }
}

#endif
