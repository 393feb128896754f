// The CPU's entry points. The host calls them from many threads, on disjoint ranges.
// Each instruction set includes this in a namespace of its own, so the linker cannot mix their code.
#include "deform/crowd/pose.h"
#include "deform/update.h"
#include "device/cpu/sample_tile.h"
#include "integrator/ray_list.h"
#include "splat/train/stages.h"
#include "validate/bundle.h"

// Gives its boxes to the BVH of a mesh that never moves. `boxes` is room for a box for each node.
static void refit_static_mesh(BvhNode* nodes, Bounds* boxes, u32 count, const Bounds* items) {
    const auto node_box = [&](u32 child) { return boxes[child]; };
    const auto item_box = [&](u32 item, u32) { return items[item]; };
    // Children come after their parents.
    for (u32 i = count; i-- > 0;) {
        boxes[i] = refit_node(nodes[i], node_box, item_box);
    }
}

static void update_range(const KernelScene* scene, const UpdateJob* job, u64 first, u64 end) {
    for (u64 index = first; index < end; ++index) {
        if (job->stage == STAGE_TRAVEL) {
            place_traveller(*scene, *job->travel, u32(index));
        } else if (job->stage == STAGE_AGENTS) {
            pose_agent(*scene, *job->crowd, u32(index));
        } else if (job->stage == STAGE_AGENT_COPIES) {
            place_agent_copy<RIG_SLOTS>(*scene, *job->travel, *job->crowd, job->agent_copies[index]);
        } else if (job->stage == STAGE_VERTICES) {
            run_vertex_stage<false>(*scene, *job, u32(index));
        } else if (job->stage == STAGE_COPY_NODES) {
            const u64 member = index / job->width;
            refit_copy_node(*scene, *job, job->batch[member], job->nodes + member * job->tree_size,
                            job->first_node + u32(index % job->width));
        } else if (job->stage == STAGE_JOINTS) {
            pose_joints<RIG_SLOTS>(*scene, scene->deforming[index]);
        } else if (job->stage == STAGE_BRANCHES || job->stage == STAGE_BONES) {
            run_plant_stage(*scene, *job, index);
        } else if (job->stage == STAGE_DUAL_VERTICES) {
            run_vertex_stage<true>(*scene, *job, u32(index));
        } else if (job->stage == STAGE_STIR || job->stage == STAGE_RIBBONS) {
            run_strand_stage(*scene, *job, u32(index));
        } else {
            run_update_stage(*scene, *job, index);
        }
    }
}

static void sample_tile(const KernelScene* scene, const SampleJob* job, u32 left, u32 top, u32 size) {
    if (scene->has_splats) {
        sample_tile_with<SplatIntersector>(*scene, *job, left, top, size);
    } else {
        sample_tile_with<TriangleIntersector>(*scene, *job, left, top, size);
    }
}

static void trace_ray(const KernelScene* scene, const RayJob* job, u64 index) {
    const BvhTracer tracer = {*scene};
    if (scene->has_splats) {
        trace_listed_ray<SplatIntersector>(*scene, *job, tracer, index);
    } else {
        trace_listed_ray<TriangleIntersector>(*scene, *job, tracer, index);
    }
}

static void test_seams(const KernelScene* scene, const SeamJob* job, u32 bundle) {
    test_bundle(*scene, *job, BvhTracer{*scene}, bundle);
}

static void compute_albedo_cell(u32 table, u32 column, u32 row, Vec2* albedo) {
    *albedo = integrate_albedo(table, column, row);
}

static void compute_wind_phases(const DeformingCopy* copy, f64 time, WindPhases* phases) {
    *phases = wind_phases(*copy, time);
}

// Takes posed points of an asset to their offsets from the copy's origin, in its wind. The copy need not be
// in a scene, so its lists of deformers are not read.
static void sway_points(const DeformingCopy* copy, const Shape* shape, const WindPhases* phases, Vec3* points,
                        u64 count) {
    for (u64 i = 0; i < count; ++i) {
        const Vec3 offset = transform_vector(copy->linear, points[i]);
        points[i] = apply_wind(copy->wind, *phases, *shape, points[i], offset, shape->ripple);
    }
}

// Bends every branch of a copy that need not be in a scene. `origin` is the copy's, in the air's space.
static void bend_branches(const Air* air, const Plant* plant, const DeformingCopy* copy, const Vec3* origin,
                          BranchPose* poses) {
    for (u32 branch = 0; branch < plant->branch_count; ++branch) {
        poses[branch] = pose_branch(*air, *plant, *copy, *origin, branch);
    }
}

// Moves the points of some of a plant's own vertices with its bent branches. `bones` is room for all its
// bones.
static void follow_bent_branches(const Air* air, const Plant* plant, const DeformingCopy* copy,
                                 const BranchPose* poses, Affine* bones, const u32* vertices, Vec3* points,
                                 u64 count) {
    const PosedPlant posed = {*air, *plant, copy->plant, poses};
    for (u32 bone = 0; bone < plant->bone_count; ++bone) {
        bones[bone] = posed.bone_map(bone);
    }
    for (u64 i = 0; i < count; ++i) {
        points[i] = follow_branches(posed, bones, true, vertices[i], points[i]);
    }
}

// Poses an agent of a crowd that need not be in a scene. Its feet are planted if `legs` has their points, and
// `turns` is then room for each of their joints.
static void pose_lone_agent(const Crowd* crowd, u32 agent, f64 time, f64 frame_time, const Vec3* legs,
                            Float4* turns, AgentPose* pose) {
    const AgentMoment moment(*crowd, agent, time, frame_time);
    *pose = moment.pose();
    if (legs) {
        pose->crouch = plant_feet(moment, legs, turns);
    }
}

static void train_range(const TrainingJob* job, u64 first, u64 end) {
    for (u64 index = first; index < end; ++index) {
        run_training_stage(*job, job->stage, index);
    }
}

// The table through which the host calls them. `Kernels` in src/host_kernels.rs must match its order and
// signatures.
struct Kernels {
    decltype(&refit_static_mesh) refit = refit_static_mesh;
    decltype(&update_range) update = update_range;
    decltype(&sample_tile) sample = sample_tile;
    decltype(&trace_ray) trace = trace_ray;
    decltype(&test_seams) test = test_seams;
    decltype(&compute_albedo_cell) albedo = compute_albedo_cell;
    decltype(&compute_wind_phases) phases = compute_wind_phases;
    decltype(&sway_points) sway = sway_points;
    decltype(&bend_branches) bend = bend_branches;
    decltype(&follow_bent_branches) follow = follow_bent_branches;
    decltype(&pose_lone_agent) agent = pose_lone_agent;
    decltype(&train_range) train = train_range;
};
