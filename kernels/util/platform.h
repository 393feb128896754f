// The scalar types, and the few functions that differ between the CPU and the GPU.
//
// Kernels include no system header. On the CPU they define `abs`, `floor` and the like themselves, so a
// source file must include them inside a namespace, away from the C library's.
#pragma once

// The types have their Rust names, which the generated layout.h uses.
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
template <class T>
using Ptr = T*;

#ifdef __CUDACC_RTC__

#define KERNEL_FN __forceinline__
// Marks a function that is large, and whose code should exist only once.
#define NOINLINE_FN __noinline__ inline

// CUDA itself declares `min`, `max`, `abs`, `floor`, `sqrt` and the transcendental functions. If one
// argument is a NaN, its `min` and `max` return the other.

// Each of the `exact_` operations is rounded on its own, and no compiler may fuse or reorder them.
KERNEL_FN f32 exact_mul(f32 a, f32 b) {
    return __fmul_rn(a, b);
}

KERNEL_FN f64 exact_mul(f64 a, f64 b) {
    return __dmul_rn(a, b);
}

KERNEL_FN f32 exact_sub(f32 a, f32 b) {
    return __fsub_rn(a, b);
}

KERNEL_FN f32 exact_mad(f32 a, f32 b, f32 c) {
    return __fmaf_rn(a, b, c);
}

KERNEL_FN u32 float_as_uint(f32 x) {
    return __float_as_uint(x);
}

KERNEL_FN f32 uint_as_float(u32 x) {
    return __uint_as_float(x);
}

KERNEL_FN u32 popcount(u32 x) {
    return __popc(x);
}

KERNEL_FN u32 highest_bit(u32 x) {
    return 31 - __clz(x);
}

KERNEL_FN u32 reverse_bits(u32 x) {
    return __brev(x);
}

// Reads a value that no thread is writing, in the widest loads that its size allows. Arrays start aligned.
template <class T>
KERNEL_FN T fetch(const T* from) {
    T value;
    if constexpr (sizeof(T) % 16 == 0) {
        uint4 words[sizeof(T) / 16];
        for (u32 i = 0; i < sizeof(T) / 16; ++i) {
            words[i] = __ldg(reinterpret_cast<const uint4*>(from) + i);
        }
        memcpy(&value, words, sizeof(T));
    } else if constexpr (alignof(T) == 8 && sizeof(T) == 8) {
        const u64 word = __ldg(reinterpret_cast<const u64*>(from));
        memcpy(&value, &word, sizeof(T));
    } else {
        u32 words[sizeof(T) / 4];
        for (u32 i = 0; i < sizeof(T) / 4; ++i) {
            words[i] = __ldg(reinterpret_cast<const u32*>(from) + i);
        }
        memcpy(&value, words, sizeof(T));
    }
    return value;
}

// Writes an element of an array in the widest stores that there are.
template <class T>
KERNEL_FN void store(T* to, const T& value) {
    static_assert(sizeof(T) % 16 == 0);
    uint4 words[sizeof(T) / 16];
    memcpy(words, &value, sizeof(T));
    for (u32 i = 0; i < sizeof(T) / 16; ++i) {
        reinterpret_cast<uint4*>(to)[i] = words[i];
    }
}

// A GPU hides the wait for memory by running other threads, so it prefetches nothing.
KERNEL_FN void prefetch(const void*) {}

// Waits for all the threads of the warp. After some branches, a compiler would leave them apart.
KERNEL_FN void reconverge() {
    __syncwarp();
}

#else

#define KERNEL_FN inline
#define NOINLINE_FN inline __attribute__((noinline, flatten))

// If either argument is a NaN, `min` and `max` return the second, as x86's instructions do.
KERNEL_FN f32 min(f32 a, f32 b) {
    return a < b ? a : b;
}

KERNEL_FN f32 max(f32 a, f32 b) {
    return a > b ? a : b;
}

KERNEL_FN u32 min(u32 a, u32 b) {
    return a < b ? a : b;
}

KERNEL_FN u32 max(u32 a, u32 b) {
    return a > b ? a : b;
}

KERNEL_FN f32 abs(f32 x) {
    return __builtin_fabsf(x);
}

KERNEL_FN int abs(int x) {
    return __builtin_abs(x);
}

KERNEL_FN f32 floor(f32 x) {
    return __builtin_floorf(x);
}

KERNEL_FN f64 floor(f64 x) {
    return __builtin_floor(x);
}

KERNEL_FN f32 sqrt(f32 x) {
    return __builtin_sqrtf(x);
}

KERNEL_FN f32 sin(f32 x) {
    return __builtin_sinf(x);
}

KERNEL_FN f64 sqrt(f64 x) {
    return __builtin_sqrt(x);
}

KERNEL_FN f64 sin(f64 x) {
    return __builtin_sin(x);
}

KERNEL_FN f64 cos(f64 x) {
    return __builtin_cos(x);
}

KERNEL_FN f64 acos(f64 x) {
    return __builtin_acos(x);
}

KERNEL_FN f32 cos(f32 x) {
    return __builtin_cosf(x);
}

KERNEL_FN f32 atan2(f32 y, f32 x) {
    return __builtin_atan2f(y, x);
}

KERNEL_FN f32 exp(f32 x) {
    return __builtin_expf(x);
}

KERNEL_FN f32 log(f32 x) {
    return __builtin_logf(x);
}

KERNEL_FN f32 log2(f32 x) {
    return __builtin_log2f(x);
}

KERNEL_FN f32 pow(f32 x, f32 y) {
    return __builtin_powf(x, y);
}

// The build turns contraction off, so plain arithmetic is rounded as written.
KERNEL_FN f32 exact_mul(f32 a, f32 b) {
    return a * b;
}

KERNEL_FN f64 exact_mul(f64 a, f64 b) {
    return a * b;
}

KERNEL_FN f32 exact_sub(f32 a, f32 b) {
    return a - b;
}

KERNEL_FN f32 exact_mad(f32 a, f32 b, f32 c) {
    return a * b + c;
}

KERNEL_FN u32 float_as_uint(f32 x) {
    return __builtin_bit_cast(u32, x);
}

KERNEL_FN f32 uint_as_float(u32 x) {
    return __builtin_bit_cast(f32, x);
}

KERNEL_FN u32 popcount(u32 x) {
    return u32(__builtin_popcount(x));
}

KERNEL_FN u32 highest_bit(u32 x) {
    return u32(31 ^ __builtin_clz(x));
}

KERNEL_FN u32 reverse_bits(u32 x) {
    x = __builtin_bswap32(x);
    x = ((x & 0x0f0f0f0fu) << 4) | ((x >> 4) & 0x0f0f0f0fu);
    x = ((x & 0x33333333u) << 2) | ((x >> 2) & 0x33333333u);
    return ((x & 0x55555555u) << 1) | ((x >> 1) & 0x55555555u);
}

template <class T>
KERNEL_FN const T& fetch(const T* from) {
    return *from;
}

template <class T>
KERNEL_FN void store(T* to, const T& value) {
    *to = value;
}

KERNEL_FN void prefetch(const void* address) {
    __builtin_prefetch(address);
}

KERNEL_FN void reconverge() {}

#endif
