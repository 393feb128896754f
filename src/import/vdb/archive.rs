//! The header of an OpenVDB file, its list of grids, and what comes before each grid's tree.

use super::values::{Encoding, Scalar};
use crate::asset::Extent;
use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};
use glam::{DAffine3, DMat4, DVec3, IVec3};
use std::collections::HashMap;
use std::ops::RangeInclusive;

const MAGIC: &[u8] = b" BDV\0\0\0\0";
/// The versions of the format that OpenVDB 2 to 13 write.
const VERSIONS: RangeInclusive<usize> = 222..=225;
/// The bytes of the library's version, and of the file's id.
const LIBRARY_VERSION_BYTES: usize = 8;
const UUID_BYTES: usize = 36;
/// The bytes in which a text gives its length.
const LENGTH_BYTES: usize = 4;

/// This sets a number after the name of a grid that shares its name.
const NAME_SEPARATOR: char = '\x1e';
/// This ends the type of a grid whose values are stored as halves.
const HALF_SUFFIX: &str = "_HalfFloat";

/// One grid in a file's list.
pub struct Descriptor<'a> {
    unique_name: &'a str,
    pub type_name: &'a str,
    /// The unique name of the grid whose tree it shares, or nothing.
    parent: &'a str,
    bytes: &'a [u8],
}

impl Descriptor<'_> {
    pub fn name(&self) -> &str {
        self.unique_name.split(NAME_SEPARATOR).next().unwrap_or_default()
    }

    fn scalar(&self) -> Option<Scalar> {
        match self.type_name.trim_end_matches(HALF_SUFFIX) {
            "Tree_half_5_4_3" => Some(Scalar::Half),
            "Tree_float_5_4_3" => Some(Scalar::Float),
            "Tree_double_5_4_3" => Some(Scalar::Double),
            _ => None,
        }
    }

    pub fn is_scalar(&self) -> bool {
        self.scalar().is_some()
    }
}

/// A file whose grids have been listed.
pub struct Archive<'a> {
    pub grids: Vec<Descriptor<'a>>,
}

/// A grid that is read up to its tree.
pub struct OpenGrid<'a> {
    pub encoding: Encoding,
    /// The map from a voxel's index to its centre.
    pub from_voxels: DAffine3,
    /// Whether its values are distances from a surface.
    pub is_level_set: bool,
    /// The first and the last voxel of the box that the file states.
    voxel_box: Option<[IVec3; 2]>,
    pub tree: &'a [u8],
}

/// The bytes of each value, by its name.
fn read_metadata<'a>(cursor: &mut Cursor<'a>) -> Result<HashMap<&'a [u8], &'a [u8]>, String> {
    let entry = |cursor: &mut Cursor<'a>| {
        let name = cursor.length_prefixed(LENGTH_BYTES)?;
        let _type_name = cursor.length_prefixed(LENGTH_BYTES)?;
        Ok((name, cursor.length_prefixed(LENGTH_BYTES)?))
    };
    (0..cursor.integer(size_of::<u32>())?).map(|_| entry(cursor)).collect()
}

fn read_transform(cursor: &mut Cursor) -> Result<DAffine3, String> {
    /// A scale is followed by four vectors that are derived from it.
    const DERIVED_BYTES: usize = 4 * size_of::<DVec3>();
    let vector =
        |cursor: &mut Cursor| Ok::<_, String>(DVec3::new(cursor.float()?, cursor.float()?, cursor.float()?));
    let scale = |cursor: &mut Cursor| {
        let factors = vector(cursor)?;
        cursor.skip(DERIVED_BYTES).map(|()| DAffine3::from_scale(factors))
    };
    let transform = match cursor.text(LENGTH_BYTES)? {
        "TranslationMap" => DAffine3::from_translation(vector(cursor)?),
        "ScaleMap" | "UniformScaleMap" => scale(cursor)?,
        "ScaleTranslateMap" | "UniformScaleTranslateMap" => {
            DAffine3::from_translation(vector(cursor)?) * scale(cursor)?
        }
        // OpenVDB's vectors are rows, so its rows are these columns.
        "AffineMap" | "UnitaryMap" => {
            let numbers: Vec<f64> = (0..16).map(|_| cursor.float()).collect::<Result<_, _>>()?;
            DAffine3::from_mat4(DMat4::from_cols_slice(&numbers))
        }
        "NonlinearFrustumMap" => return Err("its grid is a frustum; resample it to a box".into()),
        _ => return Err(cut_off()),
    };
    ensure!(transform.is_finite() && transform.inverse().is_finite(), "its grid's voxels have no size");
    Ok(transform)
}

impl<'a> Archive<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self, String> {
        let mut cursor = Cursor(bytes.strip_prefix(MAGIC).ok_or("it is not an OpenVDB file")?);
        let version = cursor.integer(size_of::<u32>())?;
        ensure!(
            VERSIONS.contains(&version),
            "its format's version is {version}, and Tetrace reads {} to {}",
            VERSIONS.start(),
            VERSIONS.end()
        );
        cursor.skip(LIBRARY_VERSION_BYTES)?;
        let has_offsets = cursor.integer(1)? != 0;
        ensure!(
            has_offsets,
            "it was written as a stream, with no table of its grids; save it again as a file"
        );
        cursor.skip(UUID_BYTES)?;
        read_metadata(&mut cursor)?;

        let mut grids = Vec::new();
        for _ in 0..cursor.integer(size_of::<u32>())? {
            let unique_name = cursor.text(LENGTH_BYTES)?;
            let type_name = cursor.text(LENGTH_BYTES)?;
            let parent = cursor.text(LENGTH_BYTES)?;
            let start = cursor.integer(size_of::<u64>())?;
            let _first_leaf = cursor.integer(size_of::<u64>())?;
            let end = cursor.integer(size_of::<u64>())?;

            // Each grid follows its own descriptor, so the walk cannot go round in a circle.
            ensure!(start == bytes.len() - cursor.0.len() && start <= end, "{}", cut_off());
            grids.push(Descriptor { unique_name, type_name, parent, bytes: cursor.bytes(end - start)? });
        }
        Ok(Self { grids })
    }

    /// Opens a grid of numbers.
    pub fn open(&self, descriptor: &Descriptor<'a>) -> Result<OpenGrid<'a>, String> {
        let own = Self::open_alone(descriptor)?;
        if descriptor.parent.is_empty() {
            return Ok(own);
        }
        let parent = self.grids.iter().find(|grid| grid.unique_name == descriptor.parent);
        let OpenGrid { encoding, tree, .. } = Self::open_alone(parent.ok_or_else(cut_off)?)?;
        Ok(OpenGrid { encoding, tree, ..own })
    }

    fn open_alone(descriptor: &Descriptor<'a>) -> Result<OpenGrid<'a>, String> {
        let mut cursor = Cursor(descriptor.bytes);
        let scalar = descriptor.scalar().ok_or_else(cut_off)?;
        let is_half = descriptor.type_name.ends_with(HALF_SUFFIX);
        let encoding = Encoding::new(scalar, is_half, cursor.integer(size_of::<u32>())?);
        let metadata = read_metadata(&mut cursor)?;
        let value = |name: &str| metadata.get(name.as_bytes()).copied();
        let corner = |name: &str| bytemuck::try_pod_read_unaligned::<IVec3>(value(name)?).ok();
        Ok(OpenGrid {
            encoding,
            from_voxels: read_transform(&mut cursor)?,
            is_level_set: value("class") == Some(b"level set"),
            voxel_box: corner("file_bbox_min").zip(corner("file_bbox_max")).map(Into::into),
            tree: cursor.0,
        })
    }
}

impl OpenGrid<'_> {
    /// The value of every voxel that it does not store. It follows the tree's count of buffers.
    pub fn background(&self) -> Result<f32, String> {
        let mut cursor = Cursor(self.tree);
        cursor.skip(size_of::<u32>())?;
        self.encoding.read_one(&mut cursor)
    }

    /// The corners of the box that the file states, if that is not empty.
    pub fn corners(&self) -> Vec<DVec3> {
        let Some([first, last]) = self.voxel_box.filter(|[first, last]| first.cmple(*last).all()) else {
            return vec![];
        };
        let voxels = Extent { low: first.as_dvec3() - 1.0, high: last.as_dvec3() + 1.0 };
        voxels.corners().map(|corner| self.from_voxels.transform_point3(corner)).into()
    }
}
