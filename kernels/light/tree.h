// Picks one light of many by walking down a tree of clusters, after Conty and Kulla, "Importance Sampling of
// Many Lights with Adaptive Tree Splitting" (2018). The same walk gives the chance of any light.
#pragma once
#include "layout.h"
#include "util/random.h"

struct Receiver {
    Vec3 position;
    // Zero if light may arrive from either side.
    Vec3 normal;
    // How far the lights may be from their boxes.
    f32 slack;
};

// Whether a cluster's cone can hold the receiver, from anywhere in its sphere.
KERNEL_FN bool can_reach(const LightNode& node, Vec3 towards, f32 radius) {
    const f32 distance = length(towards);
    if (node.spread <= -1.0f || distance <= radius) return true;
    const f32 sine = radius / distance, cosine = root(1.0f - square(sine));
    return node.spread < -cosine || -dot(towards, node.axis) / distance > node.spread * cosine - root(1.0f - square(node.spread)) * sine - 1e-5f;
}

// Power over a squared distance, times bounds on the cosines at both ends. The mean distance alone
// would underrate a wide cluster that has a light close by, so a quarter of the say goes to the least.
KERNEL_FN f32 importance(const LightNode& node, const Receiver& at) {
    const Vec3 towards = node.centre - at.position, half = node.half + splat(at.slack);
    if (!can_reach(node, towards, length(half))) return 0.0f;
    const f32 nearest = length(greater(absolute(towards) - half, splat(0.0f)));
    const f32 height = dot(towards, at.normal) + dot(half, absolute(at.normal));
    const f32 cosine = magnitude(at.normal) > 0.0f ? saturate01(height / greater(nearest, 1e-20f)) : 1.0f;
    // A light that may have moved may have turned too.
    const f32 tilt = node.tilt + (at.slack > 0.0f ? 0.5f : 0.0f);
    const f32 facing = saturate01((absolute(dot(towards, node.axis)) + dot(half, absolute(node.axis))) / greater(nearest, 1e-20f) + tilt);
    const f32 mean2 = greater(dot(towards, towards) + dot(half, half) * (1.0f / 3.0f), 1e-20f), least2 = square(nearest) + 0.01f * dot(half, half);
    return node.power * cosine * facing / (mean2 * root(root(greater(least2 / mean2, 1e-4f))));
}

// One stratified number, spent on many choices. When few of its bits are left, hashed ones take over.
struct Pick {
    f32 u;
    u32 bits;
    f32 left = 1.0f;

    KERNEL_FN bool takes(f32 chance) {
        const bool yes = u < chance;
        const f32 width = yes ? chance : 1.0f - chance;
        u = lesser((yes ? u : u - chance) / width, 1.0f - STEP), left *= width;
        if (left < 1.0f / 4096.0f) bits = hash(bits, 1), u = to_unit(bits), left = 1.0f;
        return yes;
    }
};

// Returns the leaf, and multiplies `chance` by that of reaching it. `goes_first(chance, second)` chooses each child.
template <class Choose> KERNEL_FN u32 descend(const LightNode* nodes, const Receiver& at, f32& chance, Choose goes_first) {
    u32 index = 0;
    for (u32 leaves = nodes[0].leaves; leaves > 1;) {
        const LightNode first = fetch(nodes + index + 1);
        const u32 second = index + 2 * first.leaves;
        const f32 near = importance(first, at), far = importance(fetch(nodes + second), at);
        if (!(near + far > 0.0f && near + far < 1e38f)) return chance = 0.0f, index;
        const f32 share = far > 0.0f ? near / (near + far) : 1.0f;
        if (goes_first(share, second)) chance *= share, index += 1, leaves = first.leaves;
        else chance *= 1.0f - share, index = second, leaves -= first.leaves;
    }
    return index;
}

// The item means nothing if `chance` ends at zero.
KERNEL_FN u32 pick_light(const LightNode* nodes, const Receiver& at, Pick& pick, f32& chance) {
    return nodes[descend(nodes, at, chance, [&](f32 share, u32) { return pick.takes(share); })].item;
}

KERNEL_FN f32 chance_of_leaf(const LightNode* nodes, const Receiver& at, u32 leaf) {
    f32 chance = leaf != NONE;
    if (leaf != NONE) descend(nodes, at, chance, [&](f32, u32 second) { return leaf < second; });
    return chance;
}

// Calls `found(leaf)` for each lamp with an area whose box the ray enters.
template <class Found> KERNEL_FN void leaves_along(const LightNode* nodes, Vec3 origin, Vec3 direction, f32 t_max, Found found) {
    const auto inverse = [](f32 x) { return 1.0f / (absolute(x) > 1e-20f ? x : 1e-20f); };
    const Vec3 rate = {inverse(direction.x), inverse(direction.y), inverse(direction.z)};
    for (u32 index = 0, end = 2 * nodes[0].leaves - 1; index < end;) {
        const LightNode node = fetch(nodes + index);
        const Vec3 towards = node.centre - origin, middle = towards * rate;
        const Vec3 reach = (node.half + splat(64.0f * STEP * (magnitude(towards) + magnitude(node.centre)))) * absolute(rate);
        const bool enters = node.has_area && greater(largest(middle - reach), 0.0f) <= lesser(-largest(-middle - reach), t_max);
        if (enters && node.leaves == 1) found(index);
        index += enters ? 1 : 2 * node.leaves - 1;
    }
}
