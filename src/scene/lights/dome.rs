//! How a stage's domes are turned, and the plain environment that a simple one amounts to.

use super::Environment;
use crate::asset::{AnimatedTransform, Moment};
use crate::import::EnvironmentMap;
use crate::import::stage::{LightImage, LightTags, LuxEmitter, LuxInputs, LuxKind, LuxLight};
use crate::scene::Mount;
use glam::{DAffine3, DMat3, DVec3, Vec3};
use std::sync::Arc;

/// A dome counts as upright if the cosine between its pole and the world's up is at least this, about 0.03°.
const UPRIGHT_COSINE: f64 = 1.0 - 1e-7;

/// The unit axes of a light's transform. They keep its Z and any mirroring, and lose its scale and shear.
pub fn unit_axes(transform: DMat3) -> DMat3 {
    let z_axis = transform.z_axis.try_normalize().unwrap_or(transform.x_axis.cross(transform.y_axis));
    let mut axes = Mount::facing(DVec3::ZERO, -z_axis, transform.y_axis).matrix3;
    if transform.determinant() < 0.0 {
        axes.x_axis = -axes.x_axis;
    }
    axes
}

impl LuxLight {
    /// For a dome: the world's axes of an environment that has +Y at its top and -Z at its centre. They are `None`
    /// while the dome is invisible.
    pub fn environment_axes(&self, moment: impl Into<Moment>) -> Option<DMat3> {
        let DMat3 { x_axis, y_axis, z_axis } = unit_axes(self.transform.at(moment)?.matrix3);
        let (pole, centre) = if self.emitter.has_pole_on_z { (z_axis, -y_axis) } else { (y_axis, z_axis) };
        Some(DMat3::from_cols(-x_axis, pole, -centre))
    }

    /// Gives a white image to a dome that has a shadow link and none. Only shadow rays can pass what the link leaves out,
    /// and only an image is given any.
    fn make_sampled_if_linked(&mut self) {
        const WIDTH: usize = 32;
        if self.tags.shadow_link.is_some() && self.emitter.image.is_none() {
            let white = EnvironmentMap { width: WIDTH, texels: vec![Vec3::ONE; WIDTH * WIDTH / 2] };
            Arc::make_mut(&mut self.emitter).image = Some(Ok(LightImage::new(white, None).into()));
        }
    }

    /// For a dome: the degrees by which it is turned about +Y, if an environment can stand for it.
    fn plain_rotation(&self) -> Option<f64> {
        let [inputs] = &self.emitter.frames[..] else { return None };
        let axes = self.environment_axes(0.0)?;
        let is_still = matches!(self.transform, AnimatedTransform::Fixed(_));
        let is_upright = axes.y_axis.y >= UPRIGHT_COSINE && axes.determinant() > 0.0;
        let has_controls = inputs.has_multipliers() || inputs.has_shadow_controls() || !self.emitter.visible;
        let is_plain = is_still
            && !has_controls
            && !self.tags.has_links()
            && (is_upright || self.emitter.image.is_none());
        is_plain.then(|| axes.z_axis.x.atan2(axes.z_axis.z).to_degrees())
    }
}

impl Environment {
    /// The light of a stage's domes. One that is alone, steady and upright needs none of the kernels' code for domes.
    pub(in crate::scene) fn of_domes(mut domes: Vec<LuxLight>) -> Self {
        let plain_rotation = domes.first().filter(|_| domes.len() == 1).and_then(LuxLight::plain_rotation);
        let Some(rotation) = plain_rotation else {
            domes.iter_mut().for_each(LuxLight::make_sampled_if_linked);
            return Self { domes, ..Self::default() };
        };
        let LuxLight { emitter, tags: LightTags { group, .. }, .. } = domes.remove(0);
        let emitter = Arc::unwrap_or_clone(emitter);
        let color = emitter.frames[0].radiance().as_vec3();
        match emitter.image.and_then(Result::ok).map(Arc::unwrap_or_clone) {
            Some(LightImage { map, primaries, .. }) => {
                Self { color, image: Some(map), primaries, rotation, group, ..Self::default() }
            }
            None => Self { color, group, ..Self::default() },
        }
    }

    /// The same light with these tags. Only a dome can have links, so with any it becomes one.
    pub(super) fn with_tags(self, tags: LightTags) -> Self {
        if !tags.has_links() {
            return Self { group: tags.group, ..self };
        }
        let emitter = LuxEmitter {
            kind: LuxKind::Dome,
            frames: vec![LuxInputs { color: self.color.as_dvec3(), ..LuxInputs::default() }],
            fps: crate::scene::DEFAULT_FPS,
            meters_per_unit: 1.0,
            visible: true,
            has_pole_on_z: false,
            image: self.image.map(|map| Ok(LightImage::new(map, self.primaries).into())),
            profile: None,
        };
        // A dome's image has its centre on +Z, and an environment's on -Z.
        let transform =
            AnimatedTransform::Fixed(DAffine3::from_rotation_y((self.rotation + 180.0).to_radians()));
        let dome = LuxLight { path: "[environment]".into(), transform, emitter: emitter.into(), tags };
        Self { turbidity: self.turbidity, ..Self::of_domes(vec![dome]) }
    }
}
