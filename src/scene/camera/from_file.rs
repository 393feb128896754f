//! Takes a camera from a model's file, or from a stage that is read for its camera alone.

use super::{Camera, Lens};
use crate::asset::{Projection, Rig};
use crate::error::ensure;
use crate::import;
use crate::loader::Loader;
use crate::scene::{Curve, Mount};
use crate::warnings::Warning;
use std::f32::consts::PI;
use std::path::Path;

impl Camera {
    /// The camera with this number in a file, counted from 1.
    pub(super) fn from_file(
        path: &Path,
        number: usize,
        aspect: f64,
        loader: &Loader,
    ) -> Result<Self, String> {
        if import::is_stage(path) {
            let mut stage =
                import::read_stage_for_cameras(path, loader).map_err(|cause| cause.to_string())?;
            // The sort is stable, so it only brings the camera that the stage chooses to the front.
            stage.cameras.sort_by_key(|camera| stage.product.camera.as_ref() != Some(&camera.path));
            let camera = numbered(&stage.cameras, number, path)?.for_product(&stage.product);
            let warn = |warning: Warning| loader.context.give(warning.in_file(path));
            return Self::from_stage(&camera, stage.timeline, aspect, &warn);
        }

        let asset = import::read_cameras(path, loader).map_err(|cause| cause.to_string())?;
        let chosen = numbered(&asset.cameras, number, path)?;
        let mut rig = asset.rig.clone();
        let clip = merge_clips_that_move(&mut rig, chosen.node);
        let mount = Mount::Rigged { rig: rig.into(), clip, node: chosen.node };
        Self::from_projection(mount, chosen.projection)
    }

    /// A camera with the projection that a model's file gives it.
    pub(in crate::scene) fn from_projection(mount: Mount, projection: Projection) -> Result<Self, String> {
        match projection {
            Projection::Perspective { fov, .. } => {
                ensure!(fov > 0.0 && fov < PI, "its camera's field of view is {fov} radians");
                Ok(Self::pinhole(mount, fov.into()))
            }
            Projection::Orthographic { half_width, half_height } => {
                ensure!(
                    half_width.is_normal() && half_height.is_normal(),
                    "its orthographic camera has no size"
                );
                let zoom = Curve::constant_scalar(half_height.abs().recip().into());
                Ok(Self { lens: Lens::Orthographic, zoom, ..Self::pinhole(mount, 0.0) })
            }
        }
    }
}

fn numbered<'a, T>(cameras: &'a [T], number: usize, path: &Path) -> Result<&'a T, String> {
    let count = cameras.len();
    ensure!(
        (1..=count).contains(&number),
        "{} has {count} cameras, and so no number {number}",
        path.display()
    );
    Ok(&cameras[number - 1])
}

/// Merges all the clips that move a node into the first of them, and returns that one's index.
///
/// Exporters often write a clip for each object, and a camera may ride on several objects. Where two clips animate
/// the same node, the earlier wins.
fn merge_clips_that_move(rig: &mut Rig, node: u32) -> Option<usize> {
    let moving_clips: Vec<usize> = (0..rig.clips.len()).filter(|&clip| rig.moves(clip, node)).collect();
    let (&first, others) = moving_clips.split_first()?;
    for &other in others {
        let other = rig.clips[other].clone();
        let merged = &mut rig.clips[first];
        let animated_nodes: Vec<u32> = merged.channels.iter().map(|channel| channel.node).collect();
        let new_channels =
            other.channels.into_iter().filter(|channel| !animated_nodes.contains(&channel.node));
        merged.channels.extend(new_channels);
        merged.duration = merged.duration.max(other.duration);
    }
    Some(first)
}
