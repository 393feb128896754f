//! The library as a program sees it: editing, cancelling, callbacks, sequences and the other jobs.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};
use tetrace::{Canceller, Device, Event, Renderer, Shot};

/// Blur gives each of its samples a batch of its own.
const SHOT: &str = "
    render = { size = [16, 12], spp = 8, shutter = 0.5, aov = ['position'], compression = 'dwaa' }
    camera = { position = [0, 1, 6], look_at = [0, 0, 0] }
    light = [{ type = 'sun', direction = [1, -1, -1] }]
    assets.ball = { builtin = 'sphere', triangles = 300, grid = [2, 2, 2] }
    place = [{ asset = 'ball', name = 'first', wind.strength = 0.2 }]";
const SIDE_CAMERA: &str = "position = [6, 1, 0]\nlook_at = [0, 0, 0]";

/// What a renderer's callback has heard, and the sample of a frame at which it is to cancel.
#[derive(Default)]
struct Heard {
    warnings: Vec<String>,
    samples: Vec<(i32, u32)>,
    written: Vec<i32>,
    cancel_at: Option<((i32, u32), Canceller)>,
}

struct Program {
    renderer: Renderer,
    heard: Arc<Mutex<Heard>>,
}

impl Program {
    fn new(text: &str) -> Self {
        let heard = Arc::new(Mutex::new(Heard::default()));
        let shared = heard.clone();
        let on_event = move |event: Event| {
            let mut heard = shared.lock().unwrap();
            match event {
                Event::Warning(message) => heard.warnings.push(message.into()),
                Event::Written { frame, path, .. } => {
                    assert!(path.is_file());
                    heard.written.push(frame);
                }
                Event::Sampled { frame, samples, of, .. } => {
                    assert_eq!(of, 8);
                    heard.samples.push((frame, samples));
                    if let Some((_, canceller)) = heard.cancel_at.take_if(|(at, _)| *at == (frame, samples)) {
                        canceller.cancel();
                    }
                }
                _ => {}
            }
        };
        Self {
            renderer: Renderer::new(Shot::parse_with(text, on_event).unwrap(), Device::Cpu).unwrap(),
            heard,
        }
    }

    fn cancel_at(&self, frame: i32, samples: u32) {
        self.heard.lock().unwrap().cancel_at = Some(((frame, samples), self.renderer.canceller()));
    }

    /// What it has heard since it was last asked.
    fn heard(&self) -> Heard {
        std::mem::take(&mut self.heard.lock().unwrap())
    }

    fn pixels(&mut self, frame: i32) -> Vec<[f32; 4]> {
        self.renderer.render(frame).unwrap().pixels().to_vec()
    }
}

fn samples_of(frame: i32, samples: std::ops::RangeInclusive<u32>) -> Vec<(i32, u32)> {
    samples.map(|samples| (frame, samples)).collect()
}

fn channels(path: &Path) -> BTreeMap<String, Vec<f32>> {
    let channels = exr::prelude::read_first_flat_layer_from_file(path).unwrap().layer_data.channel_data.list;
    channels
        .iter()
        .map(|channel| (channel.name.to_string(), channel.sample_data.values_as_f32().collect()))
        .collect()
}

#[test]
fn a_cancelled_frame_goes_on_where_it_stopped() {
    let mut program = Program::new(SHOT);
    program.cancel_at(2, 3);
    assert_eq!(program.renderer.render(2).err().unwrap().exit_code(), 130);
    assert_eq!(program.heard().samples, samples_of(2, 1..=3));
    // An edit that is refused costs none of the samples.
    let (copy, _) = program.renderer.copies().next().unwrap();
    assert!(program.renderer.tint_copy(copy, [f32::NAN; 3]).is_err());
    assert!(program.pixels(2) == Program::new(SHOT).pixels(2));
    assert_eq!(program.heard().samples, samples_of(2, 4..=8));
}

#[test]
fn an_edit_restarts_the_film() {
    let mut program = Program::new(SHOT);
    program.cancel_at(2, 3);
    assert!(program.renderer.render(2).is_err());
    program.heard();
    program.renderer.set_camera(SIDE_CAMERA).unwrap();
    assert!(program.pixels(2) == Program::new(&SHOT.replace("[0, 1, 6]", "[6, 1, 0]")).pixels(2));
    assert_eq!(program.heard().samples, samples_of(2, 1..=8));
}

#[test]
fn another_thread_can_cancel_the_next_render_and_only_that_one() {
    let mut program = Program::new(SHOT);
    let canceller = program.renderer.canceller();
    std::thread::spawn(move || canceller.cancel()).join().unwrap();
    assert_eq!(program.renderer.render(1).err().unwrap().exit_code(), 130);
    assert!(program.heard().samples.is_empty());
    assert!(std::thread::spawn(move || program.renderer.render(1).is_ok()).join().unwrap());
}

#[test]
fn edits_by_id_give_the_shot_that_was_written_that_way() {
    let mut program = Program::new(SHOT);
    let renderer = &mut program.renderer;
    let sun = renderer.lights().next().unwrap();
    let lamp = renderer.add_light("type = 'point'\nposition = [0, 0, 0]").unwrap();
    renderer.remove_light(sun).unwrap();
    renderer.set_light(lamp, "type = 'point'\nposition = [0, 3, 3]\nintensity = 30").unwrap();
    let (material, _) = renderer.materials().next().unwrap();
    renderer.change_material(material, "metallic = 1").unwrap();
    let (first, _) = renderer.copies().next().unwrap();
    let at = |z: f64| [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [0.0, 0.0, z]];
    let second = renderer.add_copy(first, "second", at(5.0)).unwrap();
    renderer.remove_copies(&[first]).unwrap();
    renderer.move_copy(second, at(1.0)).unwrap();
    renderer.tint_copy(second, [1.0, 0.5, 0.0]).unwrap();
    assert_eq!(renderer.copies().collect::<Vec<_>>(), [(second, "second".into())]);
    assert_eq!(renderer.remove_light(sun).unwrap_err().exit_code(), 2);
    assert!(renderer.set_camera("positon = [0, 0, 0]").unwrap_err().to_string().contains("position"));

    let written = SHOT
        .replace(
            "type = 'sun', direction = [1, -1, -1]",
            "type = 'point', position = [0, 3, 3], intensity = 30",
        )
        .replace("grid = [2, 2, 2]", "grid = [2, 2, 2], materials.'*'.metallic = 1")
        .replace("name = 'first'", "position = [0, 0, 1], tint = [1, 0.5, 0]");
    let pixels = program.pixels(4);
    assert!(pixels == Program::new(&written).pixels(4) && pixels.iter().any(|[red, ..]| *red > 0.01));
}

#[test]
fn each_shot_hears_only_its_own_warnings() {
    let quiet = Program::new(SHOT);
    let warned =
        Program::new(&SHOT.replace("place = [", "place = [{ asset = 'ball', position = [1e14, 0, 0] }, "));
    assert!(matches!(&warned.heard().warnings[..], [only] if only.contains("too far")));
    assert!(quiet.heard().warnings.is_empty());
}

#[test]
fn a_saved_frame_keeps_every_bit_of_its_data_passes() {
    let folder = tempfile::tempdir().unwrap();
    let [lossy, plain] = ["dwaa", "none"].map(|compression| {
        let mut program = Program::new(&SHOT.replace("dwaa", compression));
        let path = folder.path().join(format!("{compression}.exr"));
        program.renderer.render(1).unwrap().save(&path).unwrap();
        (channels(&path), program.heard().warnings)
    });
    assert!(lossy.0 == plain.0 && plain.0["P.Y"].iter().any(|&height| height != 0.0));
    assert!(lossy.1[0].contains("DWA") && plain.1.is_empty());
}

#[test]
fn a_cancelled_sequence_is_finished_by_another_renderer() {
    let folder = tempfile::tempdir().unwrap();
    let names = folder.path().join("a.#.exr");
    let mut first = Program::new(SHOT);
    first.cancel_at(2, 5);
    let stop = first.renderer.render_sequence(&[3, 1, 2], &names).unwrap_err();
    assert!(stop.exit_code() == 130 && stop.to_string().contains("5 samples of frame 2 are kept"), "{stop}");
    let heard = first.heard();
    assert!(heard.written == [1] && heard.warnings.len() == 1);

    let mut second = Program::new(SHOT);
    second.renderer.render_sequence(&[1, 2, 3], &names).unwrap();
    let heard = second.heard();
    assert_eq!(heard.written, [2, 3]);
    assert_eq!(heard.samples, [samples_of(2, 6..=8), samples_of(3, 1..=8)].concat());
    let reds: Vec<f32> = second.pixels(2).iter().map(|[red, ..]| *red).collect();
    assert!(channels(&folder.path().join("a.2.exr"))["R"] == reds);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 3);
}

#[test]
fn a_sequence_renders_its_frames_again_after_an_edit_or_for_another_text() {
    let folder = tempfile::tempdir().unwrap();
    let written = |program: &mut Program| {
        program.renderer.render_sequence(&[1, 2], folder.path().join("a.#.png")).unwrap();
        program.heard().written.len()
    };
    let mut program = Program::new(SHOT);
    assert_eq!([written(&mut program), written(&mut program)], [2, 0]);
    program.renderer.set_camera(SIDE_CAMERA).unwrap();
    assert_eq!([written(&mut program), written(&mut program)], [2, 0]);
    assert_eq!(written(&mut Program::new(SHOT)), 2);
    assert_eq!(written(&mut Program::new(&SHOT.replace("0.2", "0.3"))), 2);
}

#[test]
fn validation_passes_a_whole_mesh_and_fails_one_with_a_hole() {
    let found = Shot::parse(SHOT).unwrap().validate(Device::Cpu, Some(5_000)).unwrap();
    assert!(found.passed && found.rays >= 5_000 && found.leaks == 0, "{found:?}");

    // An octahedron that lacks one face.
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("holed.obj");
    let vertices = "v 1 0 0\nv -1 0 0\nv 0 1 0\nv 0 -1 0\nv 0 0 1\nv 0 0 -1\n";
    std::fs::write(
        &path,
        format!("{vertices}f 3 2 5\nf 2 4 5\nf 4 1 5\nf 3 1 6\nf 2 3 6\nf 4 2 6\nf 1 4 6\n"),
    )
    .unwrap();
    assert!(!Shot::open(path).unwrap().validate(Device::Cpu, Some(5_000)).unwrap().passed);
}

/// A program for the first release could name these lifetimes, and keep its frames.
#[test]
fn frames_outlive_later_renders_of_their_scene() {
    fn two<'a>(scene: &mut tetrace::Scene<'a>) -> Result<[tetrace::Frame<'a>; 2], tetrace::Error> {
        Ok([scene.render(1)?, scene.render(9)?])
    }
    let shot = Shot::parse(SHOT).unwrap();
    let differ =
        shot.load(Device::Cpu, |scene| two(scene).map(|[first, last]| first.pixels() != last.pixels()));
    assert!(differ.unwrap());
}
