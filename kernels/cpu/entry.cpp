// The CPU's entry points. The host calls them from many threads, on disjoint ranges.
#include "cpu/ray_query.h"
#include "path.h"
#include "seams/bundle.h"

extern "C" {

void tetrace_pose_copy(const Scene* scene, u32 copy_index, Bounds* tet_boxes) {
    pose_vertices(*scene, copy_index, 0, 1);
    const CagedCopy& copy = scene->caged[copy_index];
    const Shape& shape = scene->shapes[copy.shape];
    for (u32 i = 0; i < shape.tet_count; ++i) {
        const PosedTet posed = {copy, shape, i};
        const Corners corners = posed.corners(*scene);
        classify_tet(*scene, copy_index, posed, corners);
        tet_boxes[i] = tet_bounds(*scene, posed, corners);
    }
}

void tetrace_rigid_bounds(const Scene* scene, u32 index, Bounds* box) {
    const RigidCopy& copy = scene->rigid[index];
    *box = empty_bounds();
    if (copy.shape == NONE) return;
    const Bounds tight = map_bounds(copy.to_world, scene->shapes[copy.shape].instanced.meshes[0].bounds);
    *box = padded(tight, largest(tight.high - tight.low) / 1024.0f);
}

void tetrace_sample_tile(const Scene* scene, const SampleJob* job, u32 left, u32 top, u32 size) {
    CpuQuery query = {*scene};
    for (u32 y = top; y < top + size && y < job->height; ++y)
        for (u32 x = left; x < left + size && x < job->width; ++x) sample_pixel(*scene, *job, query, x, y);
}

void tetrace_trace_probe(const Scene* scene, const Probe* probe, Hit* hit) {
    CpuQuery{*scene}.trace(probe->ray, probe->options, probe->seed, *hit);
}

void tetrace_test_bundle(const Scene* scene, const SeamJob* job, u32 bundle) { test_bundle(*scene, *job, CpuQuery{*scene}, bundle); }

void tetrace_ggx_albedo(u32 column, u32 row, Vec2* albedo) { *albedo = integrate_ggx_albedo(column, row); }
}
