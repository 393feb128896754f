//! What the host works out for one instant: the camera, the lamps, joints and rigid copies.
//! All of it is relative to the camera, and is rounded to f32 only after that subtraction.

use super::{Packed, RigidParts};
use crate::asset::{LightKind, Part};
use crate::layout::{self, Affine, CagedCopy, Lamp, NONE, RigidCopy};
use crate::scene::Light;
use glam::{DAffine3, DMat3, DVec3};
use rayon::prelude::*;

/// How many frames in a row share a key.
const KEY_FRAMES: i32 = 16;

pub struct Pose {
    pub time: f64,
    /// A nearby time that the frame's number fixes. A back end may build its trees there, and refit them.
    pub key_time: Option<f64>,
    pub origin: DVec3,
    pub camera: layout::Camera,
    pub lamps: Vec<Lamp>,
    pub joints: Vec<Affine>,
    pub rigid: Vec<RigidCopy>,
    /// Replaces the one copy of a shot packed by `Packed::alone`.
    pub lone_copy: Option<CagedCopy>,
}

pub fn affine(map: DAffine3) -> Affine {
    let m = map.matrix3.as_mat3();
    Affine { x: m.x_axis, y: m.y_axis, z: m.z_axis, origin: map.translation.as_vec3() }
}

/// Instances are traced through their inverse. A flat one is given a trace of thickness, and one
/// that has collapsed further has nothing to show.
fn invertible(map: DAffine3) -> Option<DAffine3> {
    const THINNEST: f64 = 1e-5;
    let m = map.matrix3;
    let norm = |m: DMat3| m.to_cols_array().iter().map(|x| x * x).sum::<f64>().sqrt();
    let cofactors =
        DMat3::from_cols(m.y_axis.cross(m.z_axis), m.z_axis.cross(m.x_axis), m.x_axis.cross(m.y_axis));
    let (length, area) = (norm(m), norm(cofactors));
    if !((1e-10..1e10).contains(&length) && map.translation.length() < 1e20 && area > 1e-9 * length * length)
    {
        return None;
    }
    // Near flat, the cofactors are the map from the lost direction to the plane's normal.
    let (thickness, wanted) = (m.determinant() / area, THINNEST * area / length);
    let matrix3 = if thickness.abs() < wanted { m + cofactors * ((wanted - thickness) / area) } else { m };
    Some(DAffine3 { matrix3, ..map })
}

impl Packed<'_> {
    fn lamp(&self, light: &Light, time: f64, origin: DVec3) -> Lamp {
        let place = self.shot.locate(light.mount, time);
        let point = Lamp {
            kind: layout::LAMP_POINT,
            position: (place.translation - origin).as_vec3(),
            direction: -place.matrix3.z_axis.as_vec3(),
            power: light.emitter.power,
            spread: 0.0,
            cone_scale: 0.0,
            cone_offset: 1.0,
            range: light.emitter.range.unwrap_or(0.0),
        };
        match light.emitter.kind {
            LightKind::Point => point,
            LightKind::Sun { radius } => {
                // The disc's rim lights a facing surface a little less than its centre does.
                let spread = if radius < 1e-4 { 0.0 } else { 2.0 * (radius / 2.0).sin().powi(2) };
                Lamp { kind: layout::LAMP_SUN, spread, power: point.power / (1.0 - spread / 2.0), ..point }
            }
            LightKind::Spot { inner, outer } => {
                let cone_scale = (inner.cos() - outer.cos()).max(0.001).recip();
                Lamp { cone_scale, cone_offset: -outer.cos() * cone_scale, ..point }
            }
        }
    }

    fn rigid_copies(&self, parts: &RigidParts, time: f64, origin: DVec3) -> impl Iterator<Item = RigidCopy> {
        let RigidParts { copy, first_shape, stiff } = *parts;
        let nodes = if stiff { vec![DAffine3::IDENTITY] } else { self.shot.nodes_of(copy, time) };
        let placement = DAffine3 { translation: copy.transform.translation - origin, ..copy.transform };
        let parts =
            if stiff { &[Part { mesh: 0, node: 0 }] } else { &self.shot.models[copy.model].asset.parts[..] };
        parts.iter().map(move |part| {
            let (map, shape) = (placement * nodes[part.node as usize], first_shape + part.mesh);
            let shown = invertible(map);
            let to_world = affine(shown.unwrap_or(DAffine3 { matrix3: DMat3::ZERO, ..placement }));
            RigidCopy { to_world, tint: copy.tint, shape, hidden: shown.is_none().into() }
        })
    }

    fn joints(&self, copy: usize, time: f64) -> impl Iterator<Item = Affine> + use<> {
        let (source, skinned) = (self.caged_sources[copy], self.caged[copy].first_joint != NONE);
        let rig = &self.shot.models[source.model].asset.rig;
        let maps = skinned.then(|| rig.stance(source.clip, source.clip_time(time)).joints);
        maps.into_iter().flatten().map(affine)
    }

    /// The camera and the lamps, with no copies.
    fn view(&self, time: f64) -> Pose {
        let shot = self.shot;
        let view = shot.locate(shot.camera.mount, time);
        let (axes, origin, slope) = (view.matrix3, view.translation, (shot.camera.fov / 2.0).tan());
        let camera = layout::Camera {
            right: (axes.x_axis * slope * shot.settings.size.aspect()).as_vec3(),
            up: (axes.y_axis * slope).as_vec3(),
            forward: -axes.z_axis.as_vec3(),
        };
        let lamps = shot.lights.iter().map(|light| self.lamp(light, time, origin)).collect();
        Pose { time, key_time: None, origin, camera, lamps, joints: vec![], rigid: vec![], lone_copy: None }
    }

    pub fn pose(&self, time: f64) -> Pose {
        let view = self.view(time);
        Pose {
            joints: self
                .skinned
                .par_iter()
                .with_min_len(16)
                .flat_map_iter(|&copy| self.joints(copy as usize, time))
                .collect(),
            rigid: self
                .rigid
                .par_iter()
                .with_min_len(64)
                .flat_map_iter(|parts| self.rigid_copies(parts, time, view.origin))
                .collect(),
            ..view
        }
    }

    pub fn pose_of_frame(&self, frame: i32) -> Pose {
        let into_run =
            (i64::from(frame) - i64::from(self.shot.first_frame)).rem_euclid(KEY_FRAMES.into()) as i32;
        let key = frame.saturating_add(KEY_FRAMES / 2 - into_run);
        Pose { key_time: Some(self.shot.time_of(key)), ..self.pose(self.shot.time_of(frame)) }
    }

    /// One caged copy where it stands in this shot, for a back end that holds its shape `alone`.
    pub fn pose_alone(&self, copy: usize, time: f64) -> Pose {
        let first_joint = if self.caged[copy].first_joint == NONE { NONE } else { 0 };
        let lone_copy =
            Some(CagedCopy { shape: 0, first_vertex: 0, first_tet: 0, first_joint, ..self.caged[copy] });
        Pose { joints: self.joints(copy, time).collect(), lone_copy, ..self.view(time) }
    }
}
