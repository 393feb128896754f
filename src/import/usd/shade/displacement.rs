//! A material's displacement by a height, which tilts its normals and moves nothing.

use super::Look;
use super::input::Input;
use super::network::NetworkReader;
use super::primvar::{POINTS, primvar_of_name};
use crate::asset::{self, Pattern};
use crate::import::usd::prim::Prim;

pub const UNIVERSAL_DISPLACEMENT: &str = "outputs:displacement";
pub const MATERIALX_DISPLACEMENT: &str = "outputs:mtlx:displacement";

/// The height that one shader gives, in the prim's own units. `None` if it is of a kind that is not read.
fn height_of(shader: &Prim, network: &mut NetworkReader) -> Result<Option<Pattern>, String> {
    let id = shader.token("info:id")?;
    if !id.contains("UsdPreviewSurface") && id != "ND_displacement_float" {
        return Ok(None);
    }
    network.is_for_normal = false;
    let height = network.input(shader, "displacement", 0.0.into())?.channel(0);
    Ok(Some(height * network.input(shader, "scale", 1.0.into())?))
}

/// Gives a look the bumps of its Material's displacement, or else of its `surface` shader's own.
pub fn add_as_bump(
    look: &mut Look,
    material: &Prim,
    surface: &Prim,
    network: &mut NetworkReader,
) -> Result<(), String> {
    let of_output = |name| Input::resolve(material, name).map(|input| input.source);
    let height = match of_output(MATERIALX_DISPLACEMENT)?.or(of_output(UNIVERSAL_DISPLACEMENT)?) {
        Some(source) => height_of(&source.prim, network)?,
        None => height_of(surface, network)?.or(Some(0.0.into())),
    };
    if height == Some(0.0.into()) {
        return Ok(());
    }
    let Some(height) = height.filter(|height| height.constant().is_none()) else {
        network.ignored.leave_out("displacement");
        return Ok(());
    };
    network.ignored.approximate("displacement, which is drawn as bump");

    let bumped = height.bumped_normal(&primvar_of_name(POINTS, Pattern::rest_position()));
    let has_coat = look.input(asset::Input::Clearcoat).is_some_and(|weight| *weight != 0.0.into());
    for input in [asset::Input::Normal].into_iter().chain(has_coat.then_some(asset::Input::ClearcoatNormal)) {
        let normal = look.input(input).map_or(bumped.clone(), |normal| normal.with_slopes_of(&bumped));
        look.set(input, normal);
    }
    Ok(())
}
