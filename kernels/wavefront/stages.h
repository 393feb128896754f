// The stages of a wavefront that work on paths. wavefront/queues.h gives their order.
//
// Samples are handed out a sweep of the film at a time, so that new paths are neighbours. A pixel has at most
// one path under way, which keeps its sums in order: if a sweep finds it busy, the slot that has it takes
// that sample too.
#pragma once
#include "integrator/path.h"
#include "util/warp.h"
#include "wavefront/queues.h"

static_assert(RAY_TO_LIGHT == SHADOW_TO_LIGHT && RAY_TO_ENVIRONMENT == SHADOW_TO_ENVIRONMENT);

// A free slot looks at this many pixels, and then waits a turn. Most may be busy, or need no more samples.
constexpr u32 CLAIM_TRIES = 16;

// The start of a slot. The parts of a `Path` that the features need follow it.
struct alignas(16) PathSlot {
    QueuedRay rays[SLOT_RAYS];
    // Its pixel, in the order of the tiles, or `NONE`.
    u32 tiled_pixel;
    // Which of the job's samples the path is.
    u32 sample;
    PathCore core;

    KERNEL_FN LastBounce& last() {
        return *reinterpret_cast<LastBounce*>(this + 1);
    }

    KERNEL_FN SplitShares& splits() {
        return *reinterpret_cast<SplitShares*>(&last() + RICH);
    }

    KERNEL_FN Interior& interior() {
        return *reinterpret_cast<Interior*>(&splits() + PASSES);
    }

    // Whole reads and writes are much quicker than piecemeal ones.
    KERNEL_FN void load(Path& path) {
        static_cast<PathCore&>(path) = core;
        if (RICH) {
            path.last = last();
        }
        if (PASSES) {
            path.splits = splits();
        }
        if (OPEN_PBR) {
            path.interior = interior();
        }
    }

    KERNEL_FN void store(const Path& path) {
        core = path;
        if (RICH) {
            last() = path.last;
        }
        if (PASSES) {
            splits() = path.splits;
        }
        if (OPEN_PBR) {
            interior() = path.interior;
        }
    }
};

static_assert(sizeof(PathSlot) == SLOT_BYTES);
static_assert(sizeof(LastBounce) == RICH_SLOT_BYTES && sizeof(SplitShares) == PASSES_SLOT_BYTES);
static_assert(sizeof(Interior) == OPEN_PBR_SLOT_BYTES);

KERNEL_FN PathSlot& path_slot(const WavefrontJob& job, u32 number) {
    return *reinterpret_cast<PathSlot*>(slot_address(job, number));
}

// Frees a slot, at the start of a job. The host has counted it into its queue.
KERNEL_FN void clear_slot(const WavefrontJob& job, u32 number) {
    path_slot(job, number).tiled_pixel = NONE;
    filling_entries(job, QUEUE_FREE)[number] = number;
}

// Queues one of a path's shadow rays, if it has that one. Returns whether it does.
template <u32 RAY>
KERNEL_FN bool queue_shadow_ray(const WavefrontJob& job, u32 number, const Path& path) {
    if (!path.shadows[RAY].is_wanted()) {
        return false;
    }
    path_slot(job, number).rays[RAY].query = path.shadow_query(RAY);
    push(job, RAY == RAY_TO_LIGHT ? QUEUE_TO_LIGHT : QUEUE_TO_ENVIRONMENT, number);
    return true;
}

// Takes what one of a path's shadow rays has found. Returns false if it has been queued again.
template <u32 RAY>
KERNEL_FN bool take_shadow_hit(const KernelScene& scene, const WavefrontJob& job, u32 number, Path& path) {
    const Hit& hit = path_slot(job, number).rays[RAY].hit;
    if (path.shadows[RAY].is_wanted() && !finish_shadow_ray(scene, job.samples, path, RAY, hit)) {
        queue_shadow_ray<RAY>(job, number, path);
        return false;
    }
    path.shadows[RAY] = {};
    return true;
}

// Adds an ended path to the film. Its slot keeps the pixel if the next sweep has gone past that.
KERNEL_FN void retire_path(const WavefrontJob& job, PathSlot& slot, const Path& path) {
    finish_path(job.samples, path);
    const u32 next = ++slot.sample;
    const bool is_passed = next * job.tiled_pixels + slot.tiled_pixel < job.state->claimed;
    if (next == job.samples.sample_count || !is_passed) {
        job.next_samples[slot.tiled_pixel] = next;
        slot.tiled_pixel = NONE;
    }
}

// Queues the rays that a path wants next, or retires it. Returns the queue that its slot joins.
KERNEL_FN u32 queue_rays(const WavefrontJob& job, u32 number, const Path& path) {
    PathSlot& slot = path_slot(job, number);
    const bool to_light = queue_shadow_ray<RAY_TO_LIGHT>(job, number, path);
    const bool to_environment = queue_shadow_ray<RAY_TO_ENVIRONMENT>(job, number, path);
    if (path.alive) {
        slot.rays[PATH_RAY].query = path.next_query();
        return QUEUE_SCATTERED;
    }
    if (to_light || to_environment) {
        return QUEUE_WAITING;
    }
    retire_path(job, slot, path);
    return QUEUE_FREE;
}

// The stage with a thread to each queued path. Whole warps must call it, also beyond the queues' end.
KERNEL_FN void shade_path(const KernelScene& scene, const WavefrontJob& job, u32 index) {
    const bool is_queued = index < queued_path_count(job);
    const u32 number = is_queued ? entry_at(job, index).slot : 0;
    PathSlot& slot = path_slot(job, number);
    const bool has_path = is_queued && slot.tiled_pixel != NONE;

    Path path;
    bool can_go_on = false;
    if (has_path) {
        slot.load(path);
        can_go_on = take_shadow_hit<RAY_TO_LIGHT>(scene, job, number, path) &&
                    take_shadow_hit<RAY_TO_ENVIRONMENT>(scene, job, number, path);
    }
    reconverge();

    if (can_go_on && path.alive) {
        const Hit hit = slot.rays[PATH_RAY].hit;
        shade(scene, job.samples, path, hit);
    }
    reconverge();

    const u32 queue = can_go_on ? queue_rays(job, number, path) : has_path ? QUEUE_WAITING : QUEUE_FREE;
    reconverge();

    if (queue != QUEUE_FREE) {
        slot.store(path);
    }
    if (is_queued) {
        push(job, queue, number);
    }
}

// The index in the film of a tile's pixel, or `NONE` if it is beyond the film or has no need of this sample.
// A sweep goes up the picture, since the job ends soonest if its last paths see the sky.
KERNEL_FN u32 pixel_to_sample(const WavefrontJob& wavefront, u32 tiled_index, u32 sample) {
    const SampleJob& job = wavefront.samples;
    const u32 tile = wavefront.first_tile + tiled_index / WARP_THREADS * wavefront.tile_step;
    const TiledPixel tiled = tiled_pixel(tile * WARP_THREADS + tiled_index % WARP_THREADS, job.width);
    const u32 pixel = (job.height - 1 - tiled.y) * job.width + tiled.x;
    const bool is_in_film = tiled.x < job.width && tiled.y < job.height;
    return is_in_film && needs_sample({job, pixel}, job.first_sample + sample) ? pixel : NONE;
}

// The stage with a thread to each free slot. A slot that joins no queue is not needed again.
KERNEL_FN void refill_slot(const KernelScene& scene, const WavefrontJob& job, u32 index) {
    const u32 number = filling_entries(job, QUEUE_FREE)[index];
    PathSlot& slot = path_slot(job, number);
    u32 tiled_index = slot.tiled_pixel;
    u32 sample = slot.sample;
    u32 pixel = tiled_index == NONE ? NONE : pixel_to_sample(job, tiled_index, sample);

    // Claim the next sample of the sweeps that can start now.
    bool has_more = true;
    for (u32 tries = 0; pixel == NONE && has_more && tries < CLAIM_TRIES; ++tries) {
        const u64 claim = take_ticket(job.state->claimed);
        sample = u32(claim / job.tiled_pixels);
        tiled_index = u32(claim - sample * job.tiled_pixels);
        has_more = sample < job.samples.sample_count;
        if (has_more && job.next_samples[tiled_index] == sample) {
            pixel = pixel_to_sample(job, tiled_index, sample);
        }
    }
    slot.tiled_pixel = pixel == NONE ? NONE : tiled_index;
    slot.sample = sample;

    if (pixel != NONE) {
        Path path = {};
        start_path(scene, job.samples, path, pixel, job.samples.first_sample + sample);
        slot.store(path);
        slot.rays[PATH_RAY].query = path.next_query();
        push(job, QUEUE_CAMERA, number);
    } else if (has_more) {
        push(job, QUEUE_WAITING, number);
    }
}
