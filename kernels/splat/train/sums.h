// Many rays change one splat's sums at once. The bits of numbers that are not negative sort as they do.
#pragma once
#include "layout.h"

constexpr u32 SPLAT_NUMBERS = sizeof(SplatParameters) / sizeof(f32);

// The numbers of a splat that are being fitted come first.
KERNEL_FN u32 numbers_in_use(const TrainingJob& job) { return 11 + 3 * job.terms; }

#ifdef __CUDACC_RTC__
KERNEL_FN void add_to(f32& sum, f32 value) { atomicAdd(&sum, value); }
KERNEL_FN void raise_to(u32& most, u32 value) {
    if (value > most) atomicMax(&most, value);
}

// The threads of a warp that are here take their splats in turn, and add neighbouring numbers, which the cache serves together.
KERNEL_FN void add_gradient(const TrainingJob& job, u32 id, const SplatParameters& part) {
    // Rows of an odd length start in different banks.
    __shared__ f32 rows[BLOCK_THREADS][SPLAT_NUMBERS | 1];
    const u32 lanes = __activemask(), lane = threadIdx.x % 32, rank = count_bits(lanes & ~(~0u << lane));
    memcpy(rows[threadIdx.x], &part, sizeof(part));
    __syncwarp(lanes);
    for (u32 left = lanes; left; left ^= 1u << highest_bit(left)) {
        const u32 owner = highest_bit(left);
        f32* sums = reinterpret_cast<f32*>(job.gradients + __shfl_sync(lanes, id, owner));
        for (u32 i = rank; i < numbers_in_use(job); i += count_bits(lanes)) add_to(sums[i], rows[threadIdx.x - lane + owner][i]);
    }
    __syncwarp(lanes);
}
#else
KERNEL_FN void add_to(f32& sum, f32 value) {
    u32* bits = reinterpret_cast<u32*>(&sum);
    for (u32 old = __atomic_load_n(bits, __ATOMIC_RELAXED); !__atomic_compare_exchange_n(bits, &old, bits_of(from_bits(old) + value), true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {}
}
KERNEL_FN void raise_to(u32& most, u32 value) {
    for (u32 old = __atomic_load_n(&most, __ATOMIC_RELAXED); value > old && !__atomic_compare_exchange_n(&most, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);) {}
}

KERNEL_FN void add_gradient(const TrainingJob& job, u32 id, const SplatParameters& part) {
    for (u32 i = 0; i < numbers_in_use(job); ++i) add_to(reinterpret_cast<f32*>(job.gradients + id)[i], reinterpret_cast<const f32*>(&part)[i]);
}
#endif
