// Moves a vertex of a mesh or a cage by its joints or its keys. `Binding` in src/asset is its twin.
#pragma once
#include "util/affine.h"

// The two keys around a copy's time, as the indices of their first vertices.
struct KeyPair {
    u64 from, to;
    f32 share;

    KERNEL_FN KeyPair(const KernelScene& scene, const DeformingCopy& copy, const Binding& binding) {
        const KeySpan& span = binding.spans[copy.clip];
        const auto loops = [&](f64 time) { return (time * copy.speed + copy.time_offset) * span.frequency; };
        // A clip that jumps back to its start holds its end, or its start, for the rest of the shutter.
        const f64 phase = loops(scene.time) - MATH(floor)(loops(copy.flags & COPY_SEAMLESS ? scene.time : scene.frame_time) + 1e-9);
        const f64 place = (phase < 0.0 ? 0.0 : phase > 1.0 ? 1.0 : phase) * f64(span.steps);
        const auto key = [&](u32 step) { return u64(span.first + (step < span.count ? step : span.count - 1)) * binding.vertex_count; };
        from = key(u32(place)), to = key(u32(place) + 1), share = f32(place - f64(u32(place)));
    }

    KERNEL_FN Vec3 of(const Vec3* keys, u32 vertex) const { return mix(keys[from + vertex], keys[to + vertex], share); }
};

KERNEL_FN Vec3 moved_point(const KernelScene& scene, const DeformingCopy& copy, const Binding& binding, u32 vertex, Vec3 rest) {
    if (RICH && binding.keys) return KeyPair(scene, copy, binding).of(binding.keys, vertex);
    if (!binding.starts) return rest;
    Vec3 sum = splat(0.0f);
    for (u32 slot = binding.starts[vertex]; slot < binding.starts[vertex + 1]; ++slot) {
        const Influence pull = binding.influences[slot];
        const Affine& joint = scene.joints[copy.first_joint + pull.joint];
        sum += map_vector(joint, rest * pull.weight + (RICH && binding.offsets ? binding.offsets[slot] : splat(0.0f))) + joint.origin * pull.weight;
    }
    return sum;
}

// A mesh vertex's normal under its true morphs and skinning: of unit length, or zero if it has none.
KERNEL_FN Vec3 skinned_normal(const KernelScene& scene, const DeformingCopy& copy, const Binding& binding, u32 vertex, Vec3 normal) {
    Affine skin = {};
    for (u32 slot = binding.starts[vertex]; slot < binding.starts[vertex + 1]; ++slot) {
        const Influence pull = binding.influences[slot];
        const Affine& joint = scene.joints[copy.first_joint + pull.joint];
        skin = add_scaled(skin, joint, pull.weight);
        // A morph target's joint holds its weight in place of a translation.
        if (RICH && binding.normal_offsets) normal += binding.normal_offsets[slot] * joint.origin.x;
    }
    return unit_or(map_normal(skin, normal), splat(0.0f));
}
