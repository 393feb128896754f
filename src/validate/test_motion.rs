//! Gives validation something to move: every real clip of a bare model, and for an asset that has
//! no motion of its own, a set of bends, twists and crushes.

use crate::asset::{
    Asset, Binding, Channel, Clip, Extent, Interpolation, Joint, JointTerm, Node, Property, Rig,
};
use crate::cache::Cache;
use crate::cook::Cage;
use crate::error::Result;
use crate::scene::{Frames, Model, ModelCopy, Mount, Scene};
use glam::{DAffine3, DQuat, DVec3, Vec4};
use std::sync::Arc;

/// How many joints stand in a row along the asset's longest side.
const JOINTS: u32 = 10;
/// The built-in clips have one key for each frame.
const KEYS: usize = 16;
/// How far the spine's end is bent and twisted either way, in radians.
const MOST_BEND: f64 = 2.5;
const MOST_TWIST: f64 = 4.0;
/// What the middle third is scaled by at each key, from whole through flat to inside out.
const CRUSHES: [f64; KEYS] =
    [1.0, 0.5, 0.2, 0.1, 0.03, 0.01, 1e-3, 1e-5, 0.0, -1e-5, -1e-3, -0.02, -0.08, -0.2, -0.5, -1.0];
/// How far the crushed part is also sheared sideways, for each unit of its length.
const CRUSH_SHEAR: f64 = 0.3;
/// These angles, in radians, keep the motions off the grid's axes, where rounding would be kinder than it is in a shot.
const SIDE_ANGLE: f64 = 0.4;
const CRUSH_TILT: f64 = 0.3;

/// The line that the built-in joints stand on.
struct Spine {
    start: DVec3,
    /// From its start to its end.
    along: DVec3,
    /// Two unit directions across it.
    side: DVec3,
    hinge: DVec3,
}

/// A joint's place at one key.
struct JointKey {
    rotation: DQuat,
    translation: DVec3,
}

/// How far along the spine a joint is, from 0 to 1.
fn share_of(joint: u32) -> f64 {
    f64::from(joint) / f64::from(JOINTS - 1)
}

/// How far a key has swung, from nearly -1 to nearly 1. It is never zero.
fn swing(key: usize) -> f64 {
    (key as f64 + 0.5) / KEYS as f64 * 2.0 - 1.0
}

impl Spine {
    fn through(extent: Extent) -> Self {
        let axis = DVec3::AXES[extent.size().max_position()];
        let length = extent.size().max_element();
        let side = DQuat::from_axis_angle(axis, SIDE_ANGLE) * axis.any_orthonormal_vector();
        Self {
            start: extent.centre() - axis * length / 2.0,
            along: axis * length,
            side,
            hinge: axis.cross(side),
        }
    }

    fn point_at(&self, share: f64) -> DVec3 {
        self.start + self.along * share
    }

    /// Binds each point to the two joints that it lies between.
    fn skin(&self, points: impl Iterator<Item = DVec3>) -> Binding {
        let influences = |point: DVec3| {
            let share = ((point - self.start).dot(self.along) / self.along.length_squared()).clamp(0.0, 1.0);
            let place = share * f64::from(JOINTS - 1);
            let joint = (place as u32).min(JOINTS - 2);
            let weight = (place - f64::from(joint)) as f32;
            [JointTerm::plain(joint, 1.0 - weight), JointTerm::plain(joint + 1, weight)]
        };
        Binding::of_terms(points.map(influences))
    }

    /// The spine as an arc of a circle.
    fn bend(&self, key: usize, share: f64) -> JointKey {
        let angle = MOST_BEND * swing(key);
        let radius = self.along.length() / angle;
        let (sine, cosine) = (angle * share).sin_cos();
        JointKey {
            rotation: DQuat::from_axis_angle(self.hinge, angle * share),
            translation: self.start + (self.along.normalize() * sine + self.side * (1.0 - cosine)) * radius,
        }
    }

    fn twist(&self, key: usize, share: f64) -> JointKey {
        let rotation = DQuat::from_axis_angle(self.along.normalize(), MOST_TWIST * swing(key) * share);
        JointKey { rotation, translation: self.point_at(share) }
    }

    fn crush(&self, key: usize, share: f64) -> JointKey {
        let within_middle = share.clamp(1.0 / 3.0, 2.0 / 3.0) - 0.5;
        let lengthwise = self.along * (share - 0.5 + within_middle * (CRUSHES[key] - 1.0));
        let sideways = self.hinge * (CRUSH_SHEAR * self.along.length() * within_middle);
        let tilt = DQuat::from_axis_angle(self.side, CRUSH_TILT);
        JointKey { rotation: tilt, translation: self.point_at(0.5) + tilt * (lengthwise + sideways) }
    }

    /// `motion` gives a joint's place from the key, and from how far along the spine the joint is.
    fn clip(&self, name: &str, fps: f64, motion: fn(&Self, usize, f64) -> JointKey) -> Clip {
        let times: Vec<f32> = (0..KEYS).map(|key| (key as f64 / fps) as f32).collect();
        let mut channels = Vec::new();
        for node in 0..JOINTS {
            let keys = || (0..KEYS).map(|key| motion(self, key, share_of(node)));
            let rotations = keys().map(|key| Vec4::from(key.rotation.as_quat())).collect();
            let translations = keys().map(|key| key.translation.as_vec3().extend(0.0)).collect();
            for (property, values) in [(Property::Rotation, rotations), (Property::Translation, translations)]
            {
                channels.push(Channel {
                    node,
                    property,
                    interpolation: Interpolation::Step,
                    times: times.clone(),
                    values,
                });
            }
        }
        Clip { name: name.into(), duration: KEYS as f64 / fps, channels }
    }

    fn rig(&self, fps: f64) -> Rig {
        let rest = |node: u32| self.point_at(share_of(node));
        let joint =
            |node: u32| Joint { node, inverse_bind: DAffine3::from_translation(-rest(node)), morph: None };
        Rig {
            nodes: (0..JOINTS).map(|node| Node { translation: rest(node), ..Node::default() }).collect(),
            joints: (0..JOINTS).map(joint).collect(),
            clips: vec![
                self.clip("bend", fps, Self::bend),
                self.clip("twist", fps, Self::twist),
                self.clip("crush", fps, Self::crush),
            ],
            ..Rig::default()
        }
    }
}

/// Keeps the model's cage as it was cooked, and binds it to the built-in clips.
fn rig_model(model: &mut Model, fps: f64, cache: &Cache) -> Result<()> {
    model.cook(cache)?;
    let mut mesh = model.asset.deformable().into_owned();
    let spine = Spine::through(mesh.extent());
    mesh.binding = spine.skin(mesh.positions.iter().map(|position| position.as_dvec3()));
    let cage = model.cage.take().map(|cage| {
        let binding = spine.skin(cage.vertices.iter().copied());
        Arc::new(Cage { binding, error: None, ..Arc::unwrap_or_clone(cage) })
    });

    let Asset { materials, images, .. } = std::mem::take(&mut model.asset);
    let asset = Asset { deforming: Some(mesh), rig: spine.rig(fps), materials, images, ..Asset::default() };
    let mode = model.mode;
    *model = Model::new(&model.name, asset, cage);
    model.mode = mode;
    Ok(())
}

/// Whether each model needs the built-in clips.
///
/// A shot's still assets have no seams when it renders. They are tested only if they are `.cage`
/// files, or if nothing in the shot deforms.
fn models_to_rig(scene: &Scene) -> Vec<bool> {
    let mut moves = vec![false; scene.models.len()];
    for copy in scene.copies.iter() {
        let plays_a_clip = scene.models[copy.model].asset.deforming.is_some() && copy.clip.is_some();
        moves[copy.model] |= copy.wind.is_some() || plays_a_clip;
    }
    let nothing_moves = !moves.contains(&true);
    let needs_rig = |(model, &moves): (&Model, &bool)| {
        !moves && (model.cage.is_some() || model.asset.deforming.is_some() || nothing_moves)
    };
    scene.models.iter().zip(&moves).map(needs_rig).collect()
}

/// A copy once for each of its model's clips.
fn in_every_clip<'a>(copy: &'a ModelCopy, model: &'a Model) -> impl Iterator<Item = ModelCopy> {
    model.asset.rig.clips.iter().enumerate().map(|(index, clip)| ModelCopy {
        entry: format!("{}, clip `{}`", copy.entry, clip.name).into(),
        clip: Some(index),
        ..copy.clone()
    })
}

/// Makes every cage that is to be tested move. With `every_clip`, each copy is repeated for each of its model's clips.
pub fn give_motion(scene: &mut Scene, every_clip: bool, cache: &Cache) -> Result<()> {
    let is_rigged = models_to_rig(scene);
    scene.lights.clear();
    if is_rigged.contains(&true) {
        // The camera may ride on a node that is about to be replaced.
        scene.camera.mount = Mount::Fixed(scene.locate(&scene.camera.mount, 0.0));
        if scene.frames.len() < KEYS {
            scene.frames = Frames::span(scene.frames[0], KEYS);
        }
    }
    for (model, &is_rigged) in scene.models.iter_mut().zip(&is_rigged) {
        if is_rigged {
            rig_model(model, scene.fps, cache)?;
        }
    }

    let mut copies = Vec::new();
    for mut copy in std::mem::take(scene.copies.to_mut()) {
        let model = &scene.models[copy.model];
        // A rigid instance and an exact plant have no seams, and a model that was just rigged has no levels.
        let is_caged = match model.plant.as_ref().filter(|_| copy.is_plant()) {
            Some(plant) => {
                plant.levels.get(usize::from(copy.level)).is_some_and(|level| level.cage.is_some())
            }
            None => model.level(copy.level).is_some_and(|level| level.cage.is_some()),
        };
        if !is_caged {
            copy.level = 0;
        }
        // An agent's gaits and legs belong to the rig that has been replaced, so it stays where it starts.
        if is_rigged[copy.model] && copy.agent().is_some() {
            copy.travel = None;
        }
        if every_clip || is_rigged[copy.model] {
            copies.extend(in_every_clip(&copy, model));
        } else {
            copies.push(copy);
        }
    }
    scene.copies = copies.into();

    if every_clip {
        let clips = scene.models.iter().flat_map(|model| &model.asset.rig.clips);
        let longest = clips.map(|clip| clip.duration).fold(0.0, f64::max);
        scene.frames = Frames::span(scene.first_frame, (longest * scene.fps).round() as usize);
    }
    Ok(())
}
