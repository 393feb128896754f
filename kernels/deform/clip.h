// Samples a clip's channels, by Appendix C of the glTF 2.0 specification. `Channel` and `Clip` in src/asset
// are its twins on the host.
#pragma once
#include "deform/precise.h"
#include "util/search.h"

// A time that is held within a loop stops this fraction of the duration short of the next loop.
constexpr f64 CLIP_END_MARGIN = 1e-7;
// A time that rounding leaves this fraction of the duration short of a loop counts as that loop's start.
constexpr f64 CLIP_LOOP_ROUNDING = 1e-9;

// A channel's value at a time within its clip. A rotation is left to be normalised.
KERNEL_FN PreciseVec4 sample_channel(const Rig& rig, const RigChannel& channel, f64 time) {
    const f32* times = rig.times + channel.first_time;
    const auto stored = [&](u64 index) { return precise(fetch(rig.values + channel.first_value + index)); };
    // A key of a cubic spline has three values: the in-tangent, its own, and the out-tangent.
    const bool is_cubic = channel.interpolation == INTERPOLATION_CUBIC;
    const auto key_value = [&](u64 key) { return stored(is_cubic ? 3 * key + 1 : key); };

    // Key times are f32, and a frame that falls on a key must not land just before it.
    const u32 next = partition_point(0u, channel.key_count, [&](u32 key) { return times[key] <= f32(time); });
    if (next == 0 || next == channel.key_count || channel.interpolation == INTERPOLATION_STEP) {
        return key_value(next == 0 ? 0 : next - 1);
    }

    const u64 previous = next - 1;
    const f64 start = times[previous];
    const f64 interval = f64(times[next]) - start;
    const f64 t = (time - start) / interval;
    const PreciseVec4 from = key_value(previous);
    const PreciseVec4 to = key_value(next);
    if (is_cubic) {
        const f64 eased = t * t * (3.0 - 2.0 * t);
        const PreciseVec4 tangents = stored(3 * previous + 2) * (1.0 - t) + stored(3 * previous + 3) * -t;
        return from * (1.0 - eased) + to * eased + tangents * (interval * t * (1.0 - t));
    }
    if (channel.property == PROPERTY_ROTATION) {
        return slerp(from.as_rotation(), to.as_rotation(), t);
    }
    return from * (1.0 - t) + to * t;
}

// How many of these loops of a clip are over.
KERNEL_FN f64 whole_loops(f64 loops) {
    return floor(loops + CLIP_LOOP_ROUNDING);
}

// The seconds since a clip of this duration last looped.
KERNEL_FN f64 time_in_loop(f64 duration, f64 time) {
    if (!(duration > 0.0)) {
        return 0.0;
    }
    const f64 since = time - whole_loops(time / duration) * duration;
    return since > 0.0 ? since : 0.0;
}

// The time within its clip that a copy shows in this pose. A clip that jumps back to its start holds its end,
// or its start, for the rest of the shutter. `Copy` is `DeformingCopy` or `Traveller`.
template <class Copy>
KERNEL_FN f64 time_in_clip(const KernelScene& scene, const Copy& copy, f64 duration) {
    f64 time = scene.time * copy.speed + copy.time_offset;
    const f64 frame_time = scene.frame_time * copy.speed + copy.time_offset;
    if (time != frame_time && !(copy.flags & COPY_SEAMLESS)) {
        const f64 start = frame_time - time_in_loop(duration, frame_time);
        const f64 end = start + duration * (1.0 - CLIP_END_MARGIN);
        time = time < start ? start : time > end ? end : time;
    }
    return time_in_loop(duration, time);
}
