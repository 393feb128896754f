//! A stage's cameras, and its render settings.

mod edits;
mod pictures;
mod products;

use super::fixtures::folder;
use crate::context::{Context, Warnings};
use crate::loader::Loader;
use crate::scene::Scene;
use std::sync::{Arc, Mutex};

/// The attributes of a 50 mm lens on a film of 36 by 24 mm, in a stage that is in metres.
const FULL_FRAME: &str = "float focalLength = 0.5
    float horizontalAperture = 0.36
    float verticalAperture = 0.24";

/// A card that faces +Z, and spans these ranges of X and Y at this Z.
fn card(name: &str, [left, right]: [f32; 2], [bottom, top]: [f32; 2], z: f32) -> String {
    format!(
        r#"def Mesh "{name}" {{
            int[] faceVertexCounts = [4]
            int[] faceVertexIndices = [0, 1, 2, 3]
            point3f[] points = [({left}, {bottom}, {z}), ({right}, {bottom}, {z}), ({right}, {top}, {z}), ({left}, {top}, {z})]
            uniform token subdivisionScheme = "none"
        }}
        "#
    )
}

/// The shot's keys that make the cards emit, and turn every other light off.
const EMITTING_CARDS: &str = "environment.intensity = 0
    stage.lights = false
    [[stage.edit]]
    path = '/*'
    materials.'*' = { emission = [1, 1, 1], base_color = [0, 0, 0] }";

/// Reads a shot of these keys and this stage, with its warnings.
fn read_with_warnings(usd: &str, keys: &str) -> Result<(Scene, String), String> {
    let shot = format!("stage.file = 'a.usda'\n{keys}");
    let usd = format!("#usda 1.0\n{usd}\n{}", card("Afar", [900.0, 901.0], [0.0, 1.0], 900.0));
    let folder = folder(&[("shot.toml", shot.as_bytes()), ("a.usda", usd.as_bytes())]);

    let warnings = Arc::new(Mutex::new(String::new()));
    let heard = Arc::clone(&warnings);
    let context = Context::new(Warnings::new(move |text| *heard.lock().unwrap() += text));
    let scene = Scene::read(&folder.path().join("shot.toml"), None, &[], &Loader::new(context, vec![]));
    let warnings = warnings.lock().unwrap().clone();
    scene.map(|scene| (scene, warnings)).map_err(|error| error.to_string())
}

#[track_caller]
fn read(usd: &str, keys: &str) -> Scene {
    read_with_warnings(usd, keys).unwrap().0
}

/// A stage with the camera `/Main`, and with `/Render/Settings` for it.
fn with_settings(camera: &str, settings: &str) -> String {
    format!(
        r#"(renderSettingsPrimPath = "/Render/Settings"
            startTimeCode = 1
            endTimeCode = 3)
        def Camera "Main" {{
            {camera}
        }}
        def Scope "Render" {{
            def RenderSettings "Settings" {{
                rel camera = </Main>
                {settings}
            }}
        }}
        "#
    )
}
