// All lights but the environment, sampled as one: suns, local lights and emissive copies.
#pragma once
#include "light/local.h"
#include "light/mesh.h"
#include "light/sun.h"

KERNEL_FN bool has_lights(const KernelScene& scene) {
    return scene.sun_total > 0.0f || (RICH && scene.light_nodes);
}

// Chooses a light, and draws a direction to it. Unless `with_meshes`, a choice of an emissive copy gives no
// light.
KERNEL_FN LightSample sample_lights(const KernelScene& scene, const Receiver& receiver, ChoiceSampler choices,
                                    Vec2 u, bool with_meshes = true) {
    if (!RICH || choices.choose(probability_of_suns(scene))) {
        return sample_suns(scene, choices.u, u);
    }

    f32 probability = 1.0f - probability_of_suns(scene);
    const u32 item = sample_light_tree(scene.light_nodes, receiver, choices, probability);
    if (!(probability > 0.0f)) {
        return {};
    }
    if (item >= scene.light_count) {
        const u32 copy = item - scene.light_count;
        return with_meshes ? sample_mesh_light(scene, copy, receiver, probability, choices, u)
                           : LightSample{};
    }
    const LightSample sample =
        sample_local_light(scene.lights[item], scene.light_tables, receiver.position, u);
    return {sample.direction,         sample.distance, sample.weight / probability,
            sample.pdf * probability, sample.controls, sample.group};
}

// The probability that `sample_lights` chooses this leaf of the scene's light tree.
KERNEL_FN f32 probability_of_light(const KernelScene& scene, const Receiver& receiver, u32 leaf) {
    return (1.0f - probability_of_suns(scene)) * probability_of_leaf(scene.light_nodes, receiver, leaf);
}

// The density with which `sample_lights` draws the emissive point that a ray from the receiver has hit.
KERNEL_FN f32 emission_pdf(const KernelScene& scene, const Receiver& receiver, const Hit& hit,
                           const SurfaceInteraction& surface, Vec3 direction) {
    const f32 probability =
        scene.light_nodes
            ? probability_of_light(scene, receiver, scene.light_leaves[scene.light_count + hit.copy])
            : 0.0f;
    return probability > 0.0f ? mesh_light_pdf(scene, hit, surface, receiver, probability, direction) : 0.0f;
}

// Calls `visit(light, t, pdf)` for each light with an area that a ray from the receiver crosses.
template <class Visit>
KERNEL_FN void for_each_light_along(const KernelScene& scene, const Receiver& receiver, Vec3 direction,
                                    f32 t_max, Visit visit) {
    if (!scene.light_nodes) {
        return;
    }
    for_each_leaf_along(scene.light_nodes, receiver.position, direction, t_max, [&](u32 leaf) {
        const Light& light = scene.lights[scene.light_nodes[leaf].item];
        const LightHit hit = intersect_area_light(light, receiver.position, direction);
        if (hit.pdf > 0.0f && hit.t < t_max) {
            visit(light, hit.t, hit.pdf * probability_of_light(scene, receiver, leaf));
        }
    });
}
