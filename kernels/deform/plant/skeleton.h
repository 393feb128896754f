// What follows from a copy's bent branches: its bones, its leaves' flutter, and its normals. All of it is in
// the asset's space. Bones and leaves only turn, so they keep their lengths.
#pragma once
#include "deform/joints.h"
#include "deform/plant/phase.h"
#include "util/hash.h"
#include "util/rotation.h"

// A leaf of this natural frequency, or any smaller one, flutters at it and by the whole angles below. A
// larger one is slower, and turns less in proportion. src/plant/beams.rs has these for the host.
constexpr f32 FASTEST_FLUTTER = 7.0f;
// The most radians by which a leaf twists about its midrib, and by which it flaps up and down.
constexpr f32 MOST_TWIST = 1.4f;
constexpr f32 MOST_FLAP = 0.7f;

// One copy of a plant, with its branches bent.
struct PosedPlant {
    const Air& air;
    const Plant& plant;
    const PlantCopy& copy;
    const BranchPose* branches;

    // The map from the rest pose of all that a bone carries.
    KERNEL_FN Affine bone_map(u32 index) const {
        Rotation rotation = {make_vec3(0.0f), 1.0f};
        Vec3 origin = make_vec3(0.0f);
        while (index != 0) {
            const PlantBone bone = plant.bones[index];
            const Rotation turn = Rotation::about(branches[bone.branch].bend * bone.turn);
            rotation = turn.after(rotation);
            origin = bone.pivot + turn.apply(origin - bone.pivot);
            index = bone.parent;
        }
        return {rotation.apply({1.0f, 0.0f, 0.0f}), rotation.apply({0.0f, 1.0f, 0.0f}),
                rotation.apply({0.0f, 0.0f, 1.0f}), origin};
    }

    // How a leaf is turned about its pivot. Two tones beat, so that each leaf flutters in fits.
    KERNEL_FN Rotation flutter(const PlantLeaf& leaf, u32 index) const {
        const u32 bits = hash(~copy.seed, index);
        const f32 frequency = min(leaf.frequency * copy.tempo, FASTEST_FLUTTER);
        const u32 low = phase_at_clock(air, frequency * (0.6f + 0.2f * to_unit_float(bits)));
        const u32 high = phase_at_clock(air, frequency * (0.8f + 0.2f * to_unit_float(bits << 8)));
        const f32 twist = 0.6f * sin_phase(high + (bits << 16)) + 0.4f * sin_phase(low + (bits << 20));
        const f32 flap = 0.6f * sin_phase(low + (bits << 24)) + 0.4f * sin_phase(high + (bits << 12));
        const f32 vigour = branches[leaf.branch].flutter * frequency / FASTEST_FLUTTER;
        return Rotation::about((leaf.midrib * (MOST_TWIST * twist) + leaf.across * (MOST_FLAP * flap)) *
                               vigour);
    }

    // Moves a vertex of the mesh with its leaf, if it has one.
    KERNEL_FN Vec3 fluttered(u32 vertex, Vec3 position) const {
        const u32 index = plant.vertices[vertex].leaf;
        if (index == NONE) {
            return position;
        }
        const PlantLeaf& leaf = plant.leaves[index];
        return leaf.pivot + flutter(leaf, index).apply(position - leaf.pivot);
    }

    // Turns a normal as the mesh truly turns at a place, whatever moves its vertices. So leaves that a cage
    // holds still shimmer all the same. A branch's bones share one axis, and count as one rotation.
    KERNEL_FN Vec3 turned_normal(PlantVertex place, Vec3 normal) const {
        if (place.leaf != NONE) {
            normal = flutter(plant.leaves[place.leaf], place.leaf).apply(normal);
        }
        while (place.branch != NONE) {
            normal = Rotation::about(branches[place.branch].bend * place.slope).apply(normal);
            place.slope = plant.branches[place.branch].parent_slope;
            place.branch = plant.branches[place.branch].parent;
        }
        return normal;
    }
};

// Moves a vertex with the bones that it is bound to. Only a vertex of the mesh itself can flutter.
KERNEL_FN Vec3 follow_branches(const PosedPlant& posed, const Affine* bones, bool is_of_mesh, u32 vertex,
                               Vec3 position) {
    const Vec3 fluttered = is_of_mesh ? posed.fluttered(vertex, position) : position;
    return skinned_position<false>(bones, posed.plant.binding, vertex, fluttered);
}

KERNEL_FN PosedPlant posed_plant(const KernelScene& scene, const DeformingCopy& copy, const Shape& shape) {
    return {scene.air, shape.plant, copy.plant, scene.branch_poses + copy.plant.first_branch};
}
