//! An edited scene gives the pixels of one that was loaded that way, and uploads only what the edit touched.

use super::fixtures::{ALL_MODES, difference};
use crate::compile::CompiledScene;
use crate::context::Context;
use crate::device::Device;
use crate::loader::Loader;
use crate::output::FrameImage;
use crate::renderer::Renderer;
use crate::scene::{CopyId, EditLog, LightId, Mode, Scene};
use glam::{DAffine3, DVec3, Vec3};
use std::collections::BTreeMap;

const FRAME: i32 = 3;
const NEAR_CAMERA: &str = "position = [0, 3, 12]\nlook_at = [0, 2, 0]";
/// From here the copies get other overlaps.
const FAR_CAMERA: &str = "position = [40, 60, 400]\nlook_at = [0, 2, 0]\nfov = 12";
const SUN: &str = "type = 'sun'\ndirection = [1, -2, -1]\nintensity = 3";
const LAMP: &str = "type = 'sphere'\nposition = [2, 6, 5]\nradius = 0.5\nintensity = 60";
const IN_WIND: &str = "asset = 'tree'\nscale = 0.6\nwind = { strength = 0.2, phase = 0.25 }";
const WALKING: &str = "asset = 'deer'\nclip = 'Walk'\nscale = 2";

/// A shot file in parts. Each edit changes one of these as it changes the renderer.
struct ShotText {
    camera: &'static str,
    lights: Vec<&'static str>,
    /// The keys for all of each asset's materials.
    materials: BTreeMap<&'static str, BTreeMap<&'static str, &'static str>>,
    /// Each copy's name, and its other keys.
    copies: Vec<(&'static str, String)>,
    /// Any further tables.
    rest: &'static str,
}

impl ShotText {
    fn new() -> Self {
        let copies = vec![
            ("floor", "asset = 'ground'".into()),
            ("oak", format!("{IN_WIND}\nposition = [-3, 0, -2]")),
            ("doe", format!("{WALKING}\nposition = [2, 0, 3]")),
            ("stone", "asset = 'ball'\nposition = [-1, 1, 4]".into()),
            ("elm", format!("{IN_WIND}\nposition = [4, 0, -4]")),
        ];
        Self { camera: NEAR_CAMERA, lights: vec![SUN], materials: BTreeMap::new(), copies, rest: "" }
    }

    fn scene(&self) -> Scene {
        let mut text = format!(
            "fps = 4
            render = {{ size = [32, 20], spp = 2, bounces = 2, shutter = 0.5, aov = ['cryptomatte', 'motion'] }}
            environment.color = [0.2, 0.3, 0.4]
            assets.tree = {{ builtin = 'tree', triangles = 2000, grid = [4, 5, 4]{} }}
            assets.deer = {{ builtin = 'creature', triangles = 1000, grid = [3, 7, 6]{} }}
            assets.ball = {{ builtin = 'sphere', triangles = 200{} }}
            assets.ground = {{ builtin = 'ground', triangles = 50 }}
            [camera]\n{}\n",
            self.material_keys("tree"),
            self.material_keys("deer"),
            self.material_keys("ball"),
            self.camera
        );
        for light in &self.lights {
            text += &format!("[[light]]\n{light}\n");
        }
        for (name, keys) in &self.copies {
            text += &format!("[[place]]\nname = '{name}'\n{keys}\n");
        }
        Scene::parse(&(text + self.rest), &Loader::default()).unwrap()
    }

    fn material_keys(&self, asset: &str) -> String {
        let keys = self.materials.get(asset).into_iter().flatten();
        keys.map(|(key, value)| format!(", materials.'*'.{key} = {value}")).collect()
    }

    fn renderer(&self, device: &Device, mode: Mode) -> Renderer {
        Renderer::new(
            CompiledScene::new(self.scene(), mode.into(), &Context::default()).unwrap(),
            device.clone(),
        )
    }
}

/// A renderer, beside the text that a fresh load of its scene would have.
struct Session {
    renderer: Renderer,
    text: ShotText,
}

impl Session {
    fn new(device: &Device, mode: Mode) -> Self {
        let text = ShotText::new();
        Self { renderer: text.renderer(device, mode), text }
    }

    fn render(&mut self) -> FrameImage {
        self.renderer.render(FRAME).unwrap().image
    }

    fn light(&self, place: usize) -> LightId {
        self.renderer.compiled().ids().lights(self.renderer.scene()).nth(place).unwrap().0
    }

    fn copy(&self, name: &str) -> CopyId {
        let mut copies = self.renderer.compiled().ids().copies(self.renderer.scene());
        copies.find(|(_, copy)| copy.matte_name() == name).unwrap().0
    }

    fn keys_of(&mut self, name: &str) -> &mut String {
        &mut self.text.copies.iter_mut().find(|(other, _)| *other == name).unwrap().1
    }

    fn set_camera(&mut self, keys: &'static str) {
        let camera = self.renderer.scene().parse_camera(keys, &Loader::default()).unwrap();
        self.renderer.edit().set_camera(camera);
        self.text.camera = keys;
    }

    fn set_light(&mut self, place: usize, keys: &'static str) {
        let id = self.light(place);
        let light = self.renderer.scene().parse_light(keys).unwrap();
        self.renderer.edit().set_light(id, light).unwrap();
        self.text.lights[place] = keys;
    }

    fn add_light(&mut self, keys: &'static str) {
        let light = self.renderer.scene().parse_light(keys).unwrap();
        self.renderer.edit().add_light(light);
        self.text.lights.push(keys);
    }

    fn remove_light(&mut self, place: usize) {
        let id = self.light(place);
        self.renderer.edit().remove_light(id).unwrap();
        self.text.lights.remove(place);
    }

    fn change_materials(&mut self, asset: &'static str, key: &'static str, value: &'static str) {
        let all = EditLog::materials(self.renderer.scene());
        let ids: Vec<_> = all.filter(|(_, name)| name.starts_with(asset)).map(|(id, _)| id).collect();
        for id in ids {
            self.renderer
                .edit()
                .change_material(id, |material| material.with_keys(&format!("{key} = {value}")))
                .unwrap();
        }
        self.text.materials.entry(asset).or_default().insert(key, value);
    }

    fn move_copy(&mut self, name: &str, keys: &str, scale: f64, position: [f64; 3]) {
        let id = self.copy(name);
        self.renderer.edit().move_copy(id, placed(scale, position)).unwrap();
        *self.keys_of(name) = format!("{keys}\nposition = {position:?}");
    }

    fn tint_copy(&mut self, name: &str) {
        let id = self.copy(name);
        self.renderer.edit().tint_copy(id, Vec3::new(1.0, 0.25, 0.25)).unwrap();
        *self.keys_of(name) += "\ntint = [1, 0.25, 0.25]";
    }

    fn add_deer(&mut self, name: &'static str, position: [f64; 3]) {
        let like = self.copy("doe");
        self.renderer.edit().add_copy(like, name, placed(2.0, position)).unwrap();
        self.text.copies.push((name, format!("{WALKING}\nposition = {position:?}")));
    }

    fn remove_copies(&mut self, names: &[&str]) {
        let ids: Vec<CopyId> = names.iter().map(|name| self.copy(name)).collect();
        self.renderer.edit().remove_copies(&ids).unwrap();
        self.text.copies.retain(|(name, _)| !names.contains(name));
    }
}

fn placed(scale: f64, position: [f64; 3]) -> DAffine3 {
    DAffine3::from_translation(position.into()) * DAffine3::from_scale(DVec3::splat(scale))
}

type Edit = fn(&mut Session);

/// Each comes on top of those before it.
const EDITS: [(&str, Edit); 18] = [
    ("a lens", |session| session.set_camera("position = [1, 3, 12]\nlook_at = [0, 2, 0]\nfov = 60")),
    ("a far camera", |session| session.set_camera(FAR_CAMERA)),
    ("the near camera again", |session| session.set_camera(NEAR_CAMERA)),
    ("a turned sun", |session| session.set_light(0, "type = 'sun'\ndirection = [-1, -1, -1]\nintensity = 2")),
    ("the first lamp", |session| session.add_light(LAMP)),
    ("no sun", |session| session.remove_light(0)),
    ("a colour", |session| session.change_materials("deer", "base_color", "[0.1, 0.1, 0.9]")),
    ("the first alpha", |session| session.change_materials("tree", "alpha", "0.5")),
    ("the first emission, on a cage", |session| session.change_materials("deer", "emission", "[2, 1, 0]")),
    ("the first glass", |session| session.change_materials("ball", "transmission", "1")),
    ("a rigid copy moved", |session| session.move_copy("stone", "asset = 'ball'", 1.0, [0.0, 2.0, 6.0])),
    ("a copy moved through the wind", |session| session.move_copy("elm", IN_WIND, 0.6, [-1.0, 0.0, 1.0])),
    ("a copy added", |session| session.add_deer("buck", [-3.0, 0.0, 4.0])),
    ("a tint", |session| session.tint_copy("elm")),
    ("a copy removed", |session| session.remove_copies(&["doe"])),
    ("an id after a removal", |session| session.move_copy("buck", WALKING, 2.0, [3.0, 0.0, 5.0])),
    ("an asset's last copies removed", |session| session.remove_copies(&["oak", "elm"])),
    ("several at once", |session| {
        session.add_light(SUN);
        session.change_materials("deer", "emission", "[0, 0, 0]");
        session.remove_copies(&["stone"]);
        session.set_camera(FAR_CAMERA);
    }),
];

fn each_edit_gives_the_pixels_of_a_fresh_load(device: &Device) {
    for mode in ALL_MODES {
        let mut session = Session::new(device, mode);
        let mut before = session.render();
        for (name, edit) in EDITS {
            edit(&mut session);
            let edited = session.render();
            let fresh = session.text.renderer(device, mode).render(FRAME).unwrap().image;
            assert!(edited == fresh, "{mode:?}, {name}: off by {}", difference(&edited, &fresh));
            assert!(edited.pixels != before.pixels, "{mode:?}, {name}: nothing changed");
            before = edited;
        }
    }
}

fn a_camera_that_changes_the_levels_of_detail_gives_the_pixels_of_a_fresh_load(device: &Device) {
    let rest = "[[scatter]]\nasset = 'tree'\ncount = 400\narea = [30, 30]\nposition = [0, 0, -25]\nwind.strength = 0.2";
    let text = ShotText { rest, ..ShotText::new() };
    let mut session = Session { renderer: text.renderer(device, Mode::Fast), text };
    let mut tets = vec![];
    for camera in [NEAR_CAMERA, FAR_CAMERA, NEAR_CAMERA] {
        session.set_camera(camera);
        assert!(session.render() == session.text.renderer(device, Mode::Fast).render(FRAME).unwrap().image);
        tets.push(session.renderer.compiled().arrangement().counts.tets);
    }
    assert!(tets[0] != tets[1] && tets[0] == tets[2], "{tets:?}");
}

fn an_edit_uploads_no_mesh_again(device: &Device) {
    let mut session = Session::new(device, Mode::Fast);
    let allocated = |session: &mut Session| session.renderer.lead().unwrap().0.backend.allocated_bytes();
    let whole = allocated(&mut session);
    let edits: [(&str, Edit, u64); 4] = [
        ("camera", |session| session.set_camera("position = [0, 3, 12]\nlook_at = [0.1, 2, 0]"), 100),
        ("light", |session| session.add_light(LAMP), 100),
        ("material", |session| session.change_materials("deer", "roughness", "0.1"), 100),
        // The copies' own vertices and BVHs are made anew.
        ("copy", |session| session.tint_copy("elm"), 3),
    ];
    for (name, edit, times_less) in edits {
        let before = allocated(&mut session);
        edit(&mut session);
        let added = allocated(&mut session) - before;
        assert!(added < whole / times_less, "{name}: {added} of {whole} bytes");
    }
}

/// A renderer of this shot, whose models can be matched with those of a later one.
fn adopting_renderer(device: &Device, mut scene: Scene) -> Renderer {
    scene.fingerprint_models();
    Renderer::new(CompiledScene::new(scene, Mode::Fast.into(), &Context::default()).unwrap(), device.clone())
}

fn adopt(renderer: &mut Renderer, scene: Scene) {
    let mut compiled = renderer.compiled().clone();
    compiled.adopt(scene).unwrap();
    renderer.replace(compiled);
}

fn a_scene_that_is_read_again_gives_the_pixels_of_a_fresh_load(device: &Device) {
    const ACORN: &str = "[assets.acorn]\nbuiltin = 'creature'\ntriangles = 800\n[[place]]\nasset = 'acorn'";
    const YEW: &str =
        "[assets.yew]\nbuiltin = 'tree'\ntriangles = 900\n[[place]]\nasset = 'yew'\nwind.speed = 9";
    type Change = fn(&mut ShotText, &mut Scene);
    let changes: [(&str, Change); 9] = [
        ("a lamp", |text, _| text.lights.push(LAMP)),
        ("a colour", |text, _| _ = text.materials.insert("deer", [("base_color", "[0, 0, 1]")].into())),
        ("a model before all others", |text, _| text.rest = ACORN),
        ("a model after them, in another wind", |text, _| text.rest = YEW),
        ("fewer models", |text, _| text.rest = "[atmosphere]\ndensity = 0.02"),
        ("no wind", |text, _| text.copies.retain(|(name, _)| !["oak", "elm"].contains(name))),
        ("a sky", |_, scene| scene.environment.color = Vec3::X),
        ("a size and no passes", |_, scene| {
            scene.settings.size = [20, 12].try_into().unwrap();
            scene.settings.aovs = Default::default();
        }),
        ("a colour space", |_, scene| scene.settings.space = crate::color::ColorSpace::Acescg),
    ];
    let mut text = ShotText::new();
    let mut renderer = adopting_renderer(device, text.scene());
    let mut before = renderer.render(FRAME).unwrap().image;
    for (name, change) in changes {
        change(&mut text, &mut ShotText::new().scene());
        let mut scene = text.scene();
        change(&mut ShotText::new(), &mut scene);

        adopt(&mut renderer, scene.clone());
        let adopted = renderer.render(FRAME).unwrap().image;
        assert!(adopted == adopting_renderer(device, scene).render(FRAME).unwrap().image, "{name}");
        assert!(adopted.pixels != before.pixels, "{name}: nothing changed");
        before = adopted;
    }
}

#[test]
fn a_scene_that_is_read_again_keeps_its_cages_and_its_meshes() {
    let mut text = ShotText::new();
    let mut renderer = adopting_renderer(&Device::cpu(), text.scene());
    let before = renderer.lead().unwrap().0.tables().clone();
    text.lights.push(LAMP);
    text.materials.insert("tree", [("roughness", "0.1")].into());
    adopt(&mut renderer, text.scene());

    let after = renderer.lead().unwrap().0.tables().clone();
    assert!(
        before.shapes.len() == after.shapes.len() && after.shapes.iter().any(|shape| shape.cage.is_some())
    );
    for (before, after) in before.shapes.iter().zip(&after.shapes) {
        assert!(before.mesh.positions.is(&after.mesh.positions));
        assert!(before.cage.iter().zip(&after.cage).all(|(before, after)| before.tets.is(&after.tets)));
    }
}

#[test]
fn a_camera_that_comes_near_has_a_model_subdivided_again() {
    let shot = |distance: f64| {
        let text = format!(
            "render = {{ size = [400, 400], spp = 1 }}
            camera = {{ position = [0, 0, {distance}], look_at = [0, 0, 0] }}
            assets.ball = {{ builtin = 'sphere', triangles = 80, subdivide = true }}
            place = [{{ asset = 'ball' }}]"
        );
        Scene::parse(&text, &Loader::default()).unwrap()
    };
    let triangles = |renderer: &Renderer| renderer.scene().models[0].asset.triangles();
    let mut renderer = adopting_renderer(&Device::cpu(), shot(100.0));
    let from_afar = triangles(&renderer);
    adopt(&mut renderer, shot(3.0));
    assert!(triangles(&renderer) > from_afar);
    assert_eq!(triangles(&renderer), triangles(&adopting_renderer(&Device::cpu(), shot(3.0))));
}

on_each_device!(
    a_scene_that_is_read_again_gives_the_pixels_of_a_fresh_load,
    each_edit_gives_the_pixels_of_a_fresh_load,
    a_camera_that_changes_the_levels_of_detail_gives_the_pixels_of_a_fresh_load,
    an_edit_uploads_no_mesh_again,
);

#[test]
fn a_refused_edit_changes_nothing() {
    let mut session = Session::new(&Device::cpu(), Mode::Fast);
    let [gone, stone] = ["doe", "stone"].map(|name| session.copy(name));
    session.remove_copies(&["doe"]);
    let before = session.render();

    let (material, _) = EditLog::materials(session.renderer.scene()).next().unwrap();
    let mut scene = session.renderer.edit();
    let refusals = [
        (scene.tint_copy(gone, Vec3::ONE), "has been removed"),
        (scene.remove_copies(&[stone, gone]), "has been removed"),
        (scene.move_copy(stone, DAffine3::NAN), "must be made of numbers"),
        (scene.tint_copy(stone, Vec3::NEG_ONE), "is not a colour"),
        (scene.change_material(material, |material| material.with_keys("metallic = 1\nrough = 1")), "rough"),
    ];
    for (outcome, words) in refusals {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
    assert!(session.render() == before);
}
