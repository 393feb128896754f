// Meshes, curves, points, solids and volumes, and the primvars of any prim.
#include "part_writer.h"

#include <pxr/base/tf/stringUtils.h>

namespace hdTetrace {

void PartWriter::write_gprim(const SdfPath& path, const HdSceneIndexPrim& prim, const SdfPath& target,
                             Space& space) {
    const Container& data = prim.dataSource;
    part.define(target, schema_of(prim.primType));
    write_transform(target, transform_of(data));
    write_primvars(data, target);
    bind_material(data, target, space);

    if (prim.primType == "mesh") {
        write_mesh(path, data, target, space);
    } else if (prim.primType == "volume") {
        write_volume(data, target);
    } else if (prim.primType == "basisCurves") {
        const Container topology = container_at(data, {"basisCurves", "topology"});
        write_members(target, topology);
        if (!get<VtIntArray>(topology, {"curveIndices"}).empty()) {
            TF_RUNTIME_ERROR("Tetrace cannot draw %s, whose curves have indices", path.GetText());
        }
    } else {
        // The other schemas have the same names in Hydra as in USD.
        const Container shape = container_at(data, {prim.primType.GetString()});
        write_members(target, shape);
        if (member_at(shape, {"radiusTop"}) || member_at(shape, {"radiusBottom"})) {
            part.define(target, schema_of(prim.primType) + "_1");
        }
    }
}

void PartWriter::write_mesh(const SdfPath& path, const Container& prim, const SdfPath& target, Space& space) {
    const Container mesh = container_at(prim, {"mesh"});
    write_members(target, container_at(mesh, {"topology"}));
    write_members(target, container_at(mesh, {"subdivisionTags"}));

    // Tetrace subdivides a mesh that states its scheme. Hydra gives Catmull-Clark for one that does not, too.
    const TfToken scheme = get<TfToken>(mesh, {"subdivisionScheme"}, TfToken("none"));
    const bool is_asked = get<int>(prim, {"displayStyle", "refineLevel"}) > 0;
    if (scheme != "catmullClark" || is_asked || get<bool>(prim, {"tetrace", "statesScheme"})) {
        part.set(target, "subdivisionScheme", VtValue(scheme));
    }

    for (const SdfPath& child_path : source.index->GetChildPrimPaths(path)) {
        const HdSceneIndexPrim child = source.index->GetPrim(child_path);
        if (child.primType == "geomSubset" &&
            get<TfToken>(child.dataSource, {"geomSubset", "type"}) == "typeFaceSet") {
            const SdfPath subset = target.AppendChild(child_path.GetNameToken());
            part.define(subset, "GeomSubset");
            part.set(subset, "indices", value_at(child.dataSource, {"geomSubset", "indices"}));
            bind_material(child.dataSource, subset, space);
        }
    }

    if (get<bool>(prim, {"light", "isLight"})) {
        part.set_api_schema(target, "MeshLightAPI");
        part.set(target, "light:materialSyncMode", value_at(prim, {"light", "materialSyncMode"}));
        write_light_inputs(prim, target);
    }
}

void PartWriter::write_primvars(const Container& prim, const SdfPath& target) {
    // Rates of change are in the samples of what they move, and an instancer's own arrays are no primvars.
    static const std::set<std::string> UNWRITTEN = {"velocities", "accelerations", "angularVelocities"};
    const Container primvars = container_at(prim, {"primvars"});
    for (const TfToken& token : names_in(primvars)) {
        const std::string& name = token.GetString();
        if (!UNWRITTEN.count(name) && !TfStringStartsWith(name, "hydra:")) {
            write_primvar(target, name == "points" ? name : "primvars:" + name,
                          container_at(primvars, {name}));
        }
    }
}

void PartWriter::write_primvar(const SdfPath& target, const std::string& attribute,
                               const Container& primvar) {
    const VtIntArray indices = get<VtIntArray>(primvar, {"indices"});
    const Sampled indexed = indices.empty() ? nullptr : sampled_at(primvar, {"indexedPrimvarValue"});
    const Sampled values = indexed ? indexed : sampled_at(primvar, {"primvarValue"});
    const bool is_blurred = attribute == "points" || attribute == "primvars:normals";
    const Samples samples = sample(values, is_blurred ? source.state.span : Span(), Course::STRAIGHT);
    if (samples.empty() || samples[0].value.IsEmpty()) {
        return;
    }
    part.set(target, attribute, samples);
    if (indexed) {
        part.set(target, attribute + ":indices", VtValue(indices));
    }

    const TfToken interpolation = get<TfToken>(primvar, {"interpolation"});
    part.set_field(target, attribute, "interpolation",
                   VtValue(interpolation == "instance" ? TfToken("vertex") : interpolation));
    part.set_field(target, attribute, "elementSize", value_at(primvar, {"elementSize"}));
    if (get<TfToken>(primvar, {"role"}) == "textureCoordinate" &&
        samples[0].value.IsHolding<VtVec2fArray>()) {
        part.set_field(target, attribute, "typeName", VtValue(TfToken("texCoord2f[]")));
    }
}

void PartWriter::write_volume(const Container& prim, const SdfPath& target) {
    const Container bindings = container_at(prim, {"volumeFieldBinding"});
    for (const TfToken& name : names_in(bindings)) {
        const HdSceneIndexPrim field = read(get<SdfPath>(bindings, {name.GetString()}));
        const SdfPath asset = target.AppendChild(TfToken("__" + TfMakeValidIdentifier(name)));
        part.define(asset, field.primType == "openvdbAsset" ? "OpenVDBAsset" : "Field3DAsset");
        write_members(asset, container_at(field.dataSource, {"volumeField"}));
        part.set_targets(target, "field:" + name.GetString(), {asset});
    }
}

} // namespace hdTetrace
