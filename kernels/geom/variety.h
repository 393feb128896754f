// What sets a copy apart from the others of its model: its colours, its looks, its parts and its body.
// src/compile/variety.rs makes the tables.
#pragma once
#include "util/features.h"
#include "util/vector.h"

// The row of a copy whose model has variety.
KERNEL_FN const f32* variety_row(const KernelScene& scene, u32 copy) {
    return scene.variety.values + scene.variety.rows[copy];
}

// What a copy's body adds to the weight of the morph target that a joint carries.
KERNEL_FN f32 body_weight(const KernelScene& scene, u32 copy, const RigJoint& joint) {
    return joint.body_morph == NONE ? 0.0f : variety_row(scene, copy)[joint.body_morph];
}

// The material that a copy has where its mesh has this one.
KERNEL_FN u32 varied_material(const KernelScene& scene, u32 copy, u32 material) {
    if (!RICH || !scene.variety.materials) {
        return material;
    }
    const MaterialVariety& variety = scene.variety.materials[material];
    if (variety.part_column != NONE && u32(variety_row(scene, copy)[variety.part_column]) != variety.part) {
        return variety.clear;
    }
    const u32 look = variety.look_column == NONE ? 0 : u32(variety_row(scene, copy)[variety.look_column]);
    return look == 0 ? material : variety.first_look + look - 1;
}

// What multiplies a material's base colour on a copy.
KERNEL_FN Vec3 varied_color(const KernelScene& scene, u32 copy, u32 material) {
    const u32 column = scene.variety.materials ? scene.variety.materials[material].color_column : NONE;
    if (column == NONE) {
        return make_vec3(1.0f);
    }
    const f32* color = variety_row(scene, copy) + column;
    return {color[0], color[1], color[2]};
}
