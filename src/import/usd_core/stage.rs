//! A stage, whose prims are composed as they are asked for.

use super::clips::ClipSet;
use super::faults::Faults;
use super::layers::{ForeignFormats, LayerFile, LayerStack, Layers, Variables};
use super::pcp::{Composer, PrimIndex, Reach, VariantChoice, VariantChoices};
use super::prim::{Child, Prim};
use super::resolver::{AssetPath, Resolver};
use super::sdf::{Layer, Token, Value};
use crate::loader::Loader;
use crate::warnings::Ignored;
use openusd::sdf::Path;
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::rc::Rc;

const CLIPS_OF_INSTANCES: &str =
    "value clips on or above an instance, which OpenUSD does not apply to the prims within it";

/// All that decides what is under an instance. Instances share a prototype if this is equal.
#[derive(PartialEq, Eq, Hash)]
struct InstanceKey {
    /// The stack, the path and the time offset of each site.
    sites: Vec<(*const LayerStack, Path, [u64; 2])>,
    choices: Vec<Reach>,
}

pub struct Stage {
    composer: Composer,
    root_stack: Rc<LayerStack>,
    pub pseudo_root: Prim,
    /// What its files are read with.
    pub loader: Loader,
    prototypes: RefCell<FxHashMap<InstanceKey, usize>>,
    pub(super) faults: RefCell<Faults>,
    pub(super) ignored: RefCell<Ignored>,
}

impl Stage {
    /// An error does not name the root layer.
    pub fn open(
        root: &AssetPath,
        resolver: Resolver,
        foreign_formats: ForeignFormats,
        choices: &[VariantChoice],
    ) -> Result<Self, String> {
        let layers = Layers::new(resolver, foreign_formats);
        Self::with_root(&layers.open(root)?, layers, choices)
    }

    /// The stage of a layer that is in no file. Its asset paths are relative to the working folder.
    pub fn of_layer(
        layer: Layer,
        resolver: Resolver,
        foreign_formats: ForeignFormats,
    ) -> Result<Self, String> {
        let root = LayerFile { layer, path: AssetPath::of_file("stage".as_ref()) };
        Self::with_root(&root.into(), Layers::new(resolver, foreign_formats), &[])
    }

    fn with_root(root: &Rc<LayerFile>, layers: Layers, choices: &[VariantChoice]) -> Result<Self, String> {
        let loader = layers.resolver.loader.clone();
        let root_stack = layers.stack(root, &Variables::default())?;
        Ok(Self {
            composer: Composer { layers, choices: VariantChoices::new(choices) },
            pseudo_root: Prim::new(PrimIndex::of_pseudo_root(&root_stack), None),
            root_stack,
            loader,
            prototypes: RefCell::default(),
            faults: RefCell::default(),
            ignored: RefCell::default(),
        })
    }

    /// The layer whose metadata is the stage's.
    pub fn root_layer(&self) -> &Layer {
        &self.root_stack.root().layer
    }

    pub fn metadata(&self, key: &str) -> Option<&Value> {
        self.root_layer().root.fields.get(key)
    }

    pub(super) fn layers(&self) -> &Layers {
        &self.composer.layers
    }

    pub fn resolver(&self) -> &Resolver {
        &self.layers().resolver
    }

    /// The prim at a path, which may be within an instance.
    pub fn prim_at(&self, path: &Path) -> Option<&Prim> {
        let mut names = path.as_str().strip_prefix('/')?.split('/').filter(|name| !name.is_empty());
        names.try_fold(&self.pseudo_root, |parent, name| {
            let (name, child) = parent.children().get_key_value(name)?;
            Some(self.compose(parent, name, child))
        })
    }

    /// All of a prim's children, with those that are inactive, abstract or not defined.
    pub fn children<'a>(&'a self, parent: &'a Prim) -> impl Iterator<Item = &'a Prim> {
        parent.children().iter().map(move |(name, child)| self.compose(parent, name, child))
    }

    fn compose<'a>(&self, parent: &Prim, name: &Token, child: &'a Child) -> &'a Prim {
        child.prim.get_or_init(|| {
            let (index, mut faults) = parent.index.of_child(name, &child.sources, &self.composer);
            let mut prim = Box::new(Prim::new(index, Some(parent)));
            prim.clips = ClipSet::all_of(&prim.index, self.layers(), &mut faults);
            if prim.index.is_instance && prim.is_active {
                prim.prototype = Some(self.prototype_of(&prim.index));
                if prim.index.nodes_for_descendants().any(|(_, node)| node.has_clips()) {
                    faults.leave_out(CLIPS_OF_INSTANCES.into());
                }
            }
            if !parent.index.is_instance {
                prim.clips.extend(parent.clips.iter().cloned());
            }

            // What a prim that is never drawn lacks is no loss.
            if prim.is_active && !prim.is_abstract {
                faults.error = faults.error.map(|cause| format!("{}: {cause}", prim.path()));
                for what in std::mem::take(&mut faults.left_out) {
                    self.ignored.borrow_mut().at_prim(prim.path()).leave_out(what);
                }
                self.faults.borrow_mut().append(faults);
            }
            prim
        })
    }

    fn prototype_of(&self, instance: &PrimIndex) -> usize {
        let nodes = instance.nodes_for_descendants();
        let key = InstanceKey {
            sites: nodes
                .map(|(_, node)| (Rc::as_ptr(&node.stack), node.path.clone(), node.offset.bits()))
                .collect(),
            choices: self.composer.choices.reaches(instance.path()),
        };
        let mut prototypes = self.prototypes.borrow_mut();
        let next = prototypes.len();
        *prototypes.entry(key).or_insert(next)
    }

    /// Fails on the first grave fault of the prims that have been composed.
    pub fn check(&self) -> Result<(), String> {
        self.faults.take().error.map_or(Ok(()), Err)
    }

    /// The same for the user's choices of variants, once every prim that matters has been composed.
    pub fn check_choices(&self) -> Result<(), String> {
        self.composer.choices.report(&mut self.faults.borrow_mut());
        self.check()
    }

    /// What the lesser faults of its layers, and of the prims that have been composed, have left out.
    pub fn take_ignored(&self) -> Ignored {
        let mut ignored = self.ignored.take();
        self.layers().left_out.take().into_iter().for_each(|what| ignored.leave_out(what));
        ignored
    }
}
