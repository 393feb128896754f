//! Images that hide their repeats: each hexagon of a grid reads its own turned, scaled and shifted part, and neighbours
//! blend (Mikkelsen, "Practical Real-Time Hex-Tiling", 2022).

use super::Node;
use super::color::LUMINANCE_WEIGHTS;
use super::geometry::texcoord;
use super::images::NodeImage;
use super::math::rotate_2d;
use crate::asset::{Math, Operation, Pattern};
use glam::Vec4;

/// The hexagons' centres to a unit of the coordinates.
const DENSITY: f32 = 3.464_101_6;
/// The height of a row of centres, over their spacing, is the inverse of this.
const ROW_SCALE: f32 = 1.154_700_5;
/// The power that sharpens the blend.
const SHARPNESS: f32 = 7.0;

/// The three hexagons around a point.
struct Hexagons {
    /// How near each one's centre is.
    weights: Pattern,
    coordinates: [Pattern; 3],
    /// How far each is turned anticlockwise, in degrees.
    rotations: [Pattern; 3],
}

fn pair(x: f32, y: f32) -> Vec4 {
    Vec4::new(x, y, 0.0, 1.0)
}

/// Two random numbers for a centre, by Hoskins's "Hash without Sine".
fn random_pair(centre: &Pattern) -> Pattern {
    let seed = centre + 0.12345;
    let start =
        (Pattern::vector(&seed, &seed, seed.channel(0)) * Vec4::new(0.1031, 0.103, 0.0973, 0.0)).fract();
    let [x, y, z] = [0, 1, 2].map(|axis| start.channel(axis));
    let mixed = &start + start.dot(Pattern::vector(y, z, x) + 33.33);
    let [x, y, z] = [0, 1, 2].map(|axis| mixed.channel(axis));
    ((x + Pattern::vector(&y, &z, 0.0)) * Pattern::vector(z, y, 0.0)).fract()
}

impl Hexagons {
    fn read(node: &mut Node) -> Result<Self, String> {
        let point = texcoord(node)? * node.input("tiling", 1.0)?;
        let [rotation, scale, offset] = node.inputs([("rotation", 1.0), ("scale", 1.0), ("offset", 1.0)])?;
        let rotation_range = node.input("rotationrange", pair(0.0, 360.0))?;
        let scale_range = node.input("scalerange", pair(0.5, 2.0))?;
        let offset_range = node.input("offsetrange", pair(0.0, 1.0))?;
        let within = |range: &Pattern, share: Pattern| range.channel(0).mix(range.channel(1), share);

        // The centres are the whole points of a skewed grid, each of whose squares is two triangles.
        let skewed = (&point * DENSITY)
            .combine_columns([pair(1.0, 0.0), pair(-0.5 * ROW_SCALE, ROW_SCALE)].map(Pattern::from));
        let square = skewed.apply(Math::Floor);
        let [x, y] = [0, 1].map(|axis| (&skewed - &square).channel(axis));
        let lower_weights = Pattern::vector(1.0 - &x - &y, &y, &x);
        let is_upper = lower_weights.channel(0).if_greater(0.0, 0.0, 1.0);
        let weights = (Pattern::vector(0.0, &is_upper, &is_upper) - lower_weights).apply(Math::Abs);

        let is_lower = 1.0 - &is_upper;
        let corners = [(&is_upper, &is_upper), (&is_upper, &is_lower), (&is_lower, &is_upper)];
        let centres = corners.map(|(x, y)| &square + Pattern::vector(x, y, 0.0));
        let randoms = centres.each_ref().map(random_pair);
        let rotations =
            randoms.each_ref().map(|random| within(&rotation_range, random.channel(0) * &rotation));
        let coordinates = [0, 1, 2].map(|index| {
            let columns = [pair(1.0, 0.0), pair(0.5, ROW_SCALE.recip())].map(Pattern::from);
            let centre = (&centres[index] / DENSITY).combine_columns(columns);
            let size = Pattern::from(1.0).mix(within(&scale_range, randoms[index].channel(1)), &scale);
            let shift = &centre + within(&offset_range, &randoms[index] * &offset);
            Pattern::new(
                Operation::Transform2d,
                [&point - centre, 1.0 / size, rotations[index].clone(), shift],
            )
        });
        Ok(Self { weights, coordinates, rotations })
    }

    /// Each one's share, where each also counts by its `emphasis`. A `falloff` above a half narrows the blend.
    fn shares(&self, emphasis: Pattern, falloff: &Pattern) -> Pattern {
        let as_shares = |weights: Pattern| &weights / weights.dot(1.0);
        let shares = as_shares(emphasis * self.weights.power(SHARPNESS));
        // Schlick's gain function.
        let bend = (1.0 / falloff.clamp(0.001, 0.999) - 2.0) * (1.0 - 2.0 * &shares);
        as_shares(Pattern::from(0.5).if_greater(
            &shares,
            &shares / (&bend + 1.0),
            (&bend - &shares) / (&bend - 1.0),
        ))
    }
}

pub fn image(node: &mut Node) -> Result<Pattern, String> {
    let image = NodeImage::read(node, "", Vec4::ZERO)?;
    let hexagons = Hexagons::read(node)?;
    let [falloff, contrast] = node.inputs([("falloff", 0.5), ("falloffcontrast", 0.5)])?;
    let luminance_weights = node.input("lumacoeffs", LUMINANCE_WEIGHTS)?;

    let texels = hexagons.coordinates.clone().map(|coordinates| image.at(coordinates));
    let [a, b, c] = texels.each_ref().map(|texel| texel.dot(&luminance_weights));
    let emphasis = Pattern::from(1.0).mix(Pattern::vector(a, b, c), contrast);
    let color = hexagons.shares(emphasis, &falloff).combine_columns(texels.clone());
    if node.id.components() < 4 {
        return Ok(color);
    }
    Ok(color.with_alpha(hexagons.shares(1.0.into(), &falloff).combine_columns(texels)))
}

/// The slopes are blended, and not the normals.
pub fn normal_map(node: &mut Node) -> Result<Pattern, String> {
    let image = NodeImage::read(node, "", Vec4::new(0.5, 0.5, 1.0, 1.0))?;
    let hexagons = Hexagons::read(node)?;
    let [falloff, strength, flips_green] =
        node.inputs([("falloff", 0.5), ("strength", 1.0), ("flip_g", 0.0)])?;
    let scale = Pattern::vector(&strength, &strength * (1.0 - 2.0 * flips_green), 1.0);

    let slopes = [0, 1, 2].map(|index| {
        let normal = (image.at(hexagons.coordinates[index].clone()) * 2.0 - 1.0) * &scale;
        rotate_2d(&normal / normal.channel(2).apply(Math::Abs), -hexagons.rotations[index].clone())
    });
    let slope = hexagons.shares(1.0.into(), &falloff).combine_columns(slopes);
    node.in_world(Pattern::vector(&slope, &slope, 1.0))
}
