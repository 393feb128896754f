// Hashes, and Owen-scrambled Sobol samples (Burley, "Practical Hash-based Owen Scrambling", 2020).
#pragma once
#include "util/vector.h"

// Wellons's "lowbias32" constants.
KERNEL_FN u32 hash(u32 x) {
    x = (x ^ x >> 16) * 0x7feb352du;
    x = (x ^ x >> 15) * 0x846ca68bu;
    return x ^ x >> 16;
}
KERNEL_FN u32 hash(u32 a, u32 b) { return hash(a ^ hash(b + 0x9e3779b9u)); }
KERNEL_FN f32 to_unit(u32 bits) { return f32(bits >> 8) * STEP; }

// Each bit is flipped by a hash of the bits below it: an Owen scramble of the reversed number.
// The constants are Vegdahl's.
KERNEL_FN u32 scramble_upwards(u32 x, u32 seed) {
    x ^= x * 0x3d20adeau;
    x += seed;
    x *= seed >> 16 | 1u;
    x ^= x * 0x05526c56u;
    return x ^ x * 0x53a22864u;
}

// One pixel sample's numbers. Each pair is the first two Sobol dimensions, with its own scramble
// and its own order of samples.
struct Sampler {
    u32 seed;
    u32 index;
    u32 dimension = 0;

    KERNEL_FN Vec2 next_pair() {
        const u32 key = hash(seed, dimension++);
        const u32 first = reverse_bits(scramble_upwards(reverse_bits(index), key));
        // The second dimension's matrix is Pascal's triangle modulo two.
        u32 second = first;
        second ^= second >> 1 & 0x55555555u;
        second ^= second >> 2 & 0x33333333u;
        second ^= second >> 4 & 0x0f0f0f0fu;
        second ^= second >> 8 & 0x00ff00ffu;
        second ^= second >> 16;
        return {to_unit(reverse_bits(scramble_upwards(first, hash(key + 1u)))),
                to_unit(reverse_bits(scramble_upwards(second, hash(key + 2u))))};
    }

    // Unstratified bits that differ for every ray.
    KERNEL_FN u32 next_bits() { return hash(hash(seed, dimension++), index); }
};

// Uniform over the directions within `spread`, one minus a cosine, of z.
KERNEL_FN Vec3 sample_cone(f32 spread, Vec2 u) {
    const f32 drop = u.x * spread;
    const f32 sine = root(drop * (2.0f - drop));
    return {sine * cos_turns(u.y), sine * sin_turns(u.y), 1.0f - drop};
}
