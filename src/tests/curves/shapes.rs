//! Hits on tubes, ribbons and spheres, against the shapes that the textbook's matrices give in f64.

use super::{shot_of_stage, usd_curves};
use crate::device::Device;
use crate::layout::{Hit, NONE, Ray, RayQuery};
use crate::random::Random;
use crate::scene::{Mode, Scene};
use crate::tests::fixtures::{
    ALL_MODES, Loaded, assert_near, channel, mean, random_point, ray_query, render,
};
use glam::{DMat4, DVec3, DVec4, Vec3, vec3};

on_each_device!(
    tubes_of_every_basis_are_the_spheres_along_their_curves,
    a_twisted_ribbon_is_the_lines_across_its_curve,
    a_point_is_a_sphere_from_outside_and_from_inside,
    a_clear_strand_counts_once_however_it_is_cut,
    a_tube_under_an_even_sky_shows_its_own_albedo,
    passes_and_blur_follow_a_moving_strand,
);

const CAMERA: &str = "camera = { position = [0, 0, 6], look_at = [0, 0, 0] }";
const EYE: DVec3 = DVec3::new(0.0, 0.0, 6.0);

/// A wind too faint to move anything, which makes a copy deform.
const CALM: &str = "wind = { strength = 1e-9 }";

/// The ways to trace one still shape: rigid, and in each mode.
fn tracings(prims: &str, place: &str) -> Vec<(Scene, Mode)> {
    let shot = |wind| {
        shot_of_stage(
            prims,
            ", grid = [4, 3, 3]",
            &format!("{CAMERA}\nplace = [{{ asset = 'it', {place}, {wind} }}]"),
        )
    };
    let deforming = shot(CALM);
    ALL_MODES
        .map(|mode| (deforming.clone(), mode))
        .into_iter()
        .chain([(shot("tint = [1, 1, 1]"), Mode::Fast)])
        .collect()
}

/// Points along a uniform cubic spline. The rows of `basis` are for u³, u², u and one.
fn spline(points: &[DVec3], basis: [f64; 16], step: usize, samples: usize) -> Vec<DVec3> {
    let sample = |controls: &[DVec3], u: f64| {
        let weights = DMat4::from_cols_array(&basis) * DVec4::new(u * u * u, u * u, u, 1.0);
        (0..4).map(|index| controls[index] * weights[index]).sum::<DVec3>()
    };
    let mut line = vec![sample(points, 0.0)];
    for controls in points.windows(4).step_by(step) {
        line.extend((1..=samples).map(|index| sample(controls, index as f64 / samples as f64)));
    }
    line
}

const BEZIER: [f64; 16] =
    [-1.0, 3.0, -3.0, 1.0, 3.0, -6.0, 3.0, 0.0, -3.0, 3.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0];
const SIX_BSPLINES: [f64; 16] =
    [-1.0, 3.0, -3.0, 1.0, 3.0, -6.0, 3.0, 0.0, -3.0, 0.0, 3.0, 0.0, 1.0, 4.0, 1.0, 0.0];
const TWO_CATMULL_ROMS: [f64; 16] =
    [-1.0, 3.0, -3.0, 1.0, 2.0, -5.0, 4.0, -1.0, -1.0, 0.0, 1.0, 0.0, 0.0, 2.0, 0.0, 0.0];

/// Rays from all around that pass within this distance of a line's points.
fn rays_at(line: &[DVec3], reach: f32, count: usize) -> Vec<RayQuery> {
    let mut random = Random::new(2, 0);
    let ray = |_| {
        let target = (line[random.below(line.len())] - EYE).as_vec3() + random_point(&mut random) * reach;
        let direction = random_point(&mut random).normalize();
        ray_query(target - 8.0 * direction, direction, 0)
    };
    (0..count).map(ray).collect()
}

fn traced(device: &Device, (shot, mode): &(Scene, Mode), queries: &[RayQuery]) -> Vec<Hit> {
    let mut loaded = Loaded::new(device, shot, *mode);
    loaded.pose_at(0.0);
    loaded.trace(queries)
}

/// The distance to the first of some spheres, which are in the world.
fn first_sphere(spheres: impl Iterator<Item = (DVec3, f64)>, ray: &Ray) -> Option<f64> {
    let entry = |(centre, radius): (DVec3, f64)| {
        let offset = centre - EYE - ray.origin.as_dvec3();
        let along = offset.dot(ray.direction.as_dvec3().normalize());
        let depth_squared = radius * radius - (offset.length_squared() - along * along);
        (depth_squared > 0.0).then(|| along - depth_squared.sqrt())
    };
    spheres.filter_map(entry).reduce(f64::min)
}

fn tubes_of_every_basis_are_the_spheres_along_their_curves(device: &Device) {
    let points = [
        vec3(-1.5, -0.5, 0.0),
        vec3(-1.0, 0.6, 0.4),
        vec3(-0.5, 0.7, -0.5),
        vec3(0.0, 0.0, -0.3),
        vec3(0.5, -0.7, -0.1),
        vec3(1.2, -0.4, 0.8),
        vec3(1.4, 0.6, 0.2),
    ];
    let doubled = points.map(|point| 2.0 * point.as_dvec3());
    let with_phantoms =
        [&[2.0 * doubled[0] - doubled[1]], &doubled[..], &[2.0 * doubled[6] - doubled[5]]].concat();
    let lines = doubled
        .windows(2)
        .flat_map(|pair| (0..=800).map(|step| pair[0].lerp(pair[1], f64::from(step) / 800.0)));
    let cases = [
        ("bezier", "nonperiodic", spline(&doubled, BEZIER, 3, 2400)),
        ("bspline", "nonperiodic", spline(&doubled, SIX_BSPLINES.map(|x| x / 6.0), 1, 1200)),
        ("catmullRom", "pinned", spline(&with_phantoms, TWO_CATMULL_ROMS.map(|x| x / 2.0), 1, 800)),
        ("linear", "nonperiodic", lines.collect()),
    ];
    for ((basis, wrap, line), radius) in cases.into_iter().zip([0.12, 0.02, 0.05, 0.1]) {
        // The width falls evenly to a third, and the copy's scale doubles it.
        let kind =
            if basis == "linear" { "type = \"linear\"".into() } else { format!("basis = \"{basis}\"") };
        let ends = match basis {
            "bezier" => 3,
            "bspline" => 5,
            _ => 7,
        };
        let widths = Vec::from_iter(
            (0..ends).map(|end| radius * (1.0 - f64::from(end) / f64::from(ends - 1) * 2.0 / 3.0)),
        );
        let properties = format!(
            "uniform token {kind}\nuniform token wrap = \"{wrap}\"\nfloat[] widths = {widths:?} (interpolation = \"varying\")"
        );
        let queries = rays_at(&line, 1.5 * radius as f32, 150);
        let first_within = |ray: &Ray, share: f64| {
            let radius_at = |index: usize| radius * (1.0 - index as f64 / line.len() as f64 * 2.0 / 3.0);
            first_sphere(
                line.iter().enumerate().map(|(index, &centre)| (centre, share * radius_at(index))),
                ray,
            )
        };
        let bounds = Vec::from_iter(
            queries.iter().map(|query| [1.02, 0.98].map(|share| first_within(&query.ray, share))),
        );
        assert!(bounds.iter().filter(|[_, inner]| inner.is_some()).count() > 40);

        for tracing in tracings(&usd_curves(&points, 7, &properties), "scale = 2") {
            for (hit, [outer, inner]) in traced(device, &tracing, &queries).iter().zip(&bounds) {
                let t = if hit.copy == NONE { f64::INFINITY } else { hit.t.into() };
                let [least, most] = [outer, inner].map(|bound| bound.unwrap_or(f64::INFINITY));
                assert!(
                    least <= t && t <= most,
                    "{basis} in {:?}: {t} is not from {least} to {most}",
                    tracing.1
                );
            }
        }
    }
}

fn a_twisted_ribbon_is_the_lines_across_its_curve(device: &Device) {
    let points = [vec3(-1.0, -0.5, 0.0), vec3(-0.3, 0.5, 0.2), vec3(0.4, 0.6, -0.4), vec3(1.0, -0.3, 0.0)];
    let properties = "float[] widths = [0.2] (interpolation = \"constant\")
        normal3f[] normals = [(0, 0, 1), (0, 0.6, 0.8)] (interpolation = \"varying\")";
    let line = spline(&points.map(|point| point.as_dvec3()), BEZIER, 3, 400);
    let edges = Vec::from_iter((0..line.len()).map(|index| {
        let normal = DVec3::Z.lerp(DVec3::new(0.0, 0.6, 0.8), index as f64 / 400.0);
        let side = normal.cross(line[(index + 1).min(400)] - line[index.max(1) - 1]).normalize() * 0.1;
        [line[index] - side - EYE, line[index] + side - EYE]
    }));
    let triangles = Vec::from_iter(
        edges
            .windows(2)
            .flat_map(|pair| [[pair[0][0], pair[0][1], pair[1][0]], [pair[0][1], pair[1][1], pair[1][0]]]),
    );
    let queries = rays_at(&line, 0.1, 300);
    let expected =
        Vec::from_iter(queries.iter().map(|query| crate::tests::hits::nearest_hit(&triangles, &query.ray)));
    assert!(expected.iter().filter(|&&t| t < 100.0).count() > 100);
    for tracing in tracings(&usd_curves(&points, 4, properties), "scale = 1") {
        let agrees = |&(hit, &t): &(&Hit, &f64)| {
            if hit.copy == NONE { t > 100.0 } else { (f64::from(hit.t) - t).abs() < 0.01 }
        };
        let agreeing = traced(device, &tracing, &queries).iter().zip(&expected).filter(agrees).count();
        // The rest pass within a hundredth of an edge, or graze it.
        assert!(agreeing >= 294, "{agreeing} in {:?}", tracing.1);
    }
}

fn a_point_is_a_sphere_from_outside_and_from_inside(device: &Device) {
    let prims =
        "def Points \"dots\" {\npoint3f[] points = [(0, 0, 0), (2, 0, 0)]\nfloat[] widths = [1, 0.2]\n}";
    let back = Vec3::NEG_Z;
    let queries = [vec3(0.3, 0.0, 0.0), vec3(0.3, 0.0, -6.0), vec3(2.0, 0.06, 0.0), vec3(0.51, 0.0, 0.0)]
        .map(|origin| ray_query(origin, back, 0));
    for tracing in tracings(prims, "scale = 1") {
        let hits = traced(device, &tracing, &queries);
        for (hit, t) in hits.iter().zip([5.6, 0.4, 5.92]) {
            assert_near(hit.t, t, 1e-4);
        }
        assert_eq!(hits[3].copy, NONE);
    }
}

/// A straight strand of many segments that fills the picture, with these further properties.
fn fat_strand(properties: &str) -> String {
    let points = Vec::from_iter((0..13).map(|index| vec3(index as f32 / 2.0 - 3.0, 0.0, 0.0)));
    let kind = "uniform token type = \"linear\"\nfloat[] widths = [1] (interpolation = \"constant\")";
    usd_curves(&points, 13, &format!("{kind}\n{properties}"))
}

fn close_view(prims: &str, material: &str, wind: &str) -> Scene {
    let text = format!(
        "render = {{ size = [32, 4], spp = 64, bounces = 8 }}
        camera = {{ position = [0, 0, 6], look_at = [0, 0, 0], fov = 3 }}
        environment.color = [1, 1, 1]
        place = [{{ asset = 'it', {wind} }}]"
    );
    shot_of_stage(prims, &format!(", grid = [9, 2, 2], materials.'*' = {{ {material} }}"), &text)
}

fn a_clear_strand_counts_once_however_it_is_cut(device: &Device) {
    let ribbon = "normal3f[] normals = [(0, 0, 1)] (interpolation = \"constant\")";
    for properties in ["", ribbon] {
        let shot =
            close_view(&fat_strand(properties), "alpha = 0.5, base_color = [0, 0, 0], specular = 0", CALM);
        for mode in ALL_MODES {
            assert_near(mean(&render(device, &shot, mode)).x, 0.5, 0.02);
        }
    }
}

fn a_tube_under_an_even_sky_shows_its_own_albedo(device: &Device) {
    // Light that met the strand again, on its way through or off it, would be darkened twice.
    let matte = "base_color = [0.6, 0.6, 0.6], specular = 0";
    let translucent = format!("{matte}, translucency = 0.5, translucency_color = [1, 1, 1]");
    for material in [matte, &translucent] {
        let shot = close_view(&fat_strand(""), material, CALM);
        for mode in ALL_MODES {
            assert_near(mean(&render(device, &shot, mode)).x, 0.6, 0.012);
        }
    }
}

fn passes_and_blur_follow_a_moving_strand(device: &Device) {
    // An upright strand, a quarter wide, moves right by a quarter in each frame. A pixel is a sixteenth.
    let at = |x: f32| super::usd_points(&[vec3(x, -2.0, 0.0), vec3(x, 2.0, 0.0)]);
    let prims = format!(
        "def BasisCurves \"curves\" {{
            uniform token type = \"linear\"
            int[] curveVertexCounts = [2]
            float[] widths = [0.25] (interpolation = \"constant\")
            point3f[] points.timeSamples = {{ 1: {}, 5: {} }}
        }}",
        at(-0.5),
        at(0.5)
    );
    let shot = |shutter: f32| {
        let text = format!(
            "render = {{ size = [33, 2], spp = 128, shutter = {shutter}, filter = 'box', transparent = true, aov = ['normal', 'motion', 'depth'] }}
            camera = {{ position = [0, 0, 6], look_at = [0, 0, 0], orthographic = 0.125 }}
            place = [{{ asset = 'it' }}]"
        );
        shot_of_stage(&prims, "", &text)
    };
    for mode in ALL_MODES {
        let sharp = crate::tests::fixtures::render_frame(device, &shot(0.0), mode, 3);
        assert_near(channel(&sharp, "Z")[16], 5.875, 1e-3);
        assert_near(channel(&sharp, "N.X")[17], 0.5, 0.02);
        assert_near(channel(&sharp, "forward.u")[16], 4.0, 0.02);
        assert_eq!(sharp.pixels[19].w, 0.0);

        let blurred = crate::tests::fixtures::render_frame(device, &shot(1.0), mode, 3);
        assert_near(blurred.pixels[18].w, 0.5, 0.06);
        assert_near(mean(&blurred).w, 4.0 / 33.0, 0.005);
    }
}
