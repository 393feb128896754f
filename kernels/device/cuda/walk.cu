// Traces a wavefront's queued rays, with persistent threads.
//
// Rays take very different times, so a thread whose ray has ended takes another.
#include "device/cuda/warp_step.h"
#include "util/warp.h"
#include "wavefront/queues.h"

// How many blocks should fit on a multiprocessor, which limits the registers. Curves need more of those.
constexpr u32 RESIDENT_BLOCKS = CURVES ? 4 : 5;

// A warp stops traversing, to start new rays, when this many have ended.
constexpr u32 RESTART_THREADS = 4;

// The count of the warp's threads for which the condition holds.
KERNEL_FN u32 count_votes(bool condition) {
    return popcount(__ballot_sync(~0u, condition));
}

// The queued rays that a warp has taken and not yet started. It takes one for each thread at a time, so that
// it seldom waits for the queue.
struct RaySupply {
    // This thread's ray. Those of the threads from `next` up to `end` are unused.
    u32 spare = NONE;
    u32 next = 0;
    u32 end = 0;
    // Whether the queue had none when it was last asked.
    bool is_exhausted = false;

    // Gives a ray's id to each thread whose `id` is `NONE`, while there are any. Returns whether this got
    // one.
    KERNEL_FN bool share_out(const WavefrontJob& job, u32& id) {
        const bool was_idle = id == NONE;
        for (u32 idle; !is_exhausted && (idle = __ballot_sync(~0u, id == NONE)) != 0;) {
            if (next == end) {
                restock(job);
            }
            const u32 holder = next + popcount(idle & lanes_below());
            const u32 offered = __shfl_sync(~0u, spare, holder);
            if (id == NONE && holder < end) {
                id = offered;
            }
            next = min(next + popcount(idle), end);
        }
        return was_idle && id != NONE;
    }

private:
    KERNEL_FN void restock(const WavefrontJob& job) {
        const u32 lane = threadIdx.x % WARP_THREADS;
        const u32 count = queued_ray_count(job);
        const u32 taken = lane == 0 ? atomicAdd(&job.state->taken_rays, WARP_THREADS) : 0;
        const u32 first = min(__shfl_sync(~0u, taken, 0), count);
        next = 0;
        end = min(count - first, WARP_THREADS);
        is_exhausted = end == 0;
        if (lane < end) {
            spare = queued_ray_id(job, first + lane);
            // Its query is then in the cache by the time that it starts.
            asm volatile("prefetch.global.L2 [%0];" ::"l"(&queued_ray(job, spare)));
        }
    }
};

// Marks a hit as a miss. The hit lies over the query, and a store that overtakes the query's loads can slow
// a sample by half. So this one must wait for them: along with `copy`, it writes the seed into `v`.
KERNEL_FN void write_miss(Hit& hit, const RayQuery& query) {
    reinterpret_cast<uint2&>(hit.v) = {query.seed, NONE};
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
    walk(const __grid_constant__ KernelScene scene, const __grid_constant__ WavefrontJob job) {
    // Traversals lie in shared memory, since local memory is laid out for threads that move in step. They are
    // an odd number of 16-byte words apart, so that neighbours use different banks.
    __shared__ uint4 memories[BLOCK_THREADS][(sizeof(TraversalMemory) / sizeof(uint4)) | 1];
    TraversalMemory& memory = reinterpret_cast<TraversalMemory&>(memories[threadIdx.x]);
    SpillStack spill_stack;
    Traversal traversal = {memory, spill_stack};
    RaySupply supply;
    u32 id = NONE;
    u32 round = 0;

    for (;;) {
        // Start new rays on the threads that have none. A ray has missed until a hit is written.
        if (traversal.is_done()) {
            id = NONE;
        }
        if (supply.share_out(job, id)) {
            const QueuedRay ray = queued_ray(job, id);
            traversal.start(scene, ray.query);
            write_miss(queued_ray(job, id).hit, ray.query);
        }

        // Traverse until enough of the rays have ended.
        const u32 active = count_votes(id != NONE);
        if (active == 0) {
            return;
        }
        const u32 stop_at = active > RESTART_THREADS ? active - RESTART_THREADS : 0;
        do {
            step_together(scene, traversal, round++, [&](const Hit& hit, bool) {
                if (traversal.report(scene, hit)) {
                    queued_ray(job, id).hit = hit;
                }
            });
        } while (count_votes(!traversal.is_done()) > stop_at);
    }
}
