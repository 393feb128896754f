//! Files of tracks, as programs and people save them.

use super::*;

const CLEAN: &str =
    "name,frame,x,y,z,clip\n7,1,0,0,0,Walk\n7,13,1.5,0,0,Trot\n7,25,3,0,1,\n8,1,0,0,4,Trot\n8,25,-2,0,4,";

fn read_tracks(name: &str, bytes: &[u8], keys: &str) -> Result<(Scene, String), String> {
    read(&format!("[[scatter]]\nasset = 'deer'\ntracks = '{name}'\n{keys}"), &[(name, bytes)])
}

/// All that the agents are in two frames.
fn summary(scene: &Scene) -> String {
    let of_copy = |copy: &ModelCopy| {
        let poses =
            [5.0, 16.5].map(|frame| (transform(copy, frame), scene.node_transforms(copy, moment(frame))));
        format!("{} {} {poses:?}", copy.matte_name(), copy.tint)
    };
    scene.copies.iter().map(|copy| of_copy(&copy)).collect()
}

#[test]
fn the_same_tracks_saved_in_other_ways_give_the_same_agents() {
    let keys = "tint = [[0, 0, 0], [1, 1, 1]]\ntime_offset = [0, 1]";
    let clean = summary(&read_tracks("a.csv", CLEAN.as_bytes(), keys).unwrap().0);
    let spreadsheet = "\u{feff}Herd, take 3\r\n\r\nClip;Agent ID;Frame;P.x (m);P.y;P.z\r\nTrot;8;1;0;0;4\r\nWalk;7;1;0;0;0\r\n\
        ;;;;;\r\n;7;25;3;0;1\r\n;8;25;−2;0;4\r\nTrot;7;13;1,5;0;0\r\nTrot;7;13;1,5;0;0\r\n";
    let ply = "ply\nformat ascii 1.0\nelement vertex 5\nproperty float x\nproperty float y\nproperty float z\nproperty int id\n\
        property float frame\nproperty int clip\nend_header\n0 0 0 7 1 0\n1.5 0 0 7 13 1\n3 0 1 7 25 1\n0 0 4 8 1 1\n-2 0 4 8 25 1\n";
    for (name, text) in [("a.csv", spreadsheet), ("a.PLY", ply)] {
        let (scene, warnings) = read_tracks(name, text.as_bytes(), keys).unwrap();
        assert!(summary(&scene) == clean && warnings.is_empty(), "{name}: {warnings}");
    }
}

#[test]
fn an_agents_random_values_follow_from_its_name_alone() {
    let tint = |rows: &str| agent(&herd(rows, "tint = [[0, 0, 0], [1, 1, 1]]"), "8").tint;
    assert_eq!(tint(CLEAN), tint("name,frame,x,y,z\n8,1,0,0,0\n8,2,0,0,0"));
    assert_ne!(tint(CLEAN), agent(&herd(CLEAN, "tint = [[0, 0, 0], [1, 1, 1]]"), "7").tint);
}

#[test]
fn bad_tracks_are_refused_with_their_row_and_their_cause() {
    let header = "title\r\n\r\nname,frame,x,y,z,clip,asset\r\na,1,0,0,0,,\r\n";
    for (row, cause) in [
        ("a,two,0,0,0", "line 5: its `frame` is `two`, which is not a number"),
        ("a,,0,0,0", "line 5: it has no `frame`"),
        (",2,0,0,0", "line 5: it has no `name`"),
        ("a,2,0,nan,0", "line 5: its `y` is not a number"),
        ("a,1e12,0,0,0", "line 5: its `frame` is not within"),
        ("a,2,1e12,0,0", "line 5: it is over 1e9 units from the start of its track"),
        ("\r\na,1,5,0,0", "line 6: `a` already has another key at frame 1, in line 4"),
        ("a,2,0,0,0,Trott", "line 5: `deer` has no clip `Trott`; did you mean `Trot`?"),
        ("a,2,0,0,0,3", "line 5: it has clip 3, and its asset has 3"),
        ("b,2,0,0,0,,dear", "line 5: "),
    ] {
        let error = read_tracks("a.csv", format!("{header}{row}").as_bytes(), "").err().unwrap();
        assert!(error.contains("a.csv: ") && error.contains(cause), "{error}");
    }
    let off_ground =
        "place = [{ asset = 'slope' }]\nscatter = [{ asset = 'deer', tracks = 'a.csv', on = 'slope' }]";
    let error = read(off_ground, &[("a.csv", b"name,frame,x,y,z\na,1,500,0,0")]).err().unwrap();
    assert!(error.contains("line 2: no key of its track is above the ground"), "{error}");
    assert!(read_tracks("a.csv", CLEAN.as_bytes(), "count = 3").err().unwrap().contains("takes no `count`"));
}

#[test]
fn what_tracks_cannot_show_is_named() {
    let text =
        "place = [{ asset = 'slope' }]\nscatter = [{ asset = 'deer', tracks = 'a.csv', on = 'slope' }]";
    let rows = "name,frame,x,y,z,scale,mood\ngrows,1,0,0,0,1,sad\ngrows,9,1,0,0,2\nstrays,1,0,0,0,2\nstrays,99,120,0,0";
    let (_, warnings) = read(text, &[("a.csv", rows.as_bytes())]).unwrap();
    for (what, subject) in
        [("changes along a track", "grows"), ("beyond their ground", "strays"), ("column", "mood")]
    {
        assert!(warnings.lines().any(|line| line.contains(what) && line.contains(subject)), "{warnings}");
    }
    assert_eq!(warnings.lines().count(), 3);

    let keyed = "assets.stiff = { builtin = 'creature', triangles = 6000, strain_limit = 1 }
        scatter = [{ asset = 'stiff', tracks = 'a.csv' }]";
    let (_, warnings) = read(keyed, &[("a.csv", CLEAN.as_bytes())]).unwrap();
    assert!(warnings.contains("clips change at once") && warnings.contains("feet may slide"), "{warnings}");
}

proptest::proptest! {
    #![proptest_config(crate::tests::fixtures::seeded(24))]

    #[test]
    fn any_track_gives_finite_poses(
        rows in proptest::collection::vec((0..40_i32, -2..3_i32, -2..3_i32, 0..4_usize), 1..12),
        size in proptest::sample::select(vec![1e-9, 1e-3, 1.0, 1e6]),
        scale in proptest::sample::select(vec![0.0, -1.0, 1e-6, 1.0]),
    ) {
        let by_frame = std::collections::BTreeMap::from_iter(rows.iter().map(|&(frame, x, z, clip)| {
            let clip = ["Walk", "Trot", "Graze", ""][clip];
            (frame, format!("a,{frame},{},{z},{},{clip}\n", f64::from(x) * size, f64::from(z) * size))
        }));
        let rows = String::from("name,frame,x,y,z,clip\n") + &by_frame.into_values().collect::<String>();
        let keys = format!("scale = {scale}\nalign = 1\npace = {{ Graze = 0 }}");
        let (scene, _) = read_tracks("a.csv", rows.as_bytes(), &keys).unwrap();
        let copy = agent(&scene, "a");
        for frame in (-4..84).map(|half| f64::from(half) / 2.0) {
            assert!(copy.transform_at(moment(frame)).is_finite());
            assert!(scene.node_transforms(&copy, moment(frame)).iter().all(DAffine3::is_finite), "{frame}");
        }
    }
}
