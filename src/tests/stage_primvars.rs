//! A stage's `tetrace:` primvars give its copies what an edit's keys would.

use super::fixtures::folder;
use crate::context::{Context, Warnings};
use crate::loader::Loader;
use crate::scene::{Mode, Scene, Wind};

/// The scene of a stage under a shot with these further lines, and its warnings.
fn read(stage: &str, shot: &str) -> (crate::error::Result<Scene>, String) {
    let stage = format!("#usda 1.0\n{stage}");
    let shot = format!("stage.file = 'a.usda'\n{shot}");
    let files = folder(&[("shot.toml", shot.as_bytes()), ("a.usda", stage.as_bytes())]);
    let warnings = Warnings::new(|_| ());
    let scene =
        Scene::open(&files.path().join("shot.toml"), &Loader::new(Context::new(warnings.clone()), vec![]));
    (scene, String::from_iter(warnings.all().iter().map(|warning| format!("{warning}\n"))))
}

const FIELD: &str = "
    class Xform 'Bush' {
        def Cube 'leaves' {
            float primvars:tetrace:wind:frequency = 3
        }
    }
    def Xform 'Field' {
        float[] primvars:tetrace:wind:strength = [0.25]
        def Sphere 'inherits' {
            token primvars:tetrace:mode = 'strict'
        }
        def Cone 'still' {
            int primvars:tetrace:wind = 0
            bool primvars:tetrace:holdout = true
        }
        def Xform 'instance' (instanceable = true; references = </Bush>) {
            float primvars:tetrace:wind:strength = 0.5
            float primvars:tetrace:wind:frequency = 9
        }
        def PointInstancer 'rows' {
            rel prototypes = </Field/rows/kinds/tall>
            int[] protoIndices = [0, 0]
            point3f[] positions = [(16, 0, 0), (32, 0, 0)]
            def Scope 'kinds' {
                float primvars:tetrace:wind:strength = 0.75
                def Cylinder 'tall' {
                    double primvars:tetrace:tolerance = 0.01
                }
            }
        }
    }";

/// Each copy's strength, frequency and delay of gusts.
fn winds(scene: &Scene) -> Vec<(String, Option<[f64; 3]>)> {
    let numbers = |wind: crate::scene::SimpleWind| [wind.strength, wind.frequency, wind.gust_delay];
    let mut winds =
        Vec::from_iter(scene.copies.iter().map(|copy| (copy.matte_name(), copy.simple_wind().map(numbers))));
    winds.sort_by(|a, b| a.0.cmp(&b.0));
    winds
}

#[test]
fn primvars_are_inherited_and_the_nearest_wins() {
    let shot = "stage.edit = [{ path = '/Field', plants = 'separate' }]";
    let (scene, warnings) = read(FIELD, shot);
    let scene = scene.unwrap();
    let expected = [
        ("/Field/inherits", Some([0.25, 0.5, 0.0])),
        ("/Field/instance", Some([0.5, 3.0, 0.0])),
        ("/Field/rows/0", Some([0.75, 0.5, 2.0])),
        ("/Field/rows/1", Some([0.75, 0.5, 4.0])),
        ("/Field/still", None),
    ];
    assert_eq!(winds(&scene), expected.map(|(name, wind)| (name.to_owned(), wind)));
    assert!(!warnings.contains("tetrace:"), "{warnings}");

    let copy = |name: &str| scene.copies.iter().find(|copy| copy.matte_name() == name).unwrap();
    assert_eq!(scene.models[copy("/Field/inherits").model].mode, Some(Mode::Strict));
    assert_eq!(scene.models[copy("/Field/rows/0").model].recipe.tolerance, Some(0.01));
    let is_holdout = |name: &str| copy(name).flags & crate::layout::COPY_HOLDOUT != 0;
    assert!(is_holdout("/Field/still") && !is_holdout("/Field/inherits"));
}

#[test]
fn an_edit_wins_over_a_primvar() {
    let shot = "stage.edit = [{ path = '/Field', wind = false }, { path = '/Field/still', wind.speed = 4 }]";
    let scene = read(FIELD, shot).0.unwrap();
    for copy in scene.copies.iter() {
        let is_edited = copy.matte_name() == "/Field/still";
        assert!(if is_edited {
            matches!(copy.wind, Some(Wind::Physical { .. }))
        } else {
            copy.wind.is_none()
        });
    }
}

#[test]
fn what_is_not_read_of_them_is_named() {
    let cases = [
        ("float primvars:tetrace:wnd = 1", "`primvars:tetrace:wnd`; did you mean `wind`"),
        ("float[] primvars:tetrace:seed = [1] (interpolation = 'vertex')", "which is not constant"),
        (
            "float primvars:tetrace:wind:speed.timeSamples = { 1: 2, 5: 9 }",
            "the animation of `primvars:tetrace:wind:speed`",
        ),
    ];
    for (line, words) in cases {
        let (scene, warnings) = read(&format!("def Cube 'a' {{\n{line}\n}}"), "");
        assert!(scene.is_ok() && warnings.contains(words), "{line}: {warnings}");
    }
    let settings =
        "def Cube 'a' {}\ndef 'Render' {\ndef RenderSettings 's' {\nint tetrace:render:spp = 2\n}\n}";
    assert!(read(settings, "").1.contains("only the Hydra delegate reads"));

    let message =
        read("def Cube 'a' {\nfloat primvars:tetrace:wind:sped = 1\n}", "").0.err().unwrap().to_string();
    assert!(message.contains("/a: its `tetrace:` primvars: unknown key `sped`"), "{message}");
}

#[test]
fn an_edits_values_are_checked_before_what_it_selects() {
    let error = |keys: &str| {
        let shot = format!("stage.edit = [{{ path = '/absent', {keys} }}]");
        read("def Cube 'a' {}", &shot).0.err().unwrap().to_string()
    };
    assert!(error("seed = 1").contains("no copy is at or under it"));
    assert!(!error("holdout = true, shadow_catcher = true").contains("no copy is at or under it"));
}
