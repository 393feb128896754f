// The CPU's entry points. The host calls them from many threads, on disjoint ranges.
// Each instruction set includes this in a namespace of its own, so the linker cannot mix their code.
#include "splat/train/stage.h"
#include "validate/bundle.h"
#include "splat/own.h"
#include "splat/sample.h"

// Fits a tree that never moves. `boxes` is room for a box per node.
static void fit_mesh(BvhNode* nodes, Bounds* boxes, u32 count, const Vec3* vertices, const Fragment* fragments) {
    for (u32 i = count; i-- > 0;)
        boxes[i] = fit_node(nodes[i], [&](u32 child) { return boxes[child]; }, [&](u32 item, int) { return fragment_bounds(vertices, fragments + item); });
}

static void update_range(const KernelScene* scene, const UpdateJob* job, u64 first, u64 end) {
    for (u64 index = first; index < end; ++index) update(*scene, *job, index);
}

static void sample_tile(const KernelScene* scene, const SampleJob* job, u32 left, u32 top, u32 size) {
    for (u32 y = top; y < top + size && y < job->height; ++y)
        for (u32 x = left; x < left + size && x < job->width; ++x) {
            if (scene->has_splats) sample_pixel_with_splats(*scene, *job, OwnLayerQuery{{*scene}}, x, y);
            else sample_pixel(*scene, *job, OwnQuery{*scene}, x, y);
        }
}

static void trace_probe(const KernelScene* scene, const RayJob* job, u64 index) {
    const RayQuery& probe = job->queries[index];
    job->hits[index] = scene->has_splats ? first_hit(*scene, OwnLayerQuery{{*scene}}, probe) : reported(*scene, probe, OwnQuery{*scene}.collect(probe).hit);
}

static void fit_range(const TrainingJob* job, u64 first, u64 end) {
    for (u64 index = first; index < end; ++index) fit_stage(*job, job->stage, index);
}

static void test_one_bundle(const KernelScene* scene, const SeamJob* job, u32 bundle) { test_bundle(*scene, *job, OwnQuery{*scene}, bundle); }

static void albedo_cell(u32 table, u32 column, u32 row, Vec2* albedo) { *albedo = integrate_albedo(table, column, row); }

static void phases_at(const DeformingCopy* copy, f64 time, WindPhases* phases) { *phases = wind_phases(*copy, time); }

static void sway_points(const DeformingCopy* copy, const Shape* shape, const WindPhases* phases, Vec3* points, u64 count) {
    for (u64 i = 0; i < count; ++i) points[i] = place_and_sway(*copy, *shape, *phases, points[i], shape->ripple);
}

// As `Kernels` in src/backend/cpu/kernels.rs.
struct Kernels {
    decltype(&fit_mesh) fit = fit_mesh;
    decltype(&update_range) update = update_range;
    decltype(&sample_tile) sample = sample_tile;
    decltype(&trace_probe) trace = trace_probe;
    decltype(&test_one_bundle) test = test_one_bundle;
    decltype(&albedo_cell) albedo = albedo_cell;
    decltype(&phases_at) phases = phases_at;
    decltype(&sway_points) sway = sway_points;
    decltype(&fit_range) fit_splats = fit_range;
};
