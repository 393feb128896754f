//! A Material's displacement, from a UsdPreviewSurface or from one of MaterialX's `displacement` nodes.

use super::Look;
use super::input::Input;
use super::network::NetworkReader;
use super::primvar::{POINTS, primvar_of_name};
use crate::asset::{self, Pattern};
use crate::import::usd::prim::Prim;
use glam::Vec3;

pub const UNIVERSAL_DISPLACEMENT: &str = "outputs:displacement";
pub const MATERIALX_DISPLACEMENT: &str = "outputs:mtlx:displacement";

/// What a shader displaces by. `None` if it is of a kind that is not read.
fn input_of(id: &str) -> Option<asset::Input> {
    match id {
        "ND_displacement_float" => Some(asset::Input::DisplacementHeight),
        "ND_displacement_vector3" => Some(asset::Input::DisplacementVector),
        _ => id.contains("UsdPreviewSurface").then_some(asset::Input::DisplacementHeight),
    }
}

/// Gives a look its Material's displacement, or else its `surface` shader's own. That is in the prim's own units.
pub fn read(
    look: &mut Look,
    material: &Prim,
    surface: &Prim,
    network: &mut NetworkReader,
) -> Result<(), String> {
    let of_output = |name| Input::resolve(material, name).map(|input| input.source);
    let source = of_output(MATERIALX_DISPLACEMENT)?.or(of_output(UNIVERSAL_DISPLACEMENT)?);
    let shader = source.as_ref().map_or(surface, |source| &source.prim);
    let Some(input) = input_of(&shader.token("info:id")?) else {
        if source.is_some() {
            network.ignored.leave_out("displacement");
        }
        return Ok(());
    };

    network.is_for_normal = false;
    let mut amount = network.input(shader, "displacement", 0.0.into())?;
    if input == asset::Input::DisplacementHeight {
        amount = amount.channel(0);
    }
    amount = amount * network.input(shader, "scale", 1.0.into())?;
    if amount.constant().is_none_or(|amount| amount.truncate() != Vec3::ZERO) {
        look.set(input, amount);
        look.set(asset::Input::DisplacementSpace, primvar_of_name(POINTS, Pattern::rest_position()));
    }
    Ok(())
}
