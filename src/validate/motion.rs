//! Gives validation something to move: every real clip of a bare model, and for an asset that has
//! no motion of its own, a set of bends, twists and crushes.

use crate::asset::{
    Asset, Binding, Channel, Clip, Extent, Interpolation, Joint, JointTerm, Node, Property, Rig,
};
use crate::error::Result;
use crate::scene::{Frames, Model, ModelCopy, Scene};
use glam::{DAffine3, DQuat, DVec3};

/// Joints stand in a row along the asset's longest side.
const JOINTS: u32 = 10;
/// The built-in clips have one key for each frame.
const KEYS: usize = 16;
/// What the middle third is scaled by, from whole through flat to inside out.
const CRUSHES: [f64; KEYS] =
    [1.0, 0.5, 0.2, 0.1, 0.03, 0.01, 1e-3, 1e-5, 0.0, -1e-5, -1e-3, -0.02, -0.08, -0.2, -0.5, -1.0];

struct Spine {
    start: DVec3,
    along: DVec3,
    /// Two unit directions across it, off the grid's axes.
    across: [DVec3; 2],
}

impl Spine {
    fn through(extent: Extent) -> Self {
        let (axis, length) = (DVec3::AXES[extent.size().max_position()], extent.size().max_element());
        let side = DQuat::from_axis_angle(axis, 0.4) * axis.any_orthonormal_vector();
        Self {
            start: extent.centre() - axis * length / 2.0,
            along: axis * length,
            across: [side, axis.cross(side)],
        }
    }

    fn skin(&self, points: impl Iterator<Item = DVec3>) -> Binding {
        let pulls = |point: DVec3| {
            let place = ((point - self.start).dot(self.along) / self.along.length_squared()).clamp(0.0, 1.0)
                * f64::from(JOINTS - 1);
            let joint = (place as u32).min(JOINTS - 2);
            let weight = (place - f64::from(joint)) as f32;
            [JointTerm::plain(joint, 1.0 - weight), JointTerm::plain(joint + 1, weight)]
        };
        Binding::of_terms(points.map(pulls))
    }

    /// `place` gives a joint's turn and position from its key, and how far along the spine it is.
    fn clip(&self, name: &str, fps: f64, place: impl Fn(usize, f64) -> (DQuat, DVec3)) -> Clip {
        let times: Vec<f32> = (0..KEYS).map(|key| (key as f64 / fps) as f32).collect();
        let channels = (0..JOINTS).flat_map(|node| {
            let keys = (0..KEYS).map(|key| place(key, f64::from(node) / f64::from(JOINTS - 1)));
            let (turns, places) = keys
                .map(|(turn, place)| (glam::Vec4::from(turn.as_quat()), place.as_vec3().extend(0.0)))
                .unzip();
            [(Property::Rotation, turns), (Property::Translation, places)].map(|(property, values)| Channel {
                node,
                property,
                interpolation: Interpolation::Step,
                times: times.clone(),
                values,
            })
        });
        Clip { name: name.into(), duration: KEYS as f64 / fps, channels: channels.collect() }
    }

    fn rig(&self, fps: f64) -> Rig {
        let (axis, length) = (self.along.normalize(), self.along.length());
        let at = |along: f64| self.start + self.along * along;
        let swing = |key: usize| (key as f64 + 0.5) / KEYS as f64 * 2.0 - 1.0;
        let bend = self.clip("bend", fps, |key, along| {
            let (angle, [side, hinge]) = (2.5 * swing(key), self.across);
            let (sine, cosine) = (angle * along).sin_cos();
            (
                DQuat::from_axis_angle(hinge, angle * along),
                self.start + (axis * sine + side * (1.0 - cosine)) * (length / angle),
            )
        });
        let twist = self.clip("twist", fps, |key, along| {
            (DQuat::from_axis_angle(axis, 4.0 * swing(key) * along), at(along))
        });
        let crush = self.clip("crush", fps, |key, along| {
            let (middle, tilt) =
                (along.clamp(1.0 / 3.0, 2.0 / 3.0) - 0.5, DQuat::from_axis_angle(self.across[0], 0.3));
            let moved = self.along * (along - 0.5 + middle * (CRUSHES[key] - 1.0))
                + self.across[1] * (0.3 * length * middle);
            (tilt, at(0.5) + tilt * moved)
        });
        let rest = |node: u32| at(f64::from(node) / f64::from(JOINTS - 1));
        Rig {
            nodes: (0..JOINTS).map(|node| Node { translation: rest(node), ..Node::default() }).collect(),
            joints: (0..JOINTS)
                .map(|node| Joint {
                    node,
                    inverse_bind: DAffine3::from_translation(-rest(node)),
                    morph: None,
                })
                .collect(),
            morphs: vec![],
            clips: vec![bend, twist, crush],
        }
    }
}

/// Keeps the model's cage as it was cooked, and binds it to the built-in clips.
fn rig_model(model: &mut Model, fps: f64) -> Result<()> {
    _ = model.cook(&crate::context::Context::default().cache)?;
    let mut mesh = model.asset.deformable().into_owned();
    let spine = Spine::through(mesh.extent());
    mesh.binding = spine.skin(mesh.positions.iter().map(|position| position.as_dvec3()));
    let cage = model.cage.take().map(|cage| {
        std::sync::Arc::new(crate::cook::Cage {
            binding: spine.skin(cage.vertices.iter().copied()),
            error: None,
            ..std::sync::Arc::unwrap_or_clone(cage)
        })
    });
    let Asset { materials, images, .. } = std::mem::take(&mut model.asset);
    let mode = model.mode;
    *model = Model::new(
        &model.name,
        Asset { deforming: Some(mesh), rig: spine.rig(fps), materials, images, ..Asset::default() },
        cage,
    );
    model.mode = mode;
    Ok(())
}

/// With `every_clip`, a copy is also repeated for each of its model's other clips.
///
/// A shot's still assets have no seams when it renders. They are tested only if they are `.cage`
/// files, or if nothing in the shot deforms.
pub fn give_motion(scene: &mut Scene, every_clip: bool) -> Result<()> {
    let mut moving = vec![false; scene.models.len()];
    for copy in &scene.copies {
        moving[copy.model] |=
            copy.wind.is_some() || scene.models[copy.model].asset.deforming.is_some() && copy.clip.is_some();
    }
    let wanted = |(model, &moves): (&Model, &bool)| {
        !moves && (model.cage.is_some() || model.asset.deforming.is_some() || !moving.contains(&true))
    };
    let rigged: Vec<bool> = scene.models.iter().zip(&moving).map(wanted).collect();
    scene.lights.clear();
    if rigged.contains(&true) {
        // The camera may ride on a node that is about to be replaced.
        scene.camera.mount = crate::scene::Mount::Fixed(scene.locate(&scene.camera.mount, 0.0));
        if scene.frames.len() < KEYS {
            scene.frames = Frames::span(scene.frames[0], KEYS);
        }
    }
    for (model, _) in scene.models.iter_mut().zip(&rigged).filter(|model| *model.1) {
        rig_model(model, scene.fps)?;
    }
    // A rigid instance has no seams, and a model that was just rigged has no levels.
    for copy in &mut scene.copies {
        if scene.models[copy.model].level(copy.level).is_none_or(|level| level.cage.is_none()) {
            copy.level = 0;
        }
    }
    let repeat = |copy: &ModelCopy| -> Vec<ModelCopy> {
        if !(every_clip || rigged[copy.model]) {
            return vec![copy.clone()];
        }
        let clips = scene.models[copy.model].asset.rig.clips.iter().enumerate();
        clips
            .map(|(index, clip)| ModelCopy {
                entry: format!("{}, clip `{}`", copy.entry, clip.name).into(),
                clip: Some(index),
                ..copy.clone()
            })
            .collect()
    };
    scene.copies = scene.copies.iter().flat_map(repeat).collect();
    if every_clip {
        let longest = scene
            .models
            .iter()
            .flat_map(|model| &model.asset.rig.clips)
            .map(|clip| clip.duration)
            .fold(0.0, f64::max);
        scene.frames = Frames::span(scene.first_frame, (longest * scene.fps).round() as usize);
    }
    Ok(())
}
