//! `.mtlx` files: as layers, as a shot's overrides, as people save them, and damaged.

use super::{LOOKS, document, emitted, from, glowing, material, node, open_card, value};
use crate::tests::fixtures::png;
use crate::tests::stage_looks::{assert_colors, card, colors, first_frame, open_files, open_stage, row_view};
use glam::Vec3;

fn constant(color: &str) -> String {
    node("constant", "color", "color3", &value("value", "color3", color))
}

#[test]
fn a_stronger_layer_changes_a_materials_inputs_and_its_graphs() {
    let graph = format!(
        "<nodegraph name='G'>{}{}<output name='out' type='color3' nodename='twice'/></nodegraph>",
        value("tint", "color3", "0.1, 0.2, 0.3"),
        node(
            "multiply",
            "twice",
            "color3",
            "<input name='in1' type='color3' interfacename='tint'/><input name='in2' type='float' value='2'/>"
        ),
    );
    let text = document(
        &(graph + &material("surface_unlit", "<input name='emission_color' type='color3' nodegraph='G'/>")),
    );
    // The file gives `emission` no value, and the material still has that input.
    let changes = ["", "float inputs:emission = 3", "over \"G\" { color3f inputs:tint = (0.5, 0, 0) }"];
    let mut usd = String::new();
    for (x, change) in changes.iter().enumerate() {
        usd += &format!(
            "def Material \"M{x}\" (references = @a.mtlx@</MaterialX/Materials/M>) {{\n{change}\n}}\n"
        );
        usd += &card(&format!("Card{x}"), x, &format!("rel material:binding = </M{x}>"));
    }
    let (shot, warnings) = open_stage(&usd, &row_view(3, 1), &[("a.mtlx", text.as_bytes())]).unwrap();
    assert_eq!(warnings, "");
    assert_colors(&colors(&first_frame(&shot)), &[[0.2, 0.4, 0.6], [0.6, 1.2, 1.8], [1.0, 0.0, 0.0]], 1e-6);
}

#[test]
fn an_included_file_defines_a_node_and_finds_its_images_from_its_own_folder() {
    let library = document(&format!(
        "<nodedef name='ND_dim' node='dim'>{}<output name='result' type='color3'/></nodedef>
        <nodegraph name='NG_dim' nodedef='ND_dim' fileprefix='maps/'>{}{}<output name='result' type='color3' nodename='dimmed'/></nodegraph>",
        value("by", "float", "0.5"),
        node("image", "map", "color3", "<input name='file' type='filename' value='a.png' colorspace='none'/>"),
        node("multiply", "dimmed", "color3", &(from("in1", "color3", "map") + "<input name='in2' type='float' interfacename='by'/>")),
    ));
    let files = [("lib/dim.mtlx", library.as_bytes()), ("lib/maps/a.png", &png(1, &[[255, 51, 0, 255]]))];
    for (inputs, factor) in [(String::new(), 0.5), (value("by", "float", "0.25"), 0.25)] {
        let elements = "<xi:include href='lib/dim.mtlx'/>".to_owned()
            + &glowing(&node("dim", "color", "color3", &inputs));
        assert!(emitted(&elements, &files).abs_diff_eq(Vec3::new(1.0, 0.2, 0.0) * factor, 1e-6));
    }
}

#[test]
fn channels_of_version_1_38_are_picked() {
    let source = node("constant", "source", "color3", &value("value", "color3", "0.1, 0.2, 0.3"));
    let picked =
        node("dot", "color", "color3", "<input name='in' type='color3' nodename='source' channels='b1r'/>");
    assert!(emitted(&glowing(&(source + &picked)), &[]).abs_diff_eq(Vec3::new(0.3, 1.0, 0.1), 1e-6));
}

#[test]
fn a_file_as_people_save_it_gives_the_clean_files_result() {
    let clean = document(&glowing(&constant("0.1, 0.2, 0.3")));
    let saved = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")),
        clean.replace('\'', "\"").replace(", ", ","),
        clean.replace("<constant", "<!-- it's <not> \" read --><constant doc='a < b, as in a.<UDIM>.png'"),
    ];
    for text in saved {
        let usd = LOOKS.to_owned() + &card("Card", 0, "rel material:binding = </Looks/M>");
        let (shot, warnings) = open_stage(&usd, &row_view(1, 1), &[("a.mtlx", text.as_bytes())]).unwrap();
        assert_eq!(warnings, "");
        assert_colors(&colors(&first_frame(&shot)), &[[0.1, 0.2, 0.3]], 1e-6);
    }
}

#[test]
fn a_damaged_file_is_refused_with_its_cause() {
    let recursive = "<nodedef name='ND_a' node='a'><output name='out' type='color3'/></nodedef>
        <nodegraph name='NG_a' nodedef='ND_a'><a name='again' type='color3'/><output name='out' type='color3' nodename='again'/></nodegraph>";
    for (elements, cause) in [
        (glowing("<constant name='color'"), "not whole XML"),
        (glowing(&constant("0.1, 0.2")), "the input `value` is no color3: `0.1, 0.2`"),
        (glowing(&constant("0.1, nan, 0")), "is no color3"),
        (glowing(""), "`emission_color` is connected to `color`, which is not there"),
        ("<xi:include href='gone.mtlx'/>".into(), "its include `gone.mtlx`"),
        (recursive.to_owned() + &glowing(&node("a", "color", "color3", "")), "cycle"),
    ] {
        let error = open_card(&elements, &[]).map(drop).unwrap_err();
        assert!(error.contains(cause) && error.contains("a.mtlx"), "{cause}: {error}");
    }
}

/// A shot of one built-in ball whose material has these keys.
fn ball_with(keys: &str, file: &str) -> Result<Vec3, String> {
    let shot = format!(
        "{}assets.ball = {{ builtin = 'sphere', triangles = 200, materials.'*' = {{ {keys} }} }}\nplace = [{{ asset = 'ball' }}]",
        row_view(1, 1)
    );
    let (shot, warnings) = open_files(&[("shot.toml", shot.as_bytes()), ("a.mtlx", file.as_bytes())])?;
    assert_eq!(warnings, "");
    Ok(colors(&first_frame(&shot))[0])
}

#[test]
fn a_shot_gives_any_model_a_files_material_and_then_changes_it() {
    let one = glowing(&constant("0.1, 0.2, 0.3"));
    let found = ball_with("materialx = 'a.mtlx', emission_strength = 2", &document(&one)).unwrap();
    assert!(found.abs_diff_eq(Vec3::new(0.2, 0.4, 0.6), 1e-6));

    let other = material("surface_unlit", &value("emission", "float", "5"))
        .replace("'S'", "'T'")
        .replace("'M'", "'N'");
    let two = document(&(one + &other));
    assert_eq!(ball_with("materialx = 'a.mtlx', materialx_material = 'N'", &two), Ok(Vec3::splat(5.0)));
    for (keys, cause) in [
        ("materialx = 'a.mtlx'", "it has 2 materials; name one with `materialx_material`"),
        ("materialx = 'a.mtlx', materialx_material = 'O'", "it has no material `O`"),
        ("materialx = 'b.mtlx'", "b.mtlx"),
        ("materialx_unit = 0.01", "need `materialx`"),
    ] {
        let error = ball_with(keys, &two).unwrap_err();
        assert!(error.contains(cause), "{cause}: {error}");
    }
}
