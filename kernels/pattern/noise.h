// The noises of MaterialX's standard library, which are those of Open Shading Language. Each works in two
// dimensions or in three.
#pragma once
#include "layout.h"

// A point of the integer lattice. Its Z is zero in two dimensions.
struct LatticePoint {
    int x, y, z;
};

// The lattice point below a position. Noise is constant beyond the numbers that an integer holds.
KERNEL_FN LatticePoint lattice_point(Vec3 p) {
    const auto below = [](f32 x) { return int(floor(clamp(x, -2e9f, 2e9f))); };
    return {below(p.x), below(p.y), below(p.z)};
}

KERNEL_FN Vec3 fractional_part(Vec3 p) {
    return p - Vec3{floor(p.x), floor(p.y), floor(p.z)};
}

// The state of Jenkins's lookup3 hash (2006), for a key of whole words.
struct Lookup3 {
    u32 a, b, c;

    // Takes the first three words of a key that has this many.
    KERNEL_FN Lookup3(LatticePoint key, u32 words) {
        const u32 seed = 0xdeadbeefu + 4 * words + 13;
        a = seed + u32(key.x);
        b = seed + u32(key.y);
        c = seed + u32(key.z);
    }

    // Stirs those, and takes the fourth word.
    KERNEL_FN void append(u32 word) {
        const auto round = [](u32& first, u32& last, u32 middle, u32 bits) {
            first = (first - last) ^ rotate(last, bits);
            last += middle;
        };
        round(a, c, b, 4);
        round(b, a, c, 6);
        round(c, b, a, 8);
        round(a, c, b, 16);
        round(b, a, c, 19);
        round(c, b, a, 4);
        a += word;
    }

    KERNEL_FN u32 finish() {
        const auto round = [](u32& target, u32 source, u32 bits) {
            target = (target ^ source) - rotate(source, bits);
        };
        round(c, b, 14);
        round(a, c, 11);
        round(b, a, 25);
        round(c, b, 16);
        round(a, c, 4);
        round(b, a, 14);
        round(c, b, 24);
        return c;
    }

private:
    KERNEL_FN static u32 rotate(u32 word, u32 bits) {
        return word << bits | word >> (32 - bits);
    }
};

KERNEL_FN f32 hash_to_share(u32 bits) {
    return f32(bits) * (1.0f / 4294967296.0f);
}

// A random number for a cell of the lattice.
KERNEL_FN f32 cell_number(LatticePoint cell, u32 dimensions) {
    return hash_to_share(Lookup3(cell, dimensions).finish());
}

// Three more. Each has its channel's number as the last word of its key.
KERNEL_FN Vec3 cell_vector(LatticePoint cell, u32 dimensions) {
    const auto channel = [&](int number) {
        if (dimensions == 2) {
            return cell_number({cell.x, cell.y, number}, 3);
        }
        Lookup3 state(cell, 4);
        state.append(u32(number));
        return hash_to_share(state.finish());
    };
    return {channel(0), channel(1), channel(2)};
}

// The height, at an offset, of the plane whose gradient some bits choose (Perlin, "Improving Noise", 2002).
KERNEL_FN f32 gradient_height(u32 bits, Vec3 offset, u32 dimensions) {
    f32 first;
    f32 second;
    if (dimensions == 2) {
        first = bits & 4 ? offset.y : offset.x;
        second = 2.0f * (bits & 4 ? offset.x : offset.y);
    } else {
        const u32 edge = bits & 15;
        first = edge < 8 ? offset.x : offset.y;
        second = edge < 4 ? offset.y : edge == 12 || edge == 14 ? offset.x : offset.z;
    }
    return (bits & 1 ? -first : first) + (bits & 2 ? -second : second);
}

// Three channels of Perlin's noise, each within about [-1, 1].
KERNEL_FN Vec3 perlin_noise(Vec3 p, u32 dimensions) {
    const LatticePoint cell = lattice_point(p);
    const Vec3 within = fractional_part(p);
    const auto fade = [](f32 t, int side) {
        const f32 far_weight = t * t * t * (t * (6.0f * t - 15.0f) + 10.0f);
        return side ? far_weight : 1.0f - far_weight;
    };
    Vec3 sum = make_vec3(0.0f);
    for (int corner = 0; corner < 1 << dimensions; ++corner) {
        const LatticePoint step = {corner & 1, corner >> 1 & 1, corner >> 2};
        const u32 bits = Lookup3({cell.x + step.x, cell.y + step.y, cell.z + step.z}, dimensions).finish();
        const Vec3 offset = within - Vec3{f32(step.x), f32(step.y), f32(step.z)};
        const auto height = [&](u32 channel) {
            return gradient_height(byte_of(bits, channel), offset, dimensions);
        };
        const f32 weight = fade(within.x, step.x) * fade(within.y, step.y) * fade(within.z, step.z);
        sum += Vec3{height(0), height(1), height(2)} * weight;
    }
    return sum * (dimensions == 2 ? 0.6616f : 0.982f);
}

// Octaves of that noise. Each is `lacunarity` times as fine as the last, and `diminish` times as strong.
KERNEL_FN Vec3 fractal_noise(Vec3 p, u32 dimensions, f32 octaves, f32 lacunarity, f32 diminish) {
    Vec3 sum = make_vec3(0.0f);
    f32 amplitude = 1.0f;
    for (u32 octave = 1; octave <= MAX_OCTAVES && f32(octave) <= octaves; ++octave) {
        sum += perlin_noise(p, dimensions) * amplitude;
        amplitude *= diminish;
        p = p * lacunarity;
    }
    return sum;
}

// What Worley's noise finds around a position, where each cell has one feature point.
struct WorleyFeatures {
    // The distances to the nearest three, in rising order.
    Vec3 distances;
    Vec3 nearest;
};

// `jitter` is the share of its cell over which a feature point may lie.
KERNEL_FN WorleyFeatures worley_features(Vec3 p, u32 dimensions, f32 jitter) {
    const LatticePoint cell = lattice_point(p);
    const Vec3 within = fractional_part(p);
    Vec3 squares = make_vec3(1e6f);
    Vec3 nearest = p;
    for (int neighbour = 0; neighbour < (dimensions == 2 ? 9 : 27); ++neighbour) {
        const LatticePoint step = {neighbour % 3 - 1, neighbour / 3 % 3 - 1,
                                   dimensions == 2 ? 0 : neighbour / 9 - 1};
        const Vec3 random = cell_vector({cell.x + step.x, cell.y + step.y, cell.z + step.z}, dimensions);
        const Vec3 centre = Vec3{f32(step.x), f32(step.y), f32(step.z)} + make_vec3(0.5f);
        Vec3 offset = centre + (random - make_vec3(0.5f)) * jitter - within;
        offset.z = dimensions == 2 ? 0.0f : offset.z;

        const f32 distance2 = length_squared(offset);
        nearest = distance2 < squares.x ? p + offset : nearest;
        squares = {min(distance2, squares.x), clamp(distance2, squares.x, squares.y),
                   clamp(distance2, squares.y, squares.z)};
    }
    return {safe_sqrt(squares), nearest};
}
