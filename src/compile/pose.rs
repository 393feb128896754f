//! What the host works out for one instant: the camera, the lamps, joints and rigid copies.
//! All of it is relative to the camera, and is rounded to f32 only after that subtraction.

use super::{Packed, RigidParts, copies};
use crate::asset::{Moment, Part};
use crate::layout::{self, Affine, DeformingCopy, Light, LightNode, NONE, Ray, RayQuery, RigidCopy};
use crate::scene::View;
use glam::{DAffine3, DMat3, DVec2, DVec3};
use rayon::prelude::*;

/// How many frames in a row share a key.
const KEY_FRAMES: i32 = 16;

#[derive(Clone)]
pub struct Pose {
    pub moment: Moment,
    /// A nearby time that the frame's number fixes. A back end may build its trees there, and refit them.
    pub key_time: Option<f64>,
    pub origin: DVec3,
    pub camera: layout::Camera,
    pub lamps: Vec<Light>,
    pub light_nodes: Vec<LightNode>,
    pub joints: Vec<Affine>,
    pub rigid: Vec<RigidCopy>,
    /// These replace the first of `Packed::caged`.
    pub caged: Vec<DeformingCopy>,
}

pub fn affine(map: DAffine3) -> Affine {
    let m = map.matrix3.as_mat3();
    Affine { x: m.x_axis, y: m.y_axis, z: m.z_axis, origin: map.translation.as_vec3() }
}

/// The camera's ray through a pixel. Where it has none, this hits nothing.
pub fn camera_probe(view: &View, pixel: DVec2, options: u32, seed: u32) -> RayQuery {
    let ((origin, direction), t_max) =
        view.ray(pixel).map_or(((DVec3::ZERO, DVec3::X), 0.0), |ray| (ray, 1e30));
    let ray = Ray { origin: origin.as_vec3(), t_min: 0.0, direction: direction.as_vec3(), t_max };
    RayQuery { ray, options: options | layout::RAY_CAMERA << layout::TRACE_KIND_SHIFT, seed }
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
    fn rigid_copies(
        &self,
        parts: &RigidParts,
        moment: Moment,
        origin: DVec3,
    ) -> impl Iterator<Item = RigidCopy> {
        let RigidParts { copy, first_shape, stiff } = *parts;
        let nodes = if stiff { vec![DAffine3::IDENTITY] } else { self.scene.nodes_of(copy, moment) };
        let mut placement = copy.place_at(moment);
        placement.translation -= origin;
        let parts =
            if stiff { &[Part { mesh: 0, node: 0 }] } else { &self.scene.models[copy.model].asset.parts[..] };
        parts.iter().map(move |part| {
            let (map, shape) = (placement * nodes[part.node as usize], first_shape + part.mesh);
            let shown = invertible(map);
            let to_world = affine(shown.unwrap_or(DAffine3 { matrix3: DMat3::ZERO, ..placement }));
            RigidCopy {
                to_world,
                tint: copy.tint,
                shape,
                hidden: shown.is_none().into(),
                flags: copies::flags(copy, map),
            }
        })
    }

    fn joints(&self, copy: usize, moment: Moment) -> impl Iterator<Item = Affine> + use<> {
        let (source, skinned) = (self.caged_sources[copy], self.caged[copy].first_joint != NONE);
        let rig = &self.scene.models[source.model].asset.rig;
        let maps = skinned.then(|| rig.rig_pose(source.clip, self.scene.clip_time(source, moment)).joints);
        maps.into_iter().flatten().map(affine)
    }

    /// The camera and the lamps, with no copies.
    fn view(&self, moment: Moment) -> Pose {
        let view = self.scene.view(moment);
        let (axes, origin) = (view.place.matrix3, view.place.translation);
        let camera = layout::Camera {
            right: (axes.x_axis * view.half.x).as_vec3(),
            up: (axes.y_axis * view.half.y).as_vec3(),
            forward: -axes.z_axis.as_vec3(),
            lens: view.lens as u32,
            lens_radius: view.lens_radius as f32,
            focus: view.focus as f32,
            pixel_size: view.pixel_size(1.0) as f32,
        };
        let lamps = self.lamps(moment, origin);
        Pose {
            moment,
            key_time: None,
            origin,
            camera,
            lamps,
            light_nodes: vec![],
            joints: vec![],
            rigid: vec![],
            caged: vec![],
        }
    }

    pub fn pose(&self, moment: impl Into<Moment>) -> Pose {
        let moment = moment.into();
        let view = self.view(moment);
        let pose = Pose {
            caged: (0..self.to_last_traveller)
                .into_par_iter()
                .with_min_len(64)
                .map(|index| self.caged_at(index, self.caged_sources[index].place_at(moment)))
                .collect(),
            joints: self
                .skinned
                .par_iter()
                .with_min_len(16)
                .flat_map_iter(|&copy| self.joints(copy as usize, moment))
                .collect(),
            rigid: self
                .rigid
                .par_iter()
                .with_min_len(64)
                .flat_map_iter(|parts| self.rigid_copies(parts, moment, view.origin))
                .collect(),
            ..view
        };
        Pose { light_nodes: self.light_nodes(&pose), ..pose }
    }

    pub fn pose_of_frame(&self, frame: i32) -> Pose {
        self.pose_near(frame, 0.0)
    }

    /// `offset` is in frames.
    pub fn pose_near(&self, frame: i32, offset: f64) -> Pose {
        let into_run =
            (i64::from(frame) - i64::from(self.scene.first_frame)).rem_euclid(KEY_FRAMES.into()) as i32;
        let key = frame.saturating_add(KEY_FRAMES / 2 - into_run);
        Pose { key_time: Some(self.scene.time_of(key)), ..self.pose(self.scene.moment(frame, offset)) }
    }

    /// One caged copy where it stands in this shot, for a back end that holds its shape `alone`. It is never hidden.
    pub fn pose_alone(&self, copy: usize, time: f64) -> Pose {
        let (source, moment) = (self.caged_sources[copy], time.into());
        let own = self.caged_at(copy, source.shown_at(moment).unwrap_or(source.transform));
        let first_joint = if own.first_joint == NONE { NONE } else { 0 };
        let caged = vec![DeformingCopy { shape: 0, first_vertex: 0, first_tet: 0, first_joint, ..own }];
        Pose { joints: self.joints(copy, moment).collect(), caged, ..self.view(moment) }
    }
}
