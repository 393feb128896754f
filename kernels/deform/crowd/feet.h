// Plants an agent's feet. Each is held where it stands in the middle of its stance, and is put on the ground
// under it. The body crouches until the legs reach, and each leg is then solved as two bones.
//
// It keeps no state: a foot's place follows from the track, so any frame can be posed by itself.
#pragma once
#include "deform/crowd/agent.h"

// These are shares of a leg's length. A foot is held no farther than this from where its clip has it:
constexpr f32 MOST_FOOT_SHIFT = 0.4f;
// It follows the ground no farther than this up or down, so that a cliff beside it does no harm:
constexpr f32 MOST_STEP_HEIGHT = 0.7f;
// A foot that a crossfade moves is lifted this high at most:
constexpr f32 FADE_LIFT = 0.12f;
// The ground's slope under a foot is measured over this:
constexpr f32 SOLE_LENGTH = 0.1f;
// The body crouches rather than stretch a leg past this, and no lower than the next:
constexpr f32 EASY_REACH = 0.98f;
constexpr f32 MOST_CROUCH = 0.35f;
// A knee that is less than this in front of the line from hip to tip is taken to point forwards:
constexpr f32 STRAIGHT_KNEE = 0.02f;
// When an agent starts or stops, each foot moves in this share of the crossfade.
constexpr f32 STEP_SHARE = 0.6f;
// The samples take a foot over within about the inverse of this share of a crossfade.
constexpr f32 FADE_TAKEOVER = 24.0f;
// The steepest slope that a foot tilts to, as a rise over a run.
constexpr f32 STEEPEST_SOLE = 1.0f;

KERNEL_FN Vec3 shortened(Vec3 v, f32 most) {
    const f32 own = length(v);
    return own > most ? v * (most / own) : v;
}

// Where a foot is to be. Its vectors are along the world's axes, from the agent's place on level ground.
struct Foothold {
    // Where its clip has the leg's tip, and where that is held.
    Vec3 free, held;
    // How far the foot turns to keep its heading.
    Rotation turn;
    // These two are as in `FootSample`.
    f32 hold, depth;
};

// Plants one leg of an agent.
struct FootPlanter {
    const AgentMoment& moment;
    u32 index;
    const Leg& leg;
    // The leg's length in the world.
    f32 size;

    KERNEL_FN FootPlanter(const AgentMoment& of_moment, u32 leg_index)
        : moment(of_moment), index(leg_index), leg(moment.crowd.legs[index]),
          size(leg.length * abs(moment.agent.scale.y)) {}

    KERNEL_FN FootSample sample(PlayedGait gait) const {
        const u32 first = (gait.index * moment.crowd.leg_count + index) * FOOT_SAMPLES;
        const f32 place = f32(gait.phase) * f32(FOOT_SAMPLES);
        const u32 before = min(u32(place), FOOT_SAMPLES - 1);
        const FootSample from = fetch(moment.crowd.foot_samples + first + before);
        const FootSample to = fetch(moment.crowd.foot_samples + first + (before + 1) % FOOT_SAMPLES);
        const f32 t = place - f32(before);
        // The nearest stance changes only where a foot is not held at all.
        const f32 cycles_between = moment.crowd.gaits[gait.index].cycles / f32(FOOT_SAMPLES);
        const f32 since_stance = from.hold > 0.0f ? from.since_stance + t * cycles_between
                                                  : to.since_stance - (1.0f - t) * cycles_between;
        return {lerp(from.tip, to.tip, t),
                lerp(from.hold, to.hold, t),
                lerp(from.slip, to.slip, t),
                lerp(from.lift, to.lift, t),
                since_stance,
                lerp(from.depth, to.depth, t)};
    }

    // A point of the model, with the agent at some point of its track.
    KERNEL_FN Vec3 placed(const TrackPoint& at, Vec3 in_model) const {
        return at.position - moment.point.position + at.rotation.apply(in_model * moment.agent.scale);
    }

    // Holds a foot by `firmness` where a point of the model was, or will be, when the agent is at `anchor`.
    KERNEL_FN Foothold anchored(const FootSample& foot, const TrackPoint& anchor, Vec3 in_model,
                                f32 firmness) const {
        const Vec3 free = placed(moment.point, foot.tip);
        const Vec3 shift = shortened(placed(anchor, in_model) - free, MOST_FOOT_SHIFT * size);
        const Rotation turn = anchor.rotation.after(moment.point.rotation.inverse());
        const Vec3 lift = UPWARD * (foot.lift * moment.agent.scale.y);
        return {free, free + shift * firmness + lift, Rotation::none().toward(turn, firmness), foot.hold,
                foot.depth};
    }

    // A foot in one gait. One that stands has it where the agent is at `standing_time`.
    KERNEL_FN Foothold in_gait(PlayedGait played, bool is_anchored, f64 standing_time) const {
        const Gait& gait = moment.crowd.gaits[played.index];
        const FootSample foot = sample(played);
        if (!travels(gait)) {
            return anchored(foot, is_anchored ? moment.track.at(standing_time) : moment.point, foot.tip,
                            1.0f);
        }
        const f32 cycle_scale = moment.agent.cycle_scale;
        const TrackPoint anchor =
            moment.track.near_cycles(moment.point.cycles - foot.since_stance / cycle_scale);
        const f32 since_anchor = (moment.point.cycles - anchor.cycles) * cycle_scale;
        const Vec3 slip = {foot.slip.x, 0.0f, foot.slip.y};
        return anchored(foot, anchor, foot.tip + slip + gait.stride * since_anchor, foot.hold);
    }

    // The foot in the agent's blend of gaits. Where two gaits hold it apart, it steps from one place to the
    // other.
    KERNEL_FN Foothold blended() const {
        if (moment.weight == 1.0f) {
            return in_gait(moment.to, false, 0.0);
        }
        const bool travelled = travels(moment.crowd.gaits[moment.from.index]);
        const bool will_travel = travels(moment.crowd.gaits[moment.to.index]);
        const bool starts_or_stops = travelled != will_travel;
        const Foothold from = in_gait(moment.from, starts_or_stops, moment.change.time);
        const Foothold to = in_gait(moment.to, starts_or_stops, moment.change.time + moment.change.fade);

        const f32 delay = leg.steps_last ? 1.0f - STEP_SHARE : 0.0f;
        const f32 weight = starts_or_stops ? smoothstep((moment.weight - delay) / STEP_SHARE) : moment.weight;
        const f32 gap = travelled || will_travel ? length(to.held - from.held) : 0.0f;
        const f32 lift = 2.0f * sqrt(weight * (1.0f - weight)) * min(gap, FADE_LIFT * size);
        return {lerp(from.free, to.free, moment.weight), lerp(from.held, to.held, weight) + UPWARD * lift,
                from.turn.toward(to.turn, weight), lerp(from.hold, to.hold, weight),
                lerp(from.depth, to.depth, weight)};
    }

    // Moves a foothold from level ground to the real one, and tilts a planted foot about its sole.
    KERNEL_FN Foothold grounded(Foothold foot) const {
        const f32 height = moment.ground.height(foot.held, 0.0f);
        reconverge();
        if (leg.has_ankle && foot.hold > 0.0f) {
            const f32 run = SOLE_LENGTH * size;
            const auto slope = [&](Vec3 way) {
                const f32 rise = moment.ground.height(foot.held + way * run, height) - height;
                return clamp(rise / run, -STEEPEST_SOLE, STEEPEST_SOLE);
            };
            const Vec3 normal = {-slope({1.0f, 0.0f, 0.0f}), 1.0f, -slope({0.0f, 0.0f, 1.0f})};
            const Rotation tilt = Rotation::none().toward(Rotation::between(UPWARD, normal), foot.hold);
            const Vec3 from_sole = UPWARD * foot.held.y;
            foot.held += tilt.apply(from_sole) - from_sole;
            foot.turn = tilt.after(foot.turn);
        }
        foot.held.y += clamp(height, -MOST_STEP_HEIGHT * size, MOST_STEP_HEIGHT * size);
        return foot;
    }
};

// A leg's `LEG_POINTS`, in the model's space.
struct LegPoints {
    Vec3 hip, knee, tip, front, heel, toe;
};

// Where a leg's tip is to be, and how its foot is to turn, in the model's space.
struct LegGoal {
    Vec3 tip;
    Rotation turn;
    f32 hold;
};

// `posed` is the leg as the blended clips have it.
KERNEL_FN LegGoal leg_goal(const AgentMoment& moment, u32 leg, const LegPoints& posed) {
    const FootPlanter planter(moment, leg);
    Foothold foot = planter.blended();
    reconverge();
    if (moment.has_ground()) {
        foot = planter.grounded(foot);
    }

    // The samples only say how far to move the tip, so a foot that needs no move is just as its clips have
    // it. Within a crossfade that steps, they say where it goes, since a blend of rotations takes it astray.
    const Rotation from_world = moment.body.inverse();
    const Vec3 scale = moment.agent.scale;
    const Vec3 sampled = moment.point.rotation.inverse().apply(foot.free) / scale + moment.root_motion();
    const f32 in_fade = min(FADE_TAKEOVER * moment.weight * (1.0f - moment.weight), 1.0f);
    const bool steps =
        travels(moment.crowd.gaits[moment.from.index]) || travels(moment.crowd.gaits[moment.to.index]);
    const f32 takeover = steps ? in_fade : 0.0f;

    // It also turns the foot, whose sole must not dip into the ground.
    const f32 dip = posed.tip.y - min(posed.heel.y, posed.toe.y) - foot.depth;
    const Vec3 unsampled = lerp(posed.tip - sampled, UPWARD * max(dip, 0.0f), takeover);
    const Vec3 goal = from_world.apply(foot.held) / scale + moment.root_motion() + unsampled;
    Rotation turn = from_world.after(foot.turn).after(moment.point.rotation);

    // In a mirror, a rotation's axis is reflected and reversed.
    const Vec3 signs = scale / abs(scale);
    turn.vector = turn.vector * signs * (signs.x * signs.y * signs.z);
    return {goal, turn, foot.hold};
}

// How far the hip must sink along `down` for the leg to reach its goal with ease.
KERNEL_FN f32 needed_crouch(const LegPoints& leg, const LegGoal& goal, Vec3 down) {
    const f32 full_length = length(leg.knee - leg.hip) + length(leg.tip - leg.knee);
    const f32 reach = max(length(leg.tip - leg.hip), EASY_REACH * full_length);
    const Vec3 to_goal = goal.tip - leg.hip;
    const f32 depth = dot(to_goal, down);
    const f32 depth_in_reach = safe_sqrt(square(reach) - length_squared(to_goal - down * depth));
    return clamp(depth - depth_in_reach, 0.0f, MOST_CROUCH * full_length) * goal.hold;
}

// Writes the turns that take a leg's tip to its goal. Each joint's comes on top of those of the joints above
// it.
KERNEL_FN void solve_leg(const LegPoints& leg, const LegGoal& goal, Float4* turns) {
    const Vec3 thigh = leg.knee - leg.hip;
    const Vec3 shin = leg.tip - leg.knee;
    const f32 upper = length(thigh);
    const f32 lower = length(shin);
    const Vec3 old_way = normalize_or(leg.tip - leg.hip, -UPWARD);
    const Vec3 new_way = normalize_or(goal.tip - leg.hip, old_way);
    const f32 distance = clamp(length(goal.tip - leg.hip), abs(upper - lower), upper + lower);

    // The knee stays on its side of the line from hip to tip, which swings to the goal. One that a clip bends
    // backwards would flip over as the leg straightens, so it is kept in front.
    const auto across = [&](Vec3 v) { return v - old_way * dot(v, old_way); };
    const Vec3 front = normalize_or(across(leg.front - leg.knee), across(thigh));
    const f32 lacking = max(STRAIGHT_KNEE * (upper + lower) - dot(thigh, front), 0.0f);
    const Vec3 old_side = normalize_or(across(thigh) + front * lacking, front);
    const Rotation swing = Rotation::between(old_way, new_way);

    // The law of cosines gives the knee's place.
    const f32 along = (square(distance) + square(upper) - square(lower)) / safe_divisor(2.0f * distance);
    const Vec3 new_thigh = new_way * along + swing.apply(old_side) * safe_sqrt(square(upper) - square(along));
    const Vec3 new_shin = new_way * distance - new_thigh;
    const Rotation of_thigh = Rotation::between(swing.apply(thigh), new_thigh).after(swing);
    const Rotation of_shin = Rotation::between(swing.apply(shin), new_shin).after(swing);
    turns[0] = of_thigh.stored();
    turns[1] = of_shin.after(of_thigh.inverse()).stored();
    turns[2] = goal.turn.after(of_shin.inverse()).stored();
}

// Writes `LEG_JOINTS` turns for each leg, and returns `AgentPose::crouch`. `points` are the legs', as the
// blended clips have them.
KERNEL_FN Vec3 plant_feet(const AgentMoment& moment, const Vec3* points, Float4* turns) {
    const Crowd& crowd = moment.crowd;
    const bool has_size = abs(moment.agent.scale.x * moment.agent.scale.y * moment.agent.scale.z) > 0.0f;
    const Vec3 down = normalize_or(moment.body.inverse().apply(-UPWARD) / moment.agent.scale, -UPWARD);

    const auto posed = [&](u32 leg) {
        const Vec3* own = points + leg * LEG_POINTS;
        return LegPoints{own[0], own[1], own[2], own[3], own[4], own[5]};
    };
    LegGoal goals[MAX_LEGS];
    f32 depth = 0.0f;
    for (u32 leg = 0; leg < crowd.leg_count; ++leg) {
        goals[leg] =
            has_size ? leg_goal(moment, leg, posed(leg)) : LegGoal{posed(leg).tip, Rotation::none(), 0.0f};
        reconverge();
        depth = max(depth, needed_crouch(posed(leg), goals[leg], down));
    }

    const Vec3 crouch = down * depth;
    for (u32 leg = 0; leg < crowd.leg_count; ++leg) {
        goals[leg].tip = goals[leg].tip - crouch;
        solve_leg(posed(leg), goals[leg], turns + LEG_JOINTS * leg);
    }
    return crouch;
}
