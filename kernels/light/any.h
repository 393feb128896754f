// All lights but the sky, as one: suns, lamps and glowing copies.
#pragma once
#include "light/glow.h"
#include "light/lamp.h"
#include "light/sun.h"

KERNEL_FN bool has_lights(const KernelScene& scene) { return scene.sun_total > 0.0f || (RICH && scene.light_nodes); }

// Without `meshes`, a draw of one gives no light.
KERNEL_FN LightSample sample_lights(const KernelScene& scene, const Receiver& at, Pick pick, Vec2 u, bool meshes = true) {
    if (!RICH || pick.takes(chance_of_suns(scene))) return sample_suns(scene, pick.u, u);
    f32 chance = 1.0f - chance_of_suns(scene);
    const u32 item = pick_light(scene.light_nodes, at, pick, chance);
    if (!(chance > 0.0f)) return {};
    if (item >= scene.light_count) return meshes ? sample_glow(scene, item - scene.light_count, at, chance, pick, u) : LightSample{};
    const LightSample sample = sample_lamp(scene.lights[item], at.position, u);
    return {sample.direction, sample.distance, sample.weight / chance, sample.pdf * chance};
}

KERNEL_FN f32 chance_of_item(const KernelScene& scene, const Receiver& at, u32 leaf) {
    return (1.0f - chance_of_suns(scene)) * chance_of_leaf(scene.light_nodes, at, leaf);
}

// With which `sample_lights` draws the emissive point that a ray from the receiver has hit.
KERNEL_FN f32 emission_pdf(const KernelScene& scene, const Receiver& at, const Hit& hit, const Surface& surface, Vec3 direction) {
    const f32 chance = scene.light_nodes ? chance_of_item(scene, at, scene.light_leaves[scene.light_count + hit.copy]) : 0.0f;
    return chance > 0.0f ? glow_pdf(scene, hit, surface, at, chance, direction) : 0.0f;
}

// Calls `found(lamp, t, pdf)` for each lamp that a ray from the receiver crosses.
template <class Found> KERNEL_FN void lamps_along(const KernelScene& scene, const Receiver& at, Vec3 direction, f32 t_max, Found found) {
    if (!scene.light_nodes) return;
    leaves_along(scene.light_nodes, at.position, direction, t_max, [&](u32 leaf) {
        const Light& lamp = scene.lights[scene.light_nodes[leaf].item];
        const LampCrossing crossing = cross_lamp(lamp, at.position, direction);
        if (crossing.pdf > 0.0f && crossing.t < t_max) found(lamp, crossing.t, crossing.pdf * chance_of_item(scene, at, leaf));
    });
}
