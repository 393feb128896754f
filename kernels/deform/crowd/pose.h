// Poses agents in two stages: each agent's place, clips and legs, and then the copies that it moves.
// `Rig::blended_nodes` and `Crowd::pose` in src are the second one's twins on the host.
#pragma once
#include "deform/crowd/feet.h"
#include "deform/travel.h"

// Reads an agent's two clips as one, in the order of a rig's nodes.
struct BlendReader {
    const Rig& rig;
    ClipReader from, to;
    f64 weight;

    KERNEL_FN BlendReader(const Rig& of_rig, const AgentPose& pose)
        : rig(of_rig), from(of_rig, pose.clips[0], pose.times[0]), to(of_rig, pose.clips[1], pose.times[1]),
          weight(pose.weight) {}

    // Rotations are mixed linearly, the short way round, as Blender's strips are.
    KERNEL_FN NodePose node_pose(u32 index) {
        const NodePose later = to.node_pose(index);
        reconverge();
        if (weight == 1.0) {
            return later;
        }
        const NodePose earlier = from.node_pose(index);
        const f64 rest = 1.0 - weight;
        const f64 side = earlier.rotation.dot(later.rotation) < 0.0 ? -1.0 : 1.0;
        return {earlier.translation * rest + later.translation * weight,
                (earlier.rotation * rest + later.rotation * (side * weight)).as_rotation(),
                earlier.scale * rest + later.scale * weight};
    }

    KERNEL_FN f64 morph_weight(u32 morph) const {
        return from.morph_weight(morph) * (1.0 - weight) + to.morph_weight(morph) * weight;
    }

    KERNEL_FN void adjust(const RigNode&, PreciseAffine&) const {}
};

// The same, with the agent's crouch and the turns of its legs.
struct PlantedReader : BlendReader {
    const u32* leg_joint_of_node;
    const Float4* turns;
    Vec3 crouch;

    KERNEL_FN PlantedReader(const Rig& of_rig, const Crowd& crowd, u32 agent)
        : BlendReader(of_rig, crowd.poses[agent]), leg_joint_of_node(crowd.leg_joint_of_node),
          turns(crowd.leg_turns + u64(agent) * crowd.leg_count * LEG_JOINTS),
          crouch(crowd.poses[agent].crouch) {}

    KERNEL_FN void adjust(const RigNode& node, PreciseAffine& transform) const {
        if (node.parent_slot == NONE) {
            transform = with_origin(transform, column(transform, 3) + precise(crouch));
        }
        const u32 leg_joint = leg_joint_of_node ? leg_joint_of_node[node.source] : NONE;
        if (leg_joint != NONE) {
            const PreciseAffine turn = rotation_map(precise(turns[leg_joint]));
            transform = with_origin(turn * transform, column(transform, 3));
        }
    }
};

// Writes one agent's `Crowd::poses` and `Crowd::leg_turns`.
KERNEL_FN void pose_agent(const KernelScene& scene, const Crowd& crowd, u32 agent) {
    const AgentMoment moment(crowd, agent, scene.time, scene.frame_time);
    reconverge();
    AgentPose pose = moment.pose();
    if (crowd.leg_count > 0) {
        Vec3 points[MAX_LEGS * LEG_POINTS];
        BlendReader reader(crowd.leg_rig, pose);
        walk_rig<USUAL_RIG_SLOTS>(reader, [&](const RigJoint& joint, const PreciseAffine& node) {
            points[joint.index] = transform_point(node, column(joint.inverse_bind, 3)).rounded();
        });
        pose.crouch = plant_feet(moment, points, crowd.leg_turns + u64(agent) * crowd.leg_count * LEG_JOINTS);
    }
    crowd.poses[agent] = pose;
}

// Writes the records and the joints of what one agent moves. An agent that is not shown shrinks to a point.
template <u32 SLOTS>
KERNEL_FN void place_agent_copy(const KernelScene& scene, const Travel& travel, const Crowd& crowd,
                                const AgentCopy& moved) {
    const AgentPose& pose = crowd.poses[moved.agent];
    const PreciseAffine placement =
        pose.is_shown ? pose.transform : from_columns({}, {}, {}, column(pose.transform, 3));

    if (!is_deforming(scene, moved.copy)) {
        if (moved.rig == NONE) {
            place_whole(scene, moved.copy, placement);
            return;
        }
        PlantedReader reader(travel.rigs[moved.rig], crowd, moved.agent);
        place_parts(scene, moved.copy, placement, reader);
        return;
    }

    DeformingCopy& copy = scene.deforming[moved.copy];
    place_deforming(copy, placement);
    copy.flags = (copy.flags & ~COPY_COLLAPSED) | (pose.is_shown ? 0 : COPY_COLLAPSED);
    if (moved.wind != NONE) {
        copy.wind = wind_under(travel.winds[moved.wind], placement);
    }
    // Keys cannot be blended, so they play the later clip.
    if (copy.clip != NONE) {
        copy.clip = pose.clips[1];
        copy.speed = 0.0;
        copy.time_offset = pose.times[1];
    }
    if (copy.first_joint != NONE) {
        PlantedReader reader(scene.shapes[copy.shape].rig, crowd, moved.agent);
        write_joints<SLOTS>(scene, copy, reader);
    }
}
