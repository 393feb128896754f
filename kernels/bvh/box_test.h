// Tests a ray against a node's eight boxes, never culling one that it touches.
//
// `intersect_children` has three versions: for a GPU, for AVX2, and for any CPU.
#pragma once
#include "bvh/node.h"

// A line, thickened by `pad`.
struct ThickLine {
    Vec3 origin;
    f32 pad;
    Vec3 inverse_direction;
};

// A ray as box tests want it: the part of a thick line between `near` and `far`. `near` should not be
// negative.
struct BoxRay : ThickLine {
    f32 near, far;

    KERNEL_FN static BoxRay along(Vec3 from, Vec3 direction, f32 thickness, f32 t_min, f32 t_max) {
        // The pad also covers the rounding that grows with the origin. Nodes cover the rest themselves.
        const f32 padded = thickness + 12.0f * F32_STEP * max_abs_component(from);
        return {{from, padded, safe_reciprocal(direction)}, t_min, t_max};
    }
};

// Converts distances along the ray to those along its `BoxRay`. They differ only in a world-space tet, and in
// one with curves.
struct BoxRayUnits {
    f32 origin;
    f32 scale;

    KERNEL_FN static BoxRayUnits identity() {
        return {0.0f, 1.0f};
    }

    // Ends the box ray at a hit that is t along the ray.
    KERNEL_FN void shorten(BoxRay& box_ray, f32 t) const {
        box_ray.far = min(box_ray.far, (t - origin) * scale);
    }
};

// Where a ray meets one axis's planes: plane q is at `q * slope`, plus `entry` or `exit`.
struct Slab {
    f32 slope, entry, exit;

    KERNEL_FN Slab(const BvhNode& node, const BoxRay& ray, int axis) {
        const f32 inverse = component(ray.inverse_direction, axis);
        const f32 base = (component(node.origin, axis) - component(ray.origin, axis)) * inverse;
        slope = node_scale(node, axis) * inverse;
        entry = base - ray.pad * abs(inverse);
        exit = base + ray.pad * abs(inverse);
    }
};

// A child's key is the f32 distance at which the ray enters it, with the child's slot in the last three bits,
// and the sign set if it is missed. So keys sort as integers.
constexpr u32 KEY_SLOT = BVH_WIDTH - 1;
constexpr u32 KEY_MISSED = 1u << 31;
constexpr u32 KEY_DISTANCE = ~KEY_MISSED & ~KEY_SLOT;

// A bit for each child of a node.
constexpr u32 ALL_CHILDREN = (1u << BVH_WIDTH) - 1;

// The result of testing a node's boxes.
struct ChildHits {
    // A bit for each child whose box the ray touches.
    u32 mask;
    // The least two keys.
    u32 nearest, second;
};

KERNEL_FN u32 child_key(u32 slot, f32 entry, f32 exit) {
    return (float_as_uint(entry) & KEY_DISTANCE) | slot | (float_as_uint(exit - entry) & KEY_MISSED);
}

KERNEL_FN ChildHits reduce_keys(const u32 (&keys)[BVH_WIDTH]) {
    u32 missed = 0;
    u32 nearest = NONE;
    for (int slot = BVH_WIDTH - 1; slot >= 0; --slot) {
        missed = (missed << 1) | (keys[slot] >> 31);
        nearest = min(nearest, keys[slot]);
    }

    // The second key has the least gap above the nearest. The nearest itself wraps round to the largest gap.
    u32 gap = NONE;
    for (const u32 key : keys) {
        gap = min(gap, key + ~nearest);
    }
    return {missed ^ ALL_CHILDREN, nearest, gap - ~nearest};
}

#if defined(__CUDACC_RTC__)

// These two are written so that a card with a three-way minimum and maximum uses them.
KERNEL_FN int max3(int a, int b, int c) {
    int result;
    asm("{.reg .s32 t; max.s32 t, %1, %2; max.s32 %0, t, %3;}" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

KERNEL_FN int min3(int a, int b, int c) {
    int result;
    asm("{.reg .s32 t; min.s32 t, %1, %2; min.s32 %0, t, %3;}" : "=r"(result) : "r"(a), "r"(b), "r"(c));
    return result;
}

// Converting a byte to f32 is slow, so each is instead put into the bits of a power of two, which adds it to
// that. The two ways to do so keep different units of the card busy.
constexpr f32 SPLICE_BIAS = 32768.0f;
constexpr f32 DOT_BIAS = 65536.0f;

KERNEL_FN f32 splice_byte(u32 word, u32 index) {
    // The selector takes the word's byte as the second lowest, and the other three from the bias.
    return uint_as_float(__byte_perm(word, float_as_uint(SPLICE_BIAS), 0x7404u + 16u * index));
}

KERNEL_FN f32 dot_byte(u32 word, u32 index) {
    // The bias has this many steps to a unit.
    constexpr u32 STEPS = 128;
    u32 bits;
    asm("dp4a.u32.u32 %0, %1, %2, %3;"
        : "=r"(bits)
        : "r"(word), "r"(STEPS << 8 * index), "r"(float_as_uint(DOT_BIAS)));
    return uint_as_float(bits);
}

KERNEL_FN ChildHits intersect_children(const BvhNode& node, const BoxRay& ray) {
    // Distances are compared as integers, which can only widen a range that lies below zero.
    int entries[BVH_WIDTH][3];
    int exits[BVH_WIDTH][3];
#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
        const Slab slab(node, ray, axis);
        const bool forwards = component(ray.inverse_direction, axis) > 0.0f;
        const bool splice = axis < 2;
        const f32 bias = (splice ? SPLICE_BIAS : DOT_BIAS) * slab.slope;
        const auto plane = [&](u32 word, u32 index) {
            return splice ? splice_byte(word, index) : dot_byte(word, index);
        };
#pragma unroll
        for (u32 slot = 0; slot < BVH_WIDTH; ++slot) {
            const u32 low = plane_word(node, axis, LOW_PLANES, slot);
            const u32 high = plane_word(node, axis, HIGH_PLANES, slot);
            entries[slot][axis] =
                __float_as_int(fmaf(plane(forwards ? low : high, slot % 4), slab.slope, slab.entry - bias));
            exits[slot][axis] =
                __float_as_int(fmaf(plane(forwards ? high : low, slot % 4), slab.slope, slab.exit - bias));
        }
    }

    u32 keys[BVH_WIDTH];
#pragma unroll
    for (u32 slot = 0; slot < BVH_WIDTH; ++slot) {
        const int entry = max3(entries[slot][0], entries[slot][1], entries[slot][2]);
        const int exit = min3(exits[slot][0], exits[slot][1], exits[slot][2]);
        keys[slot] =
            child_key(slot, max(__int_as_float(entry), ray.near), min(__int_as_float(exit), ray.far));
    }
    return reduce_keys(keys);
}

#elif defined(__AVX2__)

// Gives every lane the least of all eight.
KERNEL_FN __m256i least_lane(__m256i x) {
    x = _mm256_min_epu32(x, _mm256_permute2x128_si256(x, x, 1));
    x = _mm256_min_epu32(x, _mm256_shuffle_epi32(x, _MM_SHUFFLE(1, 0, 3, 2)));
    return _mm256_min_epu32(x, _mm256_shuffle_epi32(x, _MM_SHUFFLE(2, 3, 0, 1)));
}

KERNEL_FN ChildHits intersect_children(const BvhNode& node, const BoxRay& ray) {
    // Find the three slabs at once. The fourth lane holds other fields, and is masked so that it cannot be
    // denormal.
    const auto load = [](const void* from) { return _mm_loadu_ps(static_cast<const f32*>(from)); };
    const __m128 xyz = _mm_castsi128_ps(_mm_set_epi32(0, -1, -1, -1));
    const __m128 inverse = _mm_and_ps(load(&ray.inverse_direction), xyz);
    const __m128 base = (_mm_and_ps(load(&node.origin), xyz) - load(&ray.origin)) * inverse;
    const __m128 pad = _mm_andnot_ps(_mm_set1_ps(-0.0f), inverse) * _mm_set1_ps(ray.pad);
    const __m128 scales =
        _mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), _mm_loadu_si64(node.scale)));
    const __m128 slopes = scales * inverse;
    const __m128 slab_entries = base - pad;
    const __m128 slab_exits = base + pad;
    const u32 backwards = u32(_mm_movemask_ps(inverse));

    // From here on, each lane is a child.
    __m256 entries[3];
    __m256 exits[3];
    for (int axis = 0; axis < 3; ++axis) {
        const auto distances = [&](u32 is_high, __m128 offsets) {
            const __m128i bytes = _mm_loadu_si64(node.planes + AXIS_WORDS * axis + HIGH_PLANES * is_high);
            const __m256 planes = _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(bytes));
            return planes * _mm256_set1_ps(slopes[axis]) + _mm256_set1_ps(offsets[axis]);
        };
        entries[axis] = distances((backwards >> axis) & 1u, slab_entries);
        exits[axis] = distances((~backwards >> axis) & 1u, slab_exits);
    }
    const __m256 entry = _mm256_max_ps(_mm256_max_ps(entries[0], entries[1]),
                                       _mm256_max_ps(entries[2], _mm256_set1_ps(ray.near)));
    const __m256 exit =
        _mm256_min_ps(_mm256_min_ps(exits[0], exits[1]), _mm256_min_ps(exits[2], _mm256_set1_ps(ray.far)));
    const __m256 span = exit - entry;

    // Make the keys, and find the least two.
    const __m256i distance_bits = _mm256_castps_si256(entry) & _mm256_set1_epi32(int(KEY_DISTANCE));
    const __m256i missed_bits = _mm256_castps_si256(span) & _mm256_set1_epi32(int(KEY_MISSED));
    const __m256i keys = distance_bits | _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) | missed_bits;
    const __m256i nearest = least_lane(keys);
    const __m256i second = least_lane(keys | _mm256_cmpeq_epi32(keys, nearest));
    return {u32(_mm256_movemask_ps(span)) ^ ALL_CHILDREN, u32(_mm256_cvtsi256_si32(nearest)),
            u32(_mm256_cvtsi256_si32(second))};
}

#else

KERNEL_FN ChildHits intersect_children(const BvhNode& node, const BoxRay& ray) {
    f32 entries[BVH_WIDTH];
    f32 exits[BVH_WIDTH];
    for (u32 slot = 0; slot < BVH_WIDTH; ++slot) {
        entries[slot] = ray.near;
        exits[slot] = ray.far;
    }

    for (int axis = 0; axis < 3; ++axis) {
        const Slab slab(node, ray, axis);
        const unsigned char* planes = reinterpret_cast<const unsigned char*>(node.planes + AXIS_WORDS * axis);
        const u32 first_entry = component(ray.inverse_direction, axis) > 0.0f ? 0 : BVH_WIDTH;
        const unsigned char* entry_planes = planes + first_entry;
        const unsigned char* exit_planes = planes + (BVH_WIDTH - first_entry);
        for (u32 slot = 0; slot < BVH_WIDTH; ++slot) {
            entries[slot] = max(entries[slot], f32(entry_planes[slot]) * slab.slope + slab.entry);
            exits[slot] = min(exits[slot], f32(exit_planes[slot]) * slab.slope + slab.exit);
        }
    }

    u32 keys[BVH_WIDTH];
    for (u32 slot = 0; slot < BVH_WIDTH; ++slot) {
        keys[slot] = child_key(slot, entries[slot], exits[slot]);
    }
    return reduce_keys(keys);
}

#endif
