//! What a traversal collects under a stage's root, or under a prototype's.

use super::sampled_span::SampledSpan;
use super::{Camera, LuxLight, ShotKeys, StageCopy, StageVolume};
use crate::asset::{AnimatedTransform, Asset, CopyPrimvars, MAX_COPIES, Playback};
use crate::error::ensure;
use std::sync::Arc;

/// Each level of nested PointInstancers rotates a copy's stream by this many bits, so that three levels of ids
/// below two million do not overlap.
const STREAM_BITS_PER_LEVEL: u32 = 21;

/// Geometry that is not yet a shared model.
#[derive(Clone)]
pub struct Drawable {
    pub path: Arc<str>,
    /// It has at most one clip. Its first node is static, and is above all the others.
    pub asset: Asset,
    pub transform: AnimatedTransform,
    /// What it inherits, which its materials leave to its copies.
    pub primvars: CopyPrimvars,
    pub keys: ShotKeys,
    /// How the stage plays its keys, unless its clip does so by itself.
    pub playback: Option<Arc<Playback>>,
    /// That of the motion in its clip.
    pub sampled_span: SampledSpan,
}

impl Drawable {
    /// Checks the asset.
    pub fn new(path: &str, asset: Asset, transform: AnimatedTransform) -> Result<Self, String> {
        asset.check()?;
        Ok(Self {
            path: path.into(),
            asset,
            transform,
            primvars: CopyPrimvars::default(),
            keys: ShotKeys::default(),
            playback: None,
            sampled_span: None,
        })
    }

    /// Whether neither its vertices nor its transform move.
    pub fn is_static(&self) -> bool {
        self.asset.deforming.is_none() && matches!(self.transform, AnimatedTransform::Fixed(_))
    }

    /// Whether its vertices are stored anew for each frame.
    pub fn is_keyed(&self) -> bool {
        self.asset.deforming.as_ref().is_some_and(|mesh| mesh.binding.has_keys())
    }
}

/// The name that an instance gives to the copies of its prototype.
#[derive(Clone, Copy)]
pub struct InstanceName<'a> {
    /// The path of the instance, or of its PointInstancer.
    pub path: &'a Arc<str>,
    /// Its id, if it belongs to a PointInstancer.
    pub id: Option<i64>,
}

impl InstanceName<'_> {
    fn rename(self, copy: &mut StageCopy) {
        // An id from a PointInstancer within the prototype lives on in the stream.
        if let Some(inner_id) = copy.number {
            copy.nested_id_hash =
                copy.nested_id_hash.rotate_left(STREAM_BITS_PER_LEVEL) ^ (inner_id as u64).wrapping_add(1);
        }
        copy.path = self.path.clone();
        copy.number = self.id.or(copy.number);
    }
}

/// The contents of a stage or of a prototype, with transforms to the space of its root.
#[derive(Default)]
pub struct Subtree {
    pub drawables: Vec<Drawable>,
    pub copies: Vec<StageCopy>,
    pub lights: Vec<LuxLight>,
    pub volumes: Vec<StageVolume>,
    pub cameras: Vec<Camera>,
}

impl Subtree {
    /// How much it counts towards `MAX_COPIES`.
    pub fn copy_and_light_count(&self) -> usize {
        self.copies.len() + self.lights.len() + self.volumes.len()
    }

    pub fn check_room_for(&self, more_copies: usize) -> Result<(), String> {
        let count = self.copy_and_light_count().saturating_add(more_copies);
        ensure!(count <= MAX_COPIES, "it makes {count} copies, and the limit is {MAX_COPIES}");
        crate::memory::check(more_copies, "instances", size_of::<StageCopy>())
    }

    /// Adds drawables whose transforms are relative to `parent`.
    pub fn add_drawables(&mut self, drawables: Vec<Drawable>, parent: &AnimatedTransform, keys: &ShotKeys) {
        for mut drawable in drawables {
            drawable.keys = keys.clone();
            drawable.transform = parent.compose(&drawable.transform);
            self.drawables.push(drawable);
        }
    }

    /// Adds an instance of a prototype, whose drawables must already have become copies. With no `name`, the
    /// copies keep their own names. A PointInstancer's instances bring no cameras.
    pub fn instantiate(
        &mut self,
        prototype: &Self,
        transform: &AnimatedTransform,
        name: Option<InstanceName>,
    ) -> Result<(), String> {
        self.check_room_for(prototype.copy_and_light_count())?;
        self.copies.reserve(prototype.copies.len());
        for (index, original) in prototype.copies.iter().enumerate() {
            let mut copy = StageCopy {
                transform: transform.compose(&original.transform),
                nesting: original.nesting.in_instance(index == 0, name.is_some()),
                ..original.clone()
            };
            if let Some(name) = name {
                name.rename(&mut copy);
            }
            self.copies.push(copy);
        }
        for light in &prototype.lights {
            self.lights.push(LuxLight { transform: transform.compose(&light.transform), ..light.clone() });
        }
        for volume in &prototype.volumes {
            let path = name.map_or(&volume.path, |name| name.path).clone();
            self.volumes.push(StageVolume {
                path,
                transform: transform.compose(&volume.transform),
                ..volume.clone()
            });
        }
        let is_point_instance = name.is_some_and(|name| name.id.is_some());
        if !is_point_instance {
            for camera in &prototype.cameras {
                self.cameras
                    .push(Camera { transform: transform.compose(&camera.transform), ..camera.clone() });
            }
        }
        Ok(())
    }
}
