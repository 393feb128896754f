// Rotations, as unit quaternions.
#pragma once
#include "layout.h"

struct Rotation {
    Vec3 vector;
    f32 scalar;

    KERNEL_FN static Rotation none() {
        return {{0.0f, 0.0f, 0.0f}, 1.0f};
    }

    KERNEL_FN static Rotation of(Float4 stored) {
        return {stored.xyz, stored.w};
    }

    // The shortest arc from one direction to another. They may have any lengths. There is none between
    // opposites.
    KERNEL_FN static Rotation between(Vec3 from, Vec3 to) {
        return Rotation{cross(from, to), length(from) * length(to) + dot(from, to)}.normalized();
    }

    // The rotation about a vector by its length in radians. Short series serve for the half angle, and the
    // result is normalised, so it is a true rotation even where they stray.
    KERNEL_FN static Rotation about(Vec3 turn) {
        const f32 half_squared = 0.25f * length_squared(turn);
        const Vec3 vector = turn * (0.5f - half_squared * (1.0f / 12.0f - half_squared * (1.0f / 240.0f)));
        const f32 scalar = 1.0f - half_squared * (0.5f - half_squared * (1.0f / 24.0f));
        const f32 scale = 1.0f / sqrt(length_squared(vector) + square(scalar));
        return {vector * scale, scalar * scale};
    }

    KERNEL_FN Float4 stored() const {
        return {vector, scalar};
    }

    KERNEL_FN Rotation normalized() const {
        const f32 norm = sqrt(length_squared(vector) + square(scalar));
        return norm > 0.0f ? Rotation{vector / norm, scalar / norm} : none();
    }

    KERNEL_FN Rotation inverse() const {
        return {-vector, scalar};
    }

    // A linear mix with another, the short way round.
    KERNEL_FN Rotation toward(const Rotation& other, f32 t) const {
        const f32 weight = dot(vector, other.vector) + scalar * other.scalar < 0.0f ? -t : t;
        return Rotation{vector * (1.0f - t) + other.vector * weight,
                        scalar * (1.0f - t) + other.scalar * weight}
            .normalized();
    }

    KERNEL_FN Vec3 apply(Vec3 v) const {
        const Vec3 across = cross(vector, v) * 2.0f;
        return v + across * scalar + cross(vector, across);
    }

    // This rotation, after another.
    KERNEL_FN Rotation after(const Rotation& first) const {
        return {first.vector * scalar + vector * first.scalar + cross(vector, first.vector),
                scalar * first.scalar - dot(vector, first.vector)};
    }
};
