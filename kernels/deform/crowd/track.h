// Reads an agent's track: where it is at a time, and when it has walked some number of step cycles.
#pragma once
#include "deform/precise.h"
#include "util/rotation.h"
#include "util/search.h"

// Rounding must not hide an agent in the frame of its first or its last key. This is in seconds.
constexpr f64 LIFE_ROUNDING = 1e-7;

// An agent at one time, as if on level ground.
struct TrackPoint {
    // From the agent's origin.
    Vec3 position;
    Rotation rotation;
    // As its track's keys count them.
    f32 cycles;
};

// A cubic Hermite spline at `t`, from 0 to 1. The slopes are by `t`.
template <class T>
KERNEL_FN T hermite(T from, T from_slope, T to, T to_slope, f32 t) {
    const T slopes = from_slope * (1.0f - t) - to_slope * t;
    return from + ((to - from) * smoothstep(t) + slopes * (t * (1.0f - t)));
}

// One agent's track, in the lap that a frame shows.
struct Track {
    const Agent& agent;
    const TrackKey* keys;
    f64 lap;

    KERNEL_FN Track(const Crowd& crowd, const Agent& of_agent, f64 frame_time)
        : agent(of_agent), keys(crowd.keys + of_agent.first_key), lap(0.0) {
        if (agent.lap_time > 0.0) {
            lap = floor(track_time(frame_time) / agent.lap_time);
        }
    }

    // The time among its keys that a time of the shot stands for.
    KERNEL_FN f64 track_time(f64 time) const {
        return time * agent.rate + agent.shift - lap * agent.lap_time;
    }

    KERNEL_FN bool is_alive(f64 frame_time) const {
        return agent.lap_time > 0.0 || (frame_time > keys[0].time - LIFE_ROUNDING &&
                                        frame_time < keys[agent.key_count - 1].time + LIFE_ROUNDING);
    }

    // All the step cycles that the agent has walked at a point.
    KERNEL_FN f64 total_cycles(const TrackPoint& point) const {
        return (point.cycles + lap * agent.lap_cycles) * agent.cycle_scale + agent.first_cycles;
    }

    // Beyond its ends it goes straight on, so that its first and last frames blur as the others do.
    KERNEL_FN TrackPoint at(f64 time) const {
        const u32 next =
            partition_point(0u, agent.key_count, [&](u32 key) { return keys[key].time <= time; });
        const TrackKey& from = keys[next == 0 ? 0 : next - 1];
        const f32 since = f32(time - from.time);
        if (next == 0 || next == agent.key_count) {
            return {from.position + from.velocity * since, turned(Rotation::of(from.rotation)),
                    from.cycles + from.cycle_rate * since};
        }

        const TrackKey& to = keys[next];
        const f32 duration = f32(to.time - from.time);
        const f32 t = since / duration;
        return {
            hermite(from.position, from.velocity * duration, to.position, to.velocity * duration, t),
            turned(Rotation::of(from.rotation).toward(Rotation::of(to.rotation), t)),
            hermite(from.cycles, from.cycle_rate * duration, to.cycles, to.cycle_rate * duration, t),
        };
    }

    // A point at about these cycles. It moves smoothly as they do, except across a halt.
    KERNEL_FN TrackPoint near_cycles(f32 cycles) const {
        const u32 next =
            partition_point(0u, agent.key_count, [&](u32 key) { return keys[key].cycles <= cycles; });
        const TrackKey& from = keys[next == 0 ? 0 : next - 1];
        if (next == 0 || next == agent.key_count) {
            return at(from.time + (from.cycle_rate > 0.0f ? (cycles - from.cycles) / from.cycle_rate : 0.0f));
        }
        const TrackKey& to = keys[next];
        return at(from.time + (to.time - from.time) * ((cycles - from.cycles) / (to.cycles - from.cycles)));
    }

private:
    KERNEL_FN Rotation turned(const Rotation& of_track) const {
        return of_track.after(Rotation::of(agent.turn));
    }
};
