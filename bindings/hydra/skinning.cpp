// Skinned prims whose skeletons Hydra still has. They are written at rest, so that all agents share one cage.
#include "part_writer.h"

namespace hdTetrace {

void PartWriter::write_skinned(const SdfPath& path, const HdSceneIndexPrim& prim, Space& space) {
    const Container binding = container_at(prim.dataSource, {"skelBinding"});
    const SdfPath skeleton = get<SdfPath>(binding, {"skeleton"});

    // In the world, any prim that is above both and has no type of its own will do as their SkelRoot.
    SdfPath skel_root = space.root.AppendChild(TfToken("SkelRoot"));
    if (space.is_world()) {
        skel_root = path.GetParentPath().GetCommonPrefix(skeleton.GetParentPath());
        while (!skel_root.IsAbsoluteRootPath() && !source.index->GetPrim(skel_root).primType.IsEmpty()) {
            skel_root = skel_root.GetParentPath();
        }
    }
    const std::optional<SdfPath> computation = skinning_computation(prim.dataSource);
    if (skel_root.IsAbsoluteRootPath() && computation) {
        write_computed_skin(path, prim, space);
        return;
    }
    part.define(skel_root, "SkelRoot");

    const SdfPath target = place(path, space, skel_root);
    write_gprim(path, prim, target, space);
    if (computation) {
        part.set(target, "points",
                 value_at(skinning_constants(read(*computation).dataSource), {"restPoints"}));
    }
    // Hydra drops the normals of a skinned mesh.
    if (const Container normals = container_at(prim.dataSource, {"tetrace", "normals"})) {
        write_primvar(target, "primvars:normals", normals);
    }

    part.set_api_schema(target, "SkelBindingAPI");
    part.set_targets(target, "skel:skeleton", {write_skeleton(skeleton, skel_root, space)});
    part.set(target, "skel:joints", value_at(binding, {"joints"}));
    write_blend_shapes(binding, target);
}

// The inputs of a skinning computation that never change.
Container PartWriter::skinning_constants(const Container& computation) {
    const Container rest_points =
        container_at(computation, {"extComputation", "inputComputations", "restPoints"});
    const Container aggregator = read(get<SdfPath>(rest_points, {"sourceComputation"})).dataSource;
    return container_at(aggregator, {"extComputation", "inputValues"});
}

// Returns where the skeleton has been written.
SdfPath PartWriter::write_skeleton(const SdfPath& path, const SdfPath& skel_root, Space& space) {
    const auto [written, is_new] = space.written.emplace(path, SdfPath());
    if (!is_new) {
        return written->second;
    }
    const SdfPath target = written->second = place(path, space, skel_root);
    const Container skeleton = read(path).dataSource;
    part.define(target, "Skeleton");
    write_transform(target, transform_of(skeleton));
    write_members(target, container_at(skeleton, {"skeleton"}));

    const Container animation_prim =
        read(get<SdfPath>(skeleton, {"skelBinding", "animationSource"})).dataSource;
    if (const Container animation = container_at(animation_prim, {"skelAnimation"})) {
        const SdfPath animation_path = target.AppendChild(TfToken("__animation"));
        part.define(animation_path, "SkelAnimation");
        for (const TfToken& name : names_in(animation)) {
            const Sampled values = sampled_at(animation, {name.GetString()});
            part.set(animation_path, name, sample(values, source.state.span, Course::STRAIGHT));
        }
        part.set_api_schema(target, "SkelBindingAPI");
        part.set_targets(target, "skel:animationSource", {animation_path});
    }
    return target;
}

void PartWriter::write_blend_shapes(const Container& binding, const SdfPath& target) {
    SdfPathVector shapes;
    for (const SdfPath& path : get<VtArray<SdfPath>>(binding, {"blendShapeTargets"})) {
        const SdfPath shape =
            shapes.emplace_back(target.AppendChild(TfToken("__shape" + std::to_string(shapes.size()))));
        const Container blend_shape = container_at(read(path).dataSource, {"skelBlendShape"});
        if (!blend_shape) {
            continue;
        }
        part.define(shape, "BlendShape");
        write_members(shape, blend_shape);

        const Container inbetweens = container_at(blend_shape, {"inbetweenShapes"});
        for (const TfToken& name : names_in(inbetweens)) {
            const Container inbetween = container_at(inbetweens, {name.GetString()});
            const std::string attribute = "inbetweens:" + name.GetString();
            part.set(shape, attribute, value_at(inbetween, {"offsets"}));
            part.set(shape, attribute + ":normalOffsets", value_at(inbetween, {"normalOffsets"}));
            part.set_field(shape, attribute, "weight", value_at(inbetween, {"weight"}));
        }
    }
    if (!shapes.empty()) {
        part.set(target, "skel:blendShapes", value_at(binding, {"blendShapes"}));
        part.set_targets(target, "skel:blendShapeTargets", shapes);
    }
}

} // namespace hdTetrace
