#include "catalogue.h"

#include <pxr/base/tf/stringUtils.h>

namespace hdTetrace {
namespace {

// The prims of these types are read by those that use them, or draw nothing.
bool is_undrawn(const TfToken& type) {
    static const std::set<std::string> TYPES = {
        "",
        "camera",
        "coordSys",
        "displayFilter",
        "drawTarget",
        "extComputation",
        "field3dAsset",
        "geomSubset",
        "imageShader",
        "integrator",
        "lightFilter",
        "material",
        "meshLight",
        "model",
        "openvdbAsset",
        "renderBuffer",
        "renderPass",
        "renderProduct",
        "renderSettings",
        "renderVar",
        "sampleFilter",
        "skelAnimation",
        "skelBlendShape",
        "skeleton",
        "task",
    };
    return TYPES.count(type.GetString()) > 0;
}

bool has_wind(const Container& prim) {
    const TfTokenVector names = names_in(container_at(prim, {"primvars"}));
    const auto is_of_wind = [](const TfToken& name) { return TfStringStartsWith(name, "tetrace:wind"); };
    return std::any_of(names.begin(), names.end(), is_of_wind);
}

// A prim's parent and its grandparent, unless that is the root.
SdfPathVector near_ancestors(const SdfPath& path) {
    const SdfPath parent = path.GetParentPath();
    const bool has_grandparent = parent.GetPathElementCount() > 1;
    return has_grandparent ? SdfPathVector{parent, parent.GetParentPath()} : SdfPathVector{parent};
}

} // namespace

bool is_light(const TfToken& type) {
    return TfStringEndsWith(type, "Light") || type == "light";
}

std::optional<SdfPath> skinning_computation(const Container& prim) {
    const Container points = container_at(prim, {"extComputationPrimvars", "points"});
    if (get<TfToken>(points, {"sourceComputationOutputName"}) != "skinnedPoints") {
        return std::nullopt;
    }
    return get<SdfPath>(points, {"sourceComputation"});
}

bool has_skeleton(const Container& prim) {
    const bool is_deformed = skinning_computation(prim) || member_at(prim, {"primvars", "skel:jointIndices"});
    return is_deformed && get<bool>(prim, {"skelBinding", "hasSkelRoot"}, true) &&
           !get<SdfPath>(prim, {"skelBinding", "skeleton"}).IsEmpty();
}

bool Catalogue::update(const SdfPath& path, const HdSceneIndexPrim& prim) {
    // Hydra makes a mesh of a skeleton, as a guide.
    if (is_undrawn(prim.primType) || member_at(prim.dataSource, {"skeleton"})) {
        return all_entries.erase(path) > 0;
    }
    Entry entry;
    entry.type = prim.primType;
    entry.instancers = get<VtArray<SdfPath>>(prim.dataSource, {"instancedBy", "paths"});
    entry.is_skinned = has_skeleton(prim.dataSource) || skinning_computation(prim.dataSource);
    entry.is_in_wind = !is_light(entry.type) && entry.type != "volume" && has_wind(prim.dataSource);
    return !(std::exchange(all_entries[path], entry) == entry);
}

bool Catalogue::remove(const SdfPath& root) {
    const size_t count = all_entries.size();
    for (auto entry = all_entries.lower_bound(root);
         entry != all_entries.end() && entry->first.HasPrefix(root);) {
        entry = all_entries.erase(entry);
    }
    return all_entries.size() < count;
}

const SdfPathVector& Catalogue::members_of(const SdfPath& instancer) const {
    static const SdfPathVector NONE;
    const auto found = members.find(instancer);
    return found == members.end() ? NONE : found->second;
}

// Whether a prim has a quality, or anything in its prototypes has.
bool Catalogue::has_any(const SdfPath& path, bool Entry::* quality) const {
    const SdfPathVector& inner = members_of(path);
    const auto has = [&](const SdfPath& member) { return has_any(member, quality); };
    return all_entries.at(path).*quality || std::any_of(inner.begin(), inner.end(), has);
}

void Catalogue::regroup() {
    static const SdfPath BODIES("/__bodies");
    static const SdfPath PLANTS("/__plants");

    members.clear();
    std::set<SdfPath> around_curves;
    for (const auto& [path, entry] : all_entries) {
        for (const SdfPath& instancer : entry.instancers) {
            members[instancer].push_back(path);
        }
        if (entry.instancers.empty() && TfStringEndsWith(entry.type, "Curves")) {
            const SdfPathVector ancestors = near_ancestors(path);
            around_curves.insert(ancestors.begin(), ancestors.end());
        }
    }

    all_parts.clear();
    for (const auto& [path, entry] : all_entries) {
        if (!entry.instancers.empty()) {
            continue;
        }
        const SdfPathVector ancestors = near_ancestors(path);
        const auto has_curves = [&](const SdfPath& ancestor) { return around_curves.count(ancestor) > 0; };
        const bool is_groom_or_skin = (entry.type == "mesh" || TfStringEndsWith(entry.type, "Curves")) &&
                                      std::any_of(ancestors.begin(), ancestors.end(), has_curves);
        if (is_groom_or_skin || has_any(path, &Entry::is_skinned)) {
            all_parts[BODIES].push_back(path);
        } else {
            all_parts[has_any(path, &Entry::is_in_wind) ? PLANTS : path].push_back(path);
        }
    }
}

} // namespace hdTetrace
