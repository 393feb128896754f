// An agent at one moment: where it stands, and which gaits it plays.
#pragma once
#include "deform/crowd/track.h"
#include "deform/walker.h"

constexpr Vec3 UPWARD = {0.0f, 1.0f, 0.0f};

// An agent's feet mostly land within this many of its half sizes.
constexpr f32 USUAL_REACH = 1.25f;

KERNEL_FN bool travels(const Gait& gait) {
    return length_squared(gait.stride) > 0.0f;
}

// The ground around an agent. Points are offsets from the agent's place, and heights are from the ground
// there.
struct GroundAround {
    const Ground& ground;
    PreciseVec3 centre;
    // All of the ground that is within `reach` of the centre.
    GroundSubtree nearby;
    f32 reach;

    // Where the ground does not reach, this is `fallback`.
    KERNEL_FN f64 world_height(Vec3 offset, f64 fallback) const {
        GroundProbe probe = {centre + precise(offset), false, fallback, {}};
        const bool is_near = max(abs(offset.x), abs(offset.z)) < reach;
        probe.search(ground, is_near ? nearby : GroundSubtree::whole(ground));
        return probe.height;
    }

    KERNEL_FN f32 height(Vec3 offset, f32 fallback) const {
        return f32(world_height(offset, centre.y + fallback) - centre.y);
    }
};

// One of the two gaits that an agent blends.
struct PlayedGait {
    u32 index;
    // How far it is through its loop, from 0 to 1.
    f64 phase;
};

// All of an agent's pose but its legs.
struct AgentMoment {
    const Crowd& crowd;
    const Agent& agent;
    Track track;
    TrackPoint point;
    // The latest change of gait, and the weight of its gait against the one before.
    GaitChange change;
    f32 weight;
    PlayedGait from, to;
    GroundAround ground;
    // The rotation from the model to the world, with its lean.
    Rotation body;
    bool is_shown;

    KERNEL_FN AgentMoment(const Crowd& of_crowd, u32 index, f64 time, f64 frame_time)
        : crowd(of_crowd), agent(crowd.agents[index]), track(crowd, agent, frame_time),
          point(track.at(track.track_time(time))), ground{crowd.ground, {}, {}, 0.0f},
          is_shown(track.is_alive(frame_time)) {
        const GaitChange* changes = crowd.changes + agent.first_change;
        const auto has_begun = [&](u32 later) { return changes[later].time <= time; };
        const u32 latest = partition_point(1u, agent.change_count, has_begun) - 1;
        change = changes[latest];
        weight = latest > 0 && change.fade > 0.0f ? smoothstep(f32(time - change.time) / change.fade) : 1.0f;
        to = play(changes, latest, time, frame_time);
        from = weight < 1.0f ? play(changes, latest - 1, time, frame_time) : to;
        stand_on_ground();
    }

    KERNEL_FN bool has_ground() const {
        return crowd.ground.triangle_count > 0;
    }

    // How far the two clips have moved the model by themselves.
    KERNEL_FN Vec3 root_motion() const {
        const auto of_gait = [&](PlayedGait gait) {
            return crowd.gaits[gait.index].root_motion * f32(gait.phase);
        };
        return lerp(of_gait(from), of_gait(to), weight);
    }

    KERNEL_FN AgentPose pose() const {
        const PreciseVec4 rotation = precise(body.stored()).as_rotation();
        const PreciseVec3 position = ground.centre + precise(UPWARD * point.position.y);
        const PreciseAffine on_track = compose(precise(agent.scale), rotation, position);

        AgentPose pose = {};
        pose.transform = with_origin(on_track, transform_point(on_track, precise(-root_motion())));
        const PlayedGait played[2] = {from, to};
        for (int side = 0; side < 2; ++side) {
            const Gait& gait = crowd.gaits[played[side].index];
            pose.clips[side] = gait.clip;
            pose.times[side] = played[side].phase * gait.duration;
        }
        pose.weight = weight;
        pose.is_shown = is_shown;
        return pose;
    }

private:
    // A gait that travels follows the distance walked, and any other follows the clock from its change on.
    KERNEL_FN PlayedGait play(const GaitChange* changes, u32 which, f64 time, f64 frame_time) const {
        const Gait& gait = crowd.gaits[changes[which].gait];
        if (!(gait.duration > 0.0)) {
            return {changes[which].gait, 0.0};
        }
        const auto loops_at = [&](f64 at) {
            if (travels(gait)) {
                const f64 cycles = track.total_cycles(at == time ? point : track.at(track.track_time(at)));
                return cycles / gait.cycles + gait.first_phase;
            }
            const f64 seconds =
                which == 0 ? at * agent.speed + agent.time_offset : (at - changes[which].time) * agent.speed;
            return seconds / gait.duration;
        };

        // A clip that jumps back to its start holds its end, or its start, for the rest of the shutter. One
        // that begins within the shutter is in its first loop.
        const f64 loops = loops_at(time);
        const bool was_playing = which == 0 || frame_time >= changes[which].time;
        const f64 phase =
            loops - whole_loops(!gait.is_seamless && was_playing ? loops_at(frame_time) : loops);
        constexpr f64 LAST = 1.0 - CLIP_END_MARGIN;
        return {changes[which].gait, phase < 0.0 ? 0.0 : phase > LAST ? LAST : phase};
    }

    // The slope is measured across the body, so that the lean does not jump from triangle to triangle.
    KERNEL_FN void stand_on_ground() {
        ground.centre = vector_at(agent.origin) + PreciseVec3{point.position.x, 0.0, point.position.z};
        body = point.rotation;
        if (!has_ground()) {
            return;
        }
        const f32 reach = crowd.half_size * max_abs_component(agent.scale);
        ground.reach = USUAL_REACH * reach;
        ground.nearby = GroundSubtree::whole(crowd.ground).around(crowd.ground, ground.centre, ground.reach);
        ground.centre.y = ground.world_height({}, agent.start_height);
        if (crowd.align > 0.0f) {
            const auto rise = [&](Vec3 way) {
                return ground.height(way * reach, 0.0f) - ground.height(way * -reach, 0.0f);
            };
            const Vec3 normal = {-rise({1.0f, 0.0f, 0.0f}), 2.0f * reach, -rise({0.0f, 0.0f, 1.0f})};
            body = Rotation::none().toward(Rotation::between(UPWARD, normal), crowd.align).after(body);
        }
    }
};
