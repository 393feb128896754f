//! Tells the cracks and holes in a nearly closed surface from the borders of cards and sheets, and the ends of tubes.
//!
//! Each connected piece of the mesh is judged alone, and each of its openings by its own shape. So one more hole
//! hides no other, until the piece is more of a sheet than a solid.

use crate::asset::{Extent, Mesh};
use crate::disjoint_sets::DisjointSets;
use glam::DVec3;
use rayon::prelude::*;
use rstar::primitives::{GeomWithData, Line, Rectangle};
use rstar::{PointDistance, RTree};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::LazyCell;

/// Two sides are the lips of a crack if they lie within these shares of each one's length and its triangle's height.
const CRACK_PER_LENGTH: f64 = 0.02;
const CRACK_PER_HEIGHT: f64 = 0.25;
/// Lips are parallel to within the angle that has this cosine. Their triangles part by more than it, or they
/// would be the two faces of a card.
const LIP_COSINE: f64 = 0.9;
/// No more of the sides around one are tried as its other lip, which bounds the time.
const MOST_LIPS_TRIED: usize = 32;

/// A piece is nearly closed if it takes no more than this share of its area to close it. A hemisphere takes a half.
const NEARLY_CLOSED: f64 = 0.4;
/// An opening that takes more than this share is a part of the piece's shape. A cube's face takes a fifth.
const LARGEST_HOLE: f64 = 0.25;
/// An opening is a slit, which has no plane, if its area is less than this share of its perimeter's square.
const SLIT_AREA: f64 = 0.002;
/// The least `Opening::lean` of any hole, and of one that is the missing face of a box.
const HOLE_LEAN: f64 = 0.3;
const BOX_LEAN: f64 = -0.05;
/// An opening with more sides than two missing quads leave may be a socket, where another solid fits on.
const MOST_SIDES_OF_A_GAP: usize = 6;
/// No more holes than this are tested for lying inside another solid, since each test reads the whole mesh.
const MOST_BURIED: usize = 64;

/// A triangle's side that no other triangle shares.
pub struct OpenSide {
    /// Its welded vertices, in the triangle's own order, and then the triangle's third.
    pub vertices: [u32; 3],
    pub triangle: u32,
}

/// What is wrong with a source mesh. Each fault is given by a point on it.
#[derive(Default)]
pub struct SourceFaults {
    pub holes: Vec<DVec3>,
    pub cracks: Vec<DVec3>,
}

/// The geometry of an open side.
#[derive(Clone, Copy)]
struct Rim {
    from: DVec3,
    to: DVec3,
    /// The way into its triangle, at right angles to it, and how far the triangle reaches that way.
    inwards: DVec3,
    height: f64,
}

impl Rim {
    fn new(mesh: &Mesh, side: &OpenSide) -> Self {
        let [from, to, apex] = side.vertices.map(|vertex| mesh.positions[vertex as usize].as_dvec3());
        let to_apex = (apex - from).reject_from(to - from);
        Self { from, to, inwards: to_apex.normalize_or_zero(), height: to_apex.length() }
    }

    fn along(&self) -> DVec3 {
        self.to - self.from
    }

    fn middle(&self) -> DVec3 {
        self.from.midpoint(self.to)
    }

    /// The square of the width of the widest crack that it could be a lip of.
    fn widest_crack_squared(&self) -> f64 {
        (CRACK_PER_LENGTH * self.along().length()).min(CRACK_PER_HEIGHT * self.height).powi(2)
    }

    /// Whether a rim that lies close by carries this one's surface on.
    fn faces(&self, other: &Self) -> bool {
        let cosine = self.along().normalize_or_zero().dot(other.along().normalize_or_zero());
        cosine.abs() > LIP_COSINE && self.inwards.dot(other.inwards) < LIP_COSINE
    }
}

/// For each rim, another that lies across a crack from it.
fn other_lips(rims: &[Rim]) -> Vec<Option<usize>> {
    let lines = rims.iter().enumerate().filter(|(_, rim)| rim.from != rim.to);
    let lines =
        lines.map(|(index, rim)| GeomWithData::new(Line::new(rim.from.to_array(), rim.to.to_array()), index));
    let tree = RTree::bulk_load(lines.collect());
    let other_lip = |rim: &Rim| {
        let middle = rim.middle().to_array();
        let nearby = tree.locate_within_distance(middle, rim.widest_crack_squared()).take(MOST_LIPS_TRIED);
        let within_reach =
            nearby.filter(|line| line.distance_2(&middle) <= rims[line.data].widest_crack_squared());
        within_reach.map(|line| line.data).find(|&other| rims[other].height > 0.0 && rim.faces(&rims[other]))
    };
    rims.par_iter().map(|rim| if rim.height > 0.0 { other_lip(rim) } else { None }).collect()
}

/// A chain of open sides, which is most often a loop.
struct Opening {
    piece: u32,
    sides: usize,
    perimeter: f64,
    centre: DVec3,
    /// The area of the fan from its centre, which would close it.
    area: f64,
    /// How the surface around it runs: 1 towards its centre as around a hole, 0 along its axis as at the end of a
    /// tube, and -1 away from its centre as at the border of a sheet. A slit has 1.
    lean: f64,
}

impl Opening {
    fn new(piece: u32, rims: &[Rim]) -> Self {
        let perimeter: f64 = rims.iter().map(|rim| rim.along().length()).sum();
        let centre = rims.iter().map(|rim| rim.middle() * rim.along().length()).sum::<DVec3>() / perimeter;
        let fan = || rims.iter().map(|rim| (rim.from - centre).cross(rim.along()) / 2.0);
        let vector_area: DVec3 = fan().sum();
        let normal = vector_area.normalize_or_zero();
        let leaning: f64 = rims.iter().map(|rim| -rim.inwards.dot(normal.cross(rim.along()))).sum();
        let is_slit = vector_area.length() < SLIT_AREA * perimeter * perimeter;
        Self {
            piece,
            sides: rims.len(),
            perimeter,
            centre,
            area: fan().map(DVec3::length).sum(),
            lean: if is_slit { 1.0 } else { leaning / perimeter },
        }
    }

    /// Whether another solid lies against it, as where a figure is made of parts that are open inside each other.
    fn is_socket(&self, solids: &Solids) -> bool {
        let radius_squared = self.area / std::f64::consts::PI;
        let mut nearby = solids.locate_within_distance(self.centre.to_array(), radius_squared);
        self.sides > MOST_SIDES_OF_A_GAP && nearby.any(|solid| solid.data != self.piece)
    }

    fn is_hole_in(&self, piece: &Piece) -> bool {
        // The foot of a twig may have four sides too, but a twig is long beside its girth, or open at its tip.
        let is_boxlike = piece.openings == 1 && piece.area < self.perimeter.powi(2);
        let is_face_of_box = is_boxlike && self.sides == 4 && self.lean > BOX_LEAN;
        let is_small = self.area <= LARGEST_HOLE * piece.area;
        piece.is_nearly_closed() && is_small && (self.lean > HOLE_LEAN || is_face_of_box)
    }
}

/// A part of the mesh whose triangles are joined by edges or by cracks.
#[derive(Clone, Default)]
struct Piece {
    area: f64,
    openings: usize,
    /// The area that would close its openings.
    open_area: f64,
}

impl Piece {
    fn is_nearly_closed(&self) -> bool {
        self.open_area < NEARLY_CLOSED * self.area
    }
}

/// The boxes of the nearly closed pieces, each with its label.
type Solids = RTree<GeomWithData<Rectangle<[f64; 3]>, u32>>;

fn solids(mesh: &Mesh, labels: &[u32], pieces: &[Piece]) -> Solids {
    let mut extents: FxHashMap<u32, Extent> = FxHashMap::default();
    for (triangle, &label) in
        labels.iter().enumerate().filter(|&(_, &label)| pieces[label as usize].is_nearly_closed())
    {
        let corners = mesh.corners(triangle);
        let extent = extents.entry(label).or_insert_with(|| corners.into_iter().collect());
        *extent = corners.into_iter().chain([extent.low, extent.high]).collect();
    }
    let with_label = |(label, extent): (u32, Extent)| {
        GeomWithData::new(Rectangle::from_corners(extent.low.to_array(), extent.high.to_array()), label)
    };
    RTree::bulk_load(extents.into_iter().map(with_label).collect())
}

/// Whether a point of one piece is inside the other solids, by their generalised winding number (Jacobson et al. 2013).
fn is_buried(point: DVec3, piece: u32, mesh: &Mesh, labels: &[u32], solids: &Solids) -> bool {
    let around = solids.locate_within_distance(point.to_array(), 0.0).map(|solid| solid.data);
    let others: FxHashSet<u32> = around.filter(|&other| other != piece).collect();
    // This is van Oosterom and Strackee's formula.
    let solid_angle = |triangle: usize| {
        let [a, b, c] = mesh.corners(triangle).map(|corner| (corner - point).normalize_or_zero());
        2.0 * a.dot(b.cross(c)).atan2(1.0 + a.dot(b) + b.dot(c) + c.dot(a))
    };
    let triangles = (0..labels.len()).filter(|&triangle| others.contains(&labels[triangle]));
    !others.is_empty() && triangles.map(solid_angle).sum::<f64>().abs() > std::f64::consts::TAU
}

/// Sorts the sides into chains: those of one piece that meet at a vertex, and are alike in being lips or not.
/// The two lips of a crack are one chain.
fn chains(
    sides: &[OpenSide],
    other_lips: &[Option<usize>],
    piece_of: impl Fn(usize) -> u32,
) -> Vec<Vec<usize>> {
    let mut chains = DisjointSets::new(sides.len());
    let mut first_at = FxHashMap::default();
    for (index, (side, other_lip)) in sides.iter().zip(other_lips).enumerate() {
        for &vertex in &side.vertices[..2] {
            let first = *first_at.entry((piece_of(index), vertex, other_lip.is_some())).or_insert(index);
            chains.union(first as u32, index as u32);
        }
        if let Some(other) = other_lip.filter(|&other| other_lips[other].is_some()) {
            chains.union(other as u32, index as u32);
        }
    }
    let (labels, count) = chains.into_labels();
    let mut members = vec![Vec::new(); count];
    for (index, label) in labels.into_iter().enumerate() {
        members[label as usize].push(index);
    }
    members
}

impl SourceFaults {
    /// `joined` joins the triangles that share an edge.
    pub fn find(mesh: &Mesh, sides: &[OpenSide], mut joined: DisjointSets) -> Self {
        // A crack does not divide a piece.
        let rims: Vec<Rim> = sides.iter().map(|side| Rim::new(mesh, side)).collect();
        let other_lips = other_lips(&rims);
        for (side, other_lip) in sides.iter().zip(&other_lips) {
            if let &Some(other) = other_lip {
                joined.union(side.triangle, sides[other].triangle);
            }
        }
        let (labels, piece_count) = joined.into_labels();
        let piece_of = |side: usize| labels[sides[side].triangle as usize];
        let mut pieces = vec![Piece::default(); piece_count];
        for (triangle, &label) in labels.iter().enumerate() {
            let [a, b, c] = mesh.corners(triangle);
            pieces[label as usize].area += (b - a).cross(c - a).length() / 2.0;
        }

        let (cracks, loops): (Vec<_>, Vec<_>) = chains(sides, &other_lips, piece_of)
            .into_iter()
            .partition(|chain| other_lips[chain[0]].is_some());
        let opening = |chain: &Vec<usize>| {
            Opening::new(piece_of(chain[0]), &chain.iter().map(|&side| rims[side]).collect::<Vec<_>>())
        };
        let openings: Vec<Opening> =
            loops.iter().map(opening).filter(|opening| opening.perimeter > 0.0).collect();
        for opening in &openings {
            let piece = &mut pieces[opening.piece as usize];
            piece.openings += 1;
            piece.open_area += opening.area;
        }

        let holes = openings.iter().filter(|opening| opening.is_hole_in(&pieces[opening.piece as usize]));
        let solids = LazyCell::new(|| solids(mesh, &labels, &pieces));
        let holes = holes.filter(|opening| !opening.is_socket(&solids));
        let holes = holes.enumerate().filter(|&(number, opening)| {
            number >= MOST_BURIED || !is_buried(opening.centre, opening.piece, mesh, &labels, &solids)
        });
        let cracks = cracks.iter().filter(|chain| pieces[piece_of(chain[0]) as usize].is_nearly_closed());
        Self {
            holes: holes.map(|(_, opening)| opening.centre).collect(),
            cracks: cracks.map(|chain| rims[chain[0]].middle()).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::asset::{Mesh, Rig};
    use crate::cook::Motion;
    use crate::tests::fixtures::mesh;
    use crate::validate::borders::Borders;
    use glam::{DAffine3, DVec3, Vec3};
    use std::f32::consts::{PI, TAU};

    /// A surface of quads over the unit square, with each quad's corners its own. `keeps` chooses among the quads.
    fn surface(
        [columns, rows]: [u32; 2],
        position: impl Fn(f32, f32) -> Vec3,
        keeps: impl Fn(u32, u32) -> bool,
    ) -> Mesh {
        let quads = (0..columns * rows).map(|quad| (quad % columns, quad / columns));
        let corners = quads.filter(|&(column, row)| keeps(column, row)).flat_map(|(column, row)| {
            [(column, row), (column + 1, row), (column + 1, row + 1), (column, row + 1)]
        });
        let positions: Vec<Vec3> = corners
            .map(|(column, row)| position(column as f32 / columns as f32, row as f32 / rows as f32))
            .collect();
        let halves = |first: u32| [[first, first + 1, first + 2], [first, first + 2, first + 3]];
        let triangles = (0..positions.len() as u32).step_by(4).flat_map(halves).collect();
        mesh(positions, triangles)
    }

    /// A point of a circle, which ends exactly where it starts.
    fn around(turns: f32, radius: f32, height: f32) -> Vec3 {
        let (sine, cosine) = (turns.fract() * TAU).sin_cos();
        Vec3::new(radius * cosine, radius * sine, height)
    }

    fn globe(keeps: impl Fn(u32, u32) -> bool) -> Mesh {
        let position = |u: f32, v: f32| around(u, (v.fract() * PI).sin(), -(v * PI).cos());
        surface([24, 12], position, keeps)
    }

    fn joined(mut first: Mesh, second: &Mesh, offset: DVec3) -> Mesh {
        first.append(second, DAffine3::from_translation(offset));
        first
    }

    /// Moves the lower corners of the quad with this index up a little.
    fn with_hairline(mut mesh: Mesh, quad: usize) -> Mesh {
        mesh.positions[4 * quad].z += 1e-5;
        mesh.positions[4 * quad + 1].z += 1e-5;
        mesh
    }

    fn holes_and_cracks(mesh: &Mesh) -> [usize; 2] {
        let faults = Borders::of(&Motion::new(mesh, &Rig::default())).faults;
        [faults.holes.len(), faults.cracks.len()]
    }

    #[test]
    fn each_hole_and_crack_of_a_globe_is_found_whatever_else_it_has() {
        let holed = || globe(|column, row| (column, row) != (3, 8));
        assert_eq!(holes_and_cracks(&globe(|_, _| true)), [0, 0]);
        assert_eq!(holes_and_cracks(&holed()), [1, 0]);
        assert_eq!(holes_and_cracks(&with_hairline(globe(|_, _| true), 130)), [0, 1]);
        assert_eq!(holes_and_cracks(&with_hairline(holed(), 130)), [1, 1]);
        assert_eq!(holes_and_cracks(&globe(|column, row| column % 4 != 0 || row % 4 != 2)), [18, 0]);
        assert_eq!(
            holes_and_cracks(&globe(|column, row| !(4..9).contains(&column) || !(4..8).contains(&row))),
            [1, 0]
        );
    }

    #[test]
    fn two_halves_that_are_not_welded_have_a_crack() {
        let [lower, upper] = [true, false].map(|is_lower| globe(|_, row| (row < 6) == is_lower));
        assert_eq!(holes_and_cracks(&joined(lower, &upper, DVec3::Z * 1e-4)), [0, 1]);
    }

    #[test]
    fn cards_beside_a_globe_hide_no_hole_in_it() {
        let card = surface([1, 1], |u, v| Vec3::new(9.0 * u, 9.0 * v, 0.0), |_, _| true);
        let holed = globe(|column, row| (column, row) != (3, 8));
        assert_eq!(holes_and_cracks(&joined(holed, &card, DVec3::ZERO)), [1, 0]);
    }

    #[test]
    fn an_opening_that_another_solid_covers_is_no_hole() {
        let whole = globe(|_, _| true);
        let with_whole_at = |keeps: fn(u32, u32) -> bool, z| joined(globe(keeps), &whole, DVec3::Z * z);
        assert_eq!(holes_and_cracks(&with_whole_at(|_, row| row < 10, 1.7)), [0, 0]);
        assert_eq!(holes_and_cracks(&with_whole_at(|_, row| row < 10, -1.7)), [1, 0]);
        assert_eq!(holes_and_cracks(&with_whole_at(|column, row| (column, row) != (3, 10), 1.85)), [1, 0]);
        assert_eq!(holes_and_cracks(&with_whole_at(|column, row| (column, row) != (3, 10), 1.7)), [0, 0]);
    }

    #[test]
    fn cards_sheets_bowls_and_tubes_are_open_by_design() {
        let flat = |u: f32, v: f32| Vec3::new(u, v, 0.0);
        let all = |_, _| true;
        let card = || surface([1, 1], flat, all);
        let back = surface([1, 1], |u, v| flat(v, u), all);
        let twig = || surface([4, 6], |u, v| around(u + 0.125, 0.1 - 0.0999 * v, 3.0 * v), all);
        let leaf = surface([1, 1], |u, v| Vec3::new(0.1 * u - 0.05, 0.0, 0.1 * v), all);
        let shapes = [
            ("card", card()),
            ("two-sided card", joined(card(), &back, DVec3::Z * 1e-4)),
            ("cards side by side", joined(card(), &card(), DVec3::X * 1.0001)),
            ("sheet with a window", surface([5, 5], flat, |column, row| (column, row) != (2, 2))),
            ("blade", surface([1, 12], |u, v| Vec3::new(0.004 * u, v, 0.3 * v * v), all)),
            ("bowl", globe(|_, row| row < 6)),
            ("trunk", surface([12, 6], |u, v| around(u, 1.0 - 0.4 * v, 9.0 * v), all)),
            ("stump", surface([4, 2], |u, v| around(u, 1.0 - 0.999 * v * v * v, 4.0 * v), all)),
            ("stalk", surface([3, 6], |u, v| around(u, 0.02 - 0.01 * v, v), all)),
            ("leaf on the tip of a twig", joined(twig(), &leaf, DVec3::Z * 3.0)),
        ];
        for (name, shape) in shapes {
            assert_eq!(holes_and_cracks(&shape), [0, 0], "{name}");
        }
    }
}
