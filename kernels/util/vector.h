// Scalars, vectors and the few functions that differ between the CPU and the GPU.
#pragma once

using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
template <class T> using Ptr = T*;

#ifdef __CUDACC_RTC__
#define KERNEL_FN __forceinline__
// For what is large, and should exist only once.
#define APART_FN __noinline__ inline
#define MATH(name) name
// Each of these is rounded on its own, and no compiler may fuse or reorder them.
KERNEL_FN f32 exact_mul(f32 a, f32 b) { return __fmul_rn(a, b); }
KERNEL_FN f32 exact_sub(f32 a, f32 b) { return __fsub_rn(a, b); }
KERNEL_FN f32 exact_mad(f32 a, f32 b, f32 c) { return __fmaf_rn(a, b, c); }
KERNEL_FN f32 lesser(f32 a, f32 b) { return fminf(a, b); }
KERNEL_FN f32 greater(f32 a, f32 b) { return fmaxf(a, b); }
KERNEL_FN u32 reverse_bits(u32 x) { return __brev(x); }
KERNEL_FN void raise_flag(u32& flag) { if (!flag) flag = 1u; }
KERNEL_FN u64 fetch_add(u64& sum, u64 value) { return atomicAdd(&sum, value); }
KERNEL_FN u32 count_bits(u32 x) { return __popc(x); }
KERNEL_FN u32 highest_bit(u32 x) { return 31 - __clz(x); }
KERNEL_FN u32 bits_of(f32 x) { return __float_as_uint(x); }
KERNEL_FN f32 from_bits(u32 x) { return __uint_as_float(x); }
// Reads what no thread is writing, in the widest loads that its size allows. Arrays start aligned.
template <class T> KERNEL_FN T fetch(const T* from) {
    T value;
    if constexpr (sizeof(T) % 16 == 0) {
        uint4 words[sizeof(T) / 16];
        for (u32 i = 0; i < sizeof(T) / 16; ++i) words[i] = __ldg(reinterpret_cast<const uint4*>(from) + i);
        memcpy(&value, words, sizeof(T));
    } else if constexpr (alignof(T) == 8 && sizeof(T) == 8) {
        const u64 word = __ldg(reinterpret_cast<const u64*>(from));
        memcpy(&value, &word, sizeof(T));
    } else {
        u32 words[sizeof(T) / 4];
        for (u32 i = 0; i < sizeof(T) / 4; ++i) words[i] = __ldg(reinterpret_cast<const u32*>(from) + i);
        memcpy(&value, words, sizeof(T));
    }
    return value;
}
#else
#define KERNEL_FN inline
#define APART_FN inline __attribute__((noinline, flatten))
#define MATH(name) __builtin_##name
// The build turns contraction off, so plain arithmetic is rounded as written.
KERNEL_FN f32 exact_mul(f32 a, f32 b) { return a * b; }
KERNEL_FN f32 exact_sub(f32 a, f32 b) { return a - b; }
KERNEL_FN f32 exact_mad(f32 a, f32 b, f32 c) { return a * b + c; }
KERNEL_FN f32 lesser(f32 a, f32 b) { return a < b ? a : b; }
KERNEL_FN f32 greater(f32 a, f32 b) { return a > b ? a : b; }
KERNEL_FN void raise_flag(u32& flag) { if (!__atomic_load_n(&flag, __ATOMIC_RELAXED)) __atomic_store_n(&flag, 1u, __ATOMIC_RELAXED); }
KERNEL_FN u64 fetch_add(u64& sum, u64 value) { return __atomic_fetch_add(&sum, value, __ATOMIC_RELAXED); }
template <class T> KERNEL_FN const T& fetch(const T* from) { return *from; }
KERNEL_FN u32 count_bits(u32 x) { return u32(__builtin_popcount(x)); }
KERNEL_FN u32 highest_bit(u32 x) { return u32(31 ^ __builtin_clz(x)); }
KERNEL_FN u32 bits_of(f32 x) { return __builtin_bit_cast(u32, x); }
KERNEL_FN f32 from_bits(u32 x) { return __builtin_bit_cast(f32, x); }
KERNEL_FN u32 reverse_bits(u32 x) {
    x = __builtin_bswap32(x);
    x = (x & 0x0f0f0f0fu) << 4 | (x >> 4 & 0x0f0f0f0fu);
    x = (x & 0x33333333u) << 2 | (x >> 2 & 0x33333333u);
    return (x & 0x55555555u) << 1 | (x >> 1 & 0x55555555u);
}
#endif

constexpr f32 PI = 3.14159265358979f;
constexpr f32 FAR = 1e30f;
// The relative rounding error of f32.
constexpr f32 STEP = 1.0f / 16777216.0f;

KERNEL_FN f32 absolute(f32 x) { return MATH(fabsf)(x); }
KERNEL_FN f32 root(f32 x) { return MATH(sqrtf)(greater(x, 0.0f)); }
KERNEL_FN f32 square(f32 x) { return x * x; }
KERNEL_FN f32 clamp(f32 x, f32 low, f32 high) { return lesser(greater(x, low), high); }
KERNEL_FN f32 saturate01(f32 x) { return clamp(x, 0.0f, 1.0f); }
KERNEL_FN f32 sin_turns(f32 turns) { return MATH(sinf)(2.0f * PI * turns); }
KERNEL_FN f32 cos_turns(f32 turns) { return MATH(cosf)(2.0f * PI * turns); }

struct Vec2 {
    f32 x, y;
};
KERNEL_FN Vec2 operator+(Vec2 a, Vec2 b) { return {a.x + b.x, a.y + b.y}; }
KERNEL_FN Vec2 operator-(Vec2 a, Vec2 b) { return {a.x - b.x, a.y - b.y}; }
KERNEL_FN Vec2 operator*(Vec2 a, f32 s) { return {a.x * s, a.y * s}; }

struct Vec3 {
    f32 x, y, z;
};
KERNEL_FN f32 component(Vec3 a, int axis) { return axis == 0 ? a.x : axis == 1 ? a.y : a.z; }
KERNEL_FN Vec3 splat(f32 s) { return {s, s, s}; }
KERNEL_FN Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
KERNEL_FN Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
KERNEL_FN Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
KERNEL_FN Vec3 operator*(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
KERNEL_FN Vec3 operator*(Vec3 a, f32 s) { return {a.x * s, a.y * s, a.z * s}; }
KERNEL_FN Vec3 operator/(Vec3 a, f32 s) { return a * (1.0f / s); }
KERNEL_FN void operator+=(Vec3& a, Vec3 b) { a = a + b; }
KERNEL_FN f32 dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
KERNEL_FN Vec3 cross(Vec3 a, Vec3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}
KERNEL_FN f32 length(Vec3 a) { return root(dot(a, a)); }
KERNEL_FN Vec3 absolute(Vec3 a) { return {absolute(a.x), absolute(a.y), absolute(a.z)}; }
KERNEL_FN Vec3 lesser(Vec3 a, Vec3 b) { return {lesser(a.x, b.x), lesser(a.y, b.y), lesser(a.z, b.z)}; }
KERNEL_FN Vec3 greater(Vec3 a, Vec3 b) { return {greater(a.x, b.x), greater(a.y, b.y), greater(a.z, b.z)}; }
KERNEL_FN f32 largest(Vec3 a) { return greater(a.x, greater(a.y, a.z)); }
KERNEL_FN f32 magnitude(Vec3 a) { return largest(absolute(a)); }
KERNEL_FN f32 mean(Vec3 a) { return (a.x + a.y + a.z) * (1.0f / 3.0f); }
// False for infinities and NaNs too.
KERNEL_FN bool is_finite(Vec3 a) { return mean(absolute(a)) < FAR; }

// Scaled first, so that the squares of very short and very long vectors stay in range.
KERNEL_FN Vec3 unit_or(Vec3 a, Vec3 fallback) {
    const f32 size = magnitude(a);
    if (!(size > 1e-35f && size < 1e35f)) return fallback;
    a = a / size;
    return a / length(a);
}
KERNEL_FN Vec3 unit(Vec3 a) { return a / length(a); }

template <class T> KERNEL_FN T mix(T a, T b, f32 s) { return a * (1.0f - s) + b * s; }
template <class T> KERNEL_FN T blend(T a, T b, T c, Vec2 at) {
    return a * (1.0f - at.x - at.y) + b * at.x + c * at.y;
}

// An orthonormal basis around z (Duff et al., "Building an Orthonormal Basis, Revisited").
struct Basis {
    Vec3 x, y, z;
    KERNEL_FN explicit Basis(Vec3 n) : z(n) {
        const f32 sign = n.z < 0.0f ? -1.0f : 1.0f;
        const f32 a = -1.0f / (sign + n.z);
        const f32 b = n.x * n.y * a;
        x = {1.0f + sign * n.x * n.x * a, sign * b, -sign * n.x};
        y = {b, sign + n.y * n.y * a, -n.y};
    }
    KERNEL_FN Vec3 to_local(Vec3 v) const { return {dot(v, x), dot(v, y), dot(v, z)}; }
    KERNEL_FN Vec3 to_world(Vec3 v) const { return x * v.x + y * v.y + z * v.z; }
};
