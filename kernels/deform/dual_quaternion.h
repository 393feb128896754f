// Dual-quaternion skinning, as a correction to the linear blend of the same joints.
// src/asset/dual_quaternion.rs is its twin on the host, and names the sources.
#pragma once
#include "util/affine.h"

// The most steps of a polar decomposition, and how close a matrix and its cofactors are when it ends.
constexpr int MAX_POLAR_STEPS = 12;
constexpr f32 POLAR_TOLERANCE = 1e-4f;
// Cofactors, or a sum of quaternions, with a smaller norm than this name no rotation.
constexpr f32 LEAST_ROTATION_NORM = 1e-6f;

struct Quaternion {
    Vec3 xyz;
    f32 w;

    KERNEL_FN f32 dot_with(Quaternion other) const {
        return dot(xyz, other.xyz) + w * other.w;
    }

    KERNEL_FN Quaternion scaled(f32 factor) const {
        return {xyz * factor, w * factor};
    }

    KERNEL_FN Quaternion conjugate() const {
        return {-xyz, w};
    }

    KERNEL_FN Quaternion operator+(Quaternion other) const {
        return {xyz + other.xyz, w + other.w};
    }

    KERNEL_FN Quaternion operator*(Quaternion other) const {
        return {other.xyz * w + xyz * other.w + cross(xyz, other.xyz), w * other.w - dot(xyz, other.xyz)};
    }

    // These two are for one of unit length. The second leaves out the map's origin.
    KERNEL_FN Vec3 rotate(Vec3 v) const {
        return v + cross(xyz, cross(xyz, v) + v * w) * 2.0f;
    }

    KERNEL_FN Affine rotate(const Affine& m) const {
        return {rotate(m.x), rotate(m.y), rotate(m.z), {}};
    }
};

KERNEL_FN f32 frobenius_norm(const Affine& m) {
    return sqrt(length_squared(m.x) + length_squared(m.y) + length_squared(m.z));
}

// The quaternion of the rotation with these columns, from its largest component (Shepperd, 1978).
KERNEL_FN Quaternion quaternion_of(Vec3 x, Vec3 y, Vec3 z) {
    Quaternion q;
    if (z.z <= 0.0f) {
        q = x.x >= y.y ? Quaternion{{1.0f + x.x - y.y - z.z, x.y + y.x, x.z + z.x}, y.z - z.y}
                       : Quaternion{{x.y + y.x, 1.0f - x.x + y.y - z.z, y.z + z.y}, z.x - x.z};
    } else {
        q = x.x <= -y.y ? Quaternion{{x.z + z.x, y.z + z.y, 1.0f - x.x - y.y + z.z}, x.y - y.x}
                        : Quaternion{{y.z - z.y, z.x - x.z, x.y - y.x}, 1.0f + x.x + y.y + z.z};
    }
    return q.scaled(1.0f / sqrt(q.dot_with(q)));
}

// The rotation in a map's polar decomposition. A joint that scales evenly takes one step.
KERNEL_FN Quaternion nearest_rotation(const Affine& map) {
    Affine estimate = add_scaled({}, map, determinant(map) < 0.0f ? -1.0f : 1.0f);
    for (int step = 0; step < MAX_POLAR_STEPS; ++step) {
        const Affine m = add_scaled({}, estimate, 1.0f / max(frobenius_norm(estimate), 1e-18f));
        const Affine cofactors = {cross(m.y, m.z), cross(m.z, m.x), cross(m.x, m.y), {}};
        const f32 norm = frobenius_norm(cofactors);
        if (norm < LEAST_ROTATION_NORM) {
            return {{}, 1.0f};
        }
        estimate = add_scaled(m, cofactors, 1.0f / norm);
        if (frobenius_norm(add_scaled(m, cofactors, -1.0f / norm)) < POLAR_TOLERANCE) {
            break;
        }
    }
    return quaternion_of(normalize(estimate.x), normalize(estimate.y), normalize(estimate.z));
}

// The joint with the most weight in a vertex.
KERNEL_FN u32 heaviest_joint(const Binding& binding, u32 vertex) {
    Influence heaviest = {};
    for (u32 slot = binding.starts[vertex]; slot < binding.starts[vertex + 1]; ++slot) {
        if (binding.influences[slot].weight > heaviest.weight) {
            heaviest = binding.influences[slot];
        }
    }
    return heaviest.joint;
}

// What must be added to the linear blend of a vertex's joints, for its share of dual quaternions.
// The binding must have `dual_blends`.
KERNEL_FN Affine dual_correction(const Affine* joints, const Binding& binding, u32 vertex) {
    const DualBlend blend = binding.dual_blends[vertex];
    if (blend.share == 0.0f || binding.starts[vertex + 1] - binding.starts[vertex] < 2) {
        return {};
    }
    const Quaternion hemisphere = nearest_rotation(joints[heaviest_joint(binding, vertex)]);

    // Sum the joints, with the pivot as the origin of their rigid motions and of their linear blend.
    Quaternion real = {};
    Quaternion dual = {};
    Affine stretch = {};
    Affine linear = {};
    for (u32 slot = binding.starts[vertex]; slot < binding.starts[vertex + 1]; ++slot) {
        const Influence influence = binding.influences[slot];
        if (influence.weight == 0.0f) {
            continue;
        }
        Affine joint = joints[influence.joint];
        joint.origin = transform_point(joint, blend.pivot);
        const Quaternion rotation = nearest_rotation(joint);
        const Quaternion weighted =
            rotation.scaled(rotation.dot_with(hemisphere) < 0.0f ? -influence.weight : influence.weight);
        real = real + weighted;
        dual = dual + Quaternion{joint.origin, 0.0f} * weighted;
        stretch = add_scaled(stretch, rotation.conjugate().rotate(joint), influence.weight);
        linear = add_scaled(linear, joint, influence.weight);
    }
    const f32 norm = sqrt(real.dot_with(real));
    if (norm < LEAST_ROTATION_NORM) {
        return {};
    }

    Affine blended = real.scaled(1.0f / norm).rotate(stretch);
    blended.origin = (dual * real.conjugate()).xyz / square(norm);
    Affine change = add_scaled(blended, linear, -1.0f);
    change.origin = change.origin - transform_vector(change, blend.pivot);
    return add_scaled({}, change, blend.share);
}
