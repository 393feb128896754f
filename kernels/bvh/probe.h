// Tests a line against a node's eight boxes, never culling one that it touches.
#pragma once
#include "layout.h"

// A line, thickened by `pad`.
struct alignas(16) ThickLine {
    Vec3 origin;
    f32 pad;
    // The direction's reciprocal.
    Vec3 scale;
    // Four times a bit for each axis along which the line runs forwards.
    u32 order;
};

// Its part between `near` and `far`. `near` should not be negative.
struct BoxProbe : ThickLine {
    f32 near, far;

    // The pad also covers the rounding that grows with the origin. Nodes cover the rest themselves.
    KERNEL_FN static BoxProbe along(Vec3 from, Vec3 direction, f32 thickness, f32 t_min, f32 t_max) {
        const auto inverse = [](f32 x) { return 1.0f / (absolute(x) > 1e-20f ? x : 1e-20f); };
        const Vec3 r = {inverse(direction.x), inverse(direction.y), inverse(direction.z)};
        return {{from, thickness + 12.0f * STEP * magnitude(from), r, (r.x > 0.0f ? 4u : 0u) | (r.y > 0.0f ? 8u : 0u) | (r.z > 0.0f ? 16u : 0u)}, t_min, t_max};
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

// Each form of `touched_children` sets all four bits of every child whose box the probe touches.
#if defined(__CUDACC_RTC__)
KERNEL_FN u32 touched_children(const BvhNode& node, const BoxProbe& probe) {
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
    // A miss is a negative length. These selectors fill a byte with the sign of each of two words.
    const auto signs = [&](int child) {
        const auto span = [&](int i) {
            // Written so that a card with a three-way minimum uses it.
            int entry, exit;
            asm("{.reg .s32 t; max.s32 t, %1, %2; max.s32 %0, t, %3;}" : "=r"(entry) : "r"(entries[i][0]), "r"(entries[i][1]), "r"(entries[i][2]));
            asm("{.reg .s32 t; min.s32 t, %1, %2; min.s32 %0, t, %3;}" : "=r"(exit) : "r"(exits[i][0]), "r"(exits[i][1]), "r"(exits[i][2]));
            return bits_of(lesser(__int_as_float(exit), probe.far) - greater(__int_as_float(entry), probe.near));
        };
        u32 bytes;
        asm("prmt.b32 %0, %1, %2, 0xfbfb;" : "=r"(bytes) : "r"(span(child)), "r"(span(child + 2)));
        return bytes;
    };
    return ~((__byte_perm(signs(0), signs(4), 0x5410) & 0x0f0f0f0fu) | (__byte_perm(signs(1), signs(5), 0x5410) & 0xf0f0f0f0u));
}
#elif defined(__AVX2__)
KERNEL_FN u32 touched_children(const BvhNode& node, const BoxProbe& probe) {
    const auto load = [](const void* from) { return _mm_loadu_ps(static_cast<const f32*>(from)); };
    // Three slabs at once. The fourth lane holds other fields, and is masked so that it cannot be denormal.
    const __m128 three = _mm_castsi128_ps(_mm_set_epi32(0, -1, -1, -1));
    const __m128 scale = _mm_and_ps(load(&probe.scale), three);
    const __m128 base = (_mm_and_ps(load(&node.origin), three) - load(&probe.origin)) * scale;
    const __m128 pad = _mm_andnot_ps(_mm_set1_ps(-0.0f), scale) * _mm_set1_ps(probe.pad);
    const __m128 steps = _mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(node.scale)));
    const __m128 slopes = steps * scale, firsts = base - pad, lasts = base + pad;
    __m256i entries[3], exits[3];
    for (int axis = 0; axis < 3; ++axis) {
        const u32 forwards = probe.order >> (2 + axis) & 1u;
        const auto distances = [&](u32 high, __m128 offsets) {
            const __m256 planes = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(node.planes + 4 * axis + 2 * high)));
            return _mm256_castps_si256(_mm256_fmadd_ps(planes, _mm256_set1_ps(slopes[axis]), _mm256_set1_ps(offsets[axis])));
        };
        entries[axis] = distances(forwards ^ 1u, firsts), exits[axis] = distances(forwards, lasts);
    }
    // As integers, which is quicker and can only widen a range that lies below zero.
    const __m256i entry = _mm256_max_epi32(_mm256_max_epi32(entries[0], entries[1]), _mm256_max_epi32(entries[2], _mm256_set1_epi32(int(bits_of(probe.near)))));
    const __m256i exit = _mm256_min_epi32(_mm256_min_epi32(exits[0], exits[1]), _mm256_min_epi32(exits[2], _mm256_set1_epi32(int(bits_of(probe.far)))));
    return u32(_mm256_movemask_epi8(_mm256_castps_si256(_mm256_cmp_ps(_mm256_castsi256_ps(entry), _mm256_castsi256_ps(exit), _CMP_LE_OQ))));
}
#else
KERNEL_FN u32 touched_children(const BvhNode& node, const BoxProbe& probe) {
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
    u32 touched = 0;
    for (int child = 0; child < 8; ++child) touched |= entries[child] <= exits[child] ? 15u << 4 * child : 0u;
    return touched;
}
#endif
