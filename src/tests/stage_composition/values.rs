//! Which opinion gives a value, and at what time.

use super::*;

#[test]
fn a_stronger_default_or_block_hides_weaker_samples() {
    let opened = Opened::layers(&[(
        "a.usda",
        r#"over "Base" { double x.timeSamples = { 0: 0, 10: 10 } }
        def "Plain" (references = </Base>) {}
        def "Default" (references = </Base>) { double x = 7 }
        def "Block" (references = </Base>) { double x = None }"#,
    )]);
    let values = ["/Plain.x", "/Default.x", "/Block.x"].map(|path| opened.over_time(path, &[2.0, 5.0]));
    assert_eq!(values, [vec![2.0, 5.0], vec![7.0, 7.0], vec![]]);
}

#[test]
fn an_internal_reference_is_not_retimed_again_by_its_sublayer() {
    let opened = Opened::layers(&[
        ("a.usda", "(timeCodesPerSecond = 24\nsubLayers = [@b.usda@ (offset = 100)])"),
        (
            "b.usda",
            r#"(timeCodesPerSecond = 12)
            def "Base" { double x.timeSamples = { 0: 0, 10: 10 } }
            def "Copy" (references = </Base>) {}"#,
        ),
    ]);
    assert_eq!([opened.numbers("/Base.x", 110.0), opened.numbers("/Copy.x", 110.0)], [[5.0]; 2]);
}

/// A prim whose `x` comes from clips, which are at 1, at nothing and at 5 when they start.
fn clipped(keys: &str) -> Opened {
    let root = format!(
        "def \"A\" (clips = {{ dictionary default = {{ string primPath = \"/C\"\n{keys} }} }}) {{ double x }}"
    );
    Opened::layers(&[
        ("a.usda", &root),
        ("c.0.usda", "over \"C\" { double x.timeSamples = { 0: 1, 8: 9 } }"),
        ("c.1.usda", "over \"C\" {}"),
        ("c.2.usda", "over \"C\" { double x.timeSamples = { 0: 5 } }"),
    ])
}

const FILES: &str = "asset[] assetPaths = [@c.0.usda@, @c.1.usda@, @c.2.usda@]\n";

#[test]
fn values_are_interpolated_from_one_clip_to_the_next() {
    let opened = clipped(&format!("{FILES} double2[] active = [(0, 0), (2, 2)]"));
    assert_eq!(opened.over_time("/A.x", &[-1.0, 0.5, 1.0, 2.0, 9.0]), [1.0, 2.0, 3.0, 5.0, 5.0]);
}

#[test]
fn a_clip_with_no_samples_blocks_unless_it_is_bridged() {
    let template = "string templateAssetPath = \"c.#.usda\"
        double templateStartTime = 0; double templateEndTime = 2; double templateStride = 1\n";
    assert_eq!(clipped(template).over_time("/A.x", &[0.5, 1.0, 2.0]), [1.0, 5.0]);
    let bridged = clipped(&format!("{template} bool interpolateMissingClipValues = true"));
    assert_eq!(bridged.over_time("/A.x", &[0.5, 1.0, 2.0]), [2.0, 3.0, 5.0]);
}

#[test]
fn clip_times_loop_with_a_jump() {
    let opened = clipped(&format!(
        "{FILES} double2[] active = [(0, 0)]\ndouble2[] times = [(0, 0), (4, 8), (4, 0), (8, 8)]"
    ));
    let found = opened.over_time("/A.x", &[1.0, 3.0, 4.0, 5.0]);
    assert!(
        found.iter().zip([3.0, 7.0, 1.0, 3.0]).all(|(found, expected)| (found - expected).abs() < 1e-3),
        "{found:?}"
    );
}

#[test]
fn a_missing_clip_is_named() {
    let opened = clipped("asset[] assetPaths = [@gone.usda@]\ndouble2[] active = [(0, 0)]");
    let error =
        Attribute::new(&opened.stage, opened.stage.prim_at(&"/A".into()).unwrap(), "x").err().unwrap();
    assert!(error.starts_with("the clip ") && error.contains("gone.usda"), "{error}");

    let opened = clipped(
        "string templateAssetPath = \"c.#.usda\"
        double templateStartTime = 2; double templateEndTime = 3; double templateStride = 1",
    );
    assert_eq!(opened.numbers("/A.x", 3.0), [5.0]);
    assert!(opened.left_out().ends_with("c.3.usda, which is missing"));
}

#[test]
fn a_spline_moves_a_prim_through_a_shots_frames() {
    let stage = format!(
        r#"(startTimeCode = 1; endTimeCode = 5)
        def Xform "A" {{
            double xformOp:translateX.spline = {{ 1: 0; post linear, 3: 4 & 10; post held }}
            uniform token[] xformOpOrder = ["xformOp:translateX"]
            {TRIANGLE}
        }}"#
    );
    let shot = shot_of_layers(&[("a.usda", &stage)], "").unwrap();
    let least_x = |frame| world_points(&shot, frame).iter().map(|point| point.x).fold(f32::MAX, f32::min);
    assert_eq!([1, 2, 3, 5].map(least_x), [0.0, 2.0, 10.0, 10.0]);
}
