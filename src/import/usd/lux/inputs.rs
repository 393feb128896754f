//! Reads a light's inputs over a stage's frames.

use crate::import::stage::LuxInputs;
use crate::import::usd::prim::Prim;
use crate::import::usd::value;
use glam::DVec3;

/// An input's name, and the field that holds it.
type Input<T> = (&'static str, fn(&mut LuxInputs) -> &mut T);

const NUMBERS: [Input<f64>; 17] = [
    ("intensity", |inputs| &mut inputs.intensity),
    ("exposure", |inputs| &mut inputs.exposure),
    ("colorTemperature", |inputs| &mut inputs.color_temperature),
    ("diffuse", |inputs| &mut inputs.diffuse),
    ("specular", |inputs| &mut inputs.specular),
    ("radius", |inputs| &mut inputs.radius),
    ("width", |inputs| &mut inputs.width),
    ("height", |inputs| &mut inputs.height),
    ("length", |inputs| &mut inputs.length),
    ("angle", |inputs| &mut inputs.angle),
    ("shaping:cone:angle", |inputs| &mut inputs.cone_angle),
    ("shaping:cone:softness", |inputs| &mut inputs.cone_softness),
    ("shaping:focus", |inputs| &mut inputs.focus),
    ("shaping:ies:angleScale", |inputs| &mut inputs.ies_angle_scale),
    ("shadow:distance", |inputs| &mut inputs.shadow_distance),
    ("shadow:falloff", |inputs| &mut inputs.shadow_falloff),
    ("shadow:falloffGamma", |inputs| &mut inputs.shadow_falloff_gamma),
];

const COLORS: [Input<DVec3>; 3] = [
    ("color", |inputs| &mut inputs.color),
    ("shaping:focusTint", |inputs| &mut inputs.focus_tint),
    ("shadow:color", |inputs| &mut inputs.shadow_color),
];

const FLAGS: [Input<bool>; 4] = [
    ("enableColorTemperature", |inputs| &mut inputs.enable_color_temperature),
    ("normalize", |inputs| &mut inputs.normalize),
    ("shaping:ies:normalize", |inputs| &mut inputs.ies_normalize),
    ("shadow:enable", |inputs| &mut inputs.shadow_enable),
];

/// Whether `read_inputs` reads the input that has this name.
pub fn is_read(name: &str) -> bool {
    let mut names = NUMBERS
        .iter()
        .map(|input| input.0)
        .chain(COLORS.map(|input| input.0))
        .chain(FLAGS.map(|input| input.0));
    names.any(|known| known == name)
}

/// The name of the attribute that holds an input. Lights from before 2021 have no `inputs:` in their names.
pub fn input_attribute(prim: &Prim, name: &str) -> Result<String, String> {
    let modern_name = format!("inputs:{name}");
    let is_legacy = !prim.has_value(&modern_name)? && prim.has_value(name)?;
    Ok(if is_legacy { name.into() } else { modern_name })
}

/// A light's inputs at each frame, or once for all frames if none of them varies.
pub fn read_inputs(prim: &Prim, fallbacks: LuxInputs) -> Result<Vec<LuxInputs>, String> {
    let mut frames = vec![fallbacks];
    for input in NUMBERS {
        read_input(prim, input, &mut frames, |name, time, fallback| prim.number(name, time, fallback))?;
    }
    for input in COLORS {
        read_input(prim, input, &mut frames, |name, time, fallback| {
            Ok(prim.array(name, time, DVec3::from_array)?.pop().unwrap_or(fallback))
        })?;
    }
    for input in FLAGS {
        read_input(prim, input, &mut frames, |name, time, fallback| {
            Ok(prim.array(name, time, value::to_f64)?.pop().map_or(fallback, |flag| flag != 0.0))
        })?;
    }
    Ok(frames)
}

/// Replaces one input's fallback in every frame. `value_at` takes an attribute's name, a time and that fallback.
fn read_input<T: Copy>(
    prim: &Prim,
    (name, field): Input<T>,
    frames: &mut Vec<LuxInputs>,
    value_at: impl Fn(&str, f64, T) -> Result<T, String>,
) -> Result<(), String> {
    let attribute = input_attribute(prim, name)?;
    let fallback = *field(&mut frames[0]);
    if prim.any_time_varying(&[&attribute])? {
        frames.resize(prim.timeline().frames, frames[0]);
        for (inputs, time) in frames.iter_mut().zip(prim.timeline().times()) {
            *field(inputs) = value_at(&attribute, time, fallback)?;
        }
    } else {
        let value = value_at(&attribute, 0.0, fallback)?;
        frames.iter_mut().for_each(|inputs| *field(inputs) = value);
    }
    Ok(())
}
