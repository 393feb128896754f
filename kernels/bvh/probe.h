// Tests a line against a node's eight boxes, never culling one that it touches.
#pragma once
#include "layout.h"

// A line, thickened by `pad`.
struct alignas(16) ThickLine {
    Vec3 origin;
    f32 pad;
    // The direction's reciprocal.
    Vec3 scale;
};

// Its part between `near` and `far`. `near` should not be negative.
struct BoxProbe : ThickLine {
    f32 near, far;

    // The pad also covers the rounding that grows with the origin. Nodes cover the rest themselves.
    KERNEL_FN static BoxProbe along(Vec3 from, Vec3 direction, f32 thickness, f32 t_min, f32 t_max) {
        const auto inverse = [](f32 x) { return 1.0f / (absolute(x) > 1e-20f ? x : 1e-20f); };
        return {{from, thickness + 12.0f * STEP * magnitude(from), {inverse(direction.x), inverse(direction.y), inverse(direction.z)}}, t_min, t_max};
    }
};

KERNEL_FN f32 node_scale(const BvhNode& node, int axis) { return from_bits(u32(node.scale[axis]) << 16); }

// Where a line meets one axis's planes: plane q is at `q * slope`, plus `entry` or `exit`.
struct Slab {
    f32 slope, entry, exit;

    KERNEL_FN Slab(const BvhNode& node, const BoxProbe& probe, int axis) {
        const f32 scale = component(probe.scale, axis);
        const f32 base = (component(node.origin, axis) - component(probe.origin, axis)) * scale;
        slope = node_scale(node, axis) * scale;
        entry = base - probe.pad * absolute(scale), exit = base + probe.pad * absolute(scale);
    }
};

// A key is the distance at which the probe enters a child, with the child's slot in the last three bits,
// and the sign set if it is missed. So keys sort as integers.
constexpr u32 KEY_MISSED = 1u << 31, KEY_DISTANCE = ~KEY_MISSED & ~7u;

struct Touched {
    // A bit for each child whose box the probe touches.
    u32 children;
    // The least two keys.
    u32 nearest, second;
};

KERNEL_FN u32 child_key(int child, f32 entry, f32 exit) { return (bits_of(entry) & KEY_DISTANCE) | u32(child) | (bits_of(exit - entry) & KEY_MISSED); }

KERNEL_FN Touched sort_keys(const u32 (&keys)[8]) {
    const auto least = [](u32 a, u32 b) { return a < b ? a : b; };
    u32 missed = 0, nearest = NONE, gap = NONE;
    for (int child = 7; child >= 0; --child) missed = missed << 1 | keys[child] >> 31, nearest = least(nearest, keys[child]);
    // The nearest itself wraps round to the largest gap.
    for (const u32 key : keys) gap = least(gap, key + ~nearest);
    return {missed ^ 255u, nearest, gap - ~nearest};
}

#if defined(__CUDACC_RTC__)
KERNEL_FN Touched touched_children(const BvhNode& node, const BoxProbe& probe) {
    // Distances are compared as integers, which can only widen a range that lies below zero.
    int entries[8][3], exits[8][3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const Slab slab(node, probe, axis);
        const bool forwards = component(probe.scale, axis) > 0.0f;
        // Converting bytes is slow, so most are instead spliced into the float 2^15.
        const bool splice = axis < 2;
        const f32 shift = splice ? 32768.0f * slab.slope : 0.0f;
        const auto plane = [&](u32 word, int i) {
            return splice ? from_bits(__byte_perm(word, 0x47000000u, 0x7404u + 16u * i)) : f32(word >> 8 * i & 255u);
        };
#pragma unroll
        for (int child = 0; child < 8; ++child) {
            const u32 low = node.planes[4 * axis + child / 4], high = node.planes[4 * axis + 2 + child / 4];
            entries[child][axis] = __float_as_int(fmaf(plane(forwards ? low : high, child % 4), slab.slope, slab.entry - shift));
            exits[child][axis] = __float_as_int(fmaf(plane(forwards ? high : low, child % 4), slab.slope, slab.exit - shift));
        }
    }
    u32 keys[8];
#pragma unroll
    for (int i = 0; i < 8; ++i) {
        // Written so that a card with a three-way minimum uses it.
        int entry, exit;
        asm("{.reg .s32 t; max.s32 t, %1, %2; max.s32 %0, t, %3;}" : "=r"(entry) : "r"(entries[i][0]), "r"(entries[i][1]), "r"(entries[i][2]));
        asm("{.reg .s32 t; min.s32 t, %1, %2; min.s32 %0, t, %3;}" : "=r"(exit) : "r"(exits[i][0]), "r"(exits[i][1]), "r"(exits[i][2]));
        keys[i] = child_key(i, greater(__int_as_float(entry), probe.near), lesser(__int_as_float(exit), probe.far));
    }
    return sort_keys(keys);
}
#elif defined(__AVX2__)
KERNEL_FN Touched touched_children(const BvhNode& node, const BoxProbe& probe) {
    const auto load = [](const void* from) { return _mm_loadu_ps(static_cast<const f32*>(from)); };
    // Three slabs at once. The fourth lane holds other fields, and is masked so that it cannot be denormal.
    const __m128 three = _mm_castsi128_ps(_mm_set_epi32(0, -1, -1, -1));
    const __m128 scale = _mm_and_ps(load(&probe.scale), three);
    const __m128 base = (_mm_and_ps(load(&node.origin), three) - load(&probe.origin)) * scale;
    const __m128 pad = _mm_andnot_ps(_mm_set1_ps(-0.0f), scale) * _mm_set1_ps(probe.pad);
    const __m128 steps = _mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(node.scale)));
    const __m128 slopes = steps * scale, firsts = base - pad, lasts = base + pad;
    const u32 backwards = u32(_mm_movemask_ps(scale));
    __m256 entries[3], exits[3];
    for (int axis = 0; axis < 3; ++axis) {
        const auto distances = [&](u32 high, __m128 offsets) {
            const __m256 planes = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(node.planes + 4 * axis + 2 * high)));
            return planes * _mm256_set1_ps(slopes[axis]) + _mm256_set1_ps(offsets[axis]);
        };
        entries[axis] = distances(backwards >> axis & 1u, firsts), exits[axis] = distances(~backwards >> axis & 1u, lasts);
    }
    const __m256 entry = _mm256_max_ps(_mm256_max_ps(entries[0], entries[1]), _mm256_max_ps(entries[2], _mm256_set1_ps(probe.near)));
    const __m256 span = _mm256_min_ps(_mm256_min_ps(exits[0], exits[1]), _mm256_min_ps(exits[2], _mm256_set1_ps(probe.far))) - entry;
    const __m256i keys = (_mm256_castps_si256(entry) & _mm256_set1_epi32(int(KEY_DISTANCE))) | _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) |
                         (_mm256_castps_si256(span) & _mm256_set1_epi32(int(KEY_MISSED)));
    const auto least = [](__m256i x) {
        x = _mm256_min_epu32(x, _mm256_permute2x128_si256(x, x, 1));
        x = _mm256_min_epu32(x, _mm256_shuffle_epi32(x, 0x4e));
        return _mm256_min_epu32(x, _mm256_shuffle_epi32(x, 0xb1));
    };
    const __m256i nearest = least(keys), second = least(keys | _mm256_cmpeq_epi32(keys, nearest));
    return {u32(_mm256_movemask_ps(span)) ^ 255u, u32(_mm256_cvtsi256_si32(nearest)), u32(_mm256_cvtsi256_si32(second))};
}
#else
KERNEL_FN Touched touched_children(const BvhNode& node, const BoxProbe& probe) {
    f32 entries[8], exits[8];
    for (int child = 0; child < 8; ++child) entries[child] = probe.near, exits[child] = probe.far;
    for (int axis = 0; axis < 3; ++axis) {
        const Slab slab(node, probe, axis);
        const unsigned char* planes = reinterpret_cast<const unsigned char*>(node.planes + 4 * axis);
        const int first = component(probe.scale, axis) > 0.0f ? 0 : 8;
        for (int child = 0; child < 8; ++child) {
            entries[child] = greater(entries[child], f32(planes[first + child]) * slab.slope + slab.entry);
            exits[child] = lesser(exits[child], f32(planes[8 - first + child]) * slab.slope + slab.exit);
        }
    }
    u32 keys[8];
    for (int child = 0; child < 8; ++child) keys[child] = child_key(child, entries[child], exits[child]);
    return sort_keys(keys);
}
#endif
