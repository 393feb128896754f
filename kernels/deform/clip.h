// Samples a clip's channels, by Appendix C of the glTF 2.0 specification. `Channel` and `Clip` in src/asset
// are its twins on the host.
#pragma once
#include "deform/precise.h"
#include "util/search.h"

// A time that is held within a loop stops this fraction of the duration short of the next loop.
constexpr f64 CLIP_END_MARGIN = 1e-7;
// A time that rounding leaves this fraction of the duration short of a loop counts as that loop's start.
constexpr f64 CLIP_LOOP_ROUNDING = 1e-9;

// Where a time falls among a channel's keys.
struct KeyPlace {
    // The times that it was found in, which other channels may share.
    u64 first_time;
    // The first key that is later.
    u32 next;
    // If there is also one before: the seconds between the two, and how far the time is from one to the
    // other.
    f64 interval, t;
};

KERNEL_FN KeyPlace find_key(const Rig& rig, const RigChannel& channel, f64 time) {
    const f32* times = rig.times + channel.first_time;
    // Key times are f32, and a frame that falls on a key must not land just before it.
    const u32 next = partition_point(0u, channel.key_count, [&](u32 key) { return times[key] <= f32(time); });
    if (next == 0 || next == channel.key_count) {
        return {channel.first_time, next, 0.0, 0.0};
    }
    const f64 start = times[next - 1];
    const f64 interval = f64(times[next]) - start;
    return {channel.first_time, next, interval, (time - start) / interval};
}

// A channel's value at a place among its keys. A rotation is of unit length.
KERNEL_FN PreciseVec4 sample_channel(const Rig& rig, const RigChannel& channel, const KeyPlace& place) {
    const auto stored = [&](u64 index) { return precise(fetch(rig.values + channel.first_value + index)); };
    const bool is_rotation = channel.property == PROPERTY_ROTATION;
    const bool is_held =
        place.next == 0 || place.next == channel.key_count || channel.interpolation == INTERPOLATION_STEP;
    const u64 previous = place.next == 0 ? 0 : place.next - 1;
    const f64 t = place.t;

    // A key of a cubic spline has three values: the in-tangent, its own, and the out-tangent.
    if (channel.interpolation == INTERPOLATION_CUBIC) {
        PreciseVec4 value = stored(3 * previous + 1);
        if (!is_held) {
            const f64 eased = t * t * (3.0 - 2.0 * t);
            const PreciseVec4 tangents = stored(3 * previous + 2) * (1.0 - t) + stored(3 * previous + 3) * -t;
            value = value * (1.0 - eased) + stored(3 * previous + 4) * eased +
                    tangents * (place.interval * t * (1.0 - t));
        }
        return is_rotation ? value.as_rotation() : value;
    }

    const PreciseVec4 from = stored(previous);
    if (is_held) {
        return is_rotation ? from.as_rotation() : from;
    }
    const PreciseVec4 to = stored(previous + 1);
    return is_rotation ? slerp(from.as_rotation(), to.as_rotation(), t) : from * (1.0 - t) + to * t;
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
