// The queues that join a wavefront's stages, and the rays that wait in them.
//
// After Laine, Karras and Aila, "Megakernels Considered Harmful" (HPG 2013). A GPU keeps many paths under
// way, each in a slot, and takes them all through small kernels in turn:
//
//     shade_path   Takes what a path's rays have found, and queues its next ones.
//     refill_slot  Starts a new path where one has ended.
//     turn_queues  Makes what those two have queued the next stages' input.
//     (a tracer)   Traces the queued rays. It knows nothing of paths.
//
// The order within a queue differs from run to run, and no result depends on it.
#pragma once
#include "layout.h"
#include "util/atomic.h"

// One of a path's rays. A tracer writes the hit over the query's start.
union alignas(8) QueuedRay {
    RayQuery query;
    Hit hit;
};

// A slot starts with its rays: one to a light, one to the environment, and the path's own.
constexpr u32 RAY_TO_LIGHT = 0;
constexpr u32 RAY_TO_ENVIRONMENT = 1;
constexpr u32 PATH_RAY = 2;

KERNEL_FN char* slot_address(const WavefrontJob& job, u32 slot) {
    return reinterpret_cast<char*>(job.slots) + u64(slot) * job.slot_bytes;
}

// A ray by its id, which is its slot's number with the ray's own in the last two bits.
KERNEL_FN QueuedRay& queued_ray(const WavefrontJob& job, u32 id) {
    return reinterpret_cast<QueuedRay*>(slot_address(job, id >> 2))[id & 3];
}

KERNEL_FN u32* queue_entries(const WavefrontJob& job, u32 side, u32 queue) {
    return job.queues + (side * QUEUE_COUNT + queue) * job.slot_count;
}

KERNEL_FN u32* filling_entries(const WavefrontJob& job, u32 queue) {
    return queue_entries(job, job.state->read_side ^ 1u, queue);
}

KERNEL_FN void push(const WavefrontJob& job, u32 queue, u32 slot) {
    filling_entries(job, queue)[take_ticket(job.state->filled[queue])] = slot;
}

// An entry of the side that is read.
struct QueueEntry {
    u32 queue;
    u32 slot;
};

// The entry at a place in that side's queues, as if they lay end to end.
KERNEL_FN QueueEntry entry_at(const WavefrontJob& job, u32 place) {
    const WavefrontState& state = *job.state;
    u32 queue = 0;
    u32 start = 0;
    for (u32 earlier = 0; earlier < QUEUE_TO_LIGHT; ++earlier) {
        const u32 end = fetch(state.ends + earlier);
        queue += place >= end;
        start = place >= end ? end : start;
    }
    return {queue, fetch(queue_entries(job, fetch(&state.read_side), queue) + (place - start))};
}

KERNEL_FN u32 queued_path_count(const WavefrontJob& job) {
    return fetch(job.state->ends + QUEUE_SCATTERED);
}

KERNEL_FN u32 queued_ray_count(const WavefrontJob& job) {
    return fetch(job.state->ends + QUEUE_TO_LIGHT) - fetch(job.state->ends + QUEUE_WAITING);
}

// The id of one of the queued rays. Rays of a kind lie together, and the short ones come last.
KERNEL_FN u32 queued_ray_id(const WavefrontJob& job, u32 index) {
    const QueueEntry entry = entry_at(job, fetch(job.state->ends + QUEUE_WAITING) + index);
    const u32 ray = entry.queue == QUEUE_TO_LIGHT         ? RAY_TO_LIGHT
                    : entry.queue == QUEUE_TO_ENVIRONMENT ? RAY_TO_ENVIRONMENT
                                                          : PATH_RAY;
    return entry.slot << 2 | ray;
}

// Makes the side that has been filled the one that is read, and empties the other. One thread does this.
KERNEL_FN void turn_queues(WavefrontState& state) {
    u32 end = 0;
    for (u32 queue = 0; queue < QUEUE_FREE; ++queue) {
        end += state.filled[queue];
        state.ends[queue] = end;
    }
    for (u32& length : state.filled) {
        length = 0;
    }
    state.read_side ^= 1u;
    state.taken_rays = 0;
}
