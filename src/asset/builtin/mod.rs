//! Assets that Tetrace generates, in metres, with Y up. The same request always gives the same mesh.

mod coat;
mod creature;
mod gait;
mod grass;
mod ground;
mod isosurface;
mod sphere;
mod tree;

use super::{Asset, Mesh};
use crate::error::{self, ensure};
use glam::Vec3;

const MAX_TRIANGLES: u64 = 50_000_000;
const MAX_STRANDS: u64 = 16_000_000;

/// About what one strand of the coat takes, with its vertices and their joints.
const STRAND_BYTES: usize = 320;

/// The generator of one built-in asset.
#[derive(Clone, Copy)]
pub struct Builtin {
    name: &'static str,
    /// Makes the asset with about this many triangles.
    make: fn(usize) -> Asset,
    default_triangles: u64,
    /// How many strands its coat has unless it is told. It is `None` if it can have no coat.
    default_strands: Option<u64>,
    /// The grid of the cage that suits it.
    pub grid: Option<[u32; 3]>,
}

const CREATURE: Builtin = Builtin {
    default_strands: Some(0),
    ..Builtin::bald("creature", creature::make, 408_000, Some([8, 24, 20]))
};

const BUILTINS: [Builtin; 6] = [
    Builtin::bald("tree", tree::make, 1_580_000, Some([9, 12, 9])),
    Builtin::bald("grass", grass::make, 120_000, Some([6, 5, 6])),
    CREATURE,
    Builtin { name: "furry", default_triangles: 100_000, default_strands: Some(200_000), ..CREATURE },
    Builtin::bald("sphere", sphere::make, 1_000_000, Some([9, 12, 9])),
    Builtin::bald("ground", ground::make, 80_000, None),
];

impl Builtin {
    const fn bald(
        name: &'static str,
        make: fn(usize) -> Asset,
        default_triangles: u64,
        grid: Option<[u32; 3]>,
    ) -> Self {
        Self { name, make, default_triangles, default_strands: None, grid }
    }

    pub fn named(name: &str) -> Result<Self, String> {
        BUILTINS.into_iter().find(|builtin| builtin.name == name).ok_or_else(|| {
            let hint = error::suggest(name, BUILTINS.map(|builtin| builtin.name));
            format!("there is no built-in `{name}`; {hint}")
        })
    }

    /// Makes the asset with about this many triangles, or else at its full size.
    pub fn generate(&self, triangles: Option<u64>) -> Result<Asset, String> {
        let triangles = triangles.unwrap_or(self.default_triangles);
        ensure!(
            (1..=MAX_TRIANGLES).contains(&triangles),
            "a built-in asset has 1 to {MAX_TRIANGLES} triangles"
        );
        let mut asset = (self.make)(triangles as usize);
        add_coat(&mut asset, self.default_strands.unwrap_or_default())?;
        Ok(asset)
    }

    /// The name of the asset that is this one without a coat, and how many triangles this one has by default.
    pub fn under_coat(&self) -> Result<(&'static str, u64), String> {
        ensure!(self.default_strands.is_some(), "`strands` is for the built-in `creature` and `furry`");
        Ok((CREATURE.name, self.default_triangles))
    }
}

/// Gives the built-in creature a coat of so many strands.
pub fn add_coat(creature: &mut Asset, strands: u64) -> Result<(), String> {
    ensure!(strands <= MAX_STRANDS, "a coat has at most {MAX_STRANDS} strands");
    crate::memory::check(strands as usize, "strands", STRAND_BYTES)?;
    coat::add_to(creature, strands as usize);
    Ok(())
}

impl Mesh {
    /// Adds a vertex and returns its index. The normal may have any length.
    fn add_vertex(&mut self, position: Vec3, normal: Vec3, color: Vec3) -> u32 {
        self.positions.push(position);
        self.normals.push(normal.normalize_or_zero());
        self.colors.push(Self::encode_color(color.extend(1.0)));
        self.positions.len() as u32 - 1
    }

    /// Adds a convex polygon, whose corners run anticlockwise as seen from the front.
    fn add_face(&mut self, corners: &[u32], material: u32) {
        self.triangles.extend(corners[1..].windows(2).map(|edge| [corners[0], edge[0], edge[1]]));
        self.materials.resize(self.triangles.len(), material);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builtin_is_sound_and_near_the_size_asked_for() {
        for builtin in BUILTINS {
            builtin.generate(Some(1)).unwrap().check().unwrap();
            for wanted in [20_000, builtin.default_triangles] {
                let asset = builtin.generate(Some(wanted)).unwrap();
                asset.check().unwrap();
                let triangles = asset.triangles();
                let ratio = triangles as f64 / wanted as f64;
                assert!((0.98..1.02).contains(&ratio), "{} has {triangles} for {wanted}", builtin.name);
            }
        }
    }
}
