//! Alembic files that other programs wrote, as layers of a stage.

use crate::import::{read_model, read_stage};
use crate::tests::real_assets::{matched, path};

#[test]
#[ignore = "needs the shared assets"]
fn an_archive_is_the_same_as_a_sublayer_as_it_is_alone() {
    let archives =
        Vec::from_iter(std::fs::read_dir(path("alembic")).unwrap().map(|entry| entry.unwrap().path()));
    let archives = Vec::from_iter(archives.into_iter().filter(|file| crate::files::extension(file) == "abc"));
    assert!(archives.len() >= 2);
    for archive in archives {
        let timeline = read_stage(&archive, Default::default(), &Default::default()).unwrap().timeline;
        let text = format!(
            "#usda 1.0\n(subLayers = [@{}@]\ntimeCodesPerSecond = {}\nstartTimeCode = {}\nendTimeCode = {})",
            archive.canonicalize().unwrap().display(),
            timeline.fps,
            timeline.first_frame,
            timeline.first_frame + timeline.frames as i32 - 1
        );
        let folder = super::folder(&[("a.usda", text.as_bytes())]);
        let assets = [&archive, &folder.path().join("a.usda")]
            .map(|file| read_model(file, 24.0, &Default::default()).unwrap());

        for time in timeline.times().step_by(timeline.frames.div_ceil(4)) {
            let [alone, layered] =
                assets.each_ref().map(|asset| asset.baked((!asset.rig.clips.is_empty()).then_some(0), time));
            let name = format!("{} at {time}", archive.display());
            let limit = 1e-4 * alone.extent().size().length() as f32;
            matched(&alone.positions, &layered.positions, limit, &name);
            matched(&layered.positions, &alone.positions, limit, &name);
            assert_eq!(alone.triangles.len(), layered.triangles.len(), "{name}");

            // Equal sums show that faces turn the same way, and have the same texture coordinates.
            let sums = [&alone, &layered].map(|mesh| {
                let volume = |triangle| mesh.corners(triangle).map(|corner| corner + 1.0);
                let volume: f64 =
                    (0..mesh.triangles.len()).map(volume).map(|[a, b, c]| a.dot(b.cross(c))).sum();
                let uvs = mesh.triangles.iter().flatten().filter_map(|&vertex| mesh.uvs.get(vertex as usize));
                glam::DVec2::new(volume, uvs.map(|uv| f64::from(uv.x + 2.0 * uv.y)).sum())
            });
            assert!(((sums[0] - sums[1]).abs()).cmple(1e-3 * sums[0].abs() + 1e-6).all(), "{name}: {sums:?}");
        }
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn a_reference_that_names_no_object_gets_the_first_with_a_warning() {
    let archive = path("alembic/animatedCube.abc").canonicalize().unwrap();
    let text = format!(
        "def \"Cube\" (references = @{0}@</pCube1>) {{}}\ndef \"First\" (references = @{0}@) {{}}",
        archive.display()
    );
    let opened = super::Opened::layers(&[("a.usda", &text)]);
    assert_eq!(opened.numbers("/Cube.points", 1.0).len(), 8 * 3);
    assert_eq!(opened.left_out(), "");
    assert_eq!(&*opened.stage.prim_at(&"/First".into()).unwrap().type_name, "Camera");
    assert!(opened.left_out().starts_with("all but /front of"));
}
