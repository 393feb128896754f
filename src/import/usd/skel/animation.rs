//! UsdSkel's SkelAnimation: the joints' transforms and the blend shapes' weights over time.

use super::skeleton::{Skeleton, node_of_joint};
use crate::asset::{Channel, Clip, Interpolation, Property, Rig};
use crate::error::ensure;
use crate::import::blend_shape::Curve;
use crate::import::stage::TimeSamples;
use crate::import::usd::prim::Prim;
use crate::import::usd::value::{to_f32, to_unit_quat, to_vector};
use glam::{Vec3, Vec4};

/// Gives a skeleton's rig the clip that plays an animation's joints. Joints that the skeleton lacks are skipped.
pub fn add_clip(rig: &mut Rig, animation: &Prim, skeleton: &Skeleton) -> Result<(), String> {
    let joint_paths = animation.tokens("joints")?;
    let vector_key = |xyz: [f64; 3]| to_vector::<3, Vec3>(xyz).extend(0.0);
    let rotation_key = |wxyz: [f64; 4]| Vec4::from(to_unit_quat(wxyz).as_quat());
    let attributes = [
        (Property::Translation, animation.array_samples("translations", vector_key)?),
        (Property::Rotation, animation.array_samples("rotations", rotation_key)?),
        (Property::Scale, animation.array_samples("scales", vector_key)?),
    ];

    let mut channels = Vec::new();
    for (property, samples) in attributes {
        if samples.values.iter().all(Vec::is_empty) {
            continue;
        }
        ensure!(
            samples.values.iter().all(|sample| sample.len() == joint_paths.len()),
            "its {property:?} keys are not one for each of its {} joints",
            joint_paths.len()
        );
        for (index, path) in joint_paths.iter().enumerate() {
            let Some(node) = skeleton.joint_index(path).map(node_of_joint) else { continue };
            // An animation replaces the rest transform, so a matrix that was kept for that must not apply as well.
            rig.nodes[node as usize].matrix = None;
            channels.push(channel(node, property, &samples, index));
        }
    }
    rig.clips.push(Clip {
        name: animation.name().into(),
        duration: animation.timeline().duration(),
        channels,
    });
    Ok(())
}

/// The channel that plays the element at `index` of each sample.
fn channel(node: u32, property: Property, samples: &TimeSamples<Vec<Vec4>>, index: usize) -> Channel {
    let values = samples.values.iter().map(|sample| sample[index]).collect();
    let keys = TimeSamples::new(samples.times.clone(), values);
    let times = keys.times.into_iter().map(|time| time as f32).collect();
    Channel { node, property, interpolation: Interpolation::Linear, times, values: keys.values }
}

/// The weights that an animation gives to blend shapes.
pub struct BlendShapeWeights {
    names: Vec<String>,
    /// Each sample has a weight for each name.
    samples: TimeSamples<Vec<f32>>,
}

impl BlendShapeWeights {
    /// The weights of a skeleton that has no animation.
    pub fn none() -> Self {
        Self { names: Vec::new(), samples: TimeSamples::constant(Vec::new()) }
    }

    pub fn read(animation: &Prim) -> Result<Self, String> {
        let names = animation.tokens("blendShapes")?;
        let samples = animation.array_samples("blendShapeWeights", to_f32)?;
        Ok(Self { names, samples })
    }

    /// The times and weights of the shape that has this name. There are none if the animation does not list it.
    pub fn curve(&self, shape_name: &str) -> Curve {
        let Some(index) = self.names.iter().position(|name| name == shape_name) else { return Curve::new() };
        let samples = self.samples.times.iter().zip(&self.samples.values);
        samples.filter_map(|(&time, weights)| Some((time as f32, *weights.get(index)?))).collect()
    }
}
