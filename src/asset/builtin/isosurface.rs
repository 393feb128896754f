//! Meshes the zero set of a distance field with surface nets (Gibson, 1998). The result is closed.

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// Cells along the side of a block. Blocks far from the surface are skipped whole.
const BLOCK: i32 = 4;

fn cube(side: i32) -> impl Iterator<Item = IVec3> {
    (0..side.pow(3)).map(move |i| IVec3::new(i % side, i / side % side, i / side / side))
}

/// A cell that the surface crosses.
struct Cell {
    at: IVec3,
    vertex: Vec3,
    /// Whether its low corner is inside, then each corner one step along an axis from that.
    inside: (bool, [bool; 3]),
}

fn cells_of_block(field: &impl Fn(Vec3) -> f32, origin: Vec3, step: f32, first: IVec3) -> Vec<Cell> {
    let place = |at: Vec3| origin + at * step;
    if field(place(first.as_vec3() + BLOCK as f32 / 2.0)).abs() > BLOCK as f32 * step {
        return Vec::new();
    }
    let values: Vec<f32> = cube(BLOCK + 1).map(|at| field(place((first + at).as_vec3()))).collect();
    let value = |at: IVec3| values[((at.z * (BLOCK + 1) + at.y) * (BLOCK + 1) + at.x) as usize];
    let crossed = |at: IVec3| {
        let (mut sum, mut count) = (Vec3::ZERO, 0.0);
        for (corner, axis) in cube(2)
            .flat_map(|corner| IVec3::AXES.map(|axis| (corner, axis)))
            .filter(|(corner, axis)| corner.dot(*axis) == 0)
        {
            let (from, to) = (value(at + corner), value(at + corner + axis));
            if (from < 0.0) != (to < 0.0) {
                (sum, count) = (sum + corner.as_vec3() + axis.as_vec3() * (from / (from - to)), count + 1.0);
            }
        }
        let inside = (value(at) < 0.0, IVec3::AXES.map(|axis| value(at + axis) < 0.0));
        (count > 0.0).then(|| Cell {
            at: first + at,
            vertex: place((first + at).as_vec3() + sum / count),
            inside,
        })
    };
    cube(BLOCK).filter_map(crossed).collect()
}

/// The field is negative inside, changes no faster than distance, and is positive outside the box.
/// Returns vertices, and quads that face outwards.
pub fn mesh(
    field: &(impl Fn(Vec3) -> f32 + Sync),
    low: Vec3,
    high: Vec3,
    step: f32,
) -> (Vec<Vec3>, Vec<[u32; 4]>) {
    let (origin, blocks) =
        (low - step, ((high - low + 2.0 * step) / (step * BLOCK as f32)).ceil().as_ivec3());
    let block = |i: i32| IVec3::new(i % blocks.x, i / blocks.x % blocks.y, i / blocks.x / blocks.y) * BLOCK;
    let cells: Vec<Cell> = (0..blocks.element_product())
        .into_par_iter()
        .flat_map_iter(|i| cells_of_block(field, origin, step, block(i)))
        .collect();
    let index: FxHashMap<IVec3, u32> = cells.iter().map(|cell| cell.at).zip(0..).collect();
    let mut quads = Vec::new();
    for cell in &cells {
        for axis in (0..3).filter(|&axis| cell.inside.0 != cell.inside.1[axis]) {
            let (u, v) = (IVec3::AXES[(axis + 1) % 3], IVec3::AXES[(axis + 2) % 3]);
            let [a, b, c, d] = [IVec3::ZERO, u, u + v, v].map(|back| index[&(cell.at - back)]);
            quads.push(if cell.inside.0 { [a, b, c, d] } else { [d, c, b, a] });
        }
    }
    (cells.iter().map(|cell| cell.vertex).collect(), quads)
}
