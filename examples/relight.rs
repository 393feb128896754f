//! Loads a grove once, and renders it into `output/` under three suns: `cargo run --release --example relight`.

use tetrace::{Device, Error, Event, Renderer, Shot};

const GROVE: &str = "
    render = { size = [480, 270], spp = 8 }
    camera = { position = [0, 5, 30], look_at = [0, 4, 0] }
    environment.color = [0.2, 0.3, 0.5]
    assets.tree = { builtin = 'tree', triangles = 20000 }
    assets.ground = { builtin = 'ground', triangles = 200 }
    place = [{ asset = 'ground' }]
    scatter = [{ asset = 'tree', count = 12, area = [30, 20], wind.strength = 0.1 }]";

fn print_event(event: Event) {
    match event {
        Event::Warning(message) => eprintln!("warning: {message}"),
        Event::Sampled { samples, of, .. } => println!("{samples} of {of} samples"),
        _ => {}
    }
}

fn main() -> Result<(), Error> {
    let mut renderer = Renderer::new(Shot::parse_with(GROVE, print_event)?, Device::Auto)?;
    let sun = renderer.add_light("type = 'sun'\ndirection = [0, -1, 0]")?;
    for (name, direction) in [("morning", [3, -1, -1]), ("noon", [0, -3, -1]), ("evening", [-3, -1, -1])] {
        renderer.set_light(sun, &format!("type = 'sun'\ndirection = {direction:?}\nintensity = 4"))?;
        renderer.render(1)?.save(format!("output/grove.{name}.png"))?;
    }
    Ok(())
}
