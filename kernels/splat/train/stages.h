// The stages of one step of training splats. src/layout/training.rs lists them, with the threads of each.
#pragma once
#include "bvh/refit.h"
#include "splat/train/backward.h"
#include "splat/train/forward.h"
#include "splat/train/optimise.h"

KERNEL_FN void refit_splat_node(const TrainingJob& job, u32 index) {
    const auto node_box = [&](u32 child) { return node_bounds(job.nodes[child]); };
    const auto splat_box = [&](u32 id, u32) {
        const Vec3* corners = job.splats[id].corners;
        return triangle_bounds(corners[0], corners[1], corners[2]);
    };
    refit_node(job.nodes[job.first_node + index], node_box, splat_box);
}

// Does the work of thread `index` in a `TRAIN_` stage.
KERNEL_FN void run_training_stage(const TrainingJob& job, u32 stage, u64 index) {
    switch (stage) {
        case TRAIN_REFIT:
            refit_splat_node(job, u32(index));
            break;
        case TRAIN_FORWARD:
            trace_forward(job, u32(index));
            break;
        case TRAIN_GUIDE:
            find_depth_normal(job, u32(index));
            break;
        case TRAIN_WINDOWS:
            measure_ssim_window(job, u32(index));
            break;
        case TRAIN_BACKWARD:
            trace_backward(job, u32(index));
            break;
        case TRAIN_PENALISE:
            penalise_splat(job, u32(index));
            break;
        case TRAIN_DESCEND:
            adam_step(job, index);
            break;
    }
}
