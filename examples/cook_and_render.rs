//! Cooks a creature, and renders a small herd of it into `output/`: `cargo run --release --example cook_and_render`.

use tetrace::{Device, Error, Shot};

const HERD: &str = "
    render = { size = [480, 270], spp = 8, frames = '1-25x12' }
    camera = { position = [7, 2.5, 7], look_at = [0, 0.6, 0] }
    environment.daylight.elevation = 40
    assets.deer.file = 'output/deer.cage'
    assets.ground = { builtin = 'ground', triangles = 200 }
    place = [{ asset = 'ground' }]
    scatter = [{ asset = 'deer', count = 12, area = [7, 7], spacing = 1.5, clip = 'Walk', heading = [80, 100] }]";

fn main() -> Result<(), Error> {
    let cooked = tetrace::cook("builtin:creature:5000", "output/deer.cage", Some(0.01))?;
    println!("{} tets", cooked.tets);
    let shot = Shot::parse(HERD)?;
    let frames = shot.frames().to_vec();
    shot.load(Device::Auto, |scene| {
        frames.into_iter().try_for_each(|frame| scene.render(frame)?.save("output/herd.####.png"))
    })
}
