//! UsdRender's settings.

use super::prim::Prim;
use super::{error_text, value};
use crate::import::Ignored;
use crate::import::stage::Stage;
use openusd::sdf;

/// Lets the stage's RenderSettings prim, if it names one, choose the picture's size and the camera.
pub fn apply_settings(pseudo_root: &Prim, converted: &mut Stage, _: &mut Ignored) -> Result<(), String> {
    let path = value::tokens(pseudo_root.stage_metadata("renderSettingsPrimPath")?).pop().unwrap_or_default();
    if path.is_empty() {
        return Ok(());
    }
    let settings = pseudo_root.prim_at(&sdf::Path::new(&path).map_err(error_text)?);
    converted.product.size = settings.array("resolution", 0.0, |[x, y]| [x as u32, y as u32])?.pop();

    // The sort is stable, so it only brings the chosen camera to the front.
    let chosen_camera = settings.targets("camera")?.pop().unwrap_or_default();
    converted.cameras.sort_by_key(|camera| camera.path != chosen_camera.as_str());
    Ok(())
}
