// Places an instance of a PointInstancer, among the samples that the host has chosen for the whole instancer.
// `PointInstancer` in src/import is its twin on the host.
#pragma once
#include "deform/precise.h"
#include "util/search.h"

// Half precision leaves an orientation up to this far from unit length, and such a one is normalised. One
// that is farther off distorts its instance, as it does in OpenUSD.
constexpr f64 UNIT_LENGTH_TOLERANCE = 2e-3;
// Orientations whose dot product is above this are the same to f32, and are mixed linearly.
constexpr f64 PARALLEL_ORIENTATIONS = 1.0 - 0x1p-23;
constexpr f64 RADIANS_PER_DEGREE = 3.14159265358979323846 / 180.0;
// A slot that is beyond every array.
constexpr u64 NO_SLOT = ~u64(0);

// An id's slot in a list of `Travel::slots`, or `NO_SLOT`.
KERNEL_FN u64 listed_slot(const Travel& travel, Slice list, u64 id) {
    const InstanceSlot* slots = travel.slots + list.first;
    const u64 found = partition_point(u64(0), list.count, [&](u64 index) { return slots[index].id < id; });
    return found < list.count && slots[found].id == id ? slots[found].slot : NO_SLOT;
}

KERNEL_FN u64 slot_of(const Travel& travel, Slice list, u64 id) {
    return list.count == 0 ? id : listed_slot(travel, list, id);
}

// Vectors are mixed in f32, and rounded as the host does, so that both agree on when a scale changes its
// sign.
KERNEL_FN PreciseVec3 mix_elements(Vec3 from, Vec3 to, f32 t) {
    const f32 rest = 1.0f - t;
    return {exact_mul(from.x, rest) + exact_mul(to.x, t), exact_mul(from.y, rest) + exact_mul(to.y, t),
            exact_mul(from.z, rest) + exact_mul(to.z, t)};
}

// This keeps the length of orientations that are not of unit length.
KERNEL_FN PreciseVec4 mix_elements(Float4 lower, Float4 upper, f64 t) {
    const PreciseVec4 from = precise(lower);
    const PreciseVec4 to = precise(upper);
    const f64 side = from.dot(to) < 0.0 ? -1.0 : 1.0;
    const f64 cosine = side * from.dot(to);
    if (cosine > PARALLEL_ORIENTATIONS) {
        return (from * (1.0 - t) + to * (side * t)).as_rotation();
    }
    return slerp(from, to, t);
}

// An orientation with the rounding of half precision taken out. One that is not finite becomes the identity.
KERNEL_FN PreciseVec4 normalized_orientation(PreciseVec4 orientation) {
    const f64 excess = sqrt(orientation.dot(orientation)) - 1.0;
    if (excess - excess != 0.0) {
        return no_rotation();
    }
    const bool is_unit = excess > -UNIT_LENGTH_TOLERANCE && excess < UNIT_LENGTH_TOLERANCE;
    return is_unit ? orientation.as_rotation() : orientation;
}

// Reads one instance's elements from its instancer's arrays.
struct InstanceReader {
    const Travel& travel;
    u64 id;
    // Its slot at the frame's time.
    u64 slot;

    // Its element, mixed from the samples around the pose's time if it is in both, and otherwise held.
    template <class Stored, class Value>
    KERNEL_FN Value element(const Stored* table, const InstanceArray& array, Value absent) const {
        if (slot >= array.held.count) {
            return absent;
        }
        const u64 lower_slot = slot_of(travel, array.lower_slots, id);
        if (lower_slot >= array.lower.count) {
            return precise(table[array.held.first + slot]);
        }
        const Stored lower = table[array.lower.first + lower_slot];
        const u64 upper_slot = slot_of(travel, array.upper_slots, id);
        if (upper_slot >= array.upper.count) {
            return precise(lower);
        }
        return mix_elements(lower, table[array.upper.first + upper_slot], f32(array.weight));
    }

    KERNEL_FN PreciseVec3 rate(Slice rates) const {
        return slot < rates.count ? precise(travel.vectors[rates.first + slot]) : PreciseVec3{};
    }
};

// Gives an instance's transform to its instancer's space, unless it returns that the instance is hidden.
KERNEL_FN bool place_instance(const Travel& travel, const PointInstance& instance, PreciseAffine& transform) {
    const InstancerPose& pose = travel.instancers[instance.instancer];
    const u64 slot = slot_of(travel, pose.slots, instance.id);
    const bool is_listed =
        slot < pose.prototypes.count && travel.prototypes[pose.prototypes.first + slot] == instance.prototype;
    if (!is_listed || listed_slot(travel, pose.invisible, instance.id) != NO_SLOT) {
        return false;
    }

    const InstanceReader reader = {travel, instance.id, slot};
    const PreciseVec3 start = reader.element(travel.vectors, pose.positions, PreciseVec3{});
    const PreciseVec4 orientation = reader.element(travel.quaternions, pose.orientations, no_rotation());
    const PreciseVec3 scale = reader.element(travel.vectors, pose.scales, PreciseVec3{1.0, 1.0, 1.0});

    const f64 seconds = pose.seconds_moving;
    const PreciseVec3 velocity =
        reader.rate(pose.velocities) + reader.rate(pose.accelerations) * (seconds / 2);
    const PreciseVec3 turn =
        reader.rate(pose.angular_velocities) * (pose.seconds_turning * RADIANS_PER_DEGREE);
    const PreciseVec4 turned =
        quaternion_product(rotation_about(turn, turn.length()), normalized_orientation(orientation));

    // OpenUSD gives positions in f32.
    transform = compose(scale, turned, precise((start + velocity * seconds).rounded()));
    return true;
}
