// Samples a clip's channels, by Appendix C of the glTF 2.0 specification. `Channel` and `Clip` in src/asset
// are its twins on the host.
#pragma once
#include "layout.h"

// A time that is held within a loop stops this fraction of the duration short of the next loop.
constexpr f64 CLIP_END_MARGIN = 1e-7;
// A time that rounding leaves this fraction of the duration short of a loop counts as that loop's start.
constexpr f64 CLIP_LOOP_ROUNDING = 1e-9;
// Two rotations whose dot product is above this are too close for the sine of their angle to divide by.
constexpr f64 PARALLEL_ROTATIONS = 1.0 - 1e-12;

// A channel's value: a vector, a quaternion, or a weight in `x`.
struct KeyValue {
    f64 x, y, z, w;

    KERNEL_FN KeyValue operator+(KeyValue other) const {
        return {x + other.x, y + other.y, z + other.z, w + other.w};
    }

    KERNEL_FN KeyValue operator*(f64 s) const {
        return {x * s, y * s, z * s, w * s};
    }

    KERNEL_FN f64 dot(KeyValue other) const {
        return x * other.x + y * other.y + z * other.z + w * other.w;
    }

    // The rotation that it stands for. A value of no length gives the identity.
    KERNEL_FN KeyValue as_rotation() const {
        const f64 norm = sqrt(dot(*this));
        return norm > 0.0 ? *this * (1.0 / norm) : KeyValue{0.0, 0.0, 0.0, 1.0};
    }
};

// Spherical linear interpolation of unit quaternions, the short way round. The result is not of unit length.
KERNEL_FN KeyValue slerp(KeyValue from, KeyValue to, f64 t) {
    const f64 side = from.dot(to) < 0.0 ? -1.0 : 1.0;
    const f64 cosine = side * from.dot(to);
    if (cosine > PARALLEL_ROTATIONS) {
        return from * (1.0 - t) + to * (side * t);
    }
    const f64 angle = acos(cosine);
    return from * sin(angle * (1.0 - t)) + to * (side * sin(angle * t));
}

// A channel's value at a time within its clip. A rotation is left to be normalised.
KERNEL_FN KeyValue sample_channel(const Rig& rig, const RigChannel& channel, f64 time) {
    const f32* times = rig.times + channel.first_time;
    const auto stored = [&](u64 index) {
        const Float4 value = fetch(rig.values + channel.first_value + index);
        return KeyValue{value.xyz.x, value.xyz.y, value.xyz.z, value.w};
    };
    // A key of a cubic spline has three values: the in-tangent, its own, and the out-tangent.
    const bool is_cubic = channel.interpolation == INTERPOLATION_CUBIC;
    const auto key_value = [&](u64 key) { return stored(is_cubic ? 3 * key + 1 : key); };

    // Key times are f32, and a frame that falls on a key must not land just before it.
    u32 next = 0;
    for (u32 end = channel.key_count; next < end;) {
        const u32 middle = next + (end - next) / 2;
        if (times[middle] <= f32(time)) {
            next = middle + 1;
        } else {
            end = middle;
        }
    }
    if (next == 0 || next == channel.key_count || channel.interpolation == INTERPOLATION_STEP) {
        return key_value(next == 0 ? 0 : next - 1);
    }

    const u64 previous = next - 1;
    const f64 start = times[previous];
    const f64 interval = f64(times[next]) - start;
    const f64 t = (time - start) / interval;
    const KeyValue from = key_value(previous);
    const KeyValue to = key_value(next);
    if (is_cubic) {
        const f64 eased = t * t * (3.0 - 2.0 * t);
        const KeyValue tangents = stored(3 * previous + 2) * (1.0 - t) + stored(3 * previous + 3) * -t;
        return from * (1.0 - eased) + to * eased + tangents * (interval * t * (1.0 - t));
    }
    if (channel.property == PROPERTY_ROTATION) {
        return slerp(from.as_rotation(), to.as_rotation(), t);
    }
    return from * (1.0 - t) + to * t;
}

// The seconds since a clip of this duration last looped.
KERNEL_FN f64 time_in_loop(f64 duration, f64 time) {
    if (!(duration > 0.0)) {
        return 0.0;
    }
    const f64 since = time - floor(time / duration + CLIP_LOOP_ROUNDING) * duration;
    return since > 0.0 ? since : 0.0;
}

// The time within its clip that a copy shows in this pose. A clip that jumps back to its start holds its end,
// or its start, for the rest of the shutter.
KERNEL_FN f64 time_in_clip(const KernelScene& scene, const DeformingCopy& copy, f64 duration) {
    f64 time = scene.time * copy.speed + copy.time_offset;
    const f64 frame_time = scene.frame_time * copy.speed + copy.time_offset;
    if (time != frame_time && !(copy.flags & COPY_SEAMLESS)) {
        const f64 start = frame_time - time_in_loop(duration, frame_time);
        const f64 end = start + duration * (1.0 - CLIP_END_MARGIN);
        time = time < start ? start : time > end ? end : time;
    }
    return time_in_loop(duration, time);
}
