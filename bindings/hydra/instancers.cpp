// Instancers. Each prototype is written once. An instancer of positions, rotations and scales becomes a
// PointInstancer, and any other becomes native instances.
#include "part_writer.h"

#include <pxr/base/gf/matrix4d.h>
#include <pxr/base/tf/stringUtils.h>

#include <deque>

namespace hdTetrace {
namespace {

constexpr char MATRICES[] = "hydra:instanceTransforms";

// Each array of a PointInstancer, with its primvar in Hydra.
constexpr std::pair<const char*, const char*> POINT_ARRAYS[] = {
    {"positions", "hydra:instanceTranslations"},
    {"orientations", "hydra:instanceRotations"},
    {"scales", "hydra:instanceScales"},
};

Sampled instance_array(const Container& instancer, const char* name) {
    return sampled_at(instancer, {"primvars", name, "primvarValue"});
}

size_t array_size(const Container& instancer, const char* name) {
    return value_at(instancer, {"primvars", name, "primvarValue"}).GetArraySize();
}

// The instances of one prototype that are not masked.
VtIntArray shown_instances(const HdDataSourceBaseHandle& indices, const VtBoolArray& mask) {
    const Sampled source = HdSampledDataSource::Cast(indices);
    VtIntArray shown;
    for (const int index : source ? source->GetValue(0.0f).GetWithDefault<VtIntArray>() : VtIntArray()) {
        if (index >= 0 && (size_t(index) >= mask.size() || mask[index])) {
            shown.push_back(index);
        }
    }
    return shown;
}

} // namespace

std::optional<SdfPathVector> instance_paths(const SdfPath& path, const Container& instancer) {
    const size_t count = array_size(instancer, MATRICES);
    if (count == 0) {
        return std::nullopt;
    }
    const auto locations = get<VtArray<SdfPath>>(instancer, {"instancerTopology", "instanceLocations"});
    SdfPathVector paths(locations.begin(), locations.end());
    while (paths.size() < count) {
        paths.push_back(path.AppendChild(TfToken("instance" + std::to_string(paths.size()))));
    }
    return paths;
}

void PartWriter::write_instancer(const SdfPath& path, const Container& prim, Space& space) {
    const std::vector<Prototype> prototypes = write_prototypes(path, prim, space);
    if (prototypes.empty()) {
        return;
    }
    if (array_size(prim, MATRICES) == 0) {
        write_point_instancer(prim, prototypes, place(path, space, space.root));
        return;
    }
    for (const auto& [attribute, primvar] : POINT_ARRAYS) {
        if (array_size(prim, primvar) > 0) {
            TF_RUNTIME_ERROR("Tetrace cannot draw %s, which has both matrices and %s", path.GetText(),
                             attribute);
        }
    }
    write_instances(path, prim, prototypes, space);
}

// A scene delegate makes a prototype of each mesh. Those with the same instances are joined again, so a tree
// is one model.
std::vector<Prototype> PartWriter::write_prototypes(const SdfPath& path, const Container& prim,
                                                    const Space& space) {
    const Container topology = container_at(prim, {"instancerTopology"});
    const auto roots = get<VtArray<SdfPath>>(topology, {"prototypes"});
    const auto all_indices = elements_at(topology, {"instanceIndices"});
    const VtBoolArray mask = get<VtBoolArray>(topology, {"mask"});
    const SdfPathVector& members = source.catalogue.members_of(path);

    std::vector<Prototype> prototypes;
    std::deque<Space> spaces;
    std::unordered_map<VtIntArray, size_t, TfHash> by_instances;
    for (size_t index = 0; index < std::min(roots.size(), all_indices.size()); ++index) {
        const VtIntArray instances = shown_instances(all_indices[index], mask);
        if (instances.empty()) {
            continue;
        }
        const auto [found, is_new] = by_instances.emplace(instances, prototypes.size());
        if (is_new) {
            // Two instancers may name one prototype, and a PointInstancer may list one twice.
            const SdfPath root =
                place_aside(path, space).AppendChild(TfToken("prototype" + std::to_string(index)));
            part.define(root, "Xform");
            prototypes.push_back({root, instances});
            spaces.emplace_back().root = root;
        }
        auto member = std::lower_bound(members.begin(), members.end(), roots[index]);
        for (; member != members.end() && member->HasPrefix(roots[index]); ++member) {
            write_prim(*member, spaces[found->second]);
        }
    }
    return prototypes;
}

void PartWriter::write_point_instancer(const Container& prim, const std::vector<Prototype>& prototypes,
                                       const SdfPath& target) {
    part.define(target, "PointInstancer");
    write_transform(target, transform_of(prim));
    write_primvars(prim, target);
    size_t count = 0;
    for (const auto& [attribute, primvar] : POINT_ARRAYS) {
        part.set(target, attribute,
                 sample(instance_array(prim, primvar), source.state.span, Course::STRAIGHT));
        count = std::max(count, array_size(prim, primvar));
    }

    constexpr int HIDDEN = -1;
    VtIntArray prototype_indices(count, HIDDEN);
    SdfPathVector paths;
    for (const auto& [path, instances] : prototypes) {
        for (const int instance : instances) {
            if (size_t(instance) >= count) {
                warn("left out: instances of " + target.GetString() + " that have no position");
            } else if (std::exchange(prototype_indices[instance], paths.size()) != HIDDEN) {
                TF_RUNTIME_ERROR("Tetrace cannot draw %s, whose prototypes share only some instances",
                                 target.GetText());
                return;
            }
        }
        paths.push_back(path);
    }

    // Hydra has no ids, and an instance's own wind follows from its id.
    VtInt64Array ids = get<VtInt64Array>(prim, {"tetrace", "ids"});
    const bool has_ids = ids.size() == count;
    VtInt64Array hidden_ids;
    for (size_t instance = 0; instance < count; ++instance) {
        if (prototype_indices[instance] == HIDDEN) {
            prototype_indices[instance] = 0;
            hidden_ids.push_back(has_ids ? ids.AsConst()[instance] : instance);
        }
    }
    part.set(target, "ids", has_ids ? VtValue(ids) : VtValue());
    part.set(target, "invisibleIds", VtValue(hidden_ids));
    part.set(target, "protoIndices", VtValue(prototype_indices));
    part.set_targets(target, "prototypes", paths);
}

void PartWriter::write_instances(const SdfPath& path, const Container& prim,
                                 const std::vector<Prototype>& prototypes, Space& space) {
    const SdfPathVector paths = *instance_paths(path, prim);
    const Sampled own_transform = sampled_at(prim, {"xform", "matrix"});
    const Sampled matrices = instance_array(prim, MATRICES);

    // Both transforms are taken at the times of whichever has more samples.
    const Samples of_instancer = transform_of(prim);
    const Samples of_instances = sample(matrices, source.state.span, Course::CURVED);
    std::vector<std::tuple<double, VtMatrix4dArray, GfMatrix4d>> moments;
    for (const Sample& moment : of_instancer.size() > of_instances.size() ? of_instancer : of_instances) {
        const VtValue outer = own_transform ? own_transform->GetValue(moment.time) : VtValue();
        const VtValue inner =
            of_instancer.size() > of_instances.size() ? matrices->GetValue(moment.time) : moment.value;
        moments.emplace_back(moment.time, inner.GetWithDefault<VtMatrix4dArray>(),
                             outer.GetWithDefault(GfMatrix4d(1.0)));
    }

    struct Primvar {
        std::string attribute;
        bool is_for_each;
        std::unique_ptr<Components> values;
    };

    std::vector<Primvar> primvars;
    for (const TfToken& name : names_in(container_at(prim, {"primvars"}))) {
        const Container primvar = container_at(prim, {"primvars", name.GetString()});
        if (!TfStringStartsWith(name, "hydra:")) {
            primvars.push_back(
                {"primvars:" + name.GetString(), get<TfToken>(primvar, {"interpolation"}) == "instance",
                 std::make_unique<Components>(value_at(primvar, {"primvarValue"}), part.assets)});
        }
    }

    std::vector<bool> is_taken(paths.size());
    for (const auto& [prototype, instances] : prototypes) {
        for (const size_t instance : instances) {
            if (instance >= paths.size()) {
                warn("left out: instances of " + path.GetString() + " that have no transform");
                continue;
            }
            SdfPath target = place(paths[instance], space, space.root);
            if (is_taken[instance]) {
                target = target.ReplaceName(TfToken(target.GetName() + "_" + prototype.GetName()));
            }
            is_taken[instance] = true;
            part.define(target, "Xform");
            part.set_metadata(target, "references", VtValue(prototype));
            part.set_metadata(target, "instanceable", VtValue(true));

            Samples transforms;
            for (const auto& [time, inner, outer] : moments) {
                if (instance < inner.size()) {
                    transforms.push_back({time, VtValue(inner[instance] * outer)});
                }
            }
            write_transform(target, transforms);
            for (const auto& [attribute, is_for_each, values] : primvars) {
                const size_t element = is_for_each ? instance : 0;
                if (element < values->element_count()) {
                    part.set(target, attribute, values->element(element));
                }
            }
        }
    }
}

} // namespace hdTetrace
