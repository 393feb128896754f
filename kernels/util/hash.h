// Integer hashes, from which all random numbers come.
#pragma once
#include "util/math.h"

// Wellons's "lowbias32" hash.
KERNEL_FN u32 hash(u32 x) {
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}

KERNEL_FN u32 hash(u32 a, u32 b) {
    return hash(a ^ hash(b + 0x9e3779b9u));
}

// Makes a number in [0, 1) from the highest 24 bits.
KERNEL_FN f32 to_unit_float(u32 bits) {
    return f32(bits >> 8) * F32_STEP;
}
