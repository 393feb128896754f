//! What USD's curves and points become. The expected values follow from the schemas' formulas.

use super::{
    assert_points, centre_points, control_points, open, read, try_read, usda, with_curves, world, world_at,
};
use crate::layout::{SEGMENT_AT_ROOT, SEGMENT_AT_TIP, SEGMENT_BSPLINE};
use crate::tests::fixtures::{assert_near, folder};
use glam::{DVec3, Vec3, vec3};

/// One strand whose points are at X = 0, 1, 2 and so on, with Y = X².
fn parabola(type_name: &str, count: usize, properties: &str) -> String {
    let points = Vec::from_iter((0..count).map(|x| format!("({x}, {}, 0)", x * x))).join(", ");
    format!(
        "def {type_name} \"C\" {{\nint[] curveVertexCounts = [{count}]\npoint3f[] points = [{points}]\n{properties}\n}}"
    )
}

fn cubic(basis: &str, wrap: &str, count: usize, properties: &str) -> String {
    parabola(
        "BasisCurves",
        count,
        &format!("token basis = \"{basis}\"\ntoken wrap = \"{wrap}\"\n{properties}"),
    )
}

const THIN: &str = "float[] widths = [0.1]";

#[test]
fn each_basis_and_wrap_starts_and_ends_where_its_matrix_says() {
    let cases = [
        ("bezier", "nonperiodic", 2, [(0.0, 0.0), (6.0, 36.0)]),
        ("bspline", "nonperiodic", 4, [(1.0, 4.0 / 3.0), (5.0, 76.0 / 3.0)]),
        ("catmullRom", "nonperiodic", 4, [(1.0, 1.0), (5.0, 25.0)]),
        ("bspline", "pinned", 6, [(0.0, 0.0), (6.0, 36.0)]),
        ("catmullRom", "pinned", 6, [(0.0, 0.0), (6.0, 36.0)]),
        ("bspline", "periodic", 7, [(1.0, 4.0 / 3.0); 2]),
        ("catmullRom", "periodic", 7, [(1.0, 1.0); 2]),
    ];
    for (basis, wrap, count, ends) in cases {
        let (scene, warnings) = read(&cubic(basis, wrap, 7, THIN));
        let mesh = world(&scene, 1);
        let joints = centre_points(&mesh, 1);
        assert_eq!((mesh.segments.len(), &*warnings), (count, ""), "{basis} {wrap}");
        for (found, (x, y)) in [joints[0], joints[2 * count - 1]].into_iter().zip(ends) {
            assert!(found.distance(DVec3::new(x, y, 0.0)) < 1e-6, "{basis} {wrap}: {found}");
        }
        assert!(
            joints[1..].chunks_exact(2).all(|pair| pair[0].distance(pair[1]) < 1e-6),
            "{basis} {wrap} has a gap"
        );

        let flags = Vec::from_iter(
            mesh.segments.iter().map(|segment| segment.kind & (SEGMENT_AT_ROOT | SEGMENT_AT_TIP)),
        );
        let mut expected = vec![0; count];
        if wrap != "periodic" {
            [expected[0], expected[count - 1]] = [SEGMENT_AT_ROOT, SEGMENT_AT_TIP];
        }
        assert_eq!(flags, expected, "{basis} {wrap}");
    }
}

#[test]
fn widths_follow_their_interpolation() {
    let cases = [
        ("float[] widths = [2, 4] (interpolation = \"varying\")", [1.0, 1.5, 2.0]),
        ("float[] widths = [0, 12, 0, 0]", [4.0, 2.875, 1.0]),
        ("float[] widths = [6] (interpolation = \"uniform\")", [3.0; 3]),
        (
            "float[] widths = [6]\nfloat[] primvars:widths = [1, 8]\nint[] primvars:widths:indices = [1]",
            [4.0; 3],
        ),
    ];
    for (widths, radii) in cases {
        let (scene, warnings) = read(&cubic("bspline", "nonperiodic", 4, widths));
        let radius = world(&scene, 1).segments[0].radius();
        assert_eq!(([0.0, 0.5, 1.0].map(|u| radius.at(u) as f32), &*warnings), (radii, ""), "{widths}");
    }
}

#[test]
fn varying_colours_are_met_at_the_ends_of_segments() {
    let colors = "color3f[] primvars:displayColor = [(0.3, 0, 0), (0.5, 0, 0), (0.7, 0, 0)] (interpolation = \"varying\")";
    for (basis, wrap, count) in [
        ("bezier", "nonperiodic", 7),
        ("bspline", "nonperiodic", 5),
        ("catmullRom", "pinned", 3),
        ("catmullRom", "periodic", 3),
    ] {
        let mesh = world(&read(&cubic(basis, wrap, count, &format!("{THIN}\n{colors}"))).0, 1);
        for (segment, start) in mesh.segments.iter().zip([0.3, 0.5]) {
            let red = segment.curve(|vertex| f64::from(mesh.colors[vertex][0]) / 65_535.0);
            assert_near(red.at(0.0) as f32, start, 1e-4);
            assert_near(red.at(1.0) as f32, start + 0.2, 1e-4);
        }
    }
}

#[test]
fn normals_make_ribbons_and_points_become_spheres() {
    let mesh = world(
        &read(&cubic("bezier", "pinned", 4, &format!("{THIN}\nnormal3f[] normals = [(0, 0, 2)]"))).0,
        1,
    );
    assert!(mesh.segments[0].is_ribbon());
    assert_eq!(mesh.normals, [Vec3::Z; 4]);

    let mesh = world(&read(&parabola("Points", 3, "float[] widths = [1, 2, 3]")).0, 1);
    let spheres =
        Vec::from_iter(mesh.segments.iter().map(|point| (point.is_point(), point.greatest_radius())));
    assert_eq!(spheres, [(true, 0.5), (true, 1.0), (true, 1.5)]);
}

#[test]
fn nurbs_and_hermite_curves_keep_their_shapes() {
    let uniform = parabola(
        "NurbsCurves",
        5,
        &format!("{THIN}\nint[] order = [4]\ndouble[] knots = [0, 0, 1, 2, 3, 4, 5, 6, 6]"),
    );
    assert_eq!(world(&read(&uniform).0, 1).segments[0].basis(), SEGMENT_BSPLINE);

    let arc = "def NurbsCurves \"C\" {\nint[] curveVertexCounts = [3]\nint[] order = [3]\ndouble[] knots = [0, 0, 0, 1, 1, 1]
        point3f[] points = [(1, 0, 0), (1, 1, 0), (0, 1, 0)]\ndouble[] pointWeights = [1, 0.70710678, 1]\nfloat[] widths = [0.1]\n}";
    let (scene, warnings) = read(arc);
    assert!(centre_points(&world(&scene, 1), 16).iter().all(|point| (point.length() - 1.0).abs() < 1e-4));
    assert!(warnings.contains("approximated: NURBS that are rational"), "{warnings}");

    let hermite = parabola(
        "HermiteCurves",
        3,
        &format!("{THIN}\nvector3f[] tangents = [(1, 0, 0), (1, 2, 0), (1, 4, 0)]"),
    );
    let points = centre_points(&world(&read(&hermite).0, 1), 4);
    assert!(
        points.len() == 10 && points.iter().all(|point| (point.y - point.x * point.x).abs() < 1e-6),
        "{points:?}"
    );
}

#[test]
fn curves_move_by_samples_and_velocities_and_may_change_their_topology() {
    let line = |properties: &str| {
        format!("def BasisCurves \"C\" {{\ntoken type = \"linear\"\n{THIN}\n{properties}\n}}")
    };
    let sampled = "int[] curveVertexCounts = [2]\npoint3f[] points.timeSamples = {1: [(0, 0, 0), (0, 1, 0)], 3: [(0, 0, 0), (2, 1, 0)]}";
    assert_points(
        &world_at(&read(&line(sampled)).0, 1, 0.5).positions,
        &[Vec3::ZERO, vec3(0.5, 1.0, 0.0)],
        1e-6,
        "samples",
    );

    let thrown = format!(
        "{sampled}\nvector3f[] velocities.timeSamples = {{1: [(0, 0, 0), (0, 0, 24)], 3: [(0, 0, 0), (0, 0, 0)]}}"
    );
    assert_points(
        &world(&read(&line(&thrown)).0, 2).positions,
        &[Vec3::ZERO, vec3(0.0, 1.0, 1.0)],
        1e-6,
        "velocities",
    );

    let growing = "int[] curveVertexCounts.timeSamples = {1: [2], 3: [3]}
        point3f[] points.timeSamples = {1: [(0, 0, 0), (0, 1, 0)], 3: [(0, 0, 0), (0, 1, 0), (0, 2, 0)]}";
    let (scene, _) = read(&line(growing));
    assert_eq!([1, 2, 3].map(|frame| world(&scene, frame).segments.len()), [1, 1, 2]);
}

#[test]
fn what_does_not_fit_is_warned_of_or_refused() {
    let warned = [
        (cubic("bezier", "nonperiodic", 4, ""), "approximated: curves that have no widths"),
        (cubic("bezier", "nonperiodic", 5, THIN), "left out: the vertices of a Bézier curve"),
        (
            cubic("bezier", "nonperiodic", 4, "float[] widths = [1, 2, 3]"),
            "left out: widths that do not match",
        ),
        (
            cubic("bezier", "nonperiodic", 4, "float[] widths = [1, 1, 1, -1]"),
            "left out: the parts of curves whose widths",
        ),
        (
            cubic("bspline", "nonperiodic", 7, THIN).replace("[7]", "[3, 4]"),
            "left out: curves that have too few vertices",
        ),
    ];
    for (prim, expected) in warned {
        let (_, warnings) = read(&prim);
        assert!(warnings.lines().count() == 1 && warnings.contains(expected), "{warnings}");
    }
    let refused = [
        (
            cubic("bezier", "nonperiodic", 4, THIN).replace("[4]", "[7]"),
            "/C: its curves need 7 points, and it has 4",
        ),
        (cubic("bezier", "nonperiodic", 4, THIN).replace("[4]", "[-4]"), "/C: a curve has -4 vertices"),
        (cubic("power", "nonperiodic", 4, THIN), "its `basis` is `power`"),
        (cubic("bezier", "nonperiodic", 4, "float[] widths = [nan]"), "width is negative or not a number"),
        (parabola("NurbsCurves", 2, "int[] order = [2]\ndouble[] knots = [0, 2, 1, 3]"), "knots do not rise"),
    ];
    for (prim, expected) in refused {
        let message = try_read(&prim).err().unwrap();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn instances_share_their_curves_and_an_asset_may_be_curves_alone() {
    let instance = |x| {
        format!(
            "def Xform \"I{x}\" (instanceable = true; references = </P>) {{\ndouble3 xformOp:translate = ({x}, 0, 0)\nuniform token[] xformOpOrder = [\"xformOp:translate\"]\n}}\n"
        )
    };
    let guide = cubic("bezier", "pinned", 7, "token purpose = \"guide\"").replace("\"C\"", "\"Guide\"");
    let prims = format!(
        "class \"P\" {{\n{}\n{guide}\n}}\n{}{}",
        cubic("bezier", "pinned", 4, THIN),
        instance(0),
        instance(5)
    );
    let (stage, _) = read(&prims);
    assert_eq!(
        (stage.models.len(), with_curves(&stage).0.segments(), world(&stage, 1).segments.len()),
        (1, 1, 2)
    );

    let shot = b"[assets.a]\nfile = \"a.usda\"\n[[place]]\nasset = \"a\"";
    let folder = folder(&[("a.toml", shot), ("a.usda", usda(&prims).as_bytes())]);
    let (as_asset, _) = open(&folder.path().join("a.toml")).unwrap();
    assert_points(
        &control_points(&world(&as_asset, 1)),
        &control_points(&world(&stage, 1)),
        1e-6,
        "as an asset",
    );
}
