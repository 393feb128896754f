//! The text format, the binary format and packages.

use super::*;
use crate::import::usd_core::Prim;
use std::io::{Cursor, Write};

const TEXT: &[u8] = include_bytes!("../../../tests/data/values.usda");
const BINARY: &[u8] = include_bytes!("../../../tests/data/values.usdc");

#[test]
fn text_and_binary_layers_give_each_kind_of_value() {
    let expected: [(&str, f64, &[f64]); 19] = [
        ("flag", 0.0, &[1.0]),
        ("narrow", 0.0, &[0.25]),
        ("inlined", 0.0, &[2.5]),
        ("stored", 0.0, &[0.1]),
        ("big", 0.0, &[-5e9]),
        ("unsigned", 0.0, &[4e9]),
        ("small", 0.0, &[1.0, -2.0, 3.0]),
        ("pair", 0.0, &[0.5, 1.5]),
        ("turn", 0.0, &[0.5, 0.5, -0.5, 0.5]),
        ("diagonal", 0.0, &[2.0, 0.0, 0.0, -3.0]),
        ("empty", 0.0, &[]),
        ("edited", 0.0, &[9.0, 3.0, 7.0, 8.0, 8.0]),
        ("frozen", 10.0, &[4.0]),
        ("curved", 1.5, &[3.0]),
        ("curved", 4.5, &[9.0]),
        ("height", 0.0, &[30.0]),
        ("sampled", 11.0, &[4.0]),
        ("sampled", 13.0, &[8.0]),
        ("sampled", 14.0, &[]),
    ];
    for bytes in [TEXT, BINARY] {
        let opened = Opened::files(&[("a.usd", bytes)]).unwrap();
        for (name, code, expected) in expected {
            let found = opened.numbers(&format!("/Values.{name}"), code);
            let is_near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-9);
            assert!(found.len() == expected.len() && is_near, "{name} is {found:?}");
        }
        assert_eq!(
            opened.numbers("/Values.counted", 0.0)[8..],
            [8.0, 300.0, 70_000.0, 11.0, 12.0, 13.0, 14.0, -15.0, 16.0]
        );
        assert_eq!(opened.numbers("/Values.whole", 0.0), Vec::from_iter((0..17).map(f64::from)));
        assert_eq!(opened.numbers("/Values.few", 0.0)[7..9], [0.1, 0.2]);

        let prim = opened.stage.prim_at(&"/Values".into()).unwrap();
        assert_eq!(prim.integer_list("inactiveIds"), [4, 5_000_000_000]);
        assert_eq!(prim.forwarded_targets("related", &opened.stage), ["/Values.flag".into()]);
    }
}

/// Reads all there is under a prim.
fn read_all(stage: &Stage, prim: &Prim) -> Result<(), String> {
    for name in prim.property_names() {
        prim.forwarded_targets(&name, stage);
        Attribute::new(stage, prim, &name)?.value(11.0)?;
    }
    stage.children(prim).try_for_each(|child| read_all(stage, child))
}

#[test]
fn a_flipped_bit_in_any_byte_of_a_layer_never_panics() {
    for original in [TEXT, BINARY] {
        let mut refusals = 0;
        for index in 0..original.len() {
            let mut bytes = original.to_vec();
            bytes[index] ^= 1 << (index % 8);
            let read = Opened::files(&[("a.usd", &bytes)])
                .and_then(|Opened { stage, .. }| read_all(&stage, &stage.pseudo_root));
            refusals += usize::from(read.is_err());
        }
        assert!(refusals > original.len() / 10, "{refusals}");
    }
}

#[test]
fn old_and_unusual_text_is_read() {
    let text = r#"
        // A comment as in C++, /* and one as in C. */
        def "A" (doc = '''Two "lines"
            of text''') { /* With a } in it. */
            PointFloat[] old = [(.5, 1., -1e1),]; Vec2i pair = (1, 2)
            uint64[] unsigned = [3]
            asset file = "a string.png"
            asset sampled.timeSamples = { 1: @a.png@, 2: @@@b@c.png@@@ }
            pathExpression lights = "/World//Key*"
            custom vec3f[] unknown = [(1, 2, 3)]
            float low = -inf
        }"#;
    for text in [text.to_string(), text.replace('\n', "\r\n")] {
        let opened = Opened::files(&[("a.usda", format!("\u{feff}#usda 1.0{text}").as_bytes())]).unwrap();
        let found = ["old", "pair", "unsigned", "unknown", "low"]
            .map(|name| opened.numbers(&format!("/A.{name}"), 0.0));
        assert_eq!(found.concat(), [0.5, 1.0, -10.0, 1.0, 2.0, 3.0, f64::NEG_INFINITY]);
    }
}

#[test]
fn a_fault_in_a_referenced_text_names_its_file_and_line() {
    let broken = "def \"B\" {\n    float3 size = (1, 2)\n}";
    let error =
        shot_of_layers(&[("a.usda", "def \"A\" (references = @b.usda@</B>) {}"), ("b.usda", broken)], "")
            .err()
            .unwrap();
    assert!(
        error.contains("/A: its reference to") && error.contains("b.usda: line 3: a value has 2 components"),
        "{error}"
    );
}

fn package(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        writer
            .start_file(
                *name,
                zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored),
            )
            .unwrap();
        writer.write_all(bytes).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn a_package_may_hold_another() {
    let inner =
        package(&[("top.usda", b"#usda 1.0\n(subLayers = [@parts/v.usdc@])"), ("parts/v.usdc", BINARY)]);
    let root = b"#usda 1.0\ndef \"A\" (references = @./in/b.usdz@</Values>) {}\ndef \"B\" (references = @in/b.usdz[parts/v.usdc]@) {}";
    let opened = Opened::files(&[("a.usdz", &package(&[("a.usda", root), ("in/b.usdz", &inner)]))]).unwrap();
    assert_eq!([opened.numbers("/A.height", 0.0), opened.numbers("/B.height", 0.0)], [[30.0]; 2]);
}

#[test]
fn a_materialx_layer_has_its_materials_where_openusd_puts_them() {
    let root = "def \"A\" (references = @a.mtlx@</MaterialX/Materials>) {}";
    let materialx = r#"<materialx version="1.39">
        <open_pbr_surface name="S" type="surfaceshader"><input name="coat_ior" type="float" value="2"/></open_pbr_surface>
        <surfacematerial name="M" type="material"><input name="surfaceshader" nodename="S"/></surfacematerial>
    </materialx>"#;
    let opened = Opened::layers(&[("a.usda", root), ("a.mtlx", materialx)]);
    assert_eq!(opened.numbers("/A/M.inputs:coat_ior", 0.0), [2.0]);
    assert_eq!(opened.left_out(), "");
}
