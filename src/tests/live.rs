//! A live stage gives the pixels of the stage that its parts add up to, and an edit makes only what it has touched.

use super::fixtures::{difference, render_frame, shot_of_files};
use crate::context::{Context, Warnings};
use crate::device::Device;
use crate::live::{Elements, Frame, LiveStage, Part, Sample};
use crate::scene::Mode;
use std::collections::BTreeMap;
use std::time::Duration;

const SIZE: [i32; 2] = [24, 16];
const FRAME: i32 = 9;

/// The numbers or the text of an attribute.
#[derive(Clone)]
enum Value {
    Numbers(&'static str, Vec<f64>),
    Text(&'static str),
}

/// One prim at the stage's root, which can be sent as a part or written as text.
#[derive(Clone)]
struct Prim {
    kind: &'static str,
    attributes: BTreeMap<&'static str, Value>,
}

fn width_of(kind: &str) -> usize {
    kind.chars().find_map(|letter| letter.to_digit(10)).unwrap_or(1) as usize
}

impl Prim {
    fn new(kind: &'static str, position: [f64; 3]) -> Self {
        let attributes = [("xformOpOrder", Value::Text("xformOp:translate"))].into();
        Self { kind, attributes }.with("double3", "xformOp:translate", &position)
    }

    fn with(mut self, kind: &'static str, name: &'static str, numbers: &[f64]) -> Self {
        self.attributes.insert(name, Value::Numbers(kind, numbers.into()));
        self
    }

    fn describe(&self, path: &str, part: &mut Part) {
        let mut set = |path: &str, field, elements, width| {
            part.set(path, field, &[Sample { time: 0.0, elements, width }]).unwrap()
        };
        set(path, "typeName", Elements::Texts(std::slice::from_ref(&self.kind)), 1);
        for (name, value) in &self.attributes {
            let (elements, width) = match value {
                Value::Numbers(kind, numbers) => (Elements::Doubles(numbers), width_of(kind)),
                Value::Text(text) => (Elements::Texts(std::slice::from_ref(text)), 1),
            };
            set(&format!("{path}.{name}"), "default", elements, width);
        }
    }

    fn text(&self, name: &str) -> String {
        let line = |(name, value): (&&str, &Value)| match value {
            Value::Text(text) => format!("token[] {name} = ['{text}']\n"),
            Value::Numbers(kind, numbers) if numbers.len() == 1 => {
                format!("{kind} {name} = {}\n", numbers[0])
            }
            Value::Numbers(kind, numbers) => {
                format!("{kind} {name} = ({}, {}, {})\n", numbers[0], numbers[1], numbers[2])
            }
        };
        format!("def {} '{name}' {{\n{}}}\n", self.kind, String::from_iter(self.attributes.iter().map(line)))
    }
}

fn camera(height: f64) -> Prim {
    Prim::new("Camera", [0.0, height, 20.0]).with("double", "horizontalAperture", &[24.0])
}

fn post(x: f64) -> Prim {
    Prim::new("Cube", [x, 0.0, 0.0]).with("double3", "primvars:displayColor", &[0.2, 0.8, 0.2])
}

/// A live stage, beside the prims that a file of it would have.
struct Session {
    live: LiveStage,
    prims: BTreeMap<&'static str, Prim>,
}

impl Session {
    fn new(device: &Device) -> Self {
        let live = LiveStage::on(device.clone(), Context::new(Warnings::new(|_| ())));
        let mut session = Self { live, prims: BTreeMap::new() };
        session.set_camera(camera(0.0));
        session.put("sun", Prim::new("DistantLight", [0.0; 3]).with("double", "inputs:intensity", &[9000.0]));
        session.put("a", post(-3.0).with("double", "primvars:tetrace:wind:strength", &[0.6]));
        session.put("b", Prim::new("Sphere", [3.0, 0.0, 0.0]));
        session
    }

    fn set_camera(&mut self, camera: Prim) {
        let mut part = Part::default();
        camera.describe("/camera", &mut part);
        let mut set = |path, field, elements| {
            part.set(path, field, &[Sample { time: 0.0, elements, width: 1 }]).unwrap()
        };
        set("/Render/settings", "typeName", Elements::Texts(&["RenderSettings"]));
        set("/Render/settings.resolution", "default", Elements::Integers(&SIZE));
        set("/Render/settings.aspectRatioConformPolicy", "default", Elements::Texts(&["cropAperture"]));
        set("/Render/settings.tetrace:render:spp", "default", Elements::Integers(&[3]));
        self.live.set_view(&part, Frame { current: FRAME.into(), first: 1.0 }, &["color"]).unwrap();
        self.prims.insert("camera", camera);
    }

    fn put(&mut self, name: &'static str, prim: Prim) {
        let mut part = Part::default();
        prim.describe(&format!("/{name}"), &mut part);
        self.live.put(name, &part).unwrap();
        self.prims.insert(name, prim);
    }

    fn change(&mut self, name: &'static str, kind: &'static str, attribute: &'static str, numbers: &[f64]) {
        self.put(name, self.prims[name].clone().with(kind, attribute, numbers));
    }

    fn remove(&mut self, name: &str) {
        self.live.remove(name);
        self.prims.remove(name);
    }

    fn picture(&mut self) -> Vec<f32> {
        while !self.live.refine(Duration::ZERO).unwrap() {}
        let mut values = vec![0.0; (SIZE[0] * SIZE[1] * 4) as usize];
        self.live.read("color", &mut values).unwrap();
        values
    }
}

/// An edit, with how many models it must make.
type Edit = (&'static str, fn(&mut Session), u64);

const EDITS: [Edit; 11] = [
    ("a camera", |session| session.set_camera(camera(1.0)), 0),
    ("a light", |session| session.change("sun", "double", "inputs:intensity", &[20_000.0]), 0),
    ("a dome", |session| session.put("sky", Prim::new("DomeLight", [0.0; 3])), 0),
    ("a camera under a dome", |session| session.set_camera(camera(-1.0)), 0),
    ("a colour", |session| session.change("a", "double3", "primvars:displayColor", &[0.9, 0.1, 0.1]), 0),
    (
        "a move in the wind",
        |session| session.change("a", "double3", "xformOp:translate", &[-2.0, 1.0, 0.0]),
        0,
    ),
    ("a shape", |session| session.change("b", "double", "radius", &[1.5]), 1),
    (
        "a twin",
        |session| {
            session
                .put("c", session.prims["b"].clone().with("double3", "xformOp:translate", &[0.0, -2.0, 0.0]))
        },
        0,
    ),
    (
        "a physical wind",
        |session| session.put("d", post(0.5).with("double", "primvars:tetrace:wind:speed", &[30.0])),
        1,
    ),
    (
        "another before it",
        |session| session.put("a", post(-3.0).with("double", "primvars:tetrace:wind:speed", &[5.0])),
        0,
    ),
    (
        "the first wind and a twin gone",
        |session| ["d", "b"].into_iter().for_each(|name| session.remove(name)),
        0,
    ),
];

fn each_edit_gives_the_picture_of_a_file_and_makes_only_what_it_must(device: &Device) {
    let mut session = Session::new(device);
    let mut before = session.picture();
    for (name, edit, models_made) in EDITS {
        let made_before = session.live.statistics().models_made;
        edit(&mut session);
        let picture = session.picture();
        assert_eq!(session.live.statistics().models_made - made_before, models_made, "{name}");
        assert!(picture != before, "{name}: nothing changed");

        let prims = String::from_iter(session.prims.iter().map(|(name, prim)| prim.text(name)));
        let shot = format!("stage.file = 'a.usda'\nrender = {{ size = {SIZE:?}, spp = 3 }}");
        let stage = format!("#usda 1.0\n{prims}");
        let scene = shot_of_files(&[("shot.toml", shot.as_bytes()), ("a.usda", stage.as_bytes())]).unwrap();
        let of_file = render_frame(device, &super::fixtures::prepared(scene), Mode::Fast, FRAME);
        let mut live = of_file.clone();
        live.pixels = picture.as_chunks().0.iter().map(|&pixel| glam::Vec4::from_array(pixel)).collect();
        assert!(difference(&live, &of_file) < 1e-3, "{name}: off by {}", difference(&live, &of_file));
        before = picture;
    }
}

on_each_device!(each_edit_gives_the_picture_of_a_file_and_makes_only_what_it_must);

#[test]
fn a_part_that_cannot_be_read_is_named_and_left_out() {
    let mut session = Session::new(&Device::cpu());
    session.remove("b");
    let without = session.picture();

    let mut session = Session::new(&Device::cpu());
    let mut part = Part::default();
    post(0.0).with("double", "primvars:tetrace:tolerance", &[-1.0]).describe("/b", &mut part);
    let message = session.live.put("b", &part).unwrap_err().to_string();
    assert!(message.contains("/b: its `tetrace:` primvars") && message.contains("tolerance"), "{message}");
    assert!(session.picture() == without);
}
