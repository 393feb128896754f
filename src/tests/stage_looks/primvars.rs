//! Primvars of instances, of ancestors and of vertices.

use super::*;
use crate::asset::Alpha;
use crate::import::read_model;
use crate::renderer::Renderer;
use crate::tests::fixtures::{ALL_MODES, compile, png, prepared};

/// A material that emits the primvar `glow`, or else grey.
fn glowing() -> String {
    let fallback = "float3 inputs:fallback = (0.5, 0.5, 0.5)";
    material(
        "Glow",
        "color3f inputs:emissiveColor.connect = <~glow.outputs:result>",
        &reader("glow", fallback),
    )
}

const BOUND: &str = "rel material:binding = </Glow>";

/// A PointInstancer with an instance at each of `xs`.
fn instancer(name: &str, prototype: &str, xs: &[usize], more: &str) -> String {
    let positions: Vec<String> = xs.iter().map(|x| format!("({x}, 0, 0)")).collect();
    format!(
        "def PointInstancer \"{name}\" {{
            rel prototypes = <{prototype}>
            int[] protoIndices = {:?}
            point3f[] positions = [{}]
            {more}
        }}\n",
        vec![0; xs.len()],
        positions.join(", ")
    )
}

fn by_instance(name: &str, values: &str) -> String {
    format!("color3f[] primvars:{name} = {values} (interpolation = \"vertex\")\n")
}

fn instances_of_every_kind_show_their_own_primvars_through_one_model(device: &Device) {
    let asset = format!("class \"Asset\" {{ {} }}\n", card("Card", 0, BOUND));
    let native = |name: &str, x: usize, more: &str| {
        format!(
            "def Xform \"{name}\" (references = </Asset>\ninstanceable = true) {{\n{}\n{more}\n}}\n",
            placed_at(x)
        )
    };
    let indexed = by_instance("glow", "[(1, 0, 0), (0, 2, 0)]") + "int[] primvars:glow:indices = [1, 0]\n";
    let animated = "color3f[] primvars:glow (interpolation = \"varying\")
        color3f[] primvars:glow.timeSamples = { 1: [(0, 0, 0)], 5: [(4, 0, 8)] }\n";
    let pair = instancer("Pair", "/Outer/Pair/Leaf", &[0, 1], &native("Leaf", 0, ""));
    let own_pair = instancer(
        "Pair",
        "/Tinted/Pair/Leaf",
        &[0],
        &(by_instance("glow", "[(0, 3, 3)]") + &native("Leaf", 0, "")),
    );
    let usd = [
        "(startTimeCode = 1\nendTimeCode = 5)\n".into(),
        asset,
        glowing(),
        instancer("Indexed", "/Indexed/Leaf", &[0, 1], &(indexed + &native("Leaf", 0, ""))),
        native("Own", 2, "color3f primvars:glow = (0, 0, 1)"),
        format!(
            "def Xform \"Group\" {{\ncolor3f[] primvars:glow = [(1, 1, 0)]\n{}}}\n",
            native("Heir", 3, "")
        ),
        native("Bare", 4, ""),
        instancer("Outer", "/Outer/Pair", &[5], &(by_instance("glow", "[(1, 0, 1)]") + &pair)),
        instancer("Tinted", "/Tinted/Pair", &[7], &(by_instance("glow", "[(9, 9, 9)]") + &own_pair)),
        instancer("Fading", "/Fading/Leaf", &[8], &(animated.to_owned() + &native("Leaf", 0, ""))),
    ];
    let expected = [
        [0.0, 2.0, 0.0],
        [1.0, 0.0, 0.0],
        [0.0, 0.0, 1.0],
        [1.0, 1.0, 0.0],
        [0.5; 3],
        [1.0, 0.0, 1.0],
        [1.0, 0.0, 1.0],
        [0.0, 3.0, 3.0],
        [1.0, 0.0, 2.0],
    ];
    // Wind makes some copies deform, which numbers them before the rigid ones.
    let keys = row_view(9, 1) + "stage.edit = [{ path = '/Outer', wind.strength = 0.01 }]";
    let (shot, _) = open_stage(&usd.concat(), &keys, &[]).unwrap();
    assert_eq!((shot.models.len(), shot.copies.len()), (1, 9));
    let shot = prepared(shot);
    for mode in ALL_MODES {
        assert_colors(&colors(&render_frame(device, &shot, mode, 2)), &expected, 1e-5);
    }
}

on_each_device!(instances_of_every_kind_show_their_own_primvars_through_one_model);

#[test]
fn a_prototypes_own_primvar_beats_its_instancers_which_beats_an_ancestors() {
    let red = by_instance("glow", "[(1, 0, 0)]");
    let usd = format!(
        "{}def Xform \"World\" {{\ncolor3f primvars:glow = (0, 0, 1)\nclass \"Library\" {{ {}{} }}\n{}{}{}}}",
        glowing(),
        card("Plain", 0, BOUND),
        card("Green", 0, &format!("{BOUND}\ncolor3f primvars:glow = (0, 1, 0)")),
        instancer("A", "/World/Library/Green", &[0], &red),
        instancer("B", "/World/Library/Plain", &[1], &red),
        instancer("C", "/World/Library/Plain", &[2], ""),
    );
    let expected = [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 1.0]];
    assert_colors(&colors(&first_frame(&row(&usd, 3, &[]))), &expected, 1e-6);
}

#[test]
fn an_instance_keeps_its_primvar_when_the_lists_are_reordered() {
    let usd = format!(
        "{}def PointInstancer \"P\" {{
            rel prototypes = </P/Card>
            int[] protoIndices = [0, 0]
            int64[] ids.timeSamples = {{ 1: [7, 3], 3: [3, 7] }}
            point3f[] positions.timeSamples = {{ 1: [(0, 0, 0), (1, 0, 0)], 3: [(1, 0, 0), (0, 0, 0)] }}
            color3f[] primvars:glow (interpolation = \"vertex\")
            color3f[] primvars:glow.timeSamples = {{ 1: [(2, 0, 0), (0, 2, 0)], 3: [(0, 4, 0), (4, 0, 0)] }}
            {} }}",
        glowing(),
        card("Card", 0, BOUND)
    );
    let image = render_frame(&Device::cpu(), &row(&usd, 2, &[]), Mode::Fast, 2);
    assert_colors(&colors(&image), &[[3.0, 0.0, 0.0], [0.0, 3.0, 0.0]], 1e-5);
}

#[test]
fn the_instances_of_a_missing_prototype_are_named_and_the_rest_keep_their_primvars() {
    let glows = by_instance("glow", "[(1, 0, 0), (0, 1, 0)]");
    let usd = instancer("P", "/P/Card", &[0, 1], &(glows + &card("Card", 0, BOUND)))
        .replace("</P/Card>", "[</Gone>, </P/Card>]")
        .replace("protoIndices = [0, 0]", "protoIndices = [0, 1]");
    let (shot, warnings) = open_stage(&(glowing() + &usd), &row_view(2, 1), &[]).unwrap();
    assert_colors(&colors(&first_frame(&shot)), &[[0.0; 3], [0.0, 1.0, 0.0]], 1e-6);
    assert!(warnings.contains("/Gone: left out: the instances of a prototype"), "{warnings}");
}

#[test]
fn copies_keep_their_primvars_when_an_edit_removes_another() {
    let glows = by_instance("glow", "[(1, 0, 0), (0, 1, 0), (0, 0, 1)]");
    let shot = row(
        &(glowing() + &instancer("P", "/P/Card", &[0, 1, 2], &(glows + &card("Card", 0, BOUND)))),
        3,
        &[],
    );
    let mut renderer = Renderer::new(compile(&shot, Mode::Fast), Device::cpu());
    renderer.render(1).unwrap();
    let (first, _) = renderer.compiled().ids().copies(renderer.scene()).next().unwrap();
    renderer.edit().remove_copies(&[first]).unwrap();
    let expected = [[0.0; 3], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
    assert_colors(&colors(&renderer.render(1).unwrap().image), &expected, 1e-6);
}

#[test]
fn meshes_and_agents_that_inherit_different_colours_share_a_model() {
    let skin = "rel skel:skeleton = <../Bones>\nint[] primvars:skel:jointIndices = [0]\nfloat[] primvars:skel:jointWeights = [1]";
    let bones = "def Skeleton \"Bones\" {
        uniform token[] joints = [\"hip\"]
        uniform matrix4d[] bindTransforms = [((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1))]
    }\n";
    for (kind, metadata, contents) in [
        ("Xform", "", card("Card", 0, BOUND)),
        ("Xform", "(kind = \"component\")", card("A", 0, BOUND) + &card("B", 9, BOUND)),
        (
            "SkelRoot",
            "",
            bones.to_owned()
                + &card("Card", 0, &format!("{BOUND}\n{skin}")).replacen(
                    '{',
                    "(apiSchemas = [\"SkelBindingAPI\"]) {",
                    1,
                ),
        ),
    ] {
        let parent = |x: usize| {
            format!(
                "def {kind} \"P{x}\" {metadata} {{\n{}\ncolor3f primvars:glow = ({x}, 1, 0)\n{contents}}}\n",
                placed_at(x)
            )
        };
        let shot = prepared(row(&(glowing() + &parent(0) + &parent(1)), 2, &[]));
        assert_eq!(shot.models.len(), 1, "{kind} {metadata}");
        assert_colors(&colors(&first_frame(&shot)), &[[0.0, 1.0, 0.0], [1.0, 1.0, 0.0]], 1e-6);
    }
}

#[test]
fn a_primvar_that_all_copies_agree_on_needs_no_pattern() {
    let grey = by_instance("displayColor", "[(0.25, 0.25, 0.25), (0.25, 0.25, 0.25)]");
    let shot = row(&instancer("P", "/P/Card", &[0, 1], &(grey + &card("Card", 0, ""))), 2, &[]);
    let material = &shot.models[0].asset.materials[0];
    assert!(material.patterns.is_empty() && material.alpha == Alpha::Opaque);
    assert_eq!(material.base_color.to_array(), [0.25, 0.25, 0.25, 1.0]);
}

#[test]
fn display_opacity_is_a_share_of_rays_by_instance_and_by_vertex() {
    let by_vertex = "float[] primvars:displayOpacity = [0, 1, 1, 0] (interpolation = \"faceVarying\")";
    let opacities = "float[] primvars:displayOpacity = [0, 0.25, 1] (interpolation = \"vertex\")\n";
    let usd = instancer("P", "/P/Card", &[0, 1, 2], &(opacities.to_owned() + &card("Card", 0, "")))
        + &card("Ramp", 3, by_vertex);
    let (shot, _) = open_stage(&usd, &row_view(4, 4096), &[]).unwrap();
    for (pixel, expected) in first_frame(&shot).pixels.iter().zip([0.0, 0.25, 1.0, 0.5]) {
        assert!((pixel.w - expected).abs() < 0.025, "{pixel} is not {expected}");
    }
}

#[test]
fn an_instances_primvar_moves_a_texture_across_an_atlas() {
    let atlas = png(2, &[[255, 0, 0, 255], [0, 0, 255, 255]]);
    let shaders = [
        shader(
            "Image",
            "UsdUVTexture",
            "asset inputs:file = @atlas.png@\nfloat2 inputs:st.connect = <~Move.outputs:result>",
        ),
        shader(
            "Move",
            "UsdTransform2d",
            "float2 inputs:in.connect = <~st.outputs:result>\nfloat2 inputs:translation.connect = <~cell.outputs:result>",
        ),
        reader("st", ""),
        reader("cell", ""),
    ];
    let cells = "float2[] primvars:cell = [(0.5, 0), (0, 0)] (interpolation = \"vertex\")\n";
    let prototype = card("Card", 0, &(uvs_at("st", 0.25, 0.5) + BOUND));
    let usd =
        material("Glow", "color3f inputs:emissiveColor.connect = <~Image.outputs:rgb>", &shaders.concat())
            + &instancer("P", "/P/Card", &[0, 1], &(cells.to_owned() + &prototype));
    let shot = row(&usd, 2, &[("atlas.png", &atlas)]);
    assert_colors(&colors(&first_frame(&shot)), &[[0.0, 0.0, 1.0], [1.0, 0.0, 0.0]], 1e-5);
}

#[test]
fn a_varying_primvar_is_interpolated_unless_it_does_not_match_its_mesh() {
    let glow = |values: &str| format!("{BOUND}\n{}", by_instance("glow", values));
    let usd = glowing()
        + &card("Ramp", 0, &glow("[(0, 0, 0), (4, 0, 0), (4, 8, 0), (0, 8, 0)]"))
        + &card("Short", 1, &glow("[(1, 0, 0), (1, 0, 0)]"));
    let (shot, warnings) = open_stage(&usd, &row_view(2, 16), &[]).unwrap();
    assert_colors(&colors(&first_frame(&shot)), &[[2.0, 4.0, 0.0], [0.5; 3]], 0.02);
    assert!(warnings.contains("`primvars:glow` where it does not match"), "{warnings}");
}

#[test]
fn a_stage_that_is_read_as_one_asset_keeps_its_instances_primvars() {
    let glows = by_instance("glow", "[(1, 0, 0), (0, 1, 0), (1, 0, 0)]");
    let usd = format!(
        "#usda 1.0\n{}{}",
        glowing(),
        instancer("P", "/P/Card", &[0, 1, 2], &(glows + &card("Card", 0, BOUND)))
    );
    let folder = folder(&[("a.usda", usd.as_bytes())]);
    let asset = read_model(&folder.path().join("a.usda"), 24.0, &Default::default()).unwrap();
    let emission = |part: &crate::asset::Part| {
        asset.materials[asset.meshes[part.mesh as usize].materials[0] as usize].emission
    };
    assert_eq!(asset.parts.iter().map(emission).collect::<Vec<_>>(), [Vec3::X, Vec3::Y, Vec3::X]);
    assert_eq!(asset.meshes.len(), 2);
}
