// The stages of one step of fitting, and those of them that work on splats rather than rays.
#pragma once
#include "bvh/refit.h"
#include "splat/train/backward.h"

KERNEL_FN void refit(const TrainingJob& job, u32 index) {
    const auto of_splat = [&](u32 item, int) {
        const Vec3* at = job.splats[item].corners;
        return Bounds{lesser(at[0], lesser(at[1], at[2])), greater(at[0], greater(at[1], at[2]))};
    };
    fit_node(job.nodes[job.first_node + index], [&](u32 child) { return node_bounds(job.nodes[child]); }, of_splat);
}

// UTrice's losses on a splat itself: its opacity, and one over its area.
KERNEL_FN void penalise(const TrainingJob& job, u32 index) {
    const SplatParameters& own = job.splats[index];
    SplatParameters& gradient = job.gradients[index];
    const Vec3* at = own.corners;
    const Vec3 face = cross(at[1] - at[0], at[2] - at[0]);
    const f32 opacity = opacity_of(own), twice_area = greater(length(face), 1e-18f), small = 2.0f * job.size_weight / twice_area;
    job.usages[index].penalty = job.opacity_weight * opacity + small;
    job.usages[index].side = (length(at[1] - at[0]) + length(at[2] - at[1]) + length(at[0] - at[2])) / 3.0f;
    gradient.opacity += job.opacity_weight * opacity * (1.0f - opacity);
    for (int i = 0; i < 3; ++i) gradient.corners[i] += cross(face / twice_area, at[(i + 2) % 3] - at[(i + 1) % 3]) * (-small / twice_area);
}

// Adam (Kingma and Ba, 2015) on one number, whose gradient it then clears. A corner's rate is a share of the splat's side.
KERNEL_FN void descend(const TrainingJob& job, u64 index) {
    const u32 field = u32(index % SPLAT_NUMBERS);
    if (field >= numbers_in_use(job)) return;
    const auto number = [&](SplatParameters* splats) -> f32& { return reinterpret_cast<f32*>(splats)[index]; };
    // These are read before any store, so that all the loads overlap.
    const f32 before = number(job.splats), side = job.usages[index / SPLAT_NUMBERS].side;
    const f32 slope = absolute(number(job.gradients)) < 1e15f ? number(job.gradients) : 0.0f;
    const f32 first = mix(number(job.means), slope, 0.1f), second = mix(number(job.squares), slope * slope, 0.001f);
    number(job.gradients) = 0.0f, number(job.means) = absolute(first) > 1e-18f ? first : 0.0f, number(job.squares) = second > 1e-30f ? second : 0.0f;
    const f32 rate = field < 9 ? job.corner_rate * side : field == 9 ? job.opacity_rate : field == 10 ? job.sigma_rate : field < 14 ? job.color_rate : job.harmonic_rate;
    const f32 moved = before - rate * clamp(first * job.corrections.x / (root(second * job.corrections.y) + 1e-12f), -3.0f, 3.0f);
    number(job.splats) = field == 9 ? clamp(moved, -9.0f, 5.0f) : field == 10 ? clamp(moved, -7.0f, 2.0f) : moved;
}

KERNEL_FN void fit_stage(const TrainingJob& job, u32 stage, u64 index) {
    switch (stage) {
        case TRAIN_REFIT: return refit(job, u32(index));
        case TRAIN_FORWARD: return trace_forward(job, u32(index));
        case TRAIN_GUIDE: return find_guide(job, u32(index));
        case TRAIN_WINDOWS: return measure_window(job, u32(index));
        case TRAIN_BACKWARD: return trace_backward(job, u32(index));
        case TRAIN_PENALISE: return penalise(job, u32(index));
        case TRAIN_DESCEND: return descend(job, index);
    }
}
