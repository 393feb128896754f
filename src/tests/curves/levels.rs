//! Distant copies have fewer and wider strands, and look the same.

use super::{lawn, uncooked_stage, usd_curves};
use crate::compile::CompiledScene;
use crate::context::Context;
use crate::device::Device;
use crate::prepare::TraceOptions;
use crate::renderer::Renderer;
use crate::tests::fixtures::{assert_near, mean};
use glam::Vec4;

on_each_device!(a_distant_groom_has_fewer_strands_with_the_same_coverage_and_colour);

const STRANDS: usize = 17_000;

fn a_distant_groom_has_fewer_strands_with_the_same_coverage_and_colour(device: &Device) {
    // A fifth of the strands are red, and the rest green.
    let colors = Vec::from_iter(
        (0..STRANDS).map(|strand| if strand % 5 == 0 { "(0.9, 0, 0)" } else { "(0, 0.6, 0)" }),
    );
    let properties = format!(
        "float[] widths = [0.0008] (interpolation = \"constant\")
        color3f[] primvars:displayColor = [{}] (interpolation = \"uniform\")",
        colors.join(", ")
    );
    let prims = usd_curves(&lawn(STRANDS, 1.0, 0.1), 4, &properties);
    let seen = |lod: f32, distance: f32, wind: &str| {
        let text = format!(
            "render = {{ size = [48, 48], spp = 96, transparent = true, lod = {lod} }}
            camera = {{ position = [0, {distance}, {distance}], look_at = [0, 0, 0] }}
            environment.color = [1, 1, 1]
            place = [{{ asset = 'it'{wind} }}]"
        );
        let shot = uncooked_stage(&prims, ", grid = [3, 1, 3]", &text);
        let mut compiled = CompiledScene::new(shot, TraceOptions::default(), &Context::default()).unwrap();
        let shapes = &compiled.arrangement().shapes;
        let level =
            shapes.iter().filter_map(|shape| shape.curves).map(|curves| curves.thinning).max().unwrap();
        let pieces = compiled
            .device_scene(crate::compile::Traversal::Software)
            .unwrap()
            .shapes
            .iter()
            .map(|shape| {
                let whole = shape.instanced.as_ref().map_or(0, |set| set.fragments.len());
                whole + shape.cage.as_ref().map_or(0, |cage| cage.curves.pieces.len())
            })
            .sum::<usize>();
        (level, pieces, mean(&Renderer::new(compiled, device.clone()).render(1).unwrap().image))
    };
    let (level, all_pieces, whole): (u8, usize, Vec4) = seen(0.0, 4.0, "");
    assert_eq!(level, 0);
    for wind in ["", ", wind = { strength = 1e-9 }"] {
        let (level, pieces, thinned) = seen(0.5, 4.0, wind);
        assert!(level == 2 && 10 * pieces < all_pieces, "level {level} has {pieces} of {all_pieces} pieces");
        assert_near(thinned.w / whole.w, 1.0, 0.06);
        assert_near(thinned.y / whole.y, 1.0, 0.08);
        assert_near(thinned.x / whole.x, 1.0, 0.15);
    }
    assert_eq!(seen(0.5, 1.0, "").0, 0, "a copy in the foreground keeps all its strands");
}
