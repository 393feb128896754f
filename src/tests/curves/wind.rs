//! A physical wind stirs strands, and leaves their roots and the skin under them where they are.

use super::{lawn, shot_of_stage, usd_curves};
use crate::device::Device;
use crate::layout::{NONE, SOURCE_CURVE};
use crate::scene::{Mode, Scene};
use crate::tests::fixtures::{ALL_MODES, Loaded, ray_query, shot};
use glam::{Vec3, vec3};

on_each_device!(
    grass_leans_downwind_from_its_roots_in_every_mode,
    wind_stirs_a_coat_and_does_not_bend_the_animal,
    needles_ride_on_the_branches_of_a_plant,
);

const BLADES: &str = "float[] widths = [0.004] (interpolation = \"constant\")";

fn in_wind(prims: &str, speed: f32) -> Scene {
    let text = format!(
        "camera = {{ position = [0, 0, 3], look_at = [0, 0, 0] }}
        wind = {{ speed = {speed}, direction = [1, 0, 0], turbulence = 0.1 }}
        place = [{{ asset = 'it', wind = true }}]"
    );
    shot_of_stage(prims, "", &text)
}

/// The mean X of the curves that a row of rays meets at a height.
fn mean_x(loaded: &mut Loaded, height: f32) -> f32 {
    let across = Vec::from_iter((0..3000).map(|step| step as f32 / 1000.0 - 1.5));
    let hits = loaded
        .trace(&Vec::from_iter(across.iter().map(|&x| ray_query(vec3(x, height, 0.0), Vec3::NEG_Z, 0))));
    let on_curves =
        across.iter().zip(hits).filter(|(_, hit)| hit.copy != NONE && hit.fragment & SOURCE_CURVE != 0);
    let met = Vec::from_iter(on_curves.map(|(&x, _)| x));
    assert!(met.len() > 20, "{} rays meet curves at {height}", met.len());
    met.iter().sum::<f32>() / met.len() as f32
}

fn grass_leans_downwind_from_its_roots_in_every_mode(device: &Device) {
    let grass = usd_curves(&lawn(60, 0.6, 0.3), 4, BLADES);
    let measure = |speed: f32, mode: Mode, time: f64| {
        let mut loaded = Loaded::new(device, &in_wind(&grass, speed), mode);
        loaded.pose_at(time);
        [0.004, 0.2].map(|height| mean_x(&mut loaded, height))
    };
    let [root, top] = measure(0.0, Mode::Exact, 0.0);
    let [_, exact] = measure(12.0, Mode::Exact, 0.0);
    assert!((0.04..0.15).contains(&(exact - top)), "{top} becomes {exact}");
    assert!((measure(12.0, Mode::Exact, 0.3)[1] - exact).abs() > 0.002);
    assert!(measure(2.0, Mode::Exact, 0.0)[1] - top < 0.5 * (exact - top));
    for mode in ALL_MODES {
        let [blown_root, blown_top] = measure(12.0, mode, 0.0);
        assert!(
            (blown_root - root).abs() < 0.005 && (blown_top - exact).abs() < 0.015,
            "{mode:?}: {blown_root} for {root}, and {blown_top} for {exact}"
        );
    }
}

fn wind_stirs_a_coat_and_does_not_bend_the_animal(device: &Device) {
    let traced = |wind: bool, mode: Mode| {
        let text = format!(
            "camera = {{ position = [3, 1, 0], look_at = [0, 1, 0] }}
            wind = {{ speed = 20, direction = [0, 0, 1] }}
            assets.deer = {{ builtin = 'creature', triangles = 1000, strands = 600, grid = [4, 10, 9] }}
            place = [{{ asset = 'deer', clip = 'Trot', wind = {wind} }}]"
        );
        let mut loaded = Loaded::new(device, &shot(&text, &[]), mode);
        loaded.pose_at(0.2);
        let origin = |ray: u16| vec3(0.0, f32::from(ray / 80) / 40.0 - 1.0, f32::from(ray % 80) / 40.0 - 1.0);
        loaded.trace(&Vec::from_iter((0..6400).map(|ray| ray_query(origin(ray), Vec3::NEG_X, 0))))
    };
    for mode in [Mode::Fast, Mode::Exact] {
        let [mut on_skin, mut on_fur, mut stirred] = [0; 3];
        for (calm, blown) in
            traced(false, mode).iter().zip(traced(true, mode)).filter(|(calm, _)| calm.copy != NONE)
        {
            if calm.fragment & SOURCE_CURVE != 0 {
                on_fur += 1;
                stirred += usize::from((calm.t - blown.t).abs() > 1e-4);
            } else if blown.fragment & SOURCE_CURVE == 0 {
                on_skin += 1;
                assert!((calm.t - blown.t).abs() < 1e-5);
            }
        }
        assert!(
            on_skin > 100 && on_fur > 100 && 2 * stirred > on_fur,
            "{mode:?}: {on_skin}, {on_fur}, {stirred}"
        );
    }
}

fn needles_ride_on_the_branches_of_a_plant(device: &Device) {
    // A tuft of short needles stands on a pole that is two metres tall.
    let ring = |level: u8| {
        [(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)]
            .map(|(x, z)| vec3(0.02 * x, f32::from(level) / 4.0, 0.02 * z))
    };
    let quads = (0..8).flat_map(|level| {
        (0..4).flat_map(move |side| {
            [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(up, on)| 4 * (level + up) + (side + on) % 4)
        })
    });
    let tuft = Vec::from_iter(lawn(30, 0.03, 0.1).into_iter().map(|point| point + Vec3::Y * 2.0));
    let prims = format!(
        "def Mesh \"pole\" {{
            uniform token subdivisionScheme = \"none\"
            point3f[] points = {}
            int[] faceVertexCounts = {:?}
            int[] faceVertexIndices = {:?}
        }}\n{}",
        super::usd_points(&Vec::from_iter((0..=8).flat_map(ring))),
        [4; 32],
        Vec::from_iter(quads),
        usd_curves(&tuft, 4, BLADES)
    );
    let shot = in_wind(&prims, 9.0);
    for mode in ALL_MODES {
        let mut loaded = Loaded::new(device, &shot, mode);
        loaded.pose_at(0.0);

        // Rays from above find the pole's top under the tuft.
        let origin =
            |ray: u16| vec3(f32::from(ray % 300) / 200.0 - 0.25, 3.0, f32::from(ray / 300) / 200.0 - 3.25);
        let queries = Vec::from_iter((0..30_000).map(|ray| ray_query(origin(ray), Vec3::NEG_Y, 0)));
        let hits = loaded.trace(&queries);
        let points = |on_curve: bool| {
            let met = queries
                .iter()
                .zip(&hits)
                .filter(move |(_, hit)| hit.copy != NONE && (hit.fragment & SOURCE_CURVE != 0) == on_curve);
            met.map(|(query, hit)| query.ray.origin + query.ray.direction * hit.t)
        };
        let top = points(false).max_by(|a, b| a.y.total_cmp(&b.y)).unwrap();
        assert!(top.x > 0.2 && points(true).count() > 10, "{mode:?}: {top}");
        assert!(points(true).all(|point| point.distance(top) < 0.2), "{mode:?}");
    }
}
