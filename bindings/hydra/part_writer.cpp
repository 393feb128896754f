#include "part_writer.h"

#include <pxr/base/tf/stringUtils.h>

#include <tuple>

namespace hdTetrace {

bool StageState::operator==(const StageState& other) const {
    const auto members = [](const StageState& state) {
        return std::tie(state.span, state.time_codes_per_second, state.up_axis, state.meters_per_unit,
                        state.render_tags, state.included_paths, state.excluded_paths, state.wind);
    };
    return members(*this) == members(other);
}

void StageState::describe(Part& part) const {
    const SdfPath& root = SdfPath::AbsoluteRootPath();
    part.set_metadata(root, "timeCodesPerSecond", VtValue(time_codes_per_second));
    part.set_metadata(root, "framesPerSecond", VtValue(time_codes_per_second));
    part.set_metadata(root, "upAxis", VtValue(up_axis));
    part.set_metadata(root, "metersPerUnit", VtValue(meters_per_unit));
}

std::string schema_of(const TfToken& type) {
    return TfStringCapitalize(type);
}

void PartWriter::write(const SdfPathVector& paths) {
    source.state.describe(part);
    Space world;
    for (const SdfPath& path : paths) {
        write_prim(path, world);
    }
}

HdSceneIndexPrim PartWriter::read(const SdfPath& path) {
    inputs.insert(path);
    return path.IsEmpty() ? HdSceneIndexPrim() : source.index->GetPrim(path);
}

void PartWriter::warn(const std::string& message) {
    if (source.warnings.insert(message).second) {
        TF_WARN("Tetrace: %s", message.c_str());
    }
}

bool PartWriter::is_shown(const SdfPath& path, const HdSceneIndexPrim& prim) const {
    if (!get<bool>(prim.dataSource, {"visibility", "visibility"}, true)) {
        return false;
    }
    if (is_light(prim.primType) || prim.primType == "instancer") {
        return true;
    }
    const StageState& state = source.state;
    TfToken tag = get<TfToken>(prim.dataSource, {"purpose", "purpose"});
    if (tag.IsEmpty() || tag == "default") {
        tag = TfToken("geometry");
    }
    const auto holds_it = [&](const SdfPath& root) { return path.HasPrefix(root); };
    return (state.render_tags.empty() ||
            std::count(state.render_tags.begin(), state.render_tags.end(), tag)) &&
           std::any_of(state.included_paths.begin(), state.included_paths.end(), holds_it) &&
           std::none_of(state.excluded_paths.begin(), state.excluded_paths.end(), holds_it);
}

void PartWriter::write_prim(const SdfPath& path, Space& space) {
    const HdSceneIndexPrim prim = read(path);
    if (!is_shown(path, prim)) {
        return;
    }
    if (source.catalogue.entries().at(path).is_in_wind && source.state.up_axis.IsEmpty()) {
        warn("the host has not told which way is up, so wind takes that for Y and the unit for a metre; "
             "the render settings `tetrace:upAxis` and `tetrace:metersPerUnit` say so");
    }

    if (prim.primType == "instancer") {
        write_instancer(path, prim.dataSource, space);
    } else if (is_light(prim.primType)) {
        write_light(prim, place(path, space, space.root));
    } else if (has_skeleton(prim.dataSource)) {
        write_skinned(path, prim, space);
    } else if (skinning_computation(prim.dataSource)) {
        write_computed_skin(path, prim, space);
    } else {
        const bool is_computed = !names_in(container_at(prim.dataSource, {"extComputationPrimvars"})).empty();
        write_gprim(path, is_computed ? source.computed->GetPrim(path) : prim, place(path, space, space.root),
                    space);
    }
}

SdfPath PartWriter::place(const SdfPath& path, Space& space, const SdfPath& parent) {
    if (space.is_world()) {
        return path;
    }
    return parent.AppendChild(TfToken(path.GetName() + "_" + std::to_string(++space.child_count)));
}

SdfPath PartWriter::place_aside(const SdfPath& path, const Space& space) {
    const SdfPath aside = space.root.AppendChild(TfToken("__shared"));
    part.set_metadata(aside, "specifier", VtValue(std::string("class")));
    return path.ReplacePrefix(SdfPath::AbsoluteRootPath(), aside);
}

Samples PartWriter::transform_of(const Container& prim) const {
    return sample(sampled_at(prim, {"xform", "matrix"}), source.state.span, Course::CURVED);
}

void PartWriter::write_transform(const SdfPath& target, const Samples& matrices) {
    static const TfToken MATRIX("xformOp:transform");
    // Hydra's transforms already hold those of the ancestors. Only the world has any that are written.
    const bool is_in_world = !TfStringStartsWith(target.GetString(), "/__shared/");
    const VtTokenArray order =
        is_in_world ? VtTokenArray{TfToken("!resetXformStack!"), MATRIX} : VtTokenArray{MATRIX};
    part.set(target, MATRIX, matrices);
    part.set(target, "xformOpOrder", VtValue(order));
}

void PartWriter::write_members(const SdfPath& target, const Container& container) {
    for (const TfToken& name : names_in(container)) {
        part.set(target, name.GetString(), value_at(container, {name.GetString()}));
    }
}

} // namespace hdTetrace
