// The kernels of a wavefront that trace no rays. Both GPU back ends use them.
#include "wavefront/stages.h"

// How many blocks of the shading kernel should fit on a multiprocessor, which limits the registers.
constexpr u32 RESIDENT_BLOCKS = 4;

KERNEL_FN u32 thread_index() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

extern "C" __global__ void clear_slots(const __grid_constant__ KernelScene,
                                       const __grid_constant__ WavefrontJob job) {
    if (thread_index() < job.slot_count) {
        clear_slot(job, thread_index());
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
    shade_paths(const __grid_constant__ KernelScene scene, const __grid_constant__ WavefrontJob job) {
    if (blockIdx.x * blockDim.x < queued_path_count(job)) {
        shade_path(scene, job, thread_index());
    }
}

extern "C" __global__ void refill_slots(const __grid_constant__ KernelScene scene,
                                        const __grid_constant__ WavefrontJob job) {
    if (thread_index() < job.state->filled[QUEUE_FREE]) {
        refill_slot(scene, job, thread_index());
    }
}

extern "C" __global__ void turn(const __grid_constant__ KernelScene,
                                const __grid_constant__ WavefrontJob job) {
    if (thread_index() == 0) {
        turn_queues(*job.state);
    }
}

extern "C" __global__ void update_pages(const __grid_constant__ KernelScene scene,
                                        const __grid_constant__ PageJob job) {
    if (thread_index() < job.count) {
        update_page(*scene.paging, job, thread_index());
    }
}
