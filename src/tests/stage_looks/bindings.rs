//! Which material a prim gets. `oracles` holds many more stages against OpenUSD.

use super::*;

const RED: [f32; 3] = [1.0, 0.0, 0.0];
const GREEN: [f32; 3] = [0.0, 1.0, 0.0];
const BLUE: [f32; 3] = [0.0, 0.0, 1.0];

fn glowing_materials() -> String {
    let glowing = |(name, [r, g, b]): (&str, [f32; 3])| {
        material(name, &format!("color3f inputs:emissiveColor = ({r}, {g}, {b})"), "")
    };
    [("Red", RED), ("Green", GREEN), ("Blue", BLUE)].map(glowing).concat()
}

#[test]
fn a_full_binding_anywhere_beats_one_for_all_purposes_and_previews_are_not_rendered() {
    let usd = format!(
        "{}def Xform \"Group\" {{\nrel material:binding:full = </Red>\n{}}}\n{}{}",
        glowing_materials(),
        card("A", 0, "rel material:binding = </Green>"),
        card("B", 1, "rel material:binding = </Green>\nrel material:binding:preview = </Blue>"),
        card("C", 2, "rel material:binding:preview = </Blue>"),
    );
    let (shot, warnings) = open_stage(&usd, &row_view(3, 1), &[]).unwrap();
    assert_colors(&colors(&first_frame(&shot)), &[RED, GREEN, [0.0; 3]], 0.0);
    assert!(warnings.contains("bound only for previews"), "{warnings}");
}

#[test]
fn a_subset_binds_the_faces_that_its_mesh_has_and_the_rest_are_named() {
    for (indices, phrase) in [
        (" = [0, 7]", "/Card/Part: left out: the faces in `indices` that the mesh lacks"),
        (".timeSamples = { 1: [0], 2: [] }", "/Card/Part: left out: the animation of `indices`"),
    ] {
        let subset =
            format!("def GeomSubset \"Part\" {{\nint[] indices{indices}\nrel material:binding = </Red>\n}}");
        let usd = glowing_materials() + &card("Card", 0, &subset);
        let (shot, warnings) = open_stage(&usd, &row_view(1, 1), &[]).unwrap();
        assert_colors(&colors(&first_frame(&shot)), &[RED], 0.0);
        assert!(warnings.contains(phrase), "{warnings}");
    }
}

/// Three instances of a card whose own material is blue, under a prim that binds red to a collection.
fn instances_under(collection: &str, strength: &str) -> String {
    let instance = |x: usize| {
        format!("def Xform \"I{x}\" (references = </Asset>\ninstanceable = true) {{\n{}\n}}\n", placed_at(x))
    };
    format!(
        "{}class \"Asset\" {{ {} }}
        def Xform \"World\" (apiSchemas = [\"CollectionAPI:c\"]) {{
            {collection}
            rel material:binding:collection:c = [</World.collection:c>, </Red>] (bindMaterialAs = \"{strength}\")
            {}
        }}",
        glowing_materials(),
        card("Card", 0, "rel material:binding = </Blue>"),
        (0..3).map(instance).collect::<String>()
    )
}

#[test]
fn a_strong_collection_binds_inside_only_the_instances_that_it_names() {
    let rules = "rel collection:c:includes = </World>\nrel collection:c:excludes = </World/I1/Card>";
    let expression = "uniform pathExpression collection:c:membershipExpression = \"//Card - I[1-1]//\"";
    for collection in [rules, expression] {
        let shot = row(&instances_under(collection, "strongerThanDescendants"), 3, &[]);
        assert_colors(&colors(&first_frame(&shot)), &[RED, BLUE, RED], 0.0);
        assert_eq!(shot.models.len(), 2);
    }
    let weak = row(&instances_under(rules, "weakerThanDescendants"), 3, &[]);
    assert_colors(&colors(&first_frame(&weak)), &[BLUE; 3], 0.0);
}

#[test]
fn an_expression_within_a_prototype_can_match_an_instances_own_name() {
    let inner = format!(
        "def Xform \"Inner\" (apiSchemas = [\"CollectionAPI:c\"]) {{
            uniform pathExpression collection:c:membershipExpression = \"//Autumn*//\"
            rel material:binding:collection:c = [</Asset/Inner.collection:c>, </Red>]
            rel material:binding = </Green>
            {}
        }}",
        card("Card", 0, "")
    );
    let instance = |(x, name): (usize, &str)| {
        format!(
            "def Xform \"{name}{x}\" (references = </Asset>\ninstanceable = true) {{\n{}\n}}\n",
            placed_at(x)
        )
    };
    let instances: String = ["Autumn", "Spring", "Autumn"].into_iter().enumerate().map(instance).collect();
    let usd = format!("{}class \"Asset\" {{ {inner} }}\n{instances}", glowing_materials());
    assert_colors(&colors(&first_frame(&row(&usd, 3, &[]))), &[RED, GREEN, RED], 0.0);
}

#[test]
fn an_expression_that_cannot_be_followed_is_named() {
    for (expression, cause) in [("//{isa:Mesh}", "has a predicate"), ("%:c", "refers to itself")] {
        let collection =
            format!("uniform pathExpression collection:c:membershipExpression = \"{expression}\"");
        let (_, warnings) =
            open_stage(&instances_under(&collection, "strongerThanDescendants"), "", &[]).unwrap();
        assert!(warnings.contains(&format!("/World.collection:c, whose expression {cause}")), "{warnings}");
    }
}
