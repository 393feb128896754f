// Reads a stage's time samples: a transform's operations, visibility, and the playback of a mesh's keys.
// `XformOp` in src/import, and `Visibility` and `Playback` in src/asset, are its twins on the host.
#pragma once
#include "deform/precise.h"
#include "util/search.h"

// A time within this many seconds of a sample is on it.
constexpr f64 SAMPLE_TOLERANCE = 1e-6;
// Rounding must not leave a frame just before its own time. This is in frames.
constexpr f64 FRAME_ROUNDING = 1e-6;

// Some rising times among `Travel::numbers`.
struct SampleTimes {
    const f64* times;
    u64 count;

    KERNEL_FN SampleTimes(const Travel& travel, Slice slice)
        : times(travel.numbers + slice.first), count(slice.count) {}

    // How many are at or before a time.
    KERNEL_FN u64 passed_by(f64 time) const {
        return partition_point(u64(0), count, [&](u64 index) { return times[index] <= time; });
    }

    // The index of the last of those, or else zero.
    KERNEL_FN u64 floor_index(f64 time) const {
        const u64 passed = passed_by(time);
        return passed > 0 ? passed - 1 : 0;
    }

    // How far a time is from one of them to the next, which must exist.
    KERNEL_FN f64 weight(u64 lower, f64 time) const {
        return (time - times[lower]) / (times[lower + 1] - times[lower]);
    }
};

KERNEL_FN bool is_visible(const Travel& travel, const SampledOp& visibility, f64 frame_time) {
    return SampleTimes(travel, visibility.times).passed_by(frame_time) % 2 == 0;
}

// How many numbers a sample of this `FACTOR_` kind has.
KERNEL_FN u32 numbers_per_sample(u32 kind) {
    return kind == FACTOR_MATRIX ? 12 : kind == FACTOR_ROTATE || kind == FACTOR_ORIENT ? 4 : 3;
}

// The two samples of an operation around a time. They are the same one if it is held.
struct OpBracket {
    const f64* lower;
    const f64* upper;
    f64 weight = 0.0;

    KERNEL_FN OpBracket(const Travel& travel, const SampledOp& op, u32 width, f64 time) {
        const SampleTimes samples(travel, op.times);
        const u64 index = samples.floor_index(time + SAMPLE_TOLERANCE);
        lower = travel.numbers + op.first_number + index * width;
        upper = lower;
        const bool is_between = index + 1 < samples.count && time > samples.times[index] + SAMPLE_TOLERANCE;
        if (is_between && !is_blocked(lower + width)) {
            upper = lower + width;
            weight = samples.weight(index, time);
        }
    }

    static KERNEL_FN bool is_blocked(const f64* sample) {
        return sample[0] != sample[0];
    }

    KERNEL_FN f64 number(u32 index) const {
        return lower[index] + (upper[index] - lower[index]) * weight;
    }

    KERNEL_FN PreciseVec3 vector(u32 first) const {
        return {number(first), number(first + 1), number(first + 2)};
    }

    KERNEL_FN PreciseVec4 rotation() const {
        const PreciseVec4 from = {lower[0], lower[1], lower[2], lower[3]};
        const PreciseVec4 to = {upper[0], upper[1], upper[2], upper[3]};
        return slerp(from, to, weight).as_rotation();
    }
};

// Interpolates a quaternion spherically, and any other value number by number. A blocked one is the identity.
KERNEL_FN PreciseAffine op_transform(const Travel& travel, const SampledOp& op, u32 kind, f64 time) {
    const OpBracket value(travel, op, numbers_per_sample(kind), time);
    if (OpBracket::is_blocked(value.lower)) {
        return identity_map();
    }
    switch (kind) {
        case FACTOR_TRANSLATE:
            return with_origin(identity_map(), value.vector(0));
        case FACTOR_SCALE:
            return scaling_map(value.vector(0));
        case FACTOR_ROTATE:
            return rotation_map(rotation_about(value.vector(0), value.number(3)));
        case FACTOR_ORIENT:
            return rotation_map(value.rotation());
        default:
            return from_columns(value.vector(0), value.vector(3), value.vector(6), value.vector(9));
    }
}

// The time in a mesh's clip that shows this pose of its stage.
KERNEL_FN f64 playback_time(const KernelScene& scene, const Travel& travel, const Playback& playback) {
    // Beyond the stage's frames, a fleeting mesh is held and any other loops.
    const f64 frame = floor(scene.frame_time * playback.fps + FRAME_ROUNDING);
    const f64 held = frame < 0.0 ? 0.0 : frame < playback.frames ? frame : playback.frames - 1.0;
    const f64 looped = frame - floor(frame / playback.frames) * playback.frames;
    const f64 frame_in_stage = playback.is_fleeting ? held : looped;
    const f64 time = scene.time + (frame_in_stage - frame) / playback.fps;

    // The first group also covers all earlier frames.
    const KeyGroup* groups = travel.key_groups + playback.groups.first;
    const auto has_started = [&](u64 index) { return groups[index].first_frame <= frame_in_stage; };
    const KeyGroup& group = groups[partition_point(u64(1), playback.groups.count, has_started) - 1];

    const SampleTimes keys(travel, group.times);
    const u64 lower = keys.floor_index(time);
    const f64 weight = lower + 1 < keys.count ? keys.weight(lower, time) : 0.0;
    return (group.first_key + (f64(lower) + (weight > 0.0 ? weight : 0.0))) / playback.fps;
}
