// The stages that work on splats rather than rays: their own losses, and the optimiser.
#pragma once
#include "splat/train/parameters.h"

// Adds UTrice's losses on a splat itself: its opacity, and one over its area.
KERNEL_FN void penalise_splat(const TrainingJob& job, u32 index) {
    const SplatParameters& splat = job.splats[index];
    SplatParameters& gradient = job.gradients[index];
    const Vec3* corners = splat.corners;
    const Vec3 area_normal = cross(corners[1] - corners[0], corners[2] - corners[0]);
    const f32 opacity = splat_opacity(splat);
    const f32 twice_area = max(length(area_normal), 1e-18f);
    const f32 size_loss = 2.0f * job.size_weight / twice_area;

    job.usages[index].penalty = job.opacity_weight * opacity + size_loss;
    const f32 perimeter =
        length(corners[1] - corners[0]) + length(corners[2] - corners[1]) + length(corners[0] - corners[2]);
    job.usages[index].side = perimeter / 3.0f;

    gradient.opacity += job.opacity_weight * opacity * (1.0f - opacity);
    for (int i = 0; i < 3; ++i) {
        const Vec3 opposite_edge = corners[(i + 2) % 3] - corners[(i + 1) % 3];
        gradient.corners[i] += cross(area_normal / twice_area, opposite_edge) * (-size_loss / twice_area);
    }
}

// The weights of a new gradient in Adam's two moments: 1 - β₁ and 1 - β₂.
constexpr f32 ADAM_MEAN_RATE = 0.1f;
constexpr f32 ADAM_SQUARE_RATE = 0.001f;
constexpr f32 ADAM_EPSILON = 1e-12f;
// No step is longer than this many times its learning rate.
constexpr f32 LONGEST_STEP = 3.0f;
// A gradient of this size or more is taken as zero, as is a NaN.
constexpr f32 GREATEST_GRADIENT = 1e15f;

// The learning rate of one of a splat's numbers. A corner's is a share of the splat's mean side.
KERNEL_FN f32 learning_rate(const TrainingJob& job, u32 number, f32 side) {
    return number < NUMBER_OPACITY            ? job.corner_rate * side
           : number == NUMBER_OPACITY         ? job.opacity_rate
           : number == NUMBER_SIGMA           ? job.sigma_rate
           : number < NUMBER_HIGHER_HARMONICS ? job.color_rate
                                              : job.harmonic_rate;
}

// Keeps the logit of the opacity and the logarithm of σ in their ranges.
KERNEL_FN f32 clamp_parameter(u32 number, f32 value) {
    return number == NUMBER_OPACITY ? clamp(value, -9.0f, 5.0f)
           : number == NUMBER_SIGMA ? clamp(value, -7.0f, 2.0f)
                                    : value;
}

// Takes a step of Adam (Kingma and Ba, 2015) on one number of one splat, and clears its gradient.
KERNEL_FN void adam_step(const TrainingJob& job, u64 index) {
    const u32 number = u32(index % SPLAT_NUMBERS);
    if (number >= numbers_in_training(job)) {
        return;
    }
    const auto number_in = [&](SplatParameters* array) -> f32& {
        return reinterpret_cast<f32*>(array)[index];
    };

    // These are read before any store, so that all the loads overlap.
    const f32 value = number_in(job.splats);
    const f32 side = job.usages[index / SPLAT_NUMBERS].side;
    const f32 gradient = abs(number_in(job.gradients)) < GREATEST_GRADIENT ? number_in(job.gradients) : 0.0f;
    const f32 mean = lerp(number_in(job.means), gradient, ADAM_MEAN_RATE);
    const f32 mean_square = lerp(number_in(job.squares), gradient * gradient, ADAM_SQUARE_RATE);

    // Moments that have all but died away are stored as zero.
    number_in(job.gradients) = 0.0f;
    number_in(job.means) = abs(mean) > 1e-18f ? mean : 0.0f;
    number_in(job.squares) = mean_square > 1e-30f ? mean_square : 0.0f;

    const f32 rate = learning_rate(job, number, side);
    const f32 step = mean * job.corrections.x / (safe_sqrt(mean_square * job.corrections.y) + ADAM_EPSILON);
    number_in(job.splats) = clamp_parameter(number, value - rate * clamp(step, -LONGEST_STEP, LONGEST_STEP));
}
