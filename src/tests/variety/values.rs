//! How copies come by their values, and what is said of keys that are wrong.

use super::{TRAITS, doll, doll_shot, read_shot};
use crate::context::Context;
use crate::cook;
use crate::import::stage::digest;
use crate::scene::{Mode, Model, Scene};
use crate::tests::fixtures::{assert_near, compile, shot_of_files};
use glam::Vec3;
use serde_json::json;

/// The values of `TRAITS` on one copy.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Values {
    tall: f32,
    dye: Vec3,
    extra: f32,
    held: f32,
    lamp: f32,
    print: f32,
}

/// A row has the body first, and then the other traits in the order of their names.
fn values(scene: &Scene) -> Vec<Values> {
    let rows = scene.copies.iter().map(|copy| {
        let model = &scene.models[copy.model];
        model.variety.row(&model.asset.rig, &copy.variety)
    });
    let of_row = |row: Vec<f32>| {
        let [tall, r, g, b, extra, held, lamp, print, ..] = row[..] else { panic!("{row:?}") };
        Values { tall, dye: Vec3::new(r, g, b), extra, held, lamp, print }
    };
    rows.map(of_row).collect()
}

const SCATTER: &str =
    "scatter = [{ asset = 'doll', count = 4000, area = [99, 99], tint = [[0, 0, 0], [1, 1, 1]] }]";

#[test]
fn a_scatter_draws_each_trait_by_its_odds_and_apart_from_the_others() {
    let scene = doll_shot(SCATTER);
    let all = values(&scene);
    let share =
        |has: &dyn Fn(&Values) -> bool| all.iter().filter(|values| has(values)).count() as f32 / 4000.0;
    assert_near(share(&|values| values.dye.x == 1.0), 0.75, 0.025);
    assert_near(share(&|values| values.extra == 0.0), 0.4, 0.025);
    assert_near(share(&|values| values.extra == 2.0), 0.3, 0.025);
    assert_near(share(&|values| values.lamp == 1.0 && values.print > 0.0), 0.25, 0.025);
    assert_near(share(&|values| values.tall < 0.0), 0.2, 0.025);
    assert_eq!(share(&|values| (-0.5..=2.0).contains(&values.tall)), 1.0);

    // Only the badges and the wands that copies have are instances.
    let rigid = all.iter().map(|values| u64::from(values.extra == 2.0) + values.held as u64).sum::<u64>();
    assert_eq!(compile(&scene, Mode::Exact).arrangement().counts.rigid_instances, rigid);
}

#[test]
fn a_further_trait_or_a_given_value_changes_nothing_else() {
    let placements = |scene: &Scene| {
        Vec::from_iter(scene.copies.iter().map(|copy| (copy.transform, copy.time_offset, copy.tint)))
    };
    let scene = doll_shot(SCATTER);
    let plain = read_shot(doll(), &format!("{SCATTER}\nassets.doll.file = 'a.gltf'"), &[]).unwrap();
    assert!(placements(&scene) == placements(&plain));

    let further = format!("{SCATTER}\n{TRAITS}\nshine = {{ material = 'glow', colors = [[1, 0, 0]] }}");
    assert!(values(&read_shot(doll(), &further, &[]).unwrap()) == values(&scene));

    let given =
        doll_shot(&SCATTER.replace("count", "variety = { extra = ['badge', 'none'], tall = [1, 2] }, count"));
    for (given, drawn) in values(&given).iter().zip(values(&scene)) {
        assert!(given.extra != 1.0 && given.tall >= 1.0);
        assert_eq!(*given, Values { extra: given.extra, tall: given.tall, ..drawn });
    }
}

#[test]
fn a_tables_cells_override_its_entry_and_blank_ones_do_not() {
    let read = |name: &str, table: &str| {
        let text = format!(
            "scatter = [{{ asset = 'doll', table = '{name}', variety = {{ extra = 'cape', tall = 1 }} }}]"
        );
        read_shot(doll(), &format!("{text}\n{TRAITS}"), &[(name, table.as_bytes())])
            .map(|scene| values(&scene))
    };
    let csv = "x;y;z;variety.extra;Variety_tall;variety.dye;variety:held\n0;0;0;badge;0,25;#ff0000;TRUE\n1;0;0;;;2;0";
    let found = read("a.csv", csv).unwrap();
    let cells = |values: &Values| (values.extra, values.tall, values.dye, values.held);
    assert_eq!(cells(&found[0]), (2.0, 0.25, Vec3::X, 1.0));
    assert_eq!(cells(&found[1]), (1.0, 1.0, Vec3::new(0.5, 1.0, 1.0), 0.0));

    let properties = ["x", "y", "z", "variety_extra", "variety_dye_r", "variety_dye_g", "variety_dye_b"];
    let header = properties.map(|name| format!("property uchar {name}\n")).concat();
    let ply = format!("ply\nformat ascii 1.0\nelement vertex 1\n{header}end_header\n0 0 0 2 255 188 0\n");
    let found = read("a.ply", &ply).unwrap()[0];
    assert!(found.extra == 2.0 && found.dye.abs_diff_eq(Vec3::new(1.0, 0.5, 0.0), 0.005), "{found:?}");

    for (table, expected) in [
        (
            "x,y,z,variety.extra\n0,0,0,cape\n0,0,0,bagde",
            "row 2: `variety.extra`: it has no item `bagde`; did you mean `badge`?",
        ),
        ("x,y,z,variety.tal\n0,0,0,1", "no trait `tal` in its `variety`; did you mean `tall`?"),
        (
            "x,y,z,variety.dye.r,variety.dye.g,variety.dye.b\n0,0,0,,1,1",
            "line 2: its `variety.dye` needs three numbers",
        ),
    ] {
        let error = read("a.csv", table).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn wrong_keys_are_refused_with_a_remedy() {
    let place = "place = [{ asset = 'doll', variety = { } }]";
    for (written, changed, expected) in [
        (
            "material = 'cloth', colors",
            "material = 'clot', colors",
            "no material `clot`; did you mean `cloth`?",
        ),
        ("'cape', 'badge'", "'cap', 'badge'", "`variety.extra`: the asset has no mesh or material `cap`"),
        ("['glow']", "['root']", "`root` is, or holds, a part that is optional already"),
        ("'hand'", "'hands'", "no joint `hands`; did you mean `hand`?"),
        ("joint = 'hand',", "", "`wand` needs a `joint`"),
        ("['wand']", "['wnad']", "no asset `wnad`; did you mean `wand`?"),
        ("'Tall'", "'tal'", "no morph target `tal`; did you mean `Tall`?"),
        ("[-0.5, 2]", "[2, 1]", "`range` must be [low, high]"),
        ("[3, 1]", "[3]", "it has 1 `odds` for 2 items"),
        ("odds", "morph = 'Tall', odds", "exactly one of"),
        ("file = 'a.gltf'", "file = 'a.gltf'\nstrain_limit = 1", "takes no `morph`"),
        ("{ }", "{ tall = 3 }", "3 is outside its `range` of [-0.5, 2]"),
        ("{ }", "{ held = 0.3 }", "0.3 is not an item's number"),
        ("{ }", "{ dye = 'red' }", "`variety.dye`: it takes a colour"),
        ("{ }", "{ extra = ['cape'] }", "belongs in a [[scatter]]"),
    ] {
        let text = format!("{place}\n{TRAITS}").replace(written, changed);
        let error = read_shot(doll(), &text, &[]).err().unwrap_or_else(|| panic!("{changed}"));
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn only_a_body_shape_calls_for_another_cook() {
    let key = |traits: &str| {
        let scene = read_shot(doll(), &format!("{SCATTER}\n{traits}"), &[]).unwrap();
        let asset = &scene.models[0].asset;
        let mesh = asset.deformable();
        digest(&(&mesh.positions, &mesh.triangles, &mesh.binding, &asset.rig))
    };
    let plain = key("assets.doll.file = 'a.gltf'");
    assert_eq!(key(&TRAITS.replace("tall =", "# ")), plain);
    assert_ne!(key(TRAITS), plain);
    assert_ne!(key(TRAITS), key(&TRAITS.replace("[-0.5, 2]", "[0, 2]")));
}

#[test]
fn a_cage_file_keeps_the_names_of_joints_and_parts() {
    let folder = doll().write();
    let mut model = Model::read(&folder.path().join("a.gltf"), 24.0, &Default::default()).unwrap();
    model.join_parts();
    let cage = model.cook(&Context::default().cache).unwrap().clone();
    let path = folder.path().join("a.cage");
    cook::file::write(&path, &model.asset, &cage, &[]).unwrap();

    let traits = TRAITS.replace("a.gltf", "a.cage").replace("tall =", "# ");
    let files = [("a.cage", &std::fs::read(path).unwrap()[..])];
    let scene = read_shot(doll(), &format!("{SCATTER}\n{traits}"), &files).unwrap();
    let model = &scene.models[0];
    assert!(model.cage.is_some());
    // The body, the cape, the visor and then the badge have two triangles each.
    let materials = &model.asset.deforming.as_ref().unwrap().materials;
    let number_of =
        |&material: &u32| model.variety.of_material(material as usize).part.map(|part| part.number);
    assert_eq!(Vec::from_iter(materials.iter().step_by(2).map(number_of)), [None, Some(1), Some(1), Some(2)]);
    assert_eq!(model.asset.rig.node_names[model.asset.parts[0].node as usize], "hand");
}

#[test]
fn a_body_shape_passes_through_its_in_between() {
    // The third point goes up by 1 at half weight, and at full weight it has gone right by 4 instead.
    let stage = r#"#usda 1.0
        (metersPerUnit = 1)
        def SkelRoot "Root" {
            def Skeleton "Skeleton" {}
            def Mesh "Face" (prepend apiSchemas = ["SkelBindingAPI"]) {
                uniform token subdivisionScheme = "none"
                int[] faceVertexCounts = [3]
                int[] faceVertexIndices = [0, 1, 2]
                point3f[] points = [(0, 0, 0), (9, 0, 0), (0, 9, 0)]
                rel skel:skeleton = </Root/Skeleton>
                uniform token[] skel:blendShapes = ["smile"]
                rel skel:blendShapeTargets = </Root/Face/Smile>
                def BlendShape "Smile" {
                    uniform int[] pointIndices = [2]
                    uniform vector3f[] offsets = [(4, 0, 0)]
                    uniform vector3f[] inbetweens:half = [(0, 1, 0)] (weight = 0.5)
                }
            }
        }"#;
    for (weight, expected) in [(0.25, Vec3::new(0.0, 9.5, 0.0)), (0.75, Vec3::new(2.0, 9.5, 0.0))] {
        let text = format!(
            "place = [{{ asset = 'face', variety.mood = {weight} }}]
            assets.face = {{ file = 'a.usda', variety.mood.morph = 'smile' }}"
        );
        let scene = shot_of_files(&[("shot.toml", text.as_bytes()), ("a.usda", stage.as_bytes())]).unwrap();
        let pose = scene.rig_pose(&scene.copies.get(0), 0.0.into());
        let found = scene.models[0].asset.deformable().baked(&pose).positions[2];
        assert!(found.abs_diff_eq(expected, 1e-5), "{found}");
    }
}

#[test]
fn a_mesh_brings_what_hangs_from_it_and_not_the_joint_of_its_name() {
    // The joint `badge` holds the mesh `badge` with its `ribbon`, and the hand with its `ring`.
    let mut doll = doll();
    let ribbon = doll.push("nodes", json!({ "name": "ribbon", "mesh": 1 }));
    let ring = doll.push("nodes", json!({ "name": "ring", "mesh": 1 }));
    doll.root["nodes"][1]["name"] = json!("badge");
    doll.root["nodes"][2]["children"] = json!([ring]);
    doll.root["nodes"][3]["children"] = json!([ribbon]);
    let text = format!("{SCATTER}\nassets.doll = {{ file = 'a.gltf', variety.pin.parts = ['badge'] }}");
    let model = &read_shot(doll, &text, &[]).unwrap().models[0];
    let names = |group| {
        let parts = model.parts_of_group(group).iter();
        Vec::from_iter(parts.map(|part| model.asset.rig.node_names[part.node as usize].as_str()))
    };
    assert_eq!([names(0), names(1)], [vec!["ring"], vec!["badge", "ribbon"]]);
}
