//! Triangle splats: soft, half-transparent triangles, each with a colour that depends on the view.

use super::{Alpha, Asset, Material, Mesh};
use crate::error::ensure;
use glam::{Mat3, Quat, Vec2, Vec3};
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The first spherical harmonic.
const CONSTANT: f32 = 0.282_094_8;

/// They belong to an asset's only material, as a texture would, and count as its only mesh's triangles do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Splats {
    /// Each one's opacity and σ.
    pub windows: Vec<Vec2>,
    /// 1, 4, 9 or 16 for each.
    pub harmonics: Vec<Vec3>,
    /// From the mesh's space to the harmonics'.
    pub frame: Mat3,
}

impl Splats {
    /// The first coefficient of a splat that has this sRGB colour from every side.
    pub fn plain(color: Vec3) -> Vec3 {
        (color - 0.5) / CONSTANT
    }

    /// The opacity and σ that Triangle Splatting's two stored numbers stand for.
    pub fn window(opacity: f32, sigma: f32) -> Vec2 {
        Vec2::new((1.0 + (-opacity).exp()).recip(), 0.01 + sigma.exp())
    }

    pub fn terms(&self) -> usize {
        self.harmonics.len() / self.windows.len().max(1)
    }

    /// `corners` has three for each splat.
    pub fn asset(corners: Vec<Vec3>, windows: Vec<Vec2>, harmonics: Vec<Vec3>) -> Asset {
        let triangles: Vec<[u32; 3]> =
            (0..corners.len() as u32 / 3).map(|own| [0, 1, 2].map(|corner| 3 * own + corner)).collect();
        let splats = Some(Arc::new(Self { windows, harmonics, frame: Mat3::IDENTITY }));
        let material =
            Material { splats, alpha: Alpha::Blend, ..Material::dielectric("splats", Vec3::ZERO, 1.0) };
        Asset::of_mesh(
            Mesh { positions: corners, materials: vec![0; triangles.len()], triangles, ..Mesh::default() },
            vec![material],
        )
    }

    pub(super) fn check(&self, asset: &Asset) -> Result<(), String> {
        let (count, is_whole) =
            (self.windows.len(), asset.parts.len() + usize::from(asset.deforming.is_some()) == 1);
        ensure!(
            is_whole && asset.meshes.len() <= 1 && asset.materials.len() == 1 && count == asset.triangles(),
            "its splats do not match its triangles"
        );
        ensure!(
            [1, 4, 9, 16].iter().any(|terms| terms * count == self.harmonics.len()),
            "a splat needs 1, 4, 9 or 16 harmonics"
        );
        let is_sound = |own: &Vec2| (0.0..=1.0).contains(&own.x) && own.y >= 0.0 && own.y.is_finite();
        if let Some(splat) = self.windows.iter().position(|own| !is_sound(own)) {
            return Err(format!("splat {splat} needs an opacity from 0 to 1, and a σ that is not negative"));
        }
        ensure!(
            self.frame.is_finite() && self.harmonics.iter().all(|own| own.is_finite()),
            "a splat's colour is not a number"
        );
        Ok(())
    }
}

impl Asset {
    pub fn splats(&self) -> Option<&Splats> {
        self.materials.first()?.splats.as_deref()
    }

    /// Turns splats so that `up` becomes +Y. Each looks from every side as it did.
    pub fn stand_splats(&mut self, up: Vec3) -> Result<(), String> {
        let turn = Quat::from_rotation_arc(up.try_normalize().ok_or("its `up` is zero")?, Vec3::Y);
        let splats =
            self.materials.first_mut().and_then(|own| own.splats.as_mut()).ok_or("`up` is for splats")?;
        Arc::make_mut(splats).frame *= Mat3::from_quat(turn.inverse());
        self.meshes.iter_mut().flat_map(|mesh| &mut mesh.positions).for_each(|point| *point = turn * *point);
        Ok(())
    }
}
