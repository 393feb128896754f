// Materials, whose networks become UsdShade's shaders again.
#include "part_writer.h"

#include <pxr/base/tf/stringUtils.h>

namespace hdTetrace {

void PartWriter::bind_material(const Container& prim, const SdfPath& target, Space& space) {
    SdfPath path = get<SdfPath>(prim, {"materialBindings", "full", "path"});
    if (path.IsEmpty()) {
        path = get<SdfPath>(prim, {"materialBindings", "", "path"});
    }
    if (path.IsEmpty()) {
        return;
    }

    const auto [written, is_new] = space.written.emplace(path, SdfPath());
    if (is_new) {
        written->second = space.is_world() ? path : place_aside(path, space);
        const HdSceneIndexPrim material = read(path);
        if (material.primType == "material") {
            part.define(written->second, "Material");
            for (const std::string context : {"", "mtlx"}) {
                write_network(container_at(material.dataSource, {"material", context}), context,
                              written->second);
            }
        }
    }
    part.set_targets(target, "material:binding", {written->second});
}

void PartWriter::write_network(const Container& network, const std::string& context,
                               const SdfPath& material) {
    const Container nodes = container_at(network, {"nodes"});
    std::map<TfToken, SdfPath> shaders;
    for (const TfToken& node : names_in(nodes)) {
        // A node's name may be a whole path.
        const std::string name = TfMakeValidIdentifier(TfGetBaseName(node));
        const SdfPath shader =
            material.AppendChild(TfToken(name + "_" + context + std::to_string(shaders.size())));
        shaders.emplace(node, shader);
    }

    const auto connect = [&](const SdfPath& prim, const std::string& attribute, const Container& connection) {
        const auto upstream = shaders.find(get<TfToken>(connection, {"upstreamNodePath"}));
        const std::string output = get<TfToken>(connection, {"upstreamNodeOutputName"});
        const SdfPath shader =
            upstream == shaders.end() ? material.AppendChild(TfToken("missing")) : upstream->second;
        part.set_field(prim, attribute, "connectionPaths",
                       VtValue(shader.GetString() + ".outputs:" + output));
    };

    for (const auto& [name, shader] : shaders) {
        const Container node = container_at(nodes, {name.GetString()});
        part.define(shader, "Shader");
        part.set(shader, "info:id", value_at(node, {"nodeIdentifier"}));

        const Container parameters = container_at(node, {"parameters"});
        for (const TfToken& input : names_in(parameters)) {
            const Container parameter = container_at(parameters, {input.GetString()});
            const std::string attribute = "inputs:" + input.GetString();
            part.set(shader, attribute, value_at(parameter, {"value"}));
            part.set_field(shader, attribute, "colorSpace", value_at(parameter, {"colorSpace"}));
        }
        const Container connections = container_at(node, {"inputConnections"});
        for (const TfToken& input : names_in(connections)) {
            const auto sources = elements_at(connections, {input.GetString()});
            if (!sources.empty()) {
                connect(shader, "inputs:" + input.GetString(), HdContainerDataSource::Cast(sources[0]));
            }
        }
    }

    const Container terminals = container_at(network, {"terminals"});
    for (const TfToken& terminal : names_in(terminals)) {
        const std::string prefix = context.empty() ? "outputs:" : "outputs:" + context + ":";
        connect(material, prefix + terminal.GetString(), container_at(terminals, {terminal.GetString()}));
    }
}

} // namespace hdTetrace
