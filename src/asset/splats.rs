//! Triangle splats: soft, half-transparent triangles, each with a colour that depends on the view.

use super::{Alpha, Asset, Material, Mesh};
use crate::error::ensure;
use glam::{Mat3, Quat, Vec2, Vec3};
use serde::Serialize;
use std::sync::Arc;

/// The spherical harmonic of degree 0, which is the constant 1 / (2 √π).
const HARMONIC_0: f32 = 0.282_094_8;
/// How many spherical harmonics there are up to each degree from 0 to 3.
const HARMONIC_COUNTS: [usize; 4] = [1, 4, 9, 16];

/// What makes an asset's triangles splats. It belongs to the asset's only material, as a texture would,
/// and has an entry for each triangle of the asset's only mesh.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Splats {
    /// Each splat's opacity and σ.
    pub windows: Vec<Vec2>,
    /// The RGB coefficients of the spherical harmonics: 1, 4, 9 or 16 for each splat.
    pub harmonics: Vec<Vec3>,
    /// The map from the mesh's space to the harmonics'.
    pub frame: Mat3,
}

impl Splats {
    /// The first coefficient of a splat that has this sRGB colour from every side.
    pub fn constant_harmonic(color: Vec3) -> Vec3 {
        (color - 0.5) / HARMONIC_0
    }

    /// The opacity and σ that Triangle Splatting's two stored numbers stand for.
    pub fn window(stored_opacity: f32, stored_sigma: f32) -> Vec2 {
        let opacity = (1.0 + (-stored_opacity).exp()).recip();
        let sigma = 0.01 + stored_sigma.exp();
        Vec2::new(opacity, sigma)
    }

    /// The number of harmonics that each splat has.
    pub fn terms(&self) -> usize {
        self.harmonics.len() / self.windows.len().max(1)
    }

    /// An asset of splats. `corners` has three points for each.
    pub fn asset(corners: Vec<Vec3>, windows: Vec<Vec2>, harmonics: Vec<Vec3>) -> Asset {
        let count = corners.len() / 3;
        let triangles = (0..count as u32).map(|splat| [3 * splat, 3 * splat + 1, 3 * splat + 2]).collect();
        let mesh = Mesh { positions: corners, triangles, materials: vec![0; count], ..Mesh::default() };
        let material = Material {
            splats: Some(Arc::new(Self { windows, harmonics, frame: Mat3::IDENTITY })),
            alpha: Alpha::Blend,
            ..Material::dielectric("splats", Vec3::ZERO, 1.0)
        };
        Asset::of_mesh(mesh, vec![material])
    }

    pub(super) fn check(&self, asset: &Asset) -> Result<(), String> {
        let count = self.windows.len();
        let placed_meshes = asset.parts.len() + usize::from(asset.deforming.is_some());
        let has_one_mesh = placed_meshes == 1 && asset.meshes.len() <= 1;
        ensure!(
            has_one_mesh && asset.materials.len() == 1 && count == asset.triangles(),
            "its splats do not match its triangles"
        );
        ensure!(
            HARMONIC_COUNTS.iter().any(|terms| terms * count == self.harmonics.len()),
            "a splat needs 1, 4, 9 or 16 harmonics"
        );
        for (splat, window) in self.windows.iter().enumerate() {
            let [opacity, sigma] = window.to_array();
            ensure!(
                (0.0..=1.0).contains(&opacity) && sigma >= 0.0 && sigma.is_finite(),
                "splat {splat} needs an opacity from 0 to 1, and a σ that is not negative"
            );
        }
        ensure!(
            self.frame.is_finite() && self.harmonics.iter().all(|coefficient| coefficient.is_finite()),
            "a splat's colour is not a number"
        );
        Ok(())
    }
}

impl Asset {
    pub fn splats(&self) -> Option<&Splats> {
        self.materials.first()?.splats.as_deref()
    }

    /// Rotates splats so that `up` becomes +Y. Each looks from every side as it did.
    pub fn rotate_splats_up(&mut self, up: Vec3) -> Result<(), String> {
        let up = up.try_normalize().ok_or("its `up` is zero")?;
        let rotation = Quat::from_rotation_arc(up, Vec3::Y);
        let splats = self.materials.first_mut().and_then(|material| material.splats.as_mut());
        let splats = splats.ok_or("`up` is for splats")?;
        Arc::make_mut(splats).frame *= Mat3::from_quat(rotation.inverse());
        for position in self.meshes.iter_mut().flat_map(|mesh| &mut mesh.positions) {
            *position = rotation * *position;
        }
        Ok(())
    }
}
