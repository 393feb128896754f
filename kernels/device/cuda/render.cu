// Adds samples to the film with persistent threads.
//
// Rays take very different times, and shading is long, so threads left to themselves would mostly wait
// for each other. Here each thread owns a few paths. When a ray ends, the thread starts on any other
// that it has ready, and the warp shades only once most of its threads have something to shade.
#include "integrator/path.h"
#include "bvh/walker.h"

// How many blocks should fit on a multiprocessor, which limits the registers.
constexpr u32 BLOCKS = FEATURES ? 4 : 5;
constexpr u32 WARP = 0xffffffffu;
constexpr u32 PATHS = THREAD_PATHS;
// A warp shades when this many threads have a hit waiting, or this many have nothing else to do.
constexpr u32 SHADE_THREADS = 28, IDLE_THREADS = 6;
// It stops walking, to start new rays, when this many have ended.
constexpr u32 REFILL_THREADS = 6;
// It goes on opening nodes, before any other kind of step, while this many threads want to.
constexpr u32 NODE_THREADS = 12;
// A rarer kind of step is taken when its threads, times this, match those that want a node.
constexpr u32 TRIANGLE_WEIGHT = 3, TET_WEIGHT = 3, COPY_WEIGHT = 3;

KERNEL_FN u32 votes(bool yes) { return count_bits(__ballot_sync(WARP, yes)); }

// The first ray that the path wants from this turn on, or 3 for none.
KERNEL_FN u32 next_turn(const Path& path, u32 turn) {
    if (turn == 0 && path.shadows[0].distance > 0.0f) return 0;
    if (turn <= 1 && path.shadows[1].distance > 0.0f) return 1;
    return path.alive ? 2 : 3;
}

struct Slot {
    Hit hit;
    // The path's next ray: one of its two shadows, or then its own.
    u32 turn;
    Path path;

    KERNEL_FN RayQuery probe() const { return turn == 2 ? path.probe() : path.shadow_probe(turn); }

    // Returns true if another ray is ready without shading.
    KERNEL_FN bool take(const SampleJob& job, const Hit& answer) {
        if (turn == 2) {
            hit = answer;
            return false;
        }
        const u32 next = next_turn(path, turn + 1);
        if (answer.copy == NONE) path.light_arrives(job, turn);
        turn = next;
        return next < 3;
    }
};

// A plain path ends with its core, and the next slot starts there.
constexpr u32 SLOT_BYTES = RICH || PASSES ? RICH_PATH_BYTES : PATH_BYTES;
static_assert(sizeof(Slot) <= RICH_PATH_BYTES && sizeof(Slot) - sizeof(Path) + sizeof(PathCore) == PATH_BYTES);

// Pixels are handed out in tiles of 8 by 4. Returns `NONE` at the end.
KERNEL_FN u32 claim_pixel(const SampleJob& job) {
    const u32 columns = (job.width + 7) / 8;
    for (;;) {
        const u32 claim = atomicAdd(job.next_pixel, 1u), tile = claim / 32;
        const u32 x = tile % columns * 8 + claim % 8, top = tile / columns * 4, y = top + claim / 8 % 4;
        if (top >= job.height) return NONE;
        if (x < job.width && y < job.height && FilmPixel{job, y * job.width + x}.wants(job.first_sample)) return y * job.width + x;
    }
}

// Shades, and follows a finished path with the next. Returns false if the film needs no more.
KERNEL_FN bool advance(const KernelScene& scene, const SampleJob& job, Slot& slot) {
    Path path;
    path.copy_from(slot.path);
    path.shadows[0] = path.shadows[1] = {};
    if (path.alive) path.shade(scene, job, slot.hit);
    if (next_turn(path, 0) == 3) {
        u32 pixel = path.pixel, sample = path.sampler.index + 1;
        if (pixel != NONE) path.add_to_film(job);
        if (pixel == NONE || sample == job.first_sample + job.sample_count || !FilmPixel{job, pixel}.wants(sample))
            pixel = claim_pixel(job), sample = job.first_sample;
        if (pixel == NONE) return false;
        path.start(scene, job, pixel, sample);
    }
    slot.path.copy_from(path), slot.turn = next_turn(path, 0);
    return true;
}

// Walks until enough of the rays have ended.
KERNEL_FN void walk_together(const KernelScene& scene, Walker& walker, u32 walking) {
    const u32 enough = walking > REFILL_THREADS ? walking - REFILL_THREADS : 0;
    do {
        Need need = walker.need();
        u32 nodes;
        do {
            if (need == NEED_NODE) walker.open_node();
            walker.settle(scene);
            need = walker.need();
            nodes = votes(need == NEED_NODE);
        } while (nodes >= NODE_THREADS);
        const u32 triangles = votes(need == NEED_TRIANGLE), tets = votes(need == NEED_TET), copies = votes(need == NEED_COPY);
        const u32 support = need == NEED_TRIANGLE ? triangles * TRIANGLE_WEIGHT : need == NEED_TET ? tets * TET_WEIGHT : copies * COPY_WEIGHT;
        if (need < NEED_NODE && support >= nodes) {
            if (need == NEED_COPY) {
                walker.enter_copy(scene);
            } else {
                const WalkItem item = walker.take_item();
                if (need == NEED_TRIANGLE) walker.test_triangle(scene, item);
                else walker.enter_tet(item);
            }
        }
        walker.settle(scene);
    } while (votes(walker.items != NEED_NOTHING) > enough);
}

extern "C" __global__ void __launch_bounds__(128, BLOCKS) run(const __grid_constant__ KernelScene scene, const __grid_constant__ SampleJob job) {
    // Paths lie in global memory and walks in shared. Local memory is laid out for threads that move in step.
    char* own = reinterpret_cast<char*>(job.paths) + (blockIdx.x * blockDim.x + threadIdx.x) * PATHS * SLOT_BYTES;
    const auto slot = [&](u32 i) -> Slot& { return *reinterpret_cast<Slot*>(own + i * SLOT_BYTES); };
    // An odd number of 16-byte words apart, so that neighbours use different banks.
    __shared__ uint4 memories[128][sizeof(WalkMemory) / 16 | 1];
    WalkMemory& memory = reinterpret_cast<WalkMemory&>(memories[threadIdx.x]);
    for (u32 i = 0; i < PATHS; ++i) slot(i).path.alive = false, slot(i).path.pixel = NONE;
    FarStack far_stack;
    Walker walker = {memory, far_stack};
    // A bit for each slot that has a ray ready, or that waits for `advance`.
    u32 ready = 0, waiting = (1u << PATHS) - 1, current = NONE;
    for (;;) {
        if (current != NONE && walker.items == NEED_NOTHING) {
            if (slot(current).take(job, memory.collector.hit)) ready |= 1u << current;
            else waiting |= 1u << current;
            current = NONE;
        }
        const u32 shading = votes(waiting), busy = votes(current != NONE || ready);
        if (shading == 0 && busy == 0) return;
        const u32 idle = votes(waiting && current == NONE && !ready);
        if (waiting && (shading >= SHADE_THREADS || idle >= IDLE_THREADS || idle >= busy)) {
            const u32 index = highest_bit(waiting);
            waiting ^= 1u << index;
            if (advance(scene, job, slot(index))) ready |= 1u << index;
        }
        if (current == NONE && ready) {
            current = highest_bit(ready);
            ready ^= 1u << current;
            walker.start(scene, slot(current).probe());
        }
        walk_together(scene, walker, votes(current != NONE));
    }
}
