//! Uploads what a whole shot shares: its sky, textures, materials and tables.

use super::Resident;
use crate::asset::Image;
use crate::compile::{self, SkyTables};
use crate::device::buffer::Buffer;
use crate::device::cpu::kernels;
use crate::error::Result;
use crate::layout::{Environment, KernelScene, Texture, WindPhases};
use crate::scene::Pass;
use bytemuck::Zeroable;

impl<B: Buffer> Resident<'_, B> {
    fn keep_environment(&mut self) -> Result<Environment> {
        let (sky, space) = (&self.packed.scene.sky, self.packed.scene.settings.space);
        let constant = Environment { color: space.matrix() * sky.color, ..Environment::zeroed() };
        let Some(image) = compile::sky_image(sky, space) else { return Ok(constant) };
        let tables = SkyTables::new(&image);
        Ok(Environment {
            texels: self.keep(&image.texels)?,
            row_cdf: self.keep(&tables.row_cdf)?,
            column_cdf: self.keep(&tables.column_cdf)?,
            width: image.width as u32,
            height: (image.texels.len() / image.width) as u32,
            rotation: (sky.rotation / 360.0).rem_euclid(1.0) as f32,
            ..constant
        })
    }

    pub(super) fn keep_scene(&mut self) -> Result<KernelScene> {
        let (packed, look, settings) = (self.packed, &self.packed.look, &self.packed.scene.settings);
        let images = look.images.iter().map(|image| self.keep(&image.texels)).collect::<Result<Vec<_>>>()?;
        let textures: Vec<_> = look
            .textures
            .iter()
            .map(|&(texture, image)| Texture { texels: images[image], ..texture })
            .collect();
        let srgb: [f32; 256] = std::array::from_fn(|byte| Image::srgb_to_linear(byte as f32 / 255.0));
        let (mattes, to_film) = (settings.aovs.has(Pass::Cryptomatte), settings.space.matrix());
        Ok(KernelScene {
            shapes: self.shape_table.pointer(),
            materials: self.keep(&look.materials)?,
            textures: self.keep(&textures)?,
            lights: self.lamps.pointer(),
            light_nodes: self.light_nodes.pointer(),
            light_leaves: self.keep(&packed.light_tree.leaves)?,
            copy_ids: self.keep(&if mattes { packed.copy_ids() } else { vec![] })?,
            material_ids: self.keep(&if mattes { packed.material_ids() } else { vec![] })?,
            deforming: self.caged.pointer(),
            rigid: self.rigid.pointer(),
            joints: self.joints.pointer(),
            wind_phases: self.keep_buffer(B::array::<WindPhases>(&self.memory, packed.caged.len() as u64)?),
            posed_vertices: self.posed_vertices.pointer(),
            wants_world: self.wants_world.pointer(),
            srgb_to_linear: self.keep(&srgb)?,
            albedos: self.keep(kernels::albedos(
                look.materials.iter().any(|material| material.parameters.solid != 0),
            ))?,
            filter: self.keep(&compile::filter_table(settings))?,
            environment: self.keep_environment()?,
            to_film: [to_film.x_axis, to_film.y_axis, to_film.z_axis],
            light_count: packed.scene.lights.len() as u32,
            tet_count: packed.counts.tets as u32,
            has_splats: packed
                .shapes
                .iter()
                .any(|shape| packed.scene.models[shape.model].asset.splats().is_some())
                .into(),
            deforming_count: packed.caged.len() as u32,
            ..KernelScene::zeroed()
        })
    }
}
