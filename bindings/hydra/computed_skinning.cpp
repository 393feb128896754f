// Skinned prims of which Hydra has only UsdSkel's computation, as it has from a scene delegate.
//
// The computation is never run. Each of its matrices becomes a joint of a flat skeleton, so agents still
// share a cage.
#include "part_writer.h"

#include <pxr/base/gf/matrix4f.h>
#include <pxr/base/gf/quatf.h>
#include <pxr/base/gf/transform.h>
#include <pxr/base/gf/vec2f.h>
#include <pxr/imaging/hd/meshTopology.h>
#include <pxr/imaging/hd/smoothNormals.h>
#include <pxr/imaging/hd/vertexAdjacency.h>

namespace hdTetrace {
namespace {

VtTokenArray numbered_names(const std::string& prefix, size_t count) {
    VtTokenArray names;
    for (size_t index = 0; index < count; ++index) {
        names.emplace_back(prefix + std::to_string(index));
    }
    return names;
}

void write_influences(const Container& constants, const SdfPath& target, Part& part) {
    VtIntArray joints;
    VtFloatArray weights;
    for (const GfVec2f& influence : get<VtVec2fArray>(constants, {"influences"})) {
        joints.push_back(int(influence[0]));
        weights.push_back(influence[1]);
    }
    if (joints.empty()) {
        return;
    }
    const TfToken interpolation(get<bool>(constants, {"hasConstantInfluences"}) ? "constant" : "vertex");
    const auto write = [&](const std::string& attribute, const VtValue& values) {
        part.set(target, attribute, values);
        part.set_field(target, attribute, "interpolation", VtValue(interpolation));
        part.set_field(target, attribute, "elementSize", value_at(constants, {"numInfluencesPerComponent"}));
    };
    write("primvars:skel:jointIndices", VtValue(joints));
    write("primvars:skel:jointWeights", VtValue(weights));
    part.set(target, "primvars:skel:geomBindTransform", value_at(constants, {"geomBindXform"}));
}

// The computation lists each point's offsets, with the number of each one's shape as its last component.
void write_computed_shapes(const Container& constants, size_t count, const SdfPath& target, Part& part) {
    const VtVec4fArray all_offsets = get<VtVec4fArray>(constants, {"blendShapeOffsets"});
    const VtVec2iArray ranges = get<VtVec2iArray>(constants, {"blendShapeOffsetRanges"});
    std::vector<VtIntArray> points(count);
    std::vector<VtVec3fArray> offsets(count);
    for (size_t point = 0; point < ranges.size(); ++point) {
        const size_t end = std::min(size_t(ranges[point][1]), all_offsets.size());
        for (size_t index = ranges[point][0]; index < end; ++index) {
            const GfVec4f& offset = all_offsets[index];
            if (const size_t shape = offset[3]; shape < count) {
                points[shape].push_back(point);
                offsets[shape].emplace_back(offset[0], offset[1], offset[2]);
            }
        }
    }

    const VtTokenArray names = numbered_names("shape", count);
    SdfPathVector shapes;
    for (size_t index = 0; index < count; ++index) {
        const SdfPath shape = shapes.emplace_back(target.AppendChild(names[index]));
        part.define(shape, "BlendShape");
        part.set(shape, "pointIndices", VtValue(points[index]));
        part.set(shape, "offsets", VtValue(offsets[index]));
    }
    part.set(target, "skel:blendShapes", VtValue(names));
    part.set_targets(target, "skel:blendShapeTargets", shapes);
}

VtVec3fArray smooth_normals(const Container& mesh, const VtVec3fArray& points) {
    const Container faces = container_at(mesh, {"topology"});
    const HdMeshTopology topology(
        TfToken("none"), get<TfToken>(faces, {"orientation"}, TfToken("rightHanded")),
        get<VtIntArray>(faces, {"faceVertexCounts"}), get<VtIntArray>(faces, {"faceVertexIndices"}));
    Hd_VertexAdjacency adjacency;
    adjacency.BuildAdjacencyTable(&topology);
    return Hd_SmoothNormals::ComputeSmoothNormals(&adjacency, points.size(), points.cdata());
}

} // namespace

SdfPath computed_skeleton_path(const SdfPath& mesh) {
    return mesh.AppendChild(TfToken("skeleton"));
}

void PartWriter::write_computed_skin(const SdfPath& path, const HdSceneIndexPrim& prim, Space& space) {
    const Container computation = read(*skinning_computation(prim.dataSource)).dataSource;
    const Container inputs = container_at(computation, {"extComputation", "inputValues"});
    const Container constants = skinning_constants(computation);

    const SdfPath skel_root = place(path, space, space.root);
    const SdfPath target = skel_root.AppendChild(TfToken("skin"));
    const SdfPath skeleton = computed_skeleton_path(skel_root);
    const SdfPath animation = skeleton.AppendChild(TfToken("animation"));
    part.define(skel_root, "SkelRoot");
    part.set_api_schema(skel_root, "SkelBindingAPI");
    part.set_targets(skel_root, "skel:skeleton", {skeleton});
    part.set_targets(skel_root, "skel:animationSource", {animation});

    write_gprim(path, prim, target, space);
    const VtVec3fArray points = get<VtVec3fArray>(constants, {"restPoints"});
    part.set(target, "points", VtValue(points));
    part.set_api_schema(target, "SkelBindingAPI");
    write_influences(constants, target, part);
    if (member_at(inputs, {"skinningDualQuats"})) {
        part.set(target, "primvars:skel:skinningMethod", VtValue(TfToken("dualQuaternion")));
    }
    const Container mesh = container_at(prim.dataSource, {"mesh"});
    if (get<TfToken>(mesh, {"subdivisionScheme"}) == "none" &&
        !member_at(prim.dataSource, {"primvars", "normals"})) {
        warn("approximated: the normals of skinned meshes, which this host drops, by smooth ones");
        part.set(target, "normals", VtValue(smooth_normals(mesh, points)));
    }

    write_computed_joints(inputs, skeleton, animation);
    const size_t shape_count = get<VtFloatArray>(inputs, {"blendShapeWeights"}).size();
    if (shape_count > 0) {
        write_computed_shapes(constants, shape_count, target, part);
        part.set(animation, "blendShapes", VtValue(numbered_names("shape", shape_count)));
        const Sampled weights = sampled_at(inputs, {"blendShapeWeights"});
        part.set(animation, "blendShapeWeights", sample(weights, source.state.span, Course::STRAIGHT));
    }
}

// Each matrix takes two joints, since it may stretch along axes of its own: one turns to those, and its
// parent does the rest.
void PartWriter::write_computed_joints(const Container& inputs, const SdfPath& skeleton,
                                       const SdfPath& animation) {
    const Span& span = source.state.span;
    Samples translations;
    Samples rotations;
    Samples scales;
    size_t count = 0;
    for (const auto& [time, value] : sample(sampled_at(inputs, {"skinningXforms"}), span, Course::CURVED)) {
        const VtMatrix4fArray matrices = value.GetWithDefault<VtMatrix4fArray>();
        count = matrices.size();
        VtVec3fArray translation(2 * count, GfVec3f(0.0f));
        VtQuatfArray rotation(2 * count);
        VtVec3fArray scale(2 * count, GfVec3f(1.0f));
        for (size_t joint = 0; joint < count; ++joint) {
            const GfTransform factors{GfMatrix4d(matrices[joint])};
            const GfVec3d& stretch = factors.GetScale();
            // An even scale has no axes, and those that rounding gives it would spin from sample to sample.
            constexpr double EVEN = 1e-3;
            const bool is_even = GfIsClose(stretch, GfVec3d(stretch[0]), EVEN * std::abs(stretch[0]));
            const GfQuatd axes = is_even ? GfQuatd::GetIdentity() : factors.GetPivotOrientation().GetQuat();
            translation[joint] = GfVec3f(factors.GetTranslation());
            rotation[joint] = GfQuatf(factors.GetRotation().GetQuat() * axes);
            scale[joint] = GfVec3f(stretch);
            rotation[count + joint] = GfQuatf(axes.GetInverse());
        }
        translations.push_back({time, VtValue(translation)});
        rotations.push_back({time, VtValue(rotation)});
        scales.push_back({time, VtValue(scale)});
    }

    VtTokenArray joints = numbered_names("joint", count);
    VtTokenArray children;
    for (size_t joint = 0; joint < count; ++joint) {
        children.emplace_back(joints[joint].GetString() + "/axes");
        joints.push_back(children.back());
    }
    part.define(skeleton, "Skeleton");
    write_transform(skeleton, sample(sampled_at(inputs, {"skelLocalToWorld"}), span, Course::CURVED));
    part.set(skeleton, "joints", VtValue(joints));
    part.set(skeleton, "bindTransforms", VtValue(VtMatrix4dArray(joints.size(), GfMatrix4d(1.0))));
    part.set(skeleton.GetParentPath(), "skel:joints", VtValue(children));

    part.define(animation, "SkelAnimation");
    part.set(animation, "joints", VtValue(joints));
    part.set(animation, "translations", translations);
    part.set(animation, "rotations", rotations);
    part.set(animation, "scales", scales);
}

} // namespace hdTetrace
