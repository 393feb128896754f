// A GPU's wavefront, run on one thread of the CPU. Tests build and load it.
#include <vector>

namespace wavefront {
#include "bvh/tracer.h"
#include "wavefront/stages.h"

// Fewer than a test's pixels, so that slots change pixels, and enough that a sweep finds some of those busy.
constexpr u32 SLOT_COUNT = 301;

// Loads the pages that the last turn has asked for.
static void serve_requests(const Paging& paging) {
    for (u32 index = 0; index < min(*paging.request_count, MAX_PAGE_REQUESTS); ++index) {
        load_page(paging, paging.requests[index]);
    }
    *paging.request_count = 0;
}

// The first tile does the whole film.
extern "C" void tetrace_sample_tile(const KernelScene* given, const SampleJob* samples, u32 left, u32 top,
                                    u32) {
    if (left != 0 || top != 0) {
        return;
    }
    const u32 columns = (samples->width + WARP_TILE_WIDTH - 1) / WARP_TILE_WIDTH;
    const u32 rows = (samples->height + WARP_TILE_HEIGHT - 1) / WARP_TILE_HEIGHT;
    constexpr u32 BYTES = SLOT_BYTES + RICH_SLOT_BYTES + PASSES_SLOT_BYTES + OPEN_PBR_SLOT_BYTES;
    std::vector<PathSlot> slots(SLOT_COUNT * BYTES / sizeof(PathSlot) + 1);
    std::vector<u32> queues(2 * QUEUE_COUNT * SLOT_COUNT);
    std::vector<u32> next_samples(columns * rows * WARP_THREADS);
    WavefrontState state = {};
    state.filled[QUEUE_FREE] = SLOT_COUNT;

    // Paths wait for their pages, as they do on a GPU.
    std::vector<u32> requests(MAX_PAGE_REQUESTS);
    Paging paging = given->paging ? *given->paging : Paging{};
    paging.requests = requests.data();
    paging.request_count = &state.requested_pages;
    paging.asking_share = 1.0f;
    KernelScene scene = *given;
    scene.paging = &paging;

    WavefrontJob job = {};
    job.samples = *samples;
    job.state = &state;
    job.slots = reinterpret_cast<u64>(slots.data());
    job.queues = queues.data();
    job.next_samples = next_samples.data();
    job.slot_count = SLOT_COUNT;
    job.slot_bytes = BYTES;
    job.tile_step = 1;
    job.tiled_pixels = next_samples.size();

    for (u32 number = 0; number < SLOT_COUNT; ++number) {
        clear_slot(job, number);
    }
    do {
        for (u32 index = 0; index < queued_path_count(job); ++index) {
            shade_path(scene, job, index);
        }
        for (u32 index = 0; index < state.filled[QUEUE_FREE]; ++index) {
            refill_slot(scene, job, index);
        }
        turn_queues(state);
        serve_requests(paging);
        for (u32 index = 0; index < queued_ray_count(job); ++index) {
            QueuedRay& ray = queued_ray(job, queued_ray_id(job, index));
            ray.hit = BvhTracer{scene}.trace(ray.query);
        }
    } while (queued_path_count(job) > 0);
}
} // namespace wavefront
