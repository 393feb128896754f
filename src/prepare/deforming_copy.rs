//! A copy's place and its wind, as kernels take them. The host measures wind with the same record.

use crate::asset::Extent;
use crate::layout::{self, DeformingCopy};
use crate::scene::{ModelCopy, Mount, SimpleWind};
use bytemuck::Zeroable;
use glam::{DAffine3, DVec3};

/// A gust is at least this many of a plant's heights long. A shorter one would wring it rather than bend it.
const SHORTEST_GUST: f64 = 4.0;

fn wind(copy: &ModelCopy, transform: DAffine3, mesh_height: f32) -> layout::Wind {
    let height = f64::from(mesh_height) * transform.matrix3.y_axis.length();
    copy.simple_wind()
        .filter(|_| height > 0.0)
        .map_or(layout::Wind::zeroed(), |wind| wind_at_height(wind, height))
}

/// The wind on a copy that has this height in the world.
pub fn wind_at_height(wind: SimpleWind, height: f64) -> layout::Wind {
    let gust_length = (wind.gust_speed * wind.gust_period).max(SHORTEST_GUST * height);
    layout::Wind {
        gust_delay: wind.gust_delay,
        reach: (wind.direction * wind.strength * height).as_vec3(),
        gust_frequency: wind.gust_period.recip() as f32,
        gust_gradient: gust_length.recip() as f32,
        frequency: wind.frequency as f32,
        phase: wind.phase as f32,
        height: height as f32,
    }
}

/// A copy's frequencies follow from the scale that it has where it is largest, so they never change as it travels.
fn plant_copy(copy: &ModelCopy) -> layout::PlantCopy {
    let Some((field, seed)) = copy.physical_wind() else { return Zeroable::zeroed() };
    layout::PlantCopy { field, seed, first_branch: 0, tempo: crate::plant::tempo(copy.scale()) as f32 }
}

/// The flags of a part of the copy that this transform puts in the world.
pub fn copy_flags(copy: &ModelCopy, transform: DAffine3) -> u32 {
    let is_mirrored = transform.matrix3.determinant() < 0.0;
    copy.flags | if is_mirrored { layout::COPY_MIRRORED } else { 0 }
}

/// A copy of a mesh with this extent, under this transform. It has no shape and no deformers yet.
pub fn deforming_copy(copy: &ModelCopy, transform: DAffine3, extent: Extent) -> DeformingCopy {
    let linear = transform.matrix3;
    DeformingCopy {
        position: transform.translation.to_array(),
        time_offset: copy.time_offset,
        speed: copy.speed,
        wind: wind(copy, transform, extent.size().y as f32),
        plant: plant_copy(copy),
        linear: DAffine3::from_mat3(linear).into(),
        rotation: Mount::facing(DVec3::ZERO, -linear.z_axis, linear.y_axis).into(),
        tint: copy.tint,
        flags: copy_flags(copy, transform),
        ..DeformingCopy::zeroed()
    }
}
