//! UsdSkel's SkelAnimation: the joints' transforms and the blend shapes' weights over time.

use super::skeleton::{Skeleton, node_of_joint};
use crate::asset::{Channel, Interpolation, Node, Property};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::blend_shape::Curve;
use crate::import::stage::TimeSamples;
use crate::import::usd::prim::Prim;
use crate::import::usd::value::{to_f32, to_vector};
use glam::{Vec3, Vec4, Vec4Swizzles};
use std::hash::Hash;
use xxhash_rust::xxh3::Xxh3;

/// The attributes that may have samples.
pub const SAMPLED_ATTRIBUTES: [&str; 4] = ["translations", "rotations", "scales", "blendShapeWeights"];
/// The attributes that say what the elements of those are for.
pub const NAMING_ATTRIBUTES: [&str; 2] = ["joints", "blendShapes"];

/// A joint needs no channel for a value that is always this near to its rest's, as a fraction of that.
const REST_TOLERANCE: f32 = 1e-6;

/// Gives the times of those samples of an attribute that are to be read.
pub type ChooseTimes<'a> = &'a dyn Fn(&str) -> Result<Vec<f64>, String>;

/// Some of an animation's samples. Each has an element for each of the animation's joints, or else there is one empty one.
pub struct Animation {
    /// The node of each of its joints, unless the skeleton lacks that.
    pub nodes: Vec<Option<u32>>,
    pub translations: TimeSamples<Vec<Vec4>>,
    pub rotations: TimeSamples<Vec<Vec4>>,
    pub scales: TimeSamples<Vec<Vec4>>,
    pub blend_shape_weights: BlendShapeWeights,
}

/// An attribute's chosen samples or, if it has none, its default value. Blocked samples are skipped.
fn read_samples<const N: usize, T: PartialEq>(
    prim: &Prim,
    name: &str,
    choose_times: ChooseTimes,
    to_element: impl Fn([f64; N]) -> T,
    ignored: &mut Ignored,
) -> Result<TimeSamples<Vec<T>>, String> {
    let mut chosen = choose_times(name)?;
    if chosen.is_empty() {
        chosen.push(0.0);
    }
    let mut times = Vec::with_capacity(chosen.len());
    let mut values = Vec::with_capacity(chosen.len());
    for &time in &chosen {
        let elements = prim.array(name, time, &to_element)?;
        if !elements.is_empty() {
            times.push(time);
            values.push(elements);
        }
    }
    if values.is_empty() {
        return Ok(TimeSamples::constant(Vec::new()));
    }
    if times.len() < chosen.len() {
        ignored.approximate("an animation's blocked samples, through which it keeps its nearest poses");
    }
    Ok(TimeSamples::new(times, values))
}

impl Animation {
    pub fn read(
        prim: &Prim,
        skeleton: &Skeleton,
        choose_times: ChooseTimes,
        ignored: &mut Ignored,
    ) -> Result<Self, String> {
        let vector_key = |xyz: [f64; 3]| to_vector::<3, Vec3>(xyz).extend(0.0);
        let rotation_key = |wxyz: [f64; 4]| to_vector::<4, Vec4>(wxyz).yzwx().normalize_or(Vec4::W);
        let node_of = |path: &String| skeleton.joint_index(path).map(node_of_joint);
        let animation = Self {
            nodes: prim.tokens("joints")?.iter().map(node_of).collect(),
            translations: read_samples(prim, "translations", choose_times, vector_key, ignored)?,
            rotations: read_samples(prim, "rotations", choose_times, rotation_key, ignored)?,
            scales: read_samples(prim, "scales", choose_times, vector_key, ignored)?,
            blend_shape_weights: BlendShapeWeights {
                names: prim.tokens("blendShapes")?,
                samples: read_samples(prim, "blendShapeWeights", choose_times, to_f32, ignored)?,
            },
        };
        let joint_count = animation.nodes.len();
        for (property, samples) in animation.properties() {
            ensure!(
                samples.values.iter().all(|sample| sample.len() == joint_count),
                "its {property:?} keys are not one for each of its {joint_count} joints"
            );
        }
        Ok(animation)
    }

    /// The properties of its joints that have values.
    fn properties(&self) -> impl Iterator<Item = (Property, &TimeSamples<Vec<Vec4>>)> {
        let all = [
            (Property::Translation, &self.translations),
            (Property::Rotation, &self.rotations),
            (Property::Scale, &self.scales),
        ];
        all.into_iter().filter(|(_, samples)| !samples.values[0].is_empty())
    }

    /// The nodes whose rest transforms it replaces.
    pub fn posed_nodes(&self) -> impl Iterator<Item = u32> {
        let has_values = self.properties().next().is_some();
        self.nodes.iter().flatten().copied().filter(move |_| has_values)
    }

    /// The times of each attribute that varies.
    pub fn varying_times(&self) -> impl Iterator<Item = &[f64]> {
        let of_joints = self.properties().map(|(_, samples)| &samples.times[..]);
        of_joints.chain([&self.blend_shape_weights.samples.times[..]]).filter(|times| times.len() > 1)
    }

    /// A hash of all that it holds.
    pub fn digest(&self) -> u128 {
        fn hash_samples<T: bytemuck::Pod>(samples: &TimeSamples<Vec<T>>, hasher: &mut Xxh3) {
            bytemuck::cast_slice::<_, u8>(&samples.times).hash(hasher);
            samples.values.iter().for_each(|sample| bytemuck::cast_slice::<_, u8>(sample).hash(hasher));
        }
        let hasher = &mut Xxh3::new();
        (&self.nodes, &self.blend_shape_weights.names).hash(hasher);
        for samples in [&self.translations, &self.rotations, &self.scales] {
            hash_samples(samples, hasher);
        }
        hash_samples(&self.blend_shape_weights.samples, hasher);
        hasher.digest128()
    }

    /// The channels that play its joints on these nodes, in a clip that starts at `start` on the stage.
    pub fn channels(&self, nodes: &[Node], start: f64) -> Vec<Channel> {
        let mut channels = Vec::new();
        for (property, samples) in self.properties() {
            let times = Vec::from_iter(samples.times.iter().map(|time| (time - start) as f32));
            for (index, node) in self.nodes.iter().enumerate() {
                let &Some(node) = node else { continue };
                let first = samples.values[0][index];
                let varies = samples.values.iter().any(|sample| sample[index] != first);
                if !varies && is_at_rest(&nodes[node as usize], property, first) {
                    continue;
                }
                let key_count = if varies { times.len() } else { 1 };
                channels.push(Channel {
                    node,
                    property,
                    interpolation: Interpolation::Linear,
                    times: times[..key_count].to_vec(),
                    values: samples.values[..key_count].iter().map(|sample| sample[index]).collect(),
                });
            }
        }
        channels.shrink_to_fit();
        channels
    }
}

fn is_at_rest(node: &Node, property: Property, value: Vec4) -> bool {
    let at_rest = match property {
        Property::Translation => node.translation.as_vec3().extend(0.0),
        Property::Rotation => node.rotation.as_quat().into(),
        _ => node.scale.as_vec3().extend(0.0),
    };
    value.distance(at_rest) <= REST_TOLERANCE * at_rest.length()
}

/// The weights that an animation gives to blend shapes.
pub struct BlendShapeWeights {
    names: Vec<String>,
    /// Each sample has a weight for each name.
    samples: TimeSamples<Vec<f32>>,
}

impl BlendShapeWeights {
    /// The same weights, in a clip that starts at `start` on the stage.
    pub fn in_clip(mut self, start: f64) -> Self {
        self.samples.times.iter_mut().for_each(|time| *time -= start);
        self
    }

    /// The times and weights of the shape that has this name. There are none if the animation does not list it.
    pub fn curve(&self, shape_name: &str) -> Curve {
        let Some(index) = self.names.iter().position(|name| name == shape_name) else { return Curve::new() };
        let samples = self.samples.times.iter().zip(&self.samples.values);
        let mut curve: Curve =
            samples.filter_map(|(&time, weights)| Some((time as f32, *weights.get(index)?))).collect();
        if curve.windows(2).all(|pair| pair[0].1 == pair[1].1) {
            curve.truncate(1);
        }
        curve
    }
}
