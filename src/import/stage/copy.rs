//! The copies that a stage places, and how their primvars are folded into their models where that is possible or needed.

use super::builder::digest;
use super::{Nesting, ShotKeys, Timeline};
use crate::asset::{AnimatedTransform, Asset, CopyPrimvars, Keys, Material, Pattern, Playback};
use crate::error::ensure;
use glam::Vec4;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

/// The most triangles that a stage may gain, as one asset, by having a model for each value of its copies' primvars.
const MAX_REPEATED_TRIANGLES: usize = 1 << 25;

/// A copy of one of a stage's models.
#[derive(Clone)]
pub struct StageCopy {
    /// Its model's index in `Stage::models`.
    pub model: usize,
    /// The model's clip that it plays.
    pub clip: Option<usize>,
    /// The path of the object that placed it.
    pub path: Arc<str>,
    /// Its id in the PointInstancer that placed it, if one did.
    pub number: Option<i64>,
    /// The path of the prototype or the object that it is a copy of.
    pub source: Arc<str>,
    /// A hash of its ids in nested PointInstancers, which tells it from other copies with its path and number.
    pub nested_id_hash: u64,
    pub nesting: Nesting,
    pub transform: AnimatedTransform,
    pub primvars: CopyPrimvars,
    pub keys: ShotKeys,
    pub playback: Option<Arc<Playback>>,
    /// If a skeleton deforms it. It then has no model and no clip until the traversal is over.
    pub agent: Option<Agent>,
}

/// One use of a skeleton and its meshes. The indices are into lists that the stage's reader keeps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Agent {
    pub body: u32,
    pub animation: AgentAnimation,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum AgentAnimation {
    None,
    Listed(u32),
    /// It is in a prototype, and each instance of that will give it one.
    OfInstance,
}

impl StageCopy {
    /// A copy of the first model that plays nothing, for the object at `path`.
    pub fn new(path: Arc<str>, transform: AnimatedTransform) -> Self {
        Self {
            model: 0,
            clip: None,
            source: path.clone(),
            path,
            number: None,
            nested_id_hash: 0,
            nesting: Nesting::default(),
            transform,
            primvars: CopyPrimvars::default(),
            keys: ShotKeys::default(),
            playback: None,
            agent: None,
        }
    }
}

#[cfg(test)]
impl StageCopy {
    /// Its base colour at a corner of a triangle of one of its model's meshes. `None` if a texture feeds that.
    pub fn base_color(
        &self,
        asset: &Asset,
        mesh: &crate::asset::Mesh,
        triangle: usize,
        corner: usize,
        time: f64,
    ) -> Option<glam::Vec3> {
        use crate::asset::{Input, Map, Operation, flip_v};
        let material = &asset.materials[mesh.materials[triangle] as usize];
        let vertex = mesh.triangles[triangle][corner] as usize;
        let white = Pattern::from(Vec4::ONE);
        let pattern = material.pattern(Input::BaseColor).unwrap_or(&white);
        if material.textures.iter().any(|&(map, _)| map == Map::BaseColor)
            || pattern.lookups().next().is_some()
        {
            return None;
        }
        let of_pattern = pattern.evaluate(&|operation, operands| match operation {
            Operation::Keys(keys) => keys.at(time),
            Operation::VertexPrimvar(index) => mesh.primvars[*index as usize][vertex],
            Operation::CopyPrimvar(name) => self.primvars.value(name, time.into()).unwrap_or(operands[0]),
            _ => flip_v(mesh.uvs[vertex]).extend(0.0).extend(1.0),
        });
        let decode = |color: &[u16; 4]| Vec4::from_array(color.map(|channel| f32::from(channel) / 65_535.0));
        let of_vertex = mesh.colors.get(vertex).map_or(Vec4::ONE, decode);
        Some((material.base_color * of_pattern.max(Vec4::ZERO) * of_vertex).truncate())
    }
}

/// One of a copy's primvars over a stage's frames, unless it never has a value. It is zero in a frame that has none.
pub fn primvar_pattern(primvars: &CopyPrimvars, name: &str, timeline: Timeline) -> Option<Pattern> {
    let times = timeline.sample_times(primvars.is_animated(name));
    let values: Vec<Option<Vec4>> = times.map(|time| primvars.value(name, time.into())).collect();
    values.iter().flatten().next()?;
    Some(
        Keys { fps: timeline.fps, values: values.into_iter().map(Option::unwrap_or_default).collect() }
            .into(),
    )
}

/// What the copies of a model so far have for one primvar.
#[derive(Clone, Copy, PartialEq)]
enum Agreement {
    NoCopies,
    /// All have this value at all times, or all lack the primvar.
    Same(Option<Vec4>),
    Different,
}

/// Puts each primvar that all copies of a model agree on into its materials, where it costs nothing to render.
pub(super) fn fold_shared_primvars(models: &mut [(String, Asset)], copies: &mut [StageCopy]) {
    let unseen = |(_, asset): &(String, Asset)| {
        let names = asset.materials.iter().flat_map(Material::copy_primvars);
        names.map(|name| (name.clone(), Agreement::NoCopies)).collect()
    };
    let mut agreements: Vec<BTreeMap<Arc<str>, Agreement>> = models.iter().map(unseen).collect();
    for copy in copies.iter() {
        for (name, agreement) in &mut agreements[copy.model] {
            if *agreement != Agreement::Different {
                let own = Agreement::Same(copy.primvars.value(name, 0.0.into()));
                let agrees =
                    [Agreement::NoCopies, own].contains(agreement) && !copy.primvars.is_animated(name);
                *agreement = if agrees { own } else { Agreement::Different };
            }
        }
    }

    for ((_, asset), agreements) in models.iter_mut().zip(&agreements) {
        for material in &mut asset.materials {
            material.replace_primvars(&mut |name, fallback| match agreements[name] {
                Agreement::Same(value) => Some(value.map_or_else(|| fallback.clone(), Pattern::from)),
                _ => None,
            });
        }
    }
    for copy in copies {
        if agreements[copy.model].values().all(|agreement| *agreement != Agreement::Different) {
            copy.primvars = CopyPrimvars::default();
        }
    }
}

/// Leaves no primvars on the copies, by repeating a model for each set of values. That is needed before they are merged.
pub(super) fn fold_all_primvars(
    models: &mut Vec<(String, Asset)>,
    copies: &mut [StageCopy],
    timeline: Timeline,
) -> Result<(), String> {
    let originals = std::mem::take(models);
    let names_of = |(_, asset): &(String, Asset)| {
        asset.materials.iter().flat_map(Material::copy_primvars).cloned().collect()
    };
    let names: Vec<Vec<Arc<str>>> = originals.iter().map(names_of).collect();
    let mut indices = HashMap::new();
    let mut repeated_triangles = 0;
    for copy in copies {
        let value_of = |name: &Arc<str>| (name.clone(), primvar_pattern(&copy.primvars, name, timeline));
        let values: BTreeMap<Arc<str>, Option<Pattern>> = names[copy.model].iter().map(value_of).collect();
        let index = *indices.entry((copy.model, digest(&values))).or_insert(models.len());
        if index == models.len() {
            let (name, mut asset) = originals[copy.model].clone();
            repeated_triangles += if values.is_empty() { 0 } else { asset.triangles() };
            ensure!(
                repeated_triangles <= MAX_REPEATED_TRIANGLES,
                "as one asset, its instances' primvars need over {MAX_REPEATED_TRIANGLES} triangles; use it as a stage"
            );
            for material in &mut asset.materials {
                material
                    .replace_primvars(&mut |name, fallback| values[name].clone().or(Some(fallback.clone())));
            }
            models.push((name, asset));
        }
        copy.model = index;
    }
    Ok(())
}
