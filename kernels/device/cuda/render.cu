// Adds samples to the film with persistent threads.
//
// Rays take very different times, and shading is long, so threads left to themselves would mostly wait
// for each other. Here each thread owns a few paths. When a ray ends, the thread starts on any other
// that it has ready, and the warp shades only once most of its threads have something to shade.
#include "bvh/traversal.h"
#include "integrator/path.h"
#include "util/warp.h"

// How many blocks should fit on a multiprocessor, which limits the registers.
constexpr u32 RESIDENT_BLOCKS = FEATURES ? 4 : 5;

// A warp shades when this many threads have a hit waiting, or this many have nothing else to do.
constexpr u32 SHADE_THREADS = 28;
constexpr u32 IDLE_THREADS = 6;
// It stops traversing, to start new rays, when this many have ended.
constexpr u32 RESTART_THREADS = 6;
// It goes on opening nodes, before any other kind of step, while this many threads want to.
constexpr u32 NODE_THREADS = 12;
// A rarer kind of step is taken when its threads, times this, match those that want a node.
constexpr u32 TRIANGLE_WEIGHT = 3;
constexpr u32 TET_WEIGHT = 3;
constexpr u32 COPY_WEIGHT = 3;

// The count of the warp's threads for which the condition holds.
KERNEL_FN u32 count_votes(bool condition) {
    return popcount(__ballot_sync(~0u, condition));
}

// A path's rays are numbered in the order in which they are traced: its shadow rays, and then its own.
constexpr u32 PATH_RAY = SHADOW_RAYS;
constexpr u32 NO_RAY = PATH_RAY + 1;

// The first ray that the path wants, from the one numbered `first` on.
KERNEL_FN u32 first_wanted_ray(const Path& path, u32 first = SHADOW_TO_LIGHT) {
    if (first == SHADOW_TO_LIGHT && path.shadows[SHADOW_TO_LIGHT].is_wanted()) {
        return SHADOW_TO_LIGHT;
    }
    if (first <= SHADOW_TO_ENVIRONMENT && path.shadows[SHADOW_TO_ENVIRONMENT].is_wanted()) {
        return SHADOW_TO_ENVIRONMENT;
    }
    return path.alive ? PATH_RAY : NO_RAY;
}

// One of a thread's paths, as it waits in global memory.
struct PathSlot {
    // What the path's own ray has found, until it is shaded.
    Hit hit;
    // The number of the ray to trace next.
    u32 next_ray;
    Path path;

    KERNEL_FN RayQuery query() const {
        return next_ray == PATH_RAY ? path.next_query() : path.shadow_query(next_ray);
    }

    // Takes what that ray has found. Returns true if another ray is ready without shading.
    KERNEL_FN bool take_result(const KernelScene& scene, const SampleJob& job, const Hit& result) {
        if (next_ray == PATH_RAY) {
            hit = result;
            return false;
        }
        const u32 following = first_wanted_ray(path, next_ray + 1);
        if (!finish_shadow_ray(scene, job, path, next_ray, result)) {
            return true;
        }
        next_ray = following;
        return following < NO_RAY;
    }
};

// A plain path ends with its core, and the next slot starts there.
constexpr u32 SLOT_BYTES = RICH || PASSES ? RICH_PATH_BYTES : PATH_BYTES;
static_assert(sizeof(PathSlot) <= RICH_PATH_BYTES);
static_assert(sizeof(PathSlot) - sizeof(Path) + sizeof(PathCore) == PATH_BYTES);

// Takes the next pixel that needs samples, in a warp's tiles. Returns `NONE` at the end of the film.
KERNEL_FN u32 claim_pixel(const SampleJob& job) {
    for (;;) {
        const TiledPixel tiled = tiled_pixel(atomicAdd(job.next_pixel, 1u), job.width);
        if (tiled.tile_top >= job.height) {
            return NONE;
        }
        const u32 pixel = tiled.y * job.width + tiled.x;
        if (tiled.x < job.width && tiled.y < job.height && needs_sample({job, pixel}, job.first_sample)) {
            return pixel;
        }
    }
}

// Adds an ended path to the film, and starts the next in its place: the same pixel's next sample, or else a
// new pixel's first. Returns false if the film needs no more.
KERNEL_FN bool start_next_path(const KernelScene& scene, const SampleJob& job, Path& path) {
    u32 pixel = path.pixel;
    u32 sample = path.sampler.index + 1;
    if (pixel != NONE) {
        finish_path(job, path);
    }
    if (pixel == NONE || sample == job.first_sample + job.sample_count ||
        !needs_sample({job, pixel}, sample)) {
        pixel = claim_pixel(job);
        sample = job.first_sample;
    }
    if (pixel == NONE) {
        return false;
    }
    start_path(scene, job, path, pixel, sample);
    return true;
}

// Gives a slot whose rays have all been traced new ones. Returns false if the film needs no more.
KERNEL_FN bool shade_slot(const KernelScene& scene, const SampleJob& job, PathSlot& slot) {
    Path path;
    path.copy_from(slot.path);
    path.shadows[SHADOW_TO_ENVIRONMENT] = {};
    path.shadows[SHADOW_TO_LIGHT] = {};
    if (path.alive) {
        shade(scene, job, path, slot.hit);
    }
    if (first_wanted_ray(path) == NO_RAY && !start_next_path(scene, job, path)) {
        return false;
    }
    slot.path.copy_from(path);
    slot.next_ray = first_wanted_ray(path);
    return true;
}

// Advances the traversals of the whole warp, of which `active` have a ray, until enough of those have ended.
KERNEL_FN void traverse_together(const KernelScene& scene, Traversal& traversal, u32 active) {
    const u32 stop_at = active > RESTART_THREADS ? active - RESTART_THREADS : 0;
    do {
        // Open nodes while enough threads want to.
        Step step = traversal.next_step();
        u32 nodes;
        do {
            if (step == STEP_NODE) {
                traversal.open_node();
            }
            traversal.refill(scene);
            step = traversal.next_step();
            nodes = count_votes(step == STEP_NODE);
        } while (nodes >= NODE_THREADS);

        // Take each of the other kinds of step that has enough support.
        const u32 triangles = count_votes(step == STEP_TRIANGLE);
        const u32 tets = count_votes(step == STEP_TET);
        const u32 copies = count_votes(step == STEP_COPY);
        const u32 support = step == STEP_TRIANGLE ? triangles * TRIANGLE_WEIGHT
                            : step == STEP_TET    ? tets * TET_WEIGHT
                                                  : copies * COPY_WEIGHT;
        if (step < STEP_NODE && support >= nodes) {
            if (step == STEP_COPY) {
                traversal.enter_copy(scene);
            } else {
                const LeafItem item = traversal.take_item();
                if (step == STEP_TRIANGLE) {
                    traversal.test_triangle(item, ReportHit{scene});
                } else {
                    traversal.enter_tet(item);
                }
            }
        }
        traversal.refill(scene);
    } while (count_votes(!traversal.is_done()) > stop_at);
}

extern "C" __global__ void __launch_bounds__(BLOCK_THREADS, RESIDENT_BLOCKS)
    run(const __grid_constant__ KernelScene scene, const __grid_constant__ SampleJob job) {
    // Paths lie in global memory and traversals in shared. Local memory is laid out for threads that move in
    // step.
    char* slots = reinterpret_cast<char*>(job.paths) +
                  (blockIdx.x * blockDim.x + threadIdx.x) * THREAD_PATHS * SLOT_BYTES;
    const auto slot = [&](u32 index) -> PathSlot& {
        return *reinterpret_cast<PathSlot*>(slots + index * SLOT_BYTES);
    };
    // Traversals are an odd number of 16-byte words apart, so that neighbours use different banks.
    __shared__ uint4 memories[BLOCK_THREADS][(sizeof(TraversalMemory) / sizeof(uint4)) | 1];
    TraversalMemory& memory = reinterpret_cast<TraversalMemory&>(memories[threadIdx.x]);
    for (u32 index = 0; index < THREAD_PATHS; ++index) {
        slot(index).path.alive = false;
        slot(index).path.pixel = NONE;
    }
    SpillStack spill_stack;
    Traversal traversal = {memory, spill_stack};

    // These have a bit for each slot that has a ray ready, and for each that waits for `shade_slot`.
    u32 ready = 0;
    u32 waiting = (1u << THREAD_PATHS) - 1;
    // The slot whose ray is being traced.
    u32 tracing = NONE;
    for (;;) {
        // Hand a ray that has ended back to its slot.
        if (tracing != NONE && traversal.is_done()) {
            if (slot(tracing).take_result(scene, job, memory.trace.hit)) {
                ready |= 1u << tracing;
            } else {
                waiting |= 1u << tracing;
            }
            tracing = NONE;
        }

        // Shade if enough of the warp wants to.
        const u32 waiting_threads = count_votes(waiting);
        const u32 busy_threads = count_votes(tracing != NONE || ready);
        if (waiting_threads == 0 && busy_threads == 0) {
            return;
        }
        const u32 idle_threads = count_votes(waiting && tracing == NONE && !ready);
        if (waiting && (waiting_threads >= SHADE_THREADS || idle_threads >= IDLE_THREADS ||
                        idle_threads >= busy_threads)) {
            const u32 index = highest_bit(waiting);
            waiting ^= 1u << index;
            if (shade_slot(scene, job, slot(index))) {
                ready |= 1u << index;
            }
        }

        // Start a ray that is ready, and traverse.
        if (tracing == NONE && ready) {
            tracing = highest_bit(ready);
            ready ^= 1u << tracing;
            traversal.start(scene, slot(tracing).query());
        }
        traverse_together(scene, traversal, count_votes(tracing != NONE));
    }
}
