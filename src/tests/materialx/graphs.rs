//! How graphs are folded and bounded, and what their nodes read of a surface.

use super::{LOOKS, document, emitted, from, glowing, material, material_of, node, open_card, value};
use crate::asset::{Input, Material};
use crate::cook::Recipe;
use crate::device::Device;
use crate::scene::{Mode, Scene};
use crate::tests::fixtures::{ALL_MODES, cook, mean, png, render, render_frame};
use crate::tests::stage_looks::{
    assert_colors, card, colors, first_frame, open_files, open_stage, pass, row_view, shader,
};
use glam::{Vec3, Vec4};
use std::collections::BTreeSet;

/// Nodes that each take the last one twice, from `n0` to `color`.
fn doublings(count: usize, category: &str) -> String {
    let step = |number: usize| {
        let last = format!("n{}", number - 1);
        let name = if number == count { "color".into() } else { format!("n{number}") };
        node(category, &name, "color3", &(from("in1", "color3", &last) + &from("in2", "color3", &last)))
    };
    (1..=count).map(step).collect()
}

/// The node of this name, which gives the position in a space as a colour.
fn position(name: &str, space: &str) -> String {
    node("position", "place", "vector3", &value("space", "string", space))
        + &node("convert", name, "color3", &from("in", "vector3", "place"))
}

#[test]
fn a_graph_of_constants_becomes_a_factor() {
    let nodes = node("constant", "n0", "color3", &value("value", "color3", "1, 2, 3")) + &doublings(4, "add");
    let (shot, _) = open_card(&glowing(&nodes), &[]).unwrap();
    let Material { emission, patterns, .. } = &shot.models[0].asset.materials[0];
    assert_eq!((*emission, patterns.len()), (Vec3::new(16.0, 32.0, 48.0), 0));
}

#[test]
fn a_node_that_feeds_many_is_worked_out_once_and_stored_once() {
    // As a tree, this would have 2^100 leaves.
    let noise = node("cellnoise3d", "cell", "float", "")
        + &node("convert", "n0", "color3", &from("in", "float", "cell"));
    let (shot, _) = open_card(&glowing(&(noise.clone() + &doublings(100, "max"))), &[]).unwrap();
    let expected = emitted(&glowing(&(noise + &doublings(1, "max"))), &[]);
    assert!(expected.x > 0.0 && colors(&first_frame(&shot)) == [expected]);

    let asset = &shot.models[0].asset;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.cage");
    let cage = crate::cook::cook(&asset.deformable(), &asset.rig, &Recipe::default()).unwrap();
    crate::cook::file::write(&path, asset, &cage, &[]).unwrap();
    let (stored, _) = crate::cook::file::read(&path, &Default::default()).unwrap();
    assert_eq!(stored.materials, asset.materials);
}

#[test]
fn a_cycle_or_a_graph_past_its_limit_is_refused() {
    let cycle = node("dot", "n0", "color3", &from("in", "color3", "color")) + &doublings(3, "add");
    let chain = position("n0", "object") + &doublings(300, "max");
    // Each slope takes all that is under it three times.
    let mut slopes = node("noise2d", "h0", "float", "");
    for level in 0..40 {
        slopes += &node(
            "heighttonormal",
            &format!("s{level}"),
            "vector3",
            &from("in", "float", &format!("h{level}")),
        );
        slopes += &node(
            "noise3d",
            &format!("h{}", level + 1),
            "float",
            &from("position", "vector3", &format!("s{level}")),
        );
    }
    let long = position("n0", "object")
        + &doublings(200, "colorcorrect").replace("'in1'", "'in'").replace("'in2'", "'gamma'");
    for (nodes, cause) in
        [(cycle, "form a cycle"), (chain, "chains over 256 shaders"), (long, "chains over 1024 operations")]
    {
        let error = open_card(&glowing(&nodes), &[]).map(drop).unwrap_err();
        assert!(error.contains(cause) && error.contains("material /Looks/M"), "{cause}: {error}");
    }
    // Those slopes are read in a moment, since one that is within another is not taken again.
    open_card(&glowing(&(slopes + &node("convert", "color", "color3", &from("in", "float", "h40")))), &[])
        .unwrap();
}

#[test]
fn an_unknown_node_or_input_is_named_with_its_material() {
    for (elements, phrase) in [
        (glowing(&node("marble", "color", "color3", "")), "the shader `ND_marble_color3`"),
        (glowing(&node("constant", "color", "color3", &value("gloss", "float", "1"))), "`inputs:gloss`"),
        (material("lama_surface", ""), "the surface shader `ND_lama_surface_surfaceshader`"),
        (material("open_pbr_surface", &value("specular_weight", "float", "2")), "`specular_weight` above 1"),
    ] {
        let (_, warnings) = open_card(&elements, &[]).unwrap();
        assert!(warnings.contains(phrase) && warnings.contains("/Looks/M"), "{phrase}: {warnings}");
    }
}

#[test]
fn shaders_in_usd_are_read_before_their_preview() {
    let usd = format!(
        "def Material \"M\" {{
            token outputs:surface.connect = </M/Preview.outputs:surface>
            token outputs:mtlx:surface.connect = </M/Full.outputs:out>
            {}{}{}
        }}\n{}",
        shader("Preview", "UsdPreviewSurface", "color3f inputs:emissiveColor = (9, 9, 9)"),
        shader(
            "Full",
            "ND_open_pbr_surface_surfaceshader",
            "float inputs:emission_luminance = 2\ncolor3f inputs:emission_color.connect = </M/Read.outputs:out>"
        ),
        shader("Read", "ND_geompropvalue_color3", "string inputs:geomprop = \"glow\""),
        card("Card", 0, "rel material:binding = </M>\ncolor3f primvars:glow = (0.1, 0.2, 0.3)"),
    );
    let (shot, warnings) = open_stage(&usd, &row_view(1, 1), &[]).unwrap();
    assert_eq!(warnings, "");
    assert_colors(&colors(&first_frame(&shot)), &[[0.2, 0.4, 0.6]], 1e-6);
}

#[test]
fn object_space_is_the_prims_own_and_world_space_is_the_stages() {
    // The stage is in centimetres with Z up, and the card is a part of a component, whose meshes are merged.
    let usd = format!(
        "(metersPerUnit = 0.01\nupAxis = \"Z\")\n{LOOKS}def Xform \"Prop\" (kind = \"component\") {{
            def Mesh \"Card\" {{
                uniform token subdivisionScheme = \"none\"
                int[] faceVertexCounts = [4]
                int[] faceVertexIndices = [0, 1, 2, 3]
                point3f[] points = [(0, 1, 0), (4, 1, 0), (4, 1, 6), (0, 1, 6)]
                double3 xformOp:translate = (10, 20, 30)
                uniform token[] xformOpOrder = [\"xformOp:translate\"]
                rel material:binding = </Looks/M>
            }}
            def Cube \"Other\" {{}}
        }}"
    );
    let keys = "render = { size = [1, 1], spp = 1, bounces = 0, filter = 'box', filter_width = 0.01 }
        camera = { position = [0.12, 0.33, 5], look_at = [0.12, 0.33, 0], orthographic = 0.001 }";
    for (space, expected) in [("object", [2.0, 1.0, 3.0]), ("world", [12.0, 21.0, 33.0])] {
        let text = document(&glowing(&position("color", space)));
        let (shot, _) = open_stage(&usd, keys, &[("a.mtlx", text.as_bytes())]).unwrap();
        assert_colors(&colors(&first_frame(&shot)), &[expected], 2e-3);
    }
}

/// A shot of `keys` and of the asset `thing`, which has these keys and the material of these elements.
fn shot_with(thing: &str, elements: &str, keys: &str) -> Scene {
    let text = format!("{keys}\nassets.thing = {{ {thing}, materials.'*'.materialx = 'a.mtlx' }}");
    let (mut shot, warnings) =
        open_files(&[("shot.toml", text.as_bytes()), ("a.mtlx", document(elements).as_bytes())]).unwrap();
    assert_eq!(warnings, "");
    cook(&mut shot);
    shot
}

fn a_pattern_in_object_space_sticks_to_a_bending_mesh(device: &Device) {
    // Wherever the wind takes the ball's surface, its points at rest are one unit from its centre.
    let radius = node("position", "place", "vector3", "")
        + &node("magnitude", "radius", "float", &from("in", "vector3", "place"))
        + &node("convert", "color", "color3", &from("in", "float", "radius"));
    let keys = "render = { size = [24, 24], spp = 1, bounces = 0, transparent = true }
        camera = { position = [3, 0, 9], look_at = [3, 0, 0], orthographic = 9 }
        place = [{ asset = 'thing', position = [3, 0, 0], scale = 2, wind = { strength = 0.4 } }]";
    let shot = shot_with("builtin = 'sphere', triangles = 4000", &glowing(&radius), keys);
    for mode in ALL_MODES {
        let [first, later] = [1, 20].map(|frame| render_frame(device, &shot, mode, frame));
        assert!(first.pixels.iter().zip(&later.pixels).any(|(a, b)| a.w != b.w), "it does not move");
        assert!(later.pixels.iter().all(|pixel| pixel.w == 0.0 || (pixel.x - 1.0).abs() < 0.005), "{mode:?}");
    }
}

fn each_copy_has_its_own_random_value_whatever_else_is_placed(device: &Device) {
    let random = node("geompropvalue", "color", "color3", &value("geomprop", "string", "tetrace:random"));
    let image_with = |more: &str| {
        let keys = format!(
            "render = {{ size = [96, 96], spp = 1, bounces = 0, transparent = true }}
            camera = {{ position = [0, 50, 0], look_at = [0, 0, 0], up = [0, 0, -1], orthographic = 40 }}
            scatter = [{more}{{ asset = 'thing', name = 'balls', count = 150, area = [38, 38], spacing = 2, seed = 1 }}]"
        );
        render(device, &shot_with("builtin = 'sphere', triangles = 80", &glowing(&random), &keys), Mode::Fast)
    };
    let image = image_with("");
    let values =
        BTreeSet::from_iter(image.pixels.iter().filter(|pixel| pixel.w > 0.0).map(|pixel| pixel.x.to_bits()));
    assert_eq!(values.len(), 150);
    let average = mean(&image) / mean(&image).w;
    assert!(average.abs_diff_eq(Vec4::new(0.5, 0.5, 0.5, 1.0), 0.08), "{average}");
    let hidden =
        "{ asset = 'thing', name = 'others', count = 7, area = [5, 5], position = [500, 0, 0], seed = 2 }, ";
    assert!(image_with(hidden).pixels == image.pixels);
}

#[test]
fn an_image_has_its_default_beyond_a_constant_edge_and_with_no_file() {
    let image = |more: &str| {
        let inputs =
            value("default", "color3", "0.1, 0.2, 0.3") + &value("texcoord", "vector2", "1.25, 0.5") + more;
        emitted(
            &glowing(&node("image", "color", "color3", &inputs)),
            &[("a.png", &png(2, &[[255, 0, 0, 255], [0, 255, 0, 255]]))],
        )
    };
    let with_mode =
        |mode: &str| image(&(value("file", "filename", "a.png") + &value("uaddressmode", "string", mode)));
    let found =
        [image(""), with_mode("constant"), with_mode("periodic"), with_mode("clamp"), with_mode("mirror")];
    assert_colors(
        &found,
        &[[0.1, 0.2, 0.3], [0.1, 0.2, 0.3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 1.0, 0.0]],
        1e-6,
    );
}

#[test]
fn a_normal_in_the_world_tilts_the_surface_and_a_plain_normal_map_stays_a_map() {
    let uvs = "texCoord2f[] primvars:st = [(0, 0), (0, 1), (-1, 1), (-1, 0)] (interpolation = \"vertex\")";
    let usd = LOOKS.to_owned() + &card("Card", 0, &format!("{uvs}\nrel material:binding = </Looks/M>"));
    let map = node("image", "map", "vector3", &value("file", "filename", "a.png"));
    let mapped = map + &node("normalmap", "normal", "vector3", &from("in", "vector3", "map"));
    let fixed = node("constant", "normal", "vector3", &value("value", "vector3", "0.6, 0, 0.8"));
    // The card's U runs down the picture, and its V to the right.
    for (nodes, expected, maps) in [(mapped, [0.0, -0.6, 0.8], 1), (fixed, [0.6, 0.0, 0.8], 0)] {
        let text =
            document(&(nodes + &material("open_pbr_surface", &from("geometry_normal", "vector3", "normal"))));
        let files = [("a.mtlx", text.as_bytes()), ("a.png", &png(1, &[[204, 128, 230, 255]]))];
        let (shot, _) = open_stage(&usd, &row_view(1, 1), &files).unwrap();
        assert_eq!(shot.models[0].asset.materials[0].textures.len(), maps);
        assert_colors(&pass(&first_frame(&shot), "N"), &[expected], 0.01);
    }
    assert!(material_of("open_pbr_surface", "").pattern(Input::Normal).is_none());
}

fn a_displacement_is_drawn_as_the_slope_of_its_height(device: &Device) {
    // The height is 0.5 * (1.5 * x + 0 * y), on a card with no UVs.
    let rise = from("in1", "vector3", "place") + &value("in2", "vector3", "1.5, 0, 0");
    let nodes = node("position", "place", "vector3", "")
        + &node("dotproduct", "height", "float", &rise)
        + &node(
            "displacement",
            "D",
            "displacementshader",
            &(from("displacement", "float", "height") + &value("scale", "float", "0.5")),
        )
        + &node("open_pbr_surface", "S", "surfaceshader", "");
    let terminals =
        from("surfaceshader", "surfaceshader", "S") + &from("displacementshader", "displacementshader", "D");
    let (shot, warnings) =
        open_card(&(nodes + &node("surfacematerial", "M", "material", &terminals)), &[]).unwrap();
    assert_eq!(warnings, "");
    assert_colors(&pass(&render(device, &shot, Mode::Fast), "N"), &[[-0.6, 0.0, 0.8]], 1e-3);
}

on_each_device!(
    a_displacement_is_drawn_as_the_slope_of_its_height,
    a_pattern_in_object_space_sticks_to_a_bending_mesh,
    each_copy_has_its_own_random_value_whatever_else_is_placed,
);
