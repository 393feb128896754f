// UsdLux's lights, and their links.
#include "part_writer.h"

#include <pxr/base/gf/matrix4d.h>
#include <pxr/imaging/hd/collectionExpressionEvaluator.h>
#include <pxr/usd/sdf/pathExpression.h>

namespace hdTetrace {
namespace {

// Hydra answers for a light's inputs by name, but does not list them.
constexpr const char* LIGHT_INPUTS[] = {
    "angle",
    "color",
    "colorTemperature",
    "diffuse",
    "enableColorTemperature",
    "exposure",
    "height",
    "intensity",
    "length",
    "normalize",
    "radius",
    "shadow:color",
    "shadow:distance",
    "shadow:enable",
    "shadow:falloff",
    "shadow:falloffGamma",
    "shaping:cone:angle",
    "shaping:cone:softness",
    "shaping:focus",
    "shaping:focusTint",
    "shaping:ies:angleScale",
    "shaping:ies:file",
    "shaping:ies:normalize",
    "specular",
    "texture:file",
    "texture:format",
    "width",
};

bool has_everything(const SdfPathExpression& expression) {
    const std::string text = expression.GetText();
    return text == "//" || text == "~//*.*";
}

} // namespace

void PartWriter::write_light(const HdSceneIndexPrim& prim, const SdfPath& target) {
    const Container light = container_at(prim.dataSource, {"light"});
    part.define(target, schema_of(prim.primType));
    write_light_inputs(prim.dataSource, target);

    // A dome's pole is on Y, and this turns it to where its schema wants it.
    const GfMatrix4d offset = get(light, {"domeOffset"}, GfMatrix4d(1.0));
    Samples transforms = transform_of(prim.dataSource);
    for (Sample& transform : transforms) {
        transform.value = offset * transform.value.GetWithDefault(GfMatrix4d(1.0));
    }
    write_transform(target, transforms);

    // Tetrace leaves both out, and says so.
    for (const auto& [name, relationship] : {std::pair{"filters", "light:filters"}, {"portals", "portals"}}) {
        const SdfPathVector targets = get<SdfPathVector>(light, {name});
        if (!targets.empty()) {
            part.set_targets(target, relationship, targets);
        }
    }
}

void PartWriter::write_light_inputs(const Container& prim, const SdfPath& target) {
    for (const std::string input : LIGHT_INPUTS) {
        part.set(target, "inputs:" + input, value_at(prim, {"light", input}));
    }
    write_link(prim, "lightLink", target);
    write_link(prim, "shadowLink", target);
}

// Excludes each object that a link lacks. A scene delegate gives the link as a category, and a scene index as
// an expression.
void PartWriter::write_link(const Container& light, const std::string& link, const SdfPath& target) {
    const std::string category = get<TfToken>(light, {"light", link});
    const auto expression =
        get(light, {"collections", link, "membershipExpression"}, SdfPathExpression::Everything());
    if (category.empty() && has_everything(expression)) {
        return;
    }
    has_links = true;
    const HdCollectionExpressionEvaluator evaluator(source.index, expression);

    // An agent is in the link if any of its meshes is.
    std::map<SdfPath, bool> is_member;
    for (const auto& [path, entry] : source.catalogue.entries()) {
        if (!entry.instancers.empty() || is_light(entry.type)) {
            continue;
        }
        const Container prim = source.index->GetPrim(path).dataSource;
        const auto has = [&](const SdfPath& member, const HdDataSourceBaseHandle& categories) {
            return category.empty() ? bool(evaluator.Match(member)) : bool(member_at(categories, {category}));
        };
        const bool has_prim = has(path, member_at(prim, {"categories"}));

        if (const auto instances = entry.type == "instancer" ? instance_paths(path, prim) : std::nullopt) {
            const auto categories = elements_at(prim, {"instanceCategories", "categoriesValues"});
            for (size_t index = 0; index < instances->size(); ++index) {
                const auto own =
                    index < categories.size() ? categories[index] : member_at(prim, {"categories"});
                is_member[(*instances)[index]] = has((*instances)[index], own);
            }
        } else if (has_skeleton(prim)) {
            is_member[get<SdfPath>(prim, {"skelBinding", "skeleton"})] |= has_prim;
        } else if (entry.is_skinned) {
            is_member[computed_skeleton_path(path)] = has_prim;
        } else {
            is_member[path] = has_prim;
        }
    }

    SdfPathVector excluded;
    for (const auto& [path, is_in] : is_member) {
        if (!is_in) {
            excluded.push_back(path);
        }
    }
    part.set_targets(target, "collection:" + link + ":excludes", excluded);
}

} // namespace hdTetrace
