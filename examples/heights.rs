//! Prints the height of a swaying tree's canopy over time, as rays from above find it:
//! `cargo run --release --example heights`.

use tetrace::{Device, Error, Ray, Shot};

const TREE: &str = "
    assets.tree = { builtin = 'tree', triangles = 20000 }
    place = [{ asset = 'tree', wind.strength = 0.3 }]";

fn main() -> Result<(), Error> {
    let across = || (-40..=40).map(|step| f64::from(step) / 8.0);
    let down = |x: f64, z: f64| Ray { origin: [x, 100.0, z], direction: [0.0, -1.0, 0.0] };
    let rays: Vec<Ray> = across().flat_map(|x| across().map(move |z| down(x, z))).collect();
    Shot::parse(TREE)?.load(Device::Auto, |scene| {
        for frame in (1..48).step_by(12) {
            let heights: Vec<f64> =
                scene.pose(frame)?.trace(&rays)?.into_iter().flatten().map(|hit| hit.point[1]).collect();
            let mean = heights.iter().sum::<f64>() / heights.len() as f64;
            println!("frame {frame}: {} rays hit, at a mean height of {mean:.2}", heights.len());
        }
        Ok(())
    })
}
