// Chooses one light of many by descending a tree of clusters, after Conty and Kulla, "Importance Sampling of
// Many Lights with Adaptive Tree Splitting" (2018). The same descent gives the probability of any light.
#pragma once
#include "layout.h"
#include "light/sample.h"
#include "util/sampling.h"

// Whether a cluster's cone can hold the receiver, from anywhere in its bounding sphere.
KERNEL_FN bool can_reach(const LightNode& node, Vec3 to_centre, f32 radius) {
    const f32 distance = length(to_centre);
    if (node.spread <= -1.0f || distance <= radius) {
        return true;
    }

    // Widen the cone by the angle that the sphere subtends. It may then hold every direction.
    const f32 sine = radius / distance;
    const f32 cosine = safe_sqrt(1.0f - square(sine));
    if (node.spread < -cosine) {
        return true;
    }
    const f32 to_receiver = -dot(to_centre, node.axis) / distance;
    const f32 widened = node.spread * cosine - safe_sqrt(1.0f - square(node.spread)) * sine;
    return to_receiver > widened - 1e-5f;
}

// Estimates a cluster's light at the receiver: its power over a squared distance, times bounds on the cosines
// at both ends.
KERNEL_FN f32 importance(const LightNode& node, const Receiver& receiver) {
    const Vec3 to_centre = node.centre - receiver.position;
    const Vec3 half = node.half + make_vec3(receiver.slack);
    if (!can_reach(node, to_centre, length(half))) {
        return 0.0f;
    }
    const f32 nearest = length(max(abs(to_centre) - half, make_vec3(0.0f)));

    // Bound the cosine at the receiver by how far the box rises above it.
    const f32 height = dot(to_centre, receiver.normal) + dot(half, abs(receiver.normal));
    const f32 receiver_cosine =
        max_abs_component(receiver.normal) > 0.0f ? clamp01(height / max(nearest, LEAST_DIVISOR)) : 1.0f;

    // Bound the cosine at flat lights likewise. A light that may have moved may have turned too.
    const f32 tilt = node.tilt + (receiver.slack > 0.0f ? 0.5f : 0.0f);
    const f32 along_axis = abs(dot(to_centre, node.axis)) + dot(half, abs(node.axis));
    const f32 light_cosine = clamp01(along_axis / max(nearest, LEAST_DIVISOR) + tilt);

    // The mean distance alone would underrate a wide cluster that has a light close by, so the least distance
    // has a quarter of the weight in a geometric mean.
    const f32 mean2 = max(length_squared(to_centre) + length_squared(half) * (1.0f / 3.0f), LEAST_DIVISOR);
    const f32 least2 = square(nearest) + 0.01f * length_squared(half);
    const f32 intensity = node.power * receiver_cosine * light_cosine;
    return intensity / (mean2 * safe_sqrt(safe_sqrt(max(least2 / mean2, 1e-4f))));
}

// Descends to a leaf, returns its index, and multiplies `probability` by that of reaching it.
// `takes_first(probability of the first, index of the second)` chooses between each node's children.
template <class Choose>
KERNEL_FN u32 descend_light_tree(const LightNode* nodes, const Receiver& receiver, f32& probability,
                                 Choose takes_first) {
    u32 index = 0;
    u32 leaves = nodes[0].leaves;
    while (leaves > 1) {
        const LightNode first = fetch(nodes + index + 1);
        const u32 second_index = index + 2 * first.leaves;
        const f32 first_importance = importance(first, receiver);
        const f32 second_importance = importance(fetch(nodes + second_index), receiver);
        const f32 total = first_importance + second_importance;
        if (!(total > 0.0f && total < 1e38f)) {
            probability = 0.0f;
            return index;
        }

        const f32 first_share = second_importance > 0.0f ? first_importance / total : 1.0f;
        if (takes_first(first_share, second_index)) {
            probability *= first_share;
            index += 1;
            leaves = first.leaves;
        } else {
            probability *= 1.0f - first_share;
            index = second_index;
            leaves -= first.leaves;
        }
    }
    return index;
}

// Chooses a leaf, and returns its item. That means nothing if `probability` ends at zero.
KERNEL_FN u32 sample_light_tree(const LightNode* nodes, const Receiver& receiver, ChoiceSampler& choices,
                                f32& probability) {
    const auto by_chance = [&](f32 first_share, u32) { return choices.choose(first_share); };
    return nodes[descend_light_tree(nodes, receiver, probability, by_chance)].item;
}

// The probability that `sample_light_tree` chooses this leaf, which may be `NONE`.
KERNEL_FN f32 probability_of_leaf(const LightNode* nodes, const Receiver& receiver, u32 leaf) {
    const auto towards_leaf = [&](f32, u32 second_index) { return leaf < second_index; };
    f32 probability = leaf != NONE;
    if (leaf != NONE) {
        descend_light_tree(nodes, receiver, probability, towards_leaf);
    }
    return probability;
}

// The count of a node and all those below it.
KERNEL_FN u32 subtree_size(const LightNode& node) {
    return 2 * node.leaves - 1;
}

// Calls `visit(leaf)` for each analytic light that has an area, and whose box the ray enters.
template <class Visit>
KERNEL_FN void for_each_leaf_along(const LightNode* nodes, Vec3 origin, Vec3 direction, f32 t_max,
                                   Visit visit) {
    const Vec3 inverse_direction = safe_reciprocal(direction);
    const u32 end = subtree_size(nodes[0]);
    u32 index = 0;
    while (index < end) {
        // On each axis the ray is in the box, grown by its rounding, within `t_half` of `t_centre`.
        const LightNode node = fetch(nodes + index);
        const Vec3 to_centre = node.centre - origin;
        const Vec3 t_centre = to_centre * inverse_direction;
        const f32 rounding =
            64.0f * F32_STEP * (max_abs_component(to_centre) + max_abs_component(node.centre));
        const Vec3 t_half = (node.half + make_vec3(rounding)) * abs(inverse_direction);
        const bool enters = node.has_area && max(max_component(t_centre - t_half), 0.0f) <=
                                                 min(-max_component(-t_centre - t_half), t_max);

        // Nodes lie in depth-first order, so no stack is needed.
        if (enters && node.leaves == 1) {
            visit(index);
        }
        index += enters ? 1 : subtree_size(node);
    }
}
