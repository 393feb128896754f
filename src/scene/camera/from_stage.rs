//! Turns one of a stage's cameras into a scene's.

use super::{Aperture, Camera, Clipping, Lens};
use crate::error::ensure;
use crate::import::stage::{self, Optics, Product, Timeline};
use crate::layout::{FAR, MAX_CLIPPING_PLANES};
use crate::scene::{Curve, Mount};
use crate::warnings::Warning;
use glam::{DVec3, DVec4};

/// The most that a camera may multiply light by. Its square, in the variance pass, is still a finite f32.
const MAX_EXPOSURE_SCALE: f64 = 1e15;

impl stage::Camera {
    /// This camera, as a product would have it.
    pub(in crate::scene) fn for_product(&self, product: &Product) -> Self {
        let mut camera = Self { conform: product.conform.unwrap_or(self.conform), ..self.clone() };
        if product.disables_motion_blur {
            camera.shutter = [0.0; 2];
        }
        if product.disables_depth_of_field {
            camera.optics.iter_mut().for_each(|optics| optics.f_stop = 0.0);
        }
        camera
    }
}

/// A stage's camera, whose values are to become curves.
struct Source<'a> {
    camera: &'a stage::Camera,
    timeline: Timeline,
    left_out: Vec<String>,
}

impl Source<'_> {
    /// The curve through a value of each frame's optics.
    fn curve(&self, value: impl Fn(&Optics) -> DVec3) -> Curve {
        let mut values: Vec<DVec3> = self.camera.optics.iter().map(value).collect();
        if values.iter().all(|&value| value == values[0]) {
            values.truncate(1);
        }
        Curve::through(self.timeline.times().zip(values)).expect("there is a first frame")
    }

    fn scalar_curve(&self, value: impl Fn(&Optics) -> f64) -> Curve {
        self.curve(|optics| DVec3::splat(value(optics)))
    }

    fn always(&self, holds: impl Fn(&Optics) -> bool) -> bool {
        self.camera.optics.iter().all(holds)
    }

    fn lens_radius(&self, optics: &Optics) -> f64 {
        let has_depth_of_field =
            !self.camera.orthographic && optics.f_stop > 0.0 && optics.focus_distance > 0.0;
        if has_depth_of_field {
            optics.focal_length * self.camera.lens_unit / optics.f_stop / 2.0
        } else {
            0.0
        }
    }

    fn clipping(&mut self) -> Option<Clipping> {
        let is_valid = |optics: &Optics| {
            let [near, far] = optics.clipping_range;
            near.is_finite() && near < far && optics.clipping_planes.iter().all(|plane| plane.is_finite())
        };
        if !self.always(is_valid) {
            self.left_out.push("its clipping, which leaves nothing to see".into());
            return None;
        }
        let plane_count = self.camera.optics.iter().map(|optics| optics.clipping_planes.len()).max()?;
        if plane_count > MAX_CLIPPING_PLANES as usize {
            self.left_out.push(format!("its clipping planes after the first {MAX_CLIPPING_PLANES}"));
        }

        let plane_curves = |index: usize| {
            // In a frame that has fewer planes, the others cut nothing off.
            let plane = move |optics: &Optics| optics.clipping_planes.get(index).copied().unwrap_or(DVec4::W);
            (self.curve(|optics| plane(optics).truncate()), self.scalar_curve(|optics| plane(optics).w))
        };
        // Only an orthographic camera can see what is behind it.
        let least_depth = if self.camera.orthographic { -f64::from(FAR) } else { 0.0 };
        Some(Clipping {
            near: self.scalar_curve(|optics| optics.clipping_range[0].max(least_depth)),
            far: self.scalar_curve(|optics| optics.clipping_range[1].min(FAR.into())),
            planes: (0..plane_count.min(MAX_CLIPPING_PLANES as usize)).map(plane_curves).collect(),
        })
    }

    fn shutter(&mut self) -> [f64; 2] {
        let [open, close] = self.camera.shutter;
        if close < open {
            self.left_out.push("its shutter, which closes before it opens".into());
            return [0.0; 2];
        }
        [open, close]
    }
}

impl Camera {
    /// A stage's camera, for a picture that is displayed `aspect` times as wide as it is high.
    ///
    /// As in OpenUSD's `GfCamera`, the scale of its transform changes none of its distances.
    pub(in crate::scene) fn from_stage(
        camera: &stage::Camera,
        timeline: Timeline,
        aspect: f64,
        warn: &dyn Fn(Warning),
    ) -> Result<Self, String> {
        let mut source = Source { camera, timeline, left_out: camera.left_out.clone() };
        let path = &camera.path;

        // A film covers this much of the plane that is one unit ahead.
        let on_screen = |optics: &Optics| match camera.orthographic {
            true => camera.lens_unit,
            false => optics.focal_length.recip(),
        };
        let has_film = |optics: &Optics| {
            let window = optics.film * on_screen(optics);
            window.is_finite() && window.min_element() > 0.0 && optics.film_offset.is_finite()
        };
        ensure!(source.always(has_film), "camera {path} has no focal length, or no film");
        let exposure_scale = |optics: &Optics| optics.sensitivity * optics.exposure.exp2();
        ensure!(
            source.always(|optics| (0.0..=MAX_EXPOSURE_SCALE).contains(&exposure_scale(optics))),
            "the exposure of camera {path} must multiply light by 0 to {MAX_EXPOSURE_SCALE:e}"
        );

        let clipping = source.clipping();
        let shutter = source.shutter();
        if !source.always(|optics| optics.f_stop <= 0.0 || optics.focus_distance <= 0.0)
            && camera.orthographic
        {
            source.left_out.push("the depth of field of an orthographic camera".into());
        }
        for what in &source.left_out {
            warn(Warning::left_out(what).at_prim(path));
        }

        let half_height = |optics: &Optics| camera.conform.picture_height(optics.film, aspect) / 2.0;
        let is_pinhole = source.always(|optics| source.lens_radius(optics) == 0.0);
        let has_focus = !is_pinhole || source.always(|optics| optics.focus_distance > 0.0);
        let focus_distance = |optics: &Optics| optics.focus_distance.max(source.lens_radius(optics));
        Ok(Self {
            mount: Mount::following(camera.transform.clone()),
            lens: Lens::orthographic_or_perspective(camera.orthographic),
            zoom: source.scalar_curve(|optics| (half_height(optics) * on_screen(optics)).recip()),
            shift: source.curve(|optics| (optics.film_offset / half_height(optics)).extend(0.0)),
            focus_distance: has_focus.then(|| source.scalar_curve(focus_distance)),
            aperture: match is_pinhole {
                true => Aperture::Pinhole,
                false => Aperture::Radius(source.scalar_curve(|optics| source.lens_radius(optics))),
            },
            clipping,
            exposure_scale: source.scalar_curve(exposure_scale),
            shutter,
        })
    }
}
