//! Light links and shadow links, from a shot and from a stage.

use crate::context::{Context, Warnings};
use crate::device::Device;
use crate::import::read_stage;
use crate::layout::{STRATEGY_BSDF, STRATEGY_LIGHTS, STRATEGY_MIS};
use crate::loader::Loader;
use crate::scene::{Linkable, Mode, Scene};
use crate::tests::fixtures::{ALL_MODES, assert_near, folder, matte, mean, render, run_oracle, shot, square};
use crate::tests::media;
use std::collections::BTreeMap;
use std::f32::consts::PI;

/// A camera that sees only the origin, from just before it.
const VIEW: &str = "render = { size = [4, 4], spp = 512, bounces = 1 }
    camera = { position = [0, 0, 0.01], look_at = [0, 0, 0], orthographic = 1e-4 }";

/// Each kind of light that would give a white card at the origin a radiance of one, with `LINKS` for its links.
const LIGHTS: [&str; 4] = [
    "environment = { color = [1, 1, 1], LINKS }",
    "environment.color = [0, 0, 0]
    light = [{ type = 'sun', direction = [0, 0, -1], angle = 20, intensity = 3.1416, LINKS }]",
    "environment.color = [0, 0, 0]
    light = [{ type = 'sphere', position = [0, 0, 4], radius = 2, intensity = 50.27, LINKS }]",
    "environment.color = [0, 0, 0]
    light = [{ type = 'point', position = [0, 0, 4], intensity = 50.27, LINKS }]",
];

fn a_light_shines_only_on_what_is_in_its_link(device: &Device) {
    for light in LIGHTS {
        for (link, expected) in [
            ("include = ['hero']", 1.0),
            ("include = ['card']", 1.0),
            ("exclude = ['extra']", 1.0),
            ("include = ['extra']", 0.0),
            ("include = ['card'], exclude = ['hero']", 0.0),
        ] {
            let text = format!(
                "{VIEW}\n{}
                place = [{{ asset = 'card', name = 'extra', position = [5, 0, 0] }}, {{ asset = 'card', name = 'hero' }}]",
                light.replace("LINKS", &format!("light_link = {{ {link} }}"))
            );
            let image = render(device, &shot(&text, &[("card", square(matte(1.0)))]), Mode::Fast);
            assert!((mean(&image).x - expected).abs() < 0.015, "{light} with {link}: {}", mean(&image));
        }
    }
}

fn only_what_is_in_its_link_shadows_a_light(device: &Device) {
    for light in LIGHTS {
        for (link, expected) in [
            ("exclude = ['lid']", 1.0),
            ("include = ['card']", 1.0),
            ("exclude = ['near']", 0.0),
            ("include = ['far']", 0.0),
        ] {
            let text = format!(
                "{VIEW}\n{}
                place = [
                    {{ asset = 'card' }},
                    {{ asset = 'lid', name = 'near', position = [0, 0, 0.5], scale = 100, wind.strength = 0 }},
                    {{ asset = 'lid', name = 'far', position = [0, 0, 1], scale = 100 }},
                ]",
                light.replace("LINKS", &format!("shadow_link = {{ {link} }}"))
            );
            let shot = shot(&text, &[("card", square(matte(1.0))), ("lid", square(matte(0.0)))]);
            for mode in ALL_MODES {
                let found = mean(&render(device, &shot, mode)).x;
                assert!((found - expected).abs() < 0.015, "{light} with {link} in {mode:?}: {found}");
            }
        }
    }
}

fn a_shadow_link_counts_light_once_where_only_some_is_hidden(device: &Device) {
    // The lid hides half of the lamp, and casts no shadow. Scattered rays find only the other half.
    let light = LIGHTS[2].replace("LINKS", "shadow_link.exclude = ['lid']");
    let text = format!(
        "{VIEW}\n{light}\nplace = [{{ asset = 'card' }}, {{ asset = 'lid', position = [5, 0, 1], scale = 5 }}]"
    );
    let mut shot = shot(&text, &[("card", square(matte(1.0))), ("lid", square(matte(0.0)))]);
    for strategy in [STRATEGY_MIS, STRATEGY_LIGHTS, STRATEGY_BSDF] {
        shot.settings.strategy = strategy;
        assert_near(mean(&render(device, &shot, Mode::Fast)).x, 1.0, 0.02);
    }
}

/// The mean of a shot that has the files of `media`.
fn radiance(device: &Device, text: &str, stage: &str) -> f32 {
    let shot = media::read(&format!("{VIEW}\n{text}"), &[("a.usda", stage.as_bytes())]).unwrap();
    mean(&render(device, &shot.scene, Mode::Fast)).x
}

fn a_stages_links_hold_for_meshes_and_volumes(device: &Device) {
    let lit = |attributes: &str, edit: &str| {
        let stage = format!(
            r#"#usda 1.0
            (
                metersPerUnit = 1
            )
            def DistantLight "Sun" {{
                float inputs:intensity = {PI}
                float inputs:angle = 0
                {attributes}
            }}
            def Xform "Set" {{
                def Mesh "Card" {{
                    point3f[] points = [(-1, -1, 0), (1, -1, 0), (0, 1, 0)]
                    int[] faceVertexCounts = [3]
                    int[] faceVertexIndices = [0, 1, 2]
                }}
            }}
            def Volume "Smoke" {{
                double3 xformOp:translate = (0, 0, 3)
                uniform token[] xformOpOrder = ["xformOp:translate"]
                rel field:density = </Smoke/density>
                def OpenVDBAsset "density" {{
                    asset filePath = @thin.vdb@
                }}
            }}"#
        );
        radiance(device, &format!("stage = {{ file = 'a.usda', edit = [{edit}] }}"), &stage)
    };
    let unshadowed = lit("rel collection:shadowLink:excludes = </Smoke>", "");
    assert!(unshadowed > 0.1);
    assert_near(lit("", "") / unshadowed, (-0.5_f32).exp(), 0.015);
    assert_eq!(lit("rel collection:lightLink:excludes = </Set>", ""), 0.0);

    // An edit's link takes the place of the stage's.
    let edit =
        "{ path = '/Sun', light = { light_link.include = ['/Set'], shadow_link.include = ['/Set/Card'] } }";
    assert_near(lit("rel collection:lightLink:excludes = </Set>", edit), unshadowed, 1e-5);
}

on_each_device!(
    a_light_shines_only_on_what_is_in_its_link,
    only_what_is_in_its_link_shadows_a_light,
    a_shadow_link_counts_light_once_where_only_some_is_hidden,
    a_stages_links_hold_for_meshes_and_volumes,
);

#[test]
fn only_an_expression_that_paths_overrule_is_warned_of() {
    let warnings = |line: &str| {
        let stage = format!(
            "#usda 1.0
            def Cube 'Box' {{}}
            def DistantLight 'Sun' {{
                rel collection:lightLink:excludes = </Box>
                {line}
            }}"
        );
        let files = folder(&[("a.usda", stage.as_bytes())]);
        let warnings = Warnings::new(|_| ());
        Scene::open(&files.path().join("a.usda"), &Loader::new(Context::new(warnings.clone()), vec![]))
            .unwrap();
        warnings.all().iter().filter(|warning| warning.to_string().contains("the expression of")).count()
    };
    assert_eq!(warnings(""), 0);
    assert_eq!(warnings("uniform pathExpression collection:lightLink:membershipExpression = '/Box'"), 1);
}

#[test]
fn lights_share_a_link_just_where_their_collections_are_equal() {
    let mut stage =
        "#usda 1.0\ndef Xform 'Set' {\ndef Cube 'A' {}\ndef Cube 'B' {}\n}\ndef Cube 'Set2' {}\n".to_string();
    let excludes = ["</Set>", "</Set>", "[</Set>, </Set2>]", "[</Set2>, </Set>]", "</Set/B>"];
    for (number, paths) in excludes.iter().enumerate() {
        stage +=
            &format!("def SphereLight 'L{number}' {{\nrel collection:lightLink:excludes = {paths}\n}}\n");
    }
    let files = folder(&[("a.usda", stage.as_bytes())]);
    let loader = Loader::new(Context::new(Warnings::new(|_| {})), Vec::new());
    let stage = read_stage(&files.path().join("a.usda"), Default::default(), &loader).unwrap();

    let links = Vec::from_iter(stage.lights.iter().map(|light| light.tags.light_link.clone().unwrap()));
    let lit_by = |light: usize| {
        ["/Set/A", "/Set/B", "/Set2"].map(|name| links[light].test()(Linkable { name, asset: None }))
    };
    assert_eq!(lit_by(0), [false, false, true]);
    assert_eq!(lit_by(2), [false, false, false]);
    assert_eq!(lit_by(4), [true, false, true]);
    assert!(std::sync::Arc::ptr_eq(&links[0], &links[1]));
    assert!(std::sync::Arc::ptr_eq(&links[2], &links[3]));
}

#[test]
fn a_misspelt_link_and_an_odd_group_are_refused() {
    for (keys, cause) in [("light_link.include = ['clod']", "`cloud`"), ("group = 'a.b'", "letters, digits")]
    {
        let text = format!(
            "volume = [{{ file = 'thin.vdb', name = 'cloud' }}]\nlight = [{{ type = 'sun', direction = [0, -1, 0], {keys} }}]"
        );
        let error = media::read(&text, &[]).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
#[ignore = "needs usd-core"]
fn links_have_the_members_that_openusd_gives_them_on_generated_stages() {
    let folder = folder(&[]);
    run_oracle("usd_links.py", [folder.path()]);
    let json = std::fs::read(folder.path().join("expected.json")).unwrap();
    let stages: BTreeMap<String, BTreeMap<String, [bool; 2]>> = serde_json::from_slice(&json).unwrap();
    assert!(stages.len() >= 100);

    let loader = Loader::new(Context::new(Warnings::new(|_| {})), Vec::new());
    for (file, expected) in stages {
        let stage = read_stage(&folder.path().join(&file), Default::default(), &loader).unwrap();
        let tags = &stage.lights[0].tags;
        let membership = |name: &str| {
            [&tags.light_link, &tags.shadow_link]
                .map(|link| link.as_ref().is_none_or(|link| link.test()(Linkable { name, asset: None })))
        };
        let found = BTreeMap::from_iter(
            stage.copies.iter().map(|copy| (copy.path.to_string(), membership(&copy.path))),
        );
        assert_eq!(found, expected, "{file}");
    }
}
