//! The built-in creature's coat.

use crate::asset::builtin::{Builtin, add_coat};
use crate::asset::{Asset, CurveSegment, Mesh};
use crate::import::stage::digest;
use crate::tests::fixtures::shot_of_files;
use glam::{DVec3, Vec3};

fn creature(strands: u64) -> Asset {
    let mut asset = Builtin::named("creature").unwrap().generate(Some(4000)).unwrap();
    add_coat(&mut asset, strands).unwrap();
    asset
}

fn length(mesh: &Mesh, strand: &[CurveSegment]) -> f64 {
    strand.iter().map(|segment| segment.centre_line(&mesh.positions).length()).sum()
}

#[test]
fn the_coat_covers_its_skin_and_is_the_same_on_any_number_of_threads() {
    let on_threads = |count| {
        rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(|| creature(5000))
    };
    let asset = on_threads(1);
    asset.check().unwrap();
    assert_eq!(digest(&asset), digest(&on_threads(3)));

    for strands in [40_000, 120_000] {
        let mesh = creature(strands as u64).deforming.unwrap();
        let area = |segment: &CurveSegment| {
            segment.centre_line(&mesh.positions).length() * f64::from(segment.radii.iter().sum::<f32>()) / 2.0
        };
        let layers = mesh.segments.iter().map(area).sum::<f64>() / mesh.area();
        assert_eq!(mesh.strands().count(), strands);
        assert!((1.5..2.2).contains(&layers), "{strands} strands make {layers} layers");
    }
}

#[test]
fn the_coat_is_combed_spares_horn_and_stays_on_the_skin_as_it_moves() {
    let asset = creature(3000);
    let mesh = asset.deforming.as_ref().unwrap();
    let root = |strand: &[CurveSegment]| mesh.positions[strand[0].first_vertex as usize];
    let mean_chord = |is_there: fn(Vec3) -> bool| {
        let strands = Vec::from_iter(mesh.strands().filter(|strand| is_there(root(strand))));
        let chord = |strand: &&[CurveSegment]| {
            let tip = mesh.positions[strand[strand.len() - 1].vertices().end - 1];
            (tip - root(strand)).as_dvec3().normalize() * length(mesh, strand)
        };
        strands.iter().map(chord).sum::<DVec3>() / strands.len() as f64
    };
    let back = mean_chord(|root| root.y > 1.05 && root.z.abs() < 0.2);
    let shins = mean_chord(|root| root.y < 0.35);
    let neck = mean_chord(|root| (1.15..1.25).contains(&root.y) && root.z > 0.4);
    assert!(back.normalize().z < -0.8 && shins.normalize().y < -0.8, "{back} {shins}");
    assert!(
        neck.length() > 1.5 * back.length() && back.length() > 3.0 * shins.length(),
        "{neck} {back} {shins}"
    );
    assert!(
        mesh.strands().map(root).all(|root| (0.04..1.65).contains(&root.y)),
        "a hoof or an antler has fur"
    );

    let grazing = asset.baked(Some(2), 1.0);
    let skin_vertices = mesh.segments[0].first_vertex as usize;
    for strand in mesh.strands().step_by(20) {
        let vertex = strand[0].first_vertex as usize;
        let distance = |mesh: &Mesh, other: usize| mesh.positions[other].distance(mesh.positions[vertex]);
        let nearest =
            (0..skin_vertices).min_by(|&a, &b| distance(mesh, a).total_cmp(&distance(mesh, b))).unwrap();
        assert!(distance(mesh, nearest) < 0.04 && distance(&grazing, nearest) < 0.06, "{}", root(strand));
    }
}

#[test]
fn only_the_creature_takes_strands_and_it_has_none_unless_asked() {
    let strands_of = |keys: &str| {
        let shot = format!("[assets.a]\ntriangles = 2000\n{keys}\n[[place]]\nasset = \"a\"");
        shot_of_files(&[("a.toml", shot.as_bytes())])
            .map(|scene| scene.models[0].asset.deformable().strands().count())
    };
    assert_eq!(strands_of("builtin = \"creature\""), Ok(0));
    assert_eq!(strands_of("builtin = \"creature\"\nstrands = 70"), Ok(70));
    assert_eq!(strands_of("builtin = \"furry\"\nstrands = 90"), Ok(90));
    assert!(
        strands_of("builtin = \"tree\"\nstrands = 90")
            .unwrap_err()
            .contains("`strands` is for the built-in `creature`")
    );
    assert!(
        strands_of("builtin = \"furry\"\nstrands = 99000000")
            .unwrap_err()
            .contains("at most 16000000 strands")
    );
}
