// Owen-scrambled Sobol samples (Burley, "Practical Hash-based Owen Scrambling", 2020).
#pragma once
#include "util/hash.h"
#include "util/vector.h"

// An Owen scramble of a number whose bits are reversed: each bit is flipped by a hash of the bits below it.
// The constants are Vegdahl's.
KERNEL_FN u32 scramble_reversed(u32 x, u32 seed) {
    x ^= x * 0x3d20adeau;
    x += seed;
    x *= (seed >> 16) | 1u;
    x ^= x * 0x05526c56u;
    return x ^ (x * 0x53a22864u);
}

// The second Sobol dimension of an index, with its bits reversed. Its matrix is Pascal's triangle modulo two.
KERNEL_FN u32 reversed_second_dimension(u32 x) {
    x ^= (x >> 1) & 0x55555555u;
    x ^= (x >> 2) & 0x33333333u;
    x ^= (x >> 4) & 0x0f0f0f0fu;
    x ^= (x >> 8) & 0x00ff00ffu;
    return x ^ (x >> 16);
}

// The random numbers of one sample of one pixel.
struct Sampler {
    // The pixel's seed.
    u32 seed;
    // The sample's number.
    u32 index;
    u32 dimension = 0;

    // Each pair is the first two Sobol dimensions, with its own scramble and its own order of samples.
    KERNEL_FN Vec2 next_2d() {
        const u32 key = hash(seed, dimension++);
        // The shuffled index is also the first dimension, with its bits reversed.
        const u32 first = reverse_bits(scramble_reversed(reverse_bits(index), key));
        const u32 second = reversed_second_dimension(first);
        return {to_unit_float(reverse_bits(scramble_reversed(first, hash(key + 1u)))),
                to_unit_float(reverse_bits(scramble_reversed(second, hash(key + 2u))))};
    }

    // Returns unstratified bits, which differ for every ray.
    KERNEL_FN u32 next_bits() {
        return hash(hash(seed, dimension++), index);
    }
};
