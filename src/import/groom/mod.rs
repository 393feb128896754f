//! Grooms: strands that grow on a skin, and take their motion and their colour from it.
//!
//! A `Skin` is an asset in the pose that a groom may have been exported in. It tells how well the groom fits, and finds
//! each strand's `Root`. `paint` gives strands the skin's UVs and colours there. `Planted` takes them out of that pose
//! and adds them to the asset, with `joints` or `keys`. `file` does all that for a groom in a file of its own.

mod file;
mod joints;
mod keys;
mod paint;
mod skin;

pub use file::add_groom;
pub use keys::append_keyed;
pub use paint::{needs_paint, note_missing_uvs, paint};
pub use skin::{Fit, Kinship, Pose, Root, Skin, reach_of};

use super::Ignored;
use crate::asset::{Asset, CurveSegment, Mesh, Part, bind_transform, normal_matrix};
use crate::layout::SEGMENT_AT_ROOT;
use glam::{DAffine3, DMat3, Mat3, Vec3};
use rustc_hash::FxHashMap;
use skin::piece_of;
use std::collections::BTreeMap;
use std::ops::Range;

const FOLLOWS_SKIN: &str = "curves that do not move by themselves follow the skin that their roots lie on";
const PARTLY_ON_SKIN: &str = "curves stay still, since only some of their roots lie on a moving mesh";

/// Tells that still curves now follow a skin.
pub fn note_binding(ignored: &mut Ignored) {
    ignored.advise(FOLLOWS_SKIN);
}

/// Tells that still curves follow no skin, though they look as if they were meant to.
pub fn note_near_miss(ignored: &mut Ignored) {
    ignored.advise(PARTLY_ON_SKIN);
}

/// Notes still curves that lie on a skin which deforms, and cannot join it.
pub fn note_unfollowed_skin(ignored: &mut Ignored) {
    ignored.leave_out("the motion of the skin under curves that are hidden or moved apart from it, or are in another component or instance");
}

/// Whether a mesh is just strands that have roots, which points and loops do not.
pub fn is_groom(mesh: &Mesh) -> bool {
    mesh.triangles.is_empty()
        && mesh.segments.first().is_some_and(|segment| segment.kind & SEGMENT_AT_ROOT != 0)
}

/// The control vertices of one strand's segments.
pub fn vertices_of(strand: &[CurveSegment]) -> Range<usize> {
    strand[0].vertices().start..strand[strand.len() - 1].vertices().end
}

/// Some of a mesh's strands, as a mesh of their own with no binding.
fn select(mesh: &Mesh, strands: &[&[CurveSegment]]) -> Mesh {
    fn of_strands<T: Copy>(values: &[T], strands: &[&[CurveSegment]]) -> Vec<T> {
        strands
            .iter()
            .flat_map(|strand| values.get(vertices_of(strand)).unwrap_or_default())
            .copied()
            .collect()
    }
    let mut segments = Vec::new();
    let mut vertex_count = 0;
    for strand in strands {
        let first_segment = segments.len() as u32;
        segments.extend(strand.iter().map(|segment| CurveSegment {
            first_vertex: segment.first_vertex - strand[0].first_vertex + vertex_count,
            strand: first_segment,
            ..*segment
        }));
        vertex_count += vertices_of(strand).len() as u32;
    }
    Mesh {
        positions: of_strands(&mesh.positions, strands),
        normals: of_strands(&mesh.normals, strands),
        uvs: of_strands(&mesh.uvs, strands),
        colors: of_strands(&mesh.colors, strands),
        primvars: mesh.primvars.iter().map(|values| of_strands(values, strands)).collect(),
        segments,
        ..Mesh::default()
    }
}

/// Gives `asset` the materials of some segments, which index those of `source`, and renumbers the segments.
pub fn adopt_materials(asset: &mut Asset, segments: &mut [CurveSegment], source: &Asset) {
    let mut indices = FxHashMap::default();
    for segment in segments {
        segment.material = *indices.entry(segment.material).or_insert_with(|| {
            asset.add_material(&source.materials[segment.material as usize], &source.images)
        });
    }
}

/// Moves each strand by a linear map and then a shift of its own. There is one of each for each strand.
fn move_strands(mesh: &mut Mesh, motions: impl Iterator<Item = (Mat3, Vec3)>) {
    let Mesh { positions, normals, segments, .. } = mesh;
    for (strand, (linear, shift)) in segments.chunk_by(|a, b| a.strand == b.strand).zip(motions) {
        for position in &mut positions[vertices_of(strand)] {
            *position = linear * *position + shift;
        }
        if let Some(normals) = normals.get_mut(vertices_of(strand)) {
            let matrix = normal_matrix(linear.as_dmat3()).as_mat3();
            normals.iter_mut().for_each(|normal| *normal = (matrix * *normal).normalize_or_zero());
        }
    }
}

/// The strands that grow on one piece of a skin.
#[derive(serde::Serialize)]
struct Patch {
    /// Each strand is measured from the point of the skin under its root. On a keyed skin that is in the skin's frame
    /// there, and on any other it is along the axes of the piece's own mesh.
    strands: Mesh,
    roots: Vec<Root>,
}

/// A groom that has been painted and taken out of its pose, so that it suits its asset whatever that plays.
pub struct Planted {
    /// By the index of their piece.
    patches: BTreeMap<usize, Patch>,
    /// An asset with no geometry, which has the materials that the strands refer to.
    materials: Asset,
}

impl Planted {
    /// `transform` takes the groom's strands to the skin, which is a pose of `asset`.
    pub fn new(groom: &Mesh, materials: &Asset, transform: DAffine3, skin: &Skin, asset: &Asset) -> Self {
        let roots = skin.roots(groom, transform);
        Self::with_roots(groom, materials, transform, (skin, asset), roots)
    }

    fn with_roots(
        groom: &Mesh,
        materials: &Asset,
        transform: DAffine3,
        (skin, asset): (&Skin, &Asset),
        roots: Vec<Root>,
    ) -> Self {
        let mut materials = Asset {
            materials: materials.materials.clone(),
            images: materials.images.clone(),
            ..Asset::default()
        };
        let mut by_piece: BTreeMap<usize, (Vec<&[CurveSegment]>, Vec<Root>)> = BTreeMap::new();
        for (strand, root) in groom.strands().zip(roots) {
            let (strands, roots) = by_piece.entry(root.piece as usize).or_default();
            strands.push(strand);
            roots.push(root);
        }

        let mut patches = BTreeMap::new();
        for (piece, (strands, roots)) in by_piece {
            let mesh = piece_of(asset, piece);
            let (posed, to_skin) = skin.pose.of_piece(asset, piece);
            let to_piece = bind_transform(to_skin).inverse() * transform;
            let mut patch = Patch { strands: Mesh::default(), roots };
            patch.strands.append(&select(groom, &strands), to_piece);
            paint::at_roots(&mut patch.strands, &mut materials, asset, &patch.roots);

            let turns = match &skin.pose {
                Pose::Given(_) => keys::Frames::new(mesh, &posed).at_roots(&posed, &patch.roots),
                pose => joints::turns_at_roots(mesh, &asset.rig, pose, &patch.roots),
            };
            let undo = |(root, turn): (&Root, Mat3)| {
                let back = if turn.determinant().is_normal() { turn.inverse() } else { Mat3::IDENTITY };
                (back, -(back * root.interpolate(mesh, &posed)))
            };
            move_strands(&mut patch.strands, patch.roots.iter().zip(turns).map(undo));
            patches.insert(piece, patch);
        }
        Self { patches, materials }
    }

    /// A hash of all that it holds. Images are compared by their names alone.
    pub fn digest(&self) -> u128 {
        let image_names = Vec::from_iter(self.materials.images.iter().map(|image| &image.name));
        super::stage::digest(&(&self.patches, &self.materials.materials, image_names))
    }

    pub fn note_missing_uvs(&self, ignored: &mut Ignored) {
        self.patches.values().for_each(|patch| note_missing_uvs(&patch.strands, &self.materials, ignored));
    }

    /// Adds the strands to an asset that has the skin's vertices and triangles. `turn` takes directions from the meshes
    /// that they were planted on to this asset's. A skin in a `Pose::Given` must be given again.
    pub fn add_to(&self, asset: &mut Asset, turn: DMat3, pose: &Pose) -> Result<(), String> {
        let part_count = asset.parts.len();
        for (&piece, Patch { strands: planted, roots }) in &self.patches {
            let mut strands = Mesh::default();
            strands.append(planted, DAffine3::from_mat3(turn));
            adopt_materials(asset, &mut strands.segments, &self.materials);

            // The parts that earlier patches have become are no pieces.
            let mesh = piece_of(asset, if piece < part_count { piece } else { asset.parts.len() });
            let frames =
                if let Pose::Given(first) = pose { Some(keys::Frames::new(mesh, first)) } else { None };
            let local = frames.as_ref().filter(|_| mesh.binding.has_keys()).map(|_| strands.clone());
            match &frames {
                Some(frames) => frames.place(&mut strands, &mesh.positions, roots),
                None => {
                    let onto_skin = |root: &Root| (Mat3::IDENTITY, root.interpolate(mesh, &mesh.positions));
                    move_strands(&mut strands, roots.iter().map(onto_skin));
                }
            }

            if piece < part_count {
                asset.parts.push(Part { mesh: asset.meshes.len() as u32, node: asset.parts[piece].node });
                asset.meshes.push(strands);
            } else if let Some(mesh) = &mut asset.deforming {
                match frames.zip(local) {
                    Some((frames, local)) => frames.append(mesh, &strands, &local, roots)?,
                    None => joints::append(mesh, &strands, roots),
                }
            }
        }
        Ok(())
    }
}
