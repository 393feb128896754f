//! Compiles what all copies of a shape share: its mesh, its cage and its μMeshes.

use super::curves::{CurveTetTables, pieces_of_mesh};
use super::cutout::Opacity;
use super::device_scene::MeshTables;
use super::micro_meshes::MicroBvh;
use super::trim::MeshAlpha;
use super::{
    BindingTables, CageTables, CompiledScene, DeviceScene, MicroMeshTables, PlantTables, RigTables,
    ShapeKind, ShapeTables, Table, Traversal,
};
use crate::asset::{Asset, Binding, CurveSegment, Mesh, Rig};
use crate::bvh::{self, Bvh, Costs};
use crate::cook::{Cage, Flexure, MicroMesh, tet_map};
use crate::error::Result;
use crate::layout::{self, Affine, Bounds, CageLeaf, KeySpan, Triangle};
use crate::prepare::{Shape, SourceMesh};
use crate::scene::Mode;
use bytemuck::{Zeroable, cast_slice};
use glam::{DAffine3, DMat3, DVec3, Vec4};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::sync::{Arc, OnceLock};

fn binding_tables(binding: &Binding, rig: &Rig) -> Result<BindingTables> {
    let spans = binding.spans.iter().zip(&rig.clips).map(|(span, clip)| KeySpan {
        frequency: if clip.duration > 0.0 { clip.duration.recip() } else { 0.0 },
        first: span.first,
        count: span.count,
        steps: span.steps,
        unused: 0,
    });
    Ok(BindingTables {
        starts: Table::copy_of(&binding.starts)?,
        influences: Table::copy_of(cast_slice(&binding.influences))?,
        offsets: Table::copy_of(&binding.offsets)?,
        normal_offsets: Table::copy_of(&binding.normal_offsets)?,
        dual_blends: Table::copy_of(cast_slice(&binding.dual_blends))?,
        spans: spans.collect(),
        keys: Table::copy_of(&binding.keys)?,
        key_normals: Table::copy_of(&binding.key_normals)?,
    })
}

/// All the primvars of the first vertex, then all those of the second, and so on.
fn primvars_by_vertex(mesh: &Mesh) -> Vec<Vec4> {
    let of_vertex =
        |vertex| mesh.primvars.iter().map(move |values| values.get(vertex).copied().unwrap_or(Vec4::ZERO));
    (0..mesh.positions.len()).flat_map(of_vertex).collect()
}

fn mesh_tables(mesh: &Mesh, asset: &Asset, first_material: u32) -> Result<MeshTables> {
    let triangle = |(&corners, material)| Triangle { corners, material: first_material + material };
    let triangles: Vec<Triangle> = mesh.triangles.iter().zip(&mesh.materials).map(triangle).collect();
    let with_material =
        |segment: &CurveSegment| CurveSegment { material: first_material + segment.material, ..*segment };
    let segments: Vec<CurveSegment> = mesh.segments.iter().map(with_material).collect();
    let splats = asset.splats();
    Ok(MeshTables {
        positions: Table::copy_of(&mesh.positions)?,
        normals: Table::copy_of(&mesh.normals)?,
        tangents: Table::copy_of(cast_slice(&mesh.tangents))?,
        uvs: Table::copy_of(&mesh.uvs)?,
        colors: Table::copy_of(cast_slice(&mesh.colors))?,
        primvars: Table::copy_of(cast_slice(&primvars_by_vertex(mesh)))?,
        triangles: Table::copy_of(&triangles)?,
        segments: Table::copy_of(cast_slice(&segments))?,
        binding: binding_tables(&mesh.binding, &asset.rig)?,
        rig: if mesh.binding.has_joints() { RigTables::new(&asset.rig)? } else { RigTables::default() },
        plant: PlantTables::default(),
        splat_windows: Table::copy_of(splats.map_or(&[], |splats| &splats.windows))?,
        splat_harmonics: Table::copy_of(splats.map_or(&[], |splats| &splats.harmonics))?,
    })
}

/// For each vertex of each key of a simulated cage: its position, and the mean map of the tets around it.
fn key_maps(cage: &Cage) -> Vec<Affine> {
    let to_local: Vec<DMat3> = (0..cage.tets.len()).map(|tet| cage.rest_map(tet).matrix3.inverse()).collect();
    let of_key = |key: usize| {
        let posed: Vec<DVec3> = cage.binding.key(key).iter().map(|point| point.as_dvec3()).collect();
        let mut sums = vec![DMat3::ZERO; posed.len()];
        let mut counts = vec![0.0_f64; posed.len()];
        for (&tet, &to_local) in cage.tets.iter().zip(&to_local) {
            let map = tet_map(&posed, tet).matrix3 * to_local;
            for corner in tet {
                sums[corner as usize] += map;
                counts[corner as usize] += 1.0;
            }
        }
        (0..posed.len()).map(move |vertex| {
            let mean = sums[vertex] / counts[vertex].max(1.0);
            Affine::from(DAffine3::from_mat3_translation(mean, posed[vertex]))
        })
    };
    (0..cage.binding.key_count()).into_par_iter().flat_map_iter(of_key).collect()
}

/// The topology over a cage's tets at rest, which all of its copies share.
fn bvh_over_tets(cage: &Cage, curves: &CurveTetTables) -> Bvh {
    let bounds = |(tet, micro_mesh): (usize, &MicroMesh)| {
        let to_rest = cage.rest_map(tet);
        let vertices = micro_mesh.vertices.iter().map(|vertex| to_rest.transform_point3(vertex.as_dvec3()));
        vertices.map(|vertex| Bounds::of(vertex.as_vec3())).collect()
    };
    let mut boxes: Vec<Bounds> =
        cage.meshes[..cage.surface_tets()].par_iter().enumerate().map(bounds).collect();
    let curve_tets = curves.tets.iter().zip(cage.curve_tets.clone());
    boxes.extend(curve_tets.map(|(curves, tet)| curves.bounds_at_rest(cage.rest_map(tet))));
    bvh::build(&boxes, Costs::SUBTREES)
}

/// The corners of the tets that a device traces. Curves that wind stirs have twins of the cage's vertices.
fn traced_tets(cage: &Cage, shape: &Shape) -> Vec<[u32; 4]> {
    let first_twin = if shape.is_stirred() { cage.vertices.len() as u32 } else { 0 };
    let of_curves =
        cage.tets[cage.curve_tets.clone()].iter().map(|corners| corners.map(|corner| first_twin + corner));
    cage.tets[..cage.surface_tets()].iter().copied().chain(of_curves).take(shape.tets()).collect()
}

fn cage_tables(
    cage: &Cage,
    shape: &Shape,
    asset: &Asset,
    curves: CurveTetTables,
    bvh: &Bvh,
) -> Result<CageTables> {
    let tets = traced_tets(cage, shape);
    let leaf = |&tet: &u32| CageLeaf { corners: tets[tet as usize], tet, unused: [0; 3] };
    Ok(CageTables {
        vertices: cage.vertices.iter().map(|vertex| vertex.as_vec3()).collect(),
        tets: Table::copy_of(cast_slice(&tets))?,
        curves,
        binding: binding_tables(&cage.binding, &asset.rig)?,
        key_maps: if asset.is_simulated() { key_maps(cage).into() } else { Table::default() },
        leaves: bvh.order.iter().map(leaf).collect(),
    })
}

/// A shape's tables, with what they were made from.
#[derive(Clone)]
struct CachedShape {
    shape: Shape,
    /// What was known of the alpha of its model's materials.
    opacities: Arc<[Opacity]>,
    /// The number of that model's first material, which its triangles count from.
    first_material: u32,
    tables: ShapeTables,
}

/// The shapes of the last `DeviceScene`, by their model and mesh.
#[derive(Clone, Default)]
pub(super) struct ShapeCache(FxHashMap<(usize, SourceMesh), Vec<CachedShape>>);

impl ShapeCache {
    pub fn keep_models(&mut self, is_kept: impl Fn(usize) -> bool) {
        self.0.retain(|&(model, _), _| is_kept(model));
    }

    /// Gives the skinned shapes of a model other clips.
    pub fn set_rig(&mut self, model: usize, rig: &RigTables) {
        for cached in self.0.get_mut(&(model, SourceMesh::Deformable)).into_iter().flatten() {
            cached.tables.mesh.rig = rig.clone();
        }
    }

    /// The tables of each of the scene's shapes. It keeps just these for the next call.
    pub fn compile(&mut self, compiled: &CompiledScene, traversal: Traversal) -> Result<Vec<ShapeTables>> {
        let earlier = std::mem::take(&mut self.0);
        let mut all = Vec::new();
        for (shape, mesh_light) in compiled.arrangement.shapes.iter().zip(&compiled.mesh_lights) {
            let key = (shape.model, shape.source);
            let siblings = self.0.entry(key).or_default();
            let first_material = compiled.materials.first_of_model(shape.model);
            let earlier = earlier.get(&key).filter(|cached| cached[0].first_material == first_material);
            let earlier = earlier.map_or(&[][..], Vec::as_slice);
            let opacities = compiled.materials.opacities(shape.model).clone();

            // Cutouts shape the BVHs, whereas any other alpha only flags them.
            let can_serve = |cached: &&CachedShape| {
                let has_cutouts = || cached.opacities.iter().chain(&*opacities).any(Opacity::is_cutout);
                cached.shape.has_same_geometry(shape)
                    && (Arc::ptr_eq(&cached.opacities, &opacities) || !has_cutouts())
            };
            let mut tables = match earlier.iter().find(can_serve) {
                Some(cached) => compiled.refresh_shape(shape, cached, traversal)?,
                None => {
                    let mesh = siblings.last().or(earlier.last()).map(|cached| cached.tables.mesh.clone());
                    compiled.compile_shape(shape, mesh, traversal)?
                }
            };
            tables.constants = compiled.shape_constants(shape, tables.constants.curves.strand_length);
            tables.mesh_light = mesh_light.clone();
            all.push(tables.clone());
            siblings.push(CachedShape { shape: shape.without_copies(), opacities, first_material, tables });
        }
        Ok(all)
    }
}

impl CompiledScene {
    fn shape_constants(&self, shape: &Shape, strand_length: f32) -> layout::Shape {
        let model = &self.scene.models[shape.model];
        let mut constants = layout::Shape {
            ripple: model.level(shape.level).map_or(1.0, |level| level.ripple),
            cage_vertex_count: shape.moving_vertices(&self.scene) as u32,
            tet_count: shape.tets() as u32,
            derived_epsilon: shape.derived_epsilon as f32,
            epsilon: shape.epsilon as f32,
            base: shape.extent.low.y as f32,
            height: shape.extent.size().y as f32,
            strict: (shape.mode == Some(Mode::Strict)).into(),
            primvar_count: shape.mesh(&self.scene).primvars.len() as u64,
            ..Zeroable::zeroed()
        };
        constants.curves = layout::CurveSet {
            first_tet: shape.cage.as_ref().map_or(0, |cage| cage.surface_tets() as u32),
            has_alpha: (shape.curves.is_some() && self.mesh_alpha(shape).of_any_curve()).into(),
            strand_length,
            poses_normals: shape.poses_normals().into(),
            ..Zeroable::zeroed()
        };
        if let Some(splats) = model.asset.splats() {
            constants.splats.frame = bytemuck::cast(splats.frame);
            constants.splats.terms = splats.terms() as u32;
        }
        constants
    }

    /// Whether a cage's exact fragments are needed from the start. Clips shear some tets in nearly
    /// every pose. Wind seldom does, so its cages wait until a pose asks.
    pub(super) fn expects_world_tets(&self, shape: &Shape) -> bool {
        let has_clips = !shape.binding(&self.scene).is_empty();
        shape.cage.is_some() && (self.with_reference || shape.mode == Some(Mode::Strict) || has_clips)
    }

    pub(super) fn mesh_alpha<'a>(&'a self, shape: &'a Shape) -> MeshAlpha<'a> {
        let first_material = self.materials.first_of_model(shape.model);
        MeshAlpha::new(shape.mesh(&self.scene), self.materials.opacities(shape.model), first_material)
    }

    /// The BVH for fragments that never move. Validation's rays ignore alpha, so they need all of each.
    fn static_bvh(&self, traversal: Traversal) -> MicroBvh {
        match traversal {
            Traversal::Optix if self.with_reference => MicroBvh::None,
            Traversal::Optix => MicroBvh::WithMicromaps,
            Traversal::Software if self.with_reference => MicroBvh::Whole,
            Traversal::Software => MicroBvh::Trimmed,
        }
    }

    /// A cage's fragments with their overlap.
    fn overlapping_fragments(&self, shape: &Shape, bvh: MicroBvh) -> Result<Option<MicroMeshTables>> {
        // Validation tries many overlaps, and should test the code rather than a cache.
        let cache = Some(&self.context.cache).filter(|_| !self.with_reference);
        let with_overlap = shape.cage.as_deref().zip(shape.overlapping_micro_meshes(&self.scene, cache));
        let Some((cage, micro_meshes)) = with_overlap else { return Ok(None) };
        // With no overlap, only fragments meet exactly at a seam.
        let unclipped = (bvh.is_software() && shape.epsilon > 0.0).then(|| shape.mesh(&self.scene));
        MicroMeshTables::of_cage(cage, &micro_meshes, bvh, unclipped, &self.mesh_alpha(shape)).map(Some)
    }

    /// A cage's fragments as they were cooked. Every device walks their μBVHs in software.
    fn world_fragments(&self, shape: &Shape) -> Result<MicroMeshTables> {
        let cage = shape.cage.as_deref().expect("only a cage has tets to trace in world space");
        MicroMeshTables::of_cage(
            cage,
            &cage.meshes[..cage.surface_tets()],
            self.static_bvh(Traversal::Software),
            None,
            &self.mesh_alpha(shape),
        )
    }

    /// A shape's fragments with no BVH, as another renderer would take them. A cage's have their overlap.
    pub fn plain_micro_meshes(&self, shape: usize) -> Result<MicroMeshTables> {
        let shape = &self.arrangement.shapes[shape];
        let mesh = shape.mesh(&self.scene);
        match self.overlapping_fragments(shape, MicroBvh::None)? {
            Some(fragments) => Ok(fragments),
            None => {
                let positions = Table::copy_of(&mesh.positions)?;
                MicroMeshTables::of_whole_mesh(
                    &positions,
                    &mesh.triangles,
                    Default::default(),
                    MicroBvh::None,
                    &self.mesh_alpha(shape),
                    None,
                )
            }
        }
    }

    /// Compiles the exact fragments of a shape in one of this scene's `DeviceScene`s, now that a pose needs them.
    pub fn add_world_fragments(&self, tables: &DeviceScene, shape: usize) -> Result<()> {
        assert!(tables.revision == self.revision, "the tables are of another scene");
        let world = &tables.shapes[shape].world;
        if world.get().is_none() {
            // If another device's thread has made them meanwhile, they are the same.
            let _ = world.set(self.world_fragments(&self.arrangement.shapes[shape])?);
        }
        Ok(())
    }

    /// `mesh` is the tables of its source mesh, if another shape has them already.
    fn compile_shape(
        &self,
        shape: &Shape,
        mesh: Option<MeshTables>,
        traversal: Traversal,
    ) -> Result<ShapeTables> {
        let asset = &self.scene.models[shape.model].asset;
        let source = shape.mesh(&self.scene);
        let first_material = self.materials.first_of_model(shape.model);
        let mut mesh = mesh.map_or_else(|| mesh_tables(source, asset, first_material), Ok)?;
        let plant = shape.plant(&self.scene);
        if let Some((beams, _)) = plant.filter(|_| mesh.plant.bones.is_empty()) {
            mesh.plant = PlantTables::new(beams)?;
        }
        let kind = match shape.mode {
            None => ShapeKind::Rigid,
            Some(Mode::Fast) => ShapeKind::Fast,
            Some(Mode::Strict) => ShapeKind::Strict,
            Some(Mode::Exact) => ShapeKind::Exact,
        };

        let is_software = traversal == Traversal::Software;
        let thinning = shape.curves.map(|curves| curves.thinning);
        let caged_curves =
            shape.cage.as_ref().zip(thinning).map(|(cage, level)| CurveTetTables::new(cage, source, level));
        let caged_curves = caged_curves.transpose()?.unwrap_or_default();
        let over_tets = |cage: &Cage| bvh_over_tets(cage, &caged_curves);
        let mut copy_bvh = shape.cage.as_deref().filter(|_| is_software).map(over_tets).unwrap_or_default();
        let cage = shape
            .cage
            .as_ref()
            .map(|cage| cage_tables(cage, shape, asset, caged_curves, &copy_bvh))
            .transpose()?;
        let flexure = shape.is_stirred().then(|| Flexure::new(source));
        let flexes = flexure.as_ref().map(|flexure| match &shape.cage {
            Some(cage) => flexure.of_cage(cage).flexes,
            None => flexure.of_vertices(),
        });
        let mut constants = layout::Shape::zeroed();
        constants.curves.strand_length = flexure.map_or(0.0, |flexure| flexure.strand_length as f32);
        let instanced = match kind {
            ShapeKind::Strict => None,
            ShapeKind::Fast => self.overlapping_fragments(shape, self.static_bvh(traversal))?,
            ShapeKind::Rigid | ShapeKind::Exact => {
                let topology = (is_software && kind == ShapeKind::Exact).then_some(&mut copy_bvh);
                let bvh = match kind {
                    ShapeKind::Exact if is_software => MicroBvh::Whole,
                    ShapeKind::Exact => MicroBvh::None,
                    _ if thinning.is_some() && !is_software => MicroBvh::None,
                    _ => self.static_bvh(traversal),
                };
                let alpha = self.mesh_alpha(shape);
                Some(MicroMeshTables::of_whole_mesh(
                    &mesh.positions,
                    &source.triangles,
                    thinning.map(|level| pieces_of_mesh(source, level)).unwrap_or_default(),
                    bvh,
                    &alpha,
                    topology,
                )?)
            }
        };

        let expects_world_tets = self.expects_world_tets(shape);
        let world = if expects_world_tets { self.world_fragments(shape)?.into() } else { OnceLock::new() };
        Ok(ShapeTables {
            kind,
            constants,
            mesh,
            cage,
            flexes: flexes.unwrap_or_default().into(),
            branch_binding: plant.map(|(_, binding)| binding_tables(binding, &asset.rig)).transpose()?,
            copy_bvh: copy_bvh.into(),
            instanced,
            expects_world_tets,
            world: world.into(),
            mesh_light: Default::default(),
        })
    }

    /// The tables of a shape whose geometry is as it was, though its overlap or its materials' alpha may have changed.
    fn refresh_shape(
        &self,
        shape: &Shape,
        cached: &CachedShape,
        traversal: Traversal,
    ) -> Result<ShapeTables> {
        let mut tables = cached.tables.clone();
        if !Arc::ptr_eq(self.materials.opacities(shape.model), &cached.opacities) {
            let alpha = self.mesh_alpha(shape);
            tables.instanced = tables.instanced.map(|instanced| instanced.with_alpha(&alpha));
            let world = tables.world().map(|world| world.with_alpha(&alpha));
            tables.world = Arc::new(world.map(OnceLock::from).unwrap_or_default());
        }
        if shape.epsilon != cached.shape.epsilon {
            tables.instanced = self.overlapping_fragments(shape, self.static_bvh(traversal))?;
        }
        Ok(tables)
    }
}
