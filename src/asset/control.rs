//! What a mesh's triangles no longer tell of the polygons that they came from, and that subdivision needs.
//!
//! A level can be chosen only once a whole shot is known. Until then a subdivision surface is the triangles of its
//! control mesh, which are skinned, keyed and merged like any others, with its topology beside them.

use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

/// An edge or a point of this sharpness, or more, is never rounded. The number is OpenSubdiv's.
pub const INFINITELY_SHARP: f32 = 10.0;

/// The highest level of subdivision. At that, one quad becomes 33 million triangles.
pub const MAX_SUBDIVISION_LEVEL: u8 = 12;

/// The warning for a mesh whose scheme is only its format's default, and that nothing asks to subdivide.
pub const CONTROL_MESHES: &str = "subdivision surfaces, which are drawn as their control meshes";

// A subdivision scheme. A doc comment here would become part of the shot's schema.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    /// Smooth, for any polygons.
    #[default]
    CatmullClark,
    /// Smooth, for triangles.
    Loop,
    /// Splits the faces and keeps their shape.
    Bilinear,
}

/// What a surface does at its borders. USD calls this `interpolateBoundary`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub enum BorderRule {
    /// The faces that touch a border only shape their neighbours, and are not drawn.
    Hidden,
    /// A border is a sharp crease.
    Edges,
    /// A point of only one face is a sharp corner too.
    #[default]
    EdgesAndCorners,
}

/// Where UVs, colours and primvars are not smoothed. USD calls this `faceVaryingLinearInterpolation`.
/// Each rule holds all that the one before it holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
pub enum SeamRule {
    None,
    /// A value that only one face has.
    CornersOnly,
    /// The values at a point that has three or more.
    #[default]
    CornersPlus1,
    /// The end of a seam, and the value across from a corner.
    CornersPlus2,
    /// Every seam and border.
    Boundaries,
    All,
}

/// How a control mesh is subdivided.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Rules {
    pub scheme: Scheme,
    /// Whether its file names the scheme. One that is only the format's default is not used unless a shot asks.
    pub is_stated: bool,
    pub borders: BorderRule,
    pub seams: SeamRule,
    /// Whether Catmull-Clark has the weights that pinch triangles less: USD's `triangleSubdivisionRule`.
    pub smooths_triangles: bool,
    /// The two points of each creased edge, and its sharpness.
    pub creases: Vec<([u32; 2], f32)>,
    /// Each sharp point, and its sharpness.
    pub corners: Vec<(u32, f32)>,
}

/// The polygons of one mesh of a file. One with `n` corners has `n - 2` triangles in a row, unless it is a hole.
#[derive(Clone, Debug, Default, Serialize)]
pub struct ControlFaces {
    /// Each face's count of corners. If this is empty, the faces are the triangles themselves.
    pub sizes: Vec<u32>,
    /// The vertex at each corner, anticlockwise.
    pub corners: Vec<u32>,
    /// The faces that shape the surface and are not drawn, in rising order.
    pub holes: Vec<u32>,
    /// Each vertex's point. If this is empty, the vertices that are always in one place are one point.
    pub points: Vec<u32>,
    /// `None` for plain polygons.
    pub rules: Option<Rules>,
}

/// Some `ControlFaces`, and where they are in a mesh.
#[derive(Clone, Debug, Serialize)]
pub struct ControlSurface {
    pub faces: Arc<ControlFaces>,
    /// The mesh's number for their vertex zero.
    pub first_vertex: u32,
    pub triangles: Range<usize>,
    /// Whether the triangles have been rewound since, so that the corners now run clockwise.
    pub is_mirrored: bool,
    /// The scheme that it is to be subdivided by, if any.
    pub scheme: Option<Scheme>,
}

/// A mesh's control surfaces, in the order of their triangles. It is empty once the mesh has been tessellated.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Control {
    pub surfaces: Vec<ControlSurface>,
    /// The level that has been asked for, in place of one that suits the shot.
    pub level: Option<u8>,
}

impl Control {
    /// That of a mesh with this many triangles, all of which come from these faces.
    pub fn of_faces(faces: ControlFaces, triangle_count: usize) -> Self {
        let scheme = faces.rules.as_ref().filter(|rules| rules.is_stated).map(|rules| rules.scheme);
        let surface = ControlSurface {
            faces: faces.into(),
            first_vertex: 0,
            triangles: 0..triangle_count,
            is_mirrored: false,
            scheme,
        };
        Self { surfaces: vec![surface], level: None }
    }

    /// Whether neither a file nor a shot has said anything of subdividing it.
    pub fn is_plain(&self) -> bool {
        let is_plain = |surface: &ControlSurface| surface.faces.rules.is_none() && surface.scheme.is_none();
        self.level.is_none() && self.surfaces.iter().all(is_plain)
    }

    /// Adds that of another mesh, whose vertices and triangles start here at these numbers.
    pub(super) fn append(&mut self, other: &Self, first_vertex: u32, first_triangle: usize, mirrors: bool) {
        self.level = self.level.max(other.level);
        self.surfaces.extend(other.surfaces.iter().map(|surface| ControlSurface {
            first_vertex: first_vertex + surface.first_vertex,
            triangles: first_triangle + surface.triangles.start..first_triangle + surface.triangles.end,
            is_mirrored: surface.is_mirrored != mirrors,
            ..surface.clone()
        }));
    }
}
