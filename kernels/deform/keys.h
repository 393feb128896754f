// The keys deformer, which replaces a vertex by a blend of two stored positions.
// `Binding` in src/asset is its twin on the host.
#pragma once
#include "deform/clip.h"

// The two keys around a copy's time.
struct KeyPair {
    // The index of each key's first vertex.
    u64 from, to;
    // The weight of the second key.
    f32 blend;

    KERNEL_FN KeyPair(const KernelScene& scene, const DeformingCopy& copy, const Binding& binding) {
        const KeySpan& span = binding.spans[copy.clip];
        const auto loops_at = [&](f64 time) {
            return (time * copy.speed + copy.time_offset) * span.frequency;
        };

        // A clip that jumps back to its start holds its end, or its start, for the rest of the shutter.
        const f64 loops = loops_at(scene.time);
        const f64 loop_time = copy.flags & COPY_SEAMLESS ? scene.time : scene.frame_time;
        const f64 phase = loops - whole_loops(loops_at(loop_time));
        const f64 steps = (phase < 0.0 ? 0.0 : phase > 1.0 ? 1.0 : phase) * f64(span.steps);

        const auto first_vertex = [&](u32 step) {
            const u32 key = span.first + (step < span.count ? step : span.count - 1);
            return u64(key) * binding.vertex_count;
        };
        from = first_vertex(u32(steps));
        to = first_vertex(u32(steps) + 1);
        blend = f32(steps - f64(u32(steps)));
    }

    // Blends one vertex of `Binding::keys` or of `Binding::key_normals`.
    KERNEL_FN Vec3 interpolate(const Vec3* keys, u32 vertex) const {
        return lerp(keys[from + vertex], keys[to + vertex], blend);
    }
};

KERNEL_FN Vec3 keyed_position(const KernelScene& scene, const DeformingCopy& copy, const Binding& binding,
                              u32 vertex) {
    return KeyPair(scene, copy, binding).interpolate(binding.keys, vertex);
}

// The binding must have `key_normals`.
KERNEL_FN Vec3 keyed_normal(const KernelScene& scene, const DeformingCopy& copy, const Binding& binding,
                            u32 vertex) {
    return KeyPair(scene, copy, binding).interpolate(binding.key_normals, vertex);
}
