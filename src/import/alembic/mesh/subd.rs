//! What AbcGeom's SubD schema has beside its polygons. Its numbers for borders and seams are RenderMan's.

use crate::asset::{BorderRule, Rules, Scheme, SeamRule};
use crate::import::alembic::property::{CompoundProperty, SimpleProperty};
use crate::import::subdivision::Creases;
use crate::import::surface::{HOLE, Surface};

/// The lists of a SubD, each with the name that USD gives it.
pub const LISTS: [(&str, &str); 6] = [
    ("creaseIndices", ".creaseIndices"),
    ("creaseLengths", ".creaseLengths"),
    ("creaseSharpnesses", ".creaseSharpnesses"),
    ("cornerIndices", ".cornerIndices"),
    ("cornerSharpnesses", ".cornerSharpnesses"),
    ("holeIndices", ".holes"),
];

/// The name of an attribute in USD, and its value.
pub type Token = (&'static str, &'static str);

/// A SubD's scheme and its choices, each with USD's attribute and token for it. `schema` is its `.geom` property.
pub fn rules(schema: &CompoundProperty) -> Result<(Rules, [Token; 3]), String> {
    let name = schema.simple(".scheme")?.samples.values[0];
    let (scheme, scheme_token) = match name.strip_suffix(&[0]).unwrap_or(name) {
        b"loop" => (Scheme::Loop, "loop"),
        b"bilinear" => (Scheme::Bilinear, "bilinear"),
        _ => (Scheme::CatmullClark, "catmullClark"),
    };
    let (borders, border_token) = match schema.simple(".interpolateBoundary")?.held_indices(0.0)[..] {
        [0] => (BorderRule::Hidden, "none"),
        [2] => (BorderRule::Edges, "edgeOnly"),
        _ => (BorderRule::EdgesAndCorners, "edgeAndCorner"),
    };
    let (seams, seam_token) = match schema.simple(".faceVaryingInterpolateBoundary")?.held_indices(0.0)[..] {
        [0] => (SeamRule::All, "all"),
        [2] => (SeamRule::None, "none"),
        [1] => (SeamRule::CornersPlus1, "cornersPlus1"),
        // Blender writes no number, and this is its default.
        _ => (SeamRule::Boundaries, "boundaries"),
    };
    let tokens = [
        ("subdivisionScheme", scheme_token),
        ("interpolateBoundary", border_token),
        ("faceVaryingLinearInterpolation", seam_token),
    ];
    Ok((Rules { scheme, is_stated: true, borders, seams, ..Rules::default() }, tokens))
}

/// The properties of a SubD that a PolyMesh lacks.
pub struct SubD<'a> {
    rules: Rules,
    /// In the order of `LISTS`.
    lists: Vec<SimpleProperty<'a>>,
}

impl<'a> SubD<'a> {
    pub fn read(schema: &CompoundProperty<'a>) -> Result<Self, String> {
        let lists = LISTS.iter().map(|(_, name)| schema.excerpted(name)).collect::<Result<_, _>>()?;
        Ok(Self { rules: rules(schema)?.0, lists })
    }

    pub fn is_time_varying(&self) -> bool {
        self.lists.iter().any(SimpleProperty::is_time_varying)
    }

    /// Gives a surface that has its materials its rules and its holes.
    pub fn add_to(&self, surface: &mut Surface, time: f64) {
        let [points, lengths, sharpnesses, corner_points, corner_sharpnesses, holes] = &self.lists[..] else {
            unreachable!("there is a property for each list")
        };
        let numbers =
            |list: &SimpleProperty| list.held(time).into_iter().map(|number| number as f32).collect();
        let creases = Creases {
            points: points.held_indices(time),
            lengths: lengths.held_indices(time),
            sharpnesses: numbers(sharpnesses),
            corner_points: corner_points.held_indices(time),
            corner_sharpnesses: numbers(corner_sharpnesses),
        };
        creases.add_to(surface, self.rules.clone());
        for face in holes.held_indices(time) {
            surface.materials.get_mut(face as usize).into_iter().for_each(|material| *material = HOLE);
        }
    }
}
