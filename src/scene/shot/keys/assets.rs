//! The keys of `[assets.NAME]`.

use super::{Material, Positive, Trait, Triple};
use crate::asset::{MAX_SUBDIVISION_LEVEL, Scheme, Skinning};
use crate::cook::{BindMethod, Resolution};
use crate::scene::Mode;
use crate::subdivision::Request;
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// An asset, and how it is cooked. It needs either `file` or `builtin`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Asset {
    /// A model, a stage, a vertex cache, splats or a `.cage`.
    pub file: Option<PathBuf>,
    /// A built-in asset: `"tree"`, `"grass"`, `"creature"`, `"furry"`, `"sphere"` or `"ground"`.
    pub builtin: Option<String>,
    /// About how many triangles a built-in asset has. The default is its full size.
    pub triangles: Option<u64>,
    /// How many strands the coat of the built-in creature has. The default is none, or 200,000 for `"furry"`.
    pub strands: Option<u64>,
    /// A USD or Alembic file of curves that grow on this asset's skin, and follow it.
    pub groom: Option<PathBuf>,
    /// Other files with the same skeleton, whose clips it may play too.
    pub clips: Option<ClipFiles>,
    /// Subdivides it: to a level from 0 to 12, or with `true` as finely as the shot needs.
    pub subdivide: Option<Subdivide>,
    /// The scheme that all its faces are subdivided by. The default is its file's, or else what suits its faces.
    pub scheme: Option<Scheme>,
    /// Cuts the cage from this many voxels in X, Y and Z, with no refinement.
    #[schemars(with = "Option<[u32; 3]>")]
    pub grid: Option<Grid>,
    /// How this asset is traced when it deforms, whatever `--mode` says.
    pub mode: Option<Mode>,
    /// The cage's worst error may be this fraction of the mesh's diagonal.
    pub tolerance: Option<f64>,
    /// The most tets that the cage may have.
    pub tets: Option<u32>,
    /// How the cage's vertices are made to follow the mesh. The default is `"fitted"`.
    pub binding: Option<BindMethod>,
    /// No length in a tet grows or shrinks by more than a factor of 1 plus this.
    pub strain_limit: Option<f64>,
    /// How its joints are blended. The default is what its file asks for, or else `"linear"`.
    pub skinning: Option<Skinning>,
    /// Numbered files from a simulator, such as `"sim/jelly.####.mesh"`, that move the cage's vertices.
    pub drive: Option<PathBuf>,
    /// For splats, the direction in their file that is up. The default is `[0, 1, 0]`.
    pub up: Option<Triple>,
    /// Changes to the asset's materials, by name. The name `"*"` changes all of them first.
    #[serde(default)]
    pub materials: BTreeMap<String, Material>,
    /// The traits in which its copies differ, under names of your own: colours, textures, parts, props and shapes.
    #[serde(default)]
    pub variety: BTreeMap<String, Trait>,
    /// The rate at which a vertex cache or `drive` is numbered. The default is the shot's `fps`.
    pub fps: Option<Positive>,
}

/// How finely to subdivide.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a level of subdivision from 0 to 12, or `true` or `false`")]
pub enum Subdivide {
    /// With `true`, Tetrace chooses the level. `false` is level 0.
    Chosen(bool),
    /// A fixed level, where 0 is the control mesh.
    Level(#[schemars(range(max = 12))] u8),
}

/// What the keys `subdivide` and `scheme` ask for, if either is given.
pub fn subdivision_request(
    subdivide: Option<Subdivide>,
    scheme: Option<Scheme>,
) -> Result<Option<Request>, String> {
    let level = match subdivide {
        None | Some(Subdivide::Chosen(true)) => None,
        Some(Subdivide::Chosen(false)) => Some(0),
        Some(Subdivide::Level(level @ ..=MAX_SUBDIVISION_LEVEL)) => Some(level),
        Some(Subdivide::Level(level)) => {
            return Err(format!("`subdivide` is {level}, and the highest level is {MAX_SUBDIVISION_LEVEL}"));
        }
    };
    Ok((subdivide.is_some() || scheme.is_some()).then_some(Request { level, scheme, smooths_polygons: true }))
}

/// Files that hold clips.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a list of files, or a table with a file for each clip's name")]
pub enum ClipFiles {
    /// All the clips of these files, under their own names.
    Whole(Vec<PathBuf>),
    /// One clip from each file, under a name of your own, as in `{ walk = "walk.fbx" }`.
    Named(BTreeMap<String, PathBuf>),
}

/// The voxels of a cage in X, Y and Z.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "[u32; 3]")]
pub struct Grid(pub Resolution);

impl TryFrom<[u32; 3]> for Grid {
    type Error = String;

    fn try_from(cells: [u32; 3]) -> Result<Self, String> {
        Resolution::cells(cells).map(Self)
    }
}
