//! Value clips, which give the attributes under a prim their time samples from a sequence of layers.
//!
//! A clip is opened only when its samples are asked for, unless the set has no manifest to say what its clips hold.

mod definition;
mod time_map;
mod values;

pub use values::ClippedAttribute;

use super::layers::{LayerFile, LayerStack, Layers};
use super::pcp::Node;
use super::resolver::AssetPath;
use super::sdf::Token;
use openusd::sdf::Path;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;
use std::rc::Rc;
use time_map::TimeMap;

/// A layer, and the stage's time code at which it becomes active. The first is active before that too.
struct Clip {
    start: f64,
    path: AssetPath,
}

/// A clip's index, the path of a prim in it, and the name of an attribute.
type AttributeInClip = (usize, Path, String);

pub struct ClipSet {
    /// The site that names the clips.
    stack: Rc<LayerStack>,
    site_path: Path,
    /// The index in `stack` of the layer that names them.
    pub layer: usize,
    /// The prim in each clip that stands for the site.
    prim_in_clips: Path,
    /// In order of time. There is at least one.
    clips: Vec<Clip>,
    times: TimeMap,
    manifest: Option<AssetPath>,
    /// Whether a clip with no samples of an attribute is bridged by its neighbours, rather than blocking it.
    bridges_gaps: bool,
    /// With no manifest: the attributes that any clip has samples of, for each prim that has been asked about.
    sampled_names: RefCell<FxHashMap<Path, FxHashSet<Token>>>,
    /// The stage's time codes of the samples that a clip gives an attribute.
    sample_codes: RefCell<FxHashMap<AttributeInClip, Rc<[f64]>>>,
}

impl ClipSet {
    pub fn applies_to(&self, node: &Node) -> bool {
        node.is_in(&self.stack) && node.path.has_prefix(&self.site_path)
    }

    /// An attribute of the prim at `path` in the set's stack, if the clips have it.
    pub fn attribute<'a>(
        &'a self,
        path: &Path,
        name: &'a str,
        layers: &'a Layers,
    ) -> Result<Option<ClippedAttribute<'a>>, String> {
        let Some(prim) = path.replace_prefix(&self.site_path, &self.prim_in_clips) else { return Ok(None) };
        let prim = prim.strip_all_variant_selections();
        let declaration = match &self.manifest {
            Some(manifest) => {
                let manifest =
                    layers.open_named(manifest).map_err(|cause| format!("the clips' manifest {cause}"))?;
                manifest.layer.prim(&prim).and_then(|spec| spec.properties.get(name)).cloned()
            }
            None => self.is_sampled(&prim, name, layers)?.then(Rc::default),
        };
        Ok(declaration.map(|declaration| ClippedAttribute { set: self, layers, prim, name, declaration }))
    }

    fn is_sampled(&self, prim: &Path, name: &str, layers: &Layers) -> Result<bool, String> {
        if let Some(names) = self.sampled_names.borrow().get(prim) {
            return Ok(names.contains(name));
        }
        let mut names = FxHashSet::default();
        for clip in &self.clips {
            let file = clip.open(layers)?;
            let properties = file.layer.prim(prim).into_iter().flat_map(|spec| &spec.properties);
            names.extend(properties.filter(|(_, spec)| spec.samples.is_some()).map(|(name, _)| name.clone()));
        }
        let is_sampled = names.contains(name);
        self.sampled_names.borrow_mut().insert(prim.clone(), names);
        Ok(is_sampled)
    }

    /// The index of the clip that is active at a time code.
    fn active_at(&self, code: f64) -> usize {
        self.clips.partition_point(|clip| clip.start <= code).saturating_sub(1)
    }
}

impl Clip {
    fn open(&self, layers: &Layers) -> Result<Rc<LayerFile>, String> {
        layers.open_named(&self.path).map_err(|cause| format!("the clip {cause}"))
    }
}
