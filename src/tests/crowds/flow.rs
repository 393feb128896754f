//! Scatters that flow along curves.

use super::*;

fn flowing(keys: &str) -> Result<Scene, String> {
    Ok(read(&format!("[[scatter]]\nasset = 'deer'\n{keys}"), &[])?.0)
}

#[test]
fn agents_fill_their_curves_evenly_and_go_at_their_clips_pace_for_ever() {
    let keys = "count = 400\nwidth = 2\nclip = 'Trot'\nspeed = 2\nscale = 0.5\nposition = [0, 1, 0]
        curves = [[[0, 0, 0], [30, 0, 0]], [[0, 0, 9], [5, 0, 9], [10, 0, 9]]]";
    let scene = flowing(keys).unwrap();
    for frame in [1, -5000, 100_000] {
        let mut on_longer = 0;
        for copy in scene.copies.iter() {
            let [now, later] =
                [0.0, 0.5].map(|offset| copy.transform_at(scene.moment(frame, offset)).translation);
            let (z, length) = if now.z < 5.0 { (0.0, 30.0) } else { (9.0, 10.0) };
            on_longer += usize::from(now.z < 5.0);
            assert!((0.0..=length).contains(&now.x) && (now.z - z).abs() <= 1.0 && now.y == 1.0, "{now}");
            // The trot's hooves go back by 0.56 in 45% of its 0.75 seconds.
            assert!(((later - now) * 48.0).abs_diff_eq(DVec3::X * 0.56 / 0.45 / 0.75, 0.03));
        }
        assert!((270..330).contains(&on_longer), "{on_longer}");
    }
}

#[test]
fn agents_go_round_a_closed_curve_without_a_jump() {
    let scene = flowing("count = 5\nwidth = 1\npace = 6\ncurves = [[[4, 0, 0], [0, 0, 4], [-4, 0, 0], [0, 0, -4], [4, 0, 0]]]").unwrap();
    for copy in scene.copies.iter() {
        for frame in (1..250).map(f64::from) {
            let [now, next] = [frame, frame + 1.0].map(|frame| transform(&copy, frame));
            let step = next.translation - now.translation;
            assert!(
                (step.length() - 0.25).abs() < 0.01 && step.angle_between(now.matrix3.z_axis) < 0.2,
                "{frame}"
            );
        }
    }
}

#[test]
fn a_flow_that_cannot_be_is_refused() {
    let line = "curves = [[[0, 0, 0], [1, 0, 0]]]";
    for (keys, cause) in [
        (line.into(), "it needs a `count`"),
        (format!("count = 1\narea = [1, 1]\n{line}"), "with `curves` it takes no `area`"),
        (format!("count = 1\npace = 0\n{line}"), "its clip `Walk` goes nowhere, so it needs a `pace`"),
        (format!("count = 1\npace = {{ Wlak = 1 }}\n{line}"), "no clip `Wlak`"),
        ("count = 1\ncurves = []".into(), "its list of `curves` is empty"),
        ("count = 1\ncurves = [[[1, 2, 3], [1, 2, 3]]]".into(), "two different points"),
        ("count = 1\narea = [1, 1]\nwidth = 1".into(), "`width` needs `curves`"),
    ] {
        let error = flowing(&keys).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
}
