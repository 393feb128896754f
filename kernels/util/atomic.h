// Updates to memory that many threads make at once. Only `load_published` orders other reads.
#pragma once
#include "util/platform.h"

#ifdef __CUDACC_RTC__

KERNEL_FN void raise_flag(u32& flag) {
    if (!flag) {
        flag = 1u;
    }
}

// Stores `desired` if the word is `expected`, and returns whether it was.
KERNEL_FN bool replace_if_equal(u32& word, u32 expected, u32 desired) {
    return atomicCAS(&word, expected, desired) == expected;
}

// Reads a word that may be written meanwhile, and that tells of data which was written before it.
KERNEL_FN u32 load_published(const u32& word) {
    return word;
}

// Returns the sum as it was before.
KERNEL_FN u64 atomic_add(u64& sum, u64 value) {
    return atomicAdd(&sum, value);
}

KERNEL_FN void atomic_add(f32& sum, f32 value) {
    atomicAdd(&sum, value);
}

// A bit for each of the warp's threads that come before this one.
KERNEL_FN u32 lanes_below() {
    u32 lanes;
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lanes));
    return lanes;
}

// Adds one to a count, and returns it as it was before. The threads of a warp that share the count update it
// once, and get numbers in a row.
template <class Count>
KERNEL_FN Count take_ticket(Count& count) {
    const u32 peers = __match_any_sync(__activemask(), reinterpret_cast<u64>(&count));
    const u32 rank = popcount(peers & lanes_below());
    const Count first = rank == 0 ? atomicAdd(&count, Count(popcount(peers))) : 0;
    return __shfl_sync(peers, first, __ffs(peers) - 1) + rank;
}

KERNEL_FN void atomic_max(u32& greatest, u32 value) {
    if (value > greatest) {
        atomicMax(&greatest, value);
    }
}

#else

// Stores `desired` if the word still is `expected`. If not, it reads the word into `expected`.
KERNEL_FN bool compare_exchange(u32& word, u32& expected, u32 desired) {
    return __atomic_compare_exchange_n(&word, &expected, desired, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

KERNEL_FN void raise_flag(u32& flag) {
    if (!__atomic_load_n(&flag, __ATOMIC_RELAXED)) {
        __atomic_store_n(&flag, 1u, __ATOMIC_RELAXED);
    }
}

KERNEL_FN bool replace_if_equal(u32& word, u32 expected, u32 desired) {
    return __atomic_compare_exchange_n(&word, &expected, desired, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
}

KERNEL_FN u32 load_published(const u32& word) {
    return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

KERNEL_FN u64 atomic_add(u64& sum, u64 value) {
    return __atomic_fetch_add(&sum, value, __ATOMIC_RELAXED);
}

template <class Count>
KERNEL_FN Count take_ticket(Count& count) {
    return __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
}

KERNEL_FN void atomic_add(f32& sum, f32 value) {
    u32& bits = reinterpret_cast<u32&>(sum);
    u32 seen = __atomic_load_n(&bits, __ATOMIC_RELAXED);
    while (!compare_exchange(bits, seen, float_as_uint(uint_as_float(seen) + value))) {}
}

KERNEL_FN void atomic_max(u32& greatest, u32 value) {
    u32 seen = __atomic_load_n(&greatest, __ATOMIC_RELAXED);
    while (value > seen && !compare_exchange(greatest, seen, value)) {}
}

#endif
