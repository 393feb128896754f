//! Meshes the zero set of a distance field with surface nets (Gibson, 1998). The result is closed.

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The number of cells along the side of a block. Blocks far from the surface are skipped whole.
const BLOCK_SIDE: i32 = 4;

/// A mesh of quads that face outwards.
pub struct QuadMesh {
    pub vertices: Vec<Vec3>,
    pub quads: Vec<[u32; 4]>,
}

/// A cell that the surface crosses, and so has a vertex.
struct Cell {
    coordinates: IVec3,
    vertex: Vec3,
    /// Whether its low corner is inside the surface.
    is_inside: bool,
    /// Whether the surface crosses the edge that leaves that corner along each axis.
    crossed_edges: [bool; 3],
}

/// The point with this index in a box of integer points, in which X changes fastest.
fn point_in_box(index: i32, size: IVec3) -> IVec3 {
    IVec3::new(index % size.x, index / size.x % size.y, index / size.x / size.y)
}

fn points_in_cube(side: i32) -> impl Iterator<Item = IVec3> {
    (0..side.pow(3)).map(move |index| point_in_box(index, IVec3::splat(side)))
}

/// The mean of the points at which the surface crosses a unit cube's edges, or `None` if it crosses none.
fn mean_crossing(value_at_corner: impl Fn(IVec3) -> f32) -> Option<Vec3> {
    let mut sum = Vec3::ZERO;
    let mut count = 0.0;
    for corner in points_in_cube(2) {
        for axis in IVec3::AXES.into_iter().filter(|&axis| corner.dot(axis) == 0) {
            let from = value_at_corner(corner);
            let to = value_at_corner(corner + axis);
            if (from < 0.0) != (to < 0.0) {
                sum = sum + corner.as_vec3() + axis.as_vec3() * (from / (from - to));
                count += 1.0;
            }
        }
    }
    (count > 0.0).then(|| sum / count)
}

/// The cells that the surface crosses in the block that starts at `first_cell`.
fn crossed_cells(field: &impl Fn(Vec3) -> f32, origin: Vec3, cell_size: f32, first_cell: IVec3) -> Vec<Cell> {
    let position = |coordinates: Vec3| origin + coordinates * cell_size;
    let block_centre = position(first_cell.as_vec3() + BLOCK_SIDE as f32 / 2.0);
    if field(block_centre).abs() > BLOCK_SIDE as f32 * cell_size {
        return Vec::new();
    }

    let side = BLOCK_SIDE + 1;
    let values: Vec<f32> =
        points_in_cube(side).map(|offset| field(position((first_cell + offset).as_vec3()))).collect();
    let value = |offset: IVec3| values[((offset.z * side + offset.y) * side + offset.x) as usize];
    let cell_at = |offset: IVec3| {
        let crossing = mean_crossing(|corner| value(offset + corner))?;
        let coordinates = first_cell + offset;
        let is_inside = value(offset) < 0.0;
        Some(Cell {
            coordinates,
            vertex: position(coordinates.as_vec3() + crossing),
            is_inside,
            crossed_edges: IVec3::AXES.map(|axis| (value(offset + axis) < 0.0) != is_inside),
        })
    };
    points_in_cube(BLOCK_SIDE).filter_map(cell_at).collect()
}

/// The field must be negative inside, change no faster than distance, and be positive outside the box.
pub fn mesh(field: &(impl Fn(Vec3) -> f32 + Sync), low: Vec3, high: Vec3, cell_size: f32) -> QuadMesh {
    // The grid has a margin of one cell around the box.
    let origin = low - cell_size;
    let size = high - low + 2.0 * cell_size;
    let blocks = (size / (cell_size * BLOCK_SIDE as f32)).ceil().as_ivec3();
    let cells_of_block =
        |block: i32| crossed_cells(field, origin, cell_size, point_in_box(block, blocks) * BLOCK_SIDE);
    let cells: Vec<Cell> =
        (0..blocks.element_product()).into_par_iter().flat_map_iter(cells_of_block).collect();

    // A quad joins the vertices of the four cells around each edge that the surface crosses.
    let vertex_of: FxHashMap<IVec3, u32> = cells.iter().map(|cell| cell.coordinates).zip(0..).collect();
    let mut quads = Vec::new();
    for cell in &cells {
        for axis in (0..3).filter(|&axis| cell.crossed_edges[axis]) {
            let u = IVec3::AXES[(axis + 1) % 3];
            let v = IVec3::AXES[(axis + 2) % 3];
            let [a, b, c, d] = [IVec3::ZERO, u, u + v, v].map(|back| vertex_of[&(cell.coordinates - back)]);
            quads.push(if cell.is_inside { [a, b, c, d] } else { [d, c, b, a] });
        }
    }
    QuadMesh { vertices: cells.iter().map(|cell| cell.vertex).collect(), quads }
}
