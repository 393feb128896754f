//! A layer stack: a root layer and all of its sublayers, from the strongest to the weakest.

use super::relocates::Relocates;
use super::site::Site;
use super::variables::Variables;
use super::{LayerFile, Layers};
use crate::error::ensure;
use crate::import::stage::MAX_DEPTH;
use crate::import::usd_core::sdf::{LayerOffset, Value};
use openusd::sdf::{Path, PathComponent};
use std::rc::Rc;

/// The most layers in a stack. A few files that each name the next twice could ask for any number.
const MAX_LAYERS: usize = 1 << 20;

/// A layer as a stack uses it.
pub struct Sublayer {
    pub file: Rc<LayerFile>,
    /// From its time codes to those of the stack's root layer.
    pub offset: LayerOffset,
}

pub struct LayerStack {
    pub layers: Vec<Sublayer>,
    pub variables: Variables,
    pub relocates: Relocates,
    pub pseudo_root: Rc<Site>,
}

impl LayerStack {
    pub fn new(root: &Rc<LayerFile>, variables: Variables, files: &Layers) -> Result<Self, String> {
        let mut collector =
            Collector { files, variables: &variables, layers: Vec::new(), ancestors: Vec::new() };
        collector.add(Sublayer { file: root.clone(), offset: LayerOffset::IDENTITY })?;
        let layers = collector.layers;
        let relocates = Relocates::of_layers(&layers, &mut files.left_out.borrow_mut());
        let pseudo_root =
            Site::new(layers.iter().map(|layer| layer.file.layer.root.clone()).enumerate().collect());
        Ok(Self { layers, variables, relocates, pseudo_root })
    }

    pub fn root(&self) -> &LayerFile {
        &self.layers[0].file
    }

    /// The specs at a path, which may lead through variants, if there are any.
    pub fn site(&self, path: &Path) -> Option<Rc<Site>> {
        let mut site = &self.pseudo_root;
        for component in path.components() {
            site = match component {
                PathComponent::Prim(name) => site.child(name)?,
                PathComponent::Variant { set, selection } => site.variants(set)?.get(selection)?,
            };
        }
        Some(site.clone())
    }
}

/// Lists a stack's layers, depth first.
struct Collector<'a> {
    files: &'a Layers,
    variables: &'a Variables,
    layers: Vec<Sublayer>,
    /// The layers whose sublayers are being added.
    ancestors: Vec<Rc<LayerFile>>,
}

impl Collector<'_> {
    fn add(&mut self, layer: Sublayer) -> Result<(), String> {
        let file = layer.file.clone();
        let to_root = layer.offset;
        ensure!(self.ancestors.len() < MAX_DEPTH, "its sublayers nest over {MAX_DEPTH} levels deep");
        ensure!(self.layers.len() < MAX_LAYERS, "it has over {MAX_LAYERS} sublayers");
        ensure!(
            !self.ancestors.iter().any(|ancestor| ancestor.path == file.path),
            "{} is a sublayer of itself, which is a cycle",
            file.path
        );
        self.layers.push(layer);

        let Some(Value::ReferenceList(sublayers)) = file.layer.root.fields.get("subLayers") else {
            return Ok(());
        };
        self.ancestors.push(file.clone());
        for named in sublayers.explicit_items().iter().filter(|named| !named.asset.is_empty()) {
            let Some(written) = self.variables.evaluate(&named.asset)? else { continue };
            let path = self.files.resolver.resolve(&written, &file.path);
            let sublayer = self.files.open_named(&path).map_err(|cause| format!("the sublayer {cause}"))?;
            let rates = [&sublayer, &file].map(|file| file.layer.time_codes_per_second());
            let offset = to_root.compose(named.offset.between_rates(rates[0], rates[1]));
            ensure!(offset.is_invertible(), "the sublayer {path} has a time scale of {}", offset.scale);
            self.add(Sublayer { file: sublayer, offset })?;
        }
        self.ancestors.pop();
        Ok(())
    }
}
