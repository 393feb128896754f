//! Still surfaces, against what the rules give by hand.

use super::{
    CATMULL_CLARK, CUBE, open, open_edges, stage_of_mesh, stray, subdivided, world_mesh, worst_normal,
};
use crate::asset::{Mesh, flip_v};
use glam::{Vec3, vec3};

const OCTAHEDRON: &str = "uniform token subdivisionScheme = \"loop\"
    int[] faceVertexCounts = [3, 3, 3, 3, 3, 3, 3, 3]
    int[] faceVertexIndices = [0, 2, 4, 2, 1, 4, 1, 3, 4, 3, 0, 4, 2, 0, 5, 1, 2, 5, 3, 1, 5, 0, 3, 5]
    point3f[] points = [(1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)]
    ";

const ROUND_CORNERS: &str = "token interpolateBoundary = \"edgeOnly\"";

fn crease(points: &[u32], sharpness: f32) -> String {
    let length = points.len();
    format!(
        "int[] creaseIndices = {points:?}\nint[] creaseLengths = [{length}]\nfloat[] creaseSharpnesses = [{sharpness}]\n"
    )
}

/// A sheet of 3×3 quads from 0 to 3 in X and Y, whose UVs are the squares of those.
fn sheet(more: &str, level: u8) -> Mesh {
    let places = || (0..16).map(|index| (index % 4, index / 4));
    let firsts = [0, 1, 2, 4, 5, 6, 8, 9, 10];
    let corners =
        Vec::from_iter(firsts.into_iter().flat_map(|first| [first, first + 1, first + 5, first + 4]));
    let points = Vec::from_iter(places().map(|(x, y)| (x, y, 0)));
    let uvs = Vec::from_iter(places().map(|(x, y)| (x * x, y * y)));
    let attributes = format!(
        "{CATMULL_CLARK}int[] faceVertexCounts = {:?}\nint[] faceVertexIndices = {corners:?}\npoint3f[] points = {points:?}
        texCoord2f[] primvars:st = {uvs:?} (interpolation = \"faceVarying\")\nint[] primvars:st:indices = {corners:?}\n{more}",
        [4; 9]
    );
    subdivided(&attributes, level)
}

#[track_caller]
fn assert_has(mesh: &Mesh, point: Vec3) {
    let distance = stray(&[point], &mesh.positions);
    assert!(distance < 2e-6, "{point} is {distance} away");
}

#[test]
fn vertices_are_at_the_limits_of_each_scheme() {
    let cube = subdivided(&format!("{CUBE}{CATMULL_CLARK}"), 2);
    assert_eq!((cube.triangles.len(), cube.positions.len(), open_edges(&cube)), (192, 98, 0));
    assert_has(&cube, Vec3::splat(0.5));
    assert_has(&cube, Vec3::Z * 68.0 / 81.0);

    let octahedron = subdivided(OCTAHEDRON, 2);
    assert_eq!((octahedron.triangles.len(), open_edges(&octahedron)), (128, 0));
    assert_has(&octahedron, Vec3::X * 24.0 / 55.0);

    let bilinear = subdivided(&format!("{CUBE}uniform token subdivisionScheme = \"bilinear\""), 2);
    assert_has(&bilinear, vec3(0.5, -0.5, 1.0));
    assert!((bilinear.area() - 24.0).abs() < 1e-5);
}

#[test]
fn a_vertex_stays_where_it_is_at_every_later_level_whatever_is_sharp() {
    let corner = "int[] cornerIndices = [5]\nfloat[] cornerSharpnesses = [2.7]\n";
    for attributes in [
        format!("{CUBE}{CATMULL_CLARK}{}{corner}", crease(&[0, 1, 3, 2, 0], 3.4)),
        format!("{CUBE}{CATMULL_CLARK}{}", crease(&[0, 1, 3], 10.0)),
        format!("{OCTAHEDRON}{}{corner}", crease(&[0, 2, 1, 3], 2.5)),
    ] {
        let [coarse, fine] = [1, 4].map(|level| subdivided(&attributes, level));
        let distance = stray(&coarse.positions, &fine.positions);
        assert!(distance < 5e-5 && open_edges(&fine) == 0, "{distance}: {attributes}");
    }
}

#[test]
fn sharp_creases_and_corners_are_kept_and_split_the_normals() {
    let corner = "int[] cornerIndices = [5]\nfloat[] cornerSharpnesses = [10]\n";
    let cube = subdivided(&format!("{CUBE}{CATMULL_CLARK}{}{corner}", crease(&[0, 1, 3, 2, 0], 10.0)), 3);
    assert_has(&cube, vec3(1.0, 1.0, -1.0));
    // The crease is a cubic B-spline, around a flat cap.
    let on_crease = vec3(2.0 / 3.0, 2.0 / 3.0, 1.0);
    let vertices = cube.positions.iter().zip(&cube.normals);
    let normals = Vec::from_iter(
        vertices.filter(|(position, _)| position.distance(on_crease) < 1e-6).map(|(_, &normal)| normal),
    );
    assert!(normals.len() == 2 && stray(&[Vec3::Z], &normals) < 1e-6, "{normals:?}");
}

#[test]
fn normals_are_those_that_ever_finer_triangles_approach() {
    for attributes in [
        format!("{CUBE}{CATMULL_CLARK}{}", crease(&[0, 1, 3, 2, 0], 10.0)),
        format!("{OCTAHEDRON}{}", crease(&[0, 2, 1, 3, 0], 10.0)),
    ] {
        // A skewed shape has no symmetry to hide a wrong weight behind.
        let skewed =
            attributes.replace("(1, 1, 1)", "(1.5, 1.2, 1.6)").replace("(0, 0, 1)", "(0.3, 0.2, 1.4)");
        let [coarse, fine] = [1, 5].map(|level| subdivided(&skewed, level));
        assert!(worst_normal(&fine) < 7.0, "{}", worst_normal(&fine));
        let tips = |mesh: &Mesh| {
            Vec::from_iter(mesh.positions.iter().zip(&mesh.normals).map(|(&at, &normal)| at * 100.0 + normal))
        };
        let distance = stray(&tips(&coarse), &tips(&fine));
        assert!(distance < 1e-4, "{distance}");
    }
}

#[test]
fn a_hole_is_not_drawn_and_still_shapes_its_neighbours() {
    let whole = subdivided(&format!("{CUBE}{CATMULL_CLARK}"), 2);
    let holed = subdivided(&format!("{CUBE}{CATMULL_CLARK}int[] holeIndices = [0]"), 2);
    assert_eq!((holed.triangles.len(), open_edges(&holed)), (160, 16));
    assert!(stray(&holed.positions, &whole.positions) == 0.0 && stray(&[Vec3::Z], &holed.positions) > 0.5);
}

#[test]
fn each_rule_for_borders_has_its_shape() {
    assert!((sheet("", 2).area() - 9.0).abs() < 1e-5);
    assert_has(&sheet(ROUND_CORNERS, 2), vec3(1.0, 1.0, 0.0) / 6.0);
    let middle = sheet("token interpolateBoundary = \"none\"", 2);
    assert!(middle.triangles.len() == 32 && (middle.area() - 1.0).abs() < 1e-5);
}

#[test]
fn each_rule_for_seams_smooths_its_own_uvs() {
    // A cubic B-spline adds a third to the squares.
    let smoothed = 4.0 / 3.0;
    for (rule, at_corner, on_border, inside) in [
        ("none", 1.0 / 6.0, smoothed, Some(smoothed)),
        ("cornersOnly", 0.0, smoothed, Some(smoothed)),
        ("boundaries", 0.0, 1.0, None),
        ("all", 0.0, 1.0, Some(1.0)),
    ] {
        let mesh = sheet(&format!("{ROUND_CORNERS}\ntoken faceVaryingLinearInterpolation = \"{rule}\""), 1);
        let u_at = |x: f32, y: f32| {
            let vertex = mesh.positions.iter().position(|position| position.distance(vec3(x, y, 0.0)) < 1e-6);
            flip_v(mesh.uvs[vertex.unwrap()]).x
        };
        let errors = [
            u_at(1.0 / 6.0, 1.0 / 6.0) - at_corner,
            u_at(1.0, 0.0) - on_border,
            inside.map_or(0.0, |u| u_at(1.0, 1.0) - u),
        ];
        assert!(errors.iter().all(|error| error.abs() < 1e-5), "{rule}: {errors:?}");
    }
}

#[test]
fn meshes_that_are_merged_and_mirrored_keep_their_own_schemes_and_face_outwards() {
    let stage = format!(
        "#usda 1.0\n(\nmetersPerUnit = 1\n)\nclass \"Parts\" {{
            def Mesh \"Mirrored\" {{\n{CUBE}{CATMULL_CLARK}
                float3 xformOp:scale = (-4, 4, 4)\nuniform token[] xformOpOrder = [\"xformOp:scale\"]\n}}
            def Mesh \"Plain\" {{\n{CUBE}uniform token subdivisionScheme = \"none\"\n}}
            def Mesh \"Loop\" {{\n{OCTAHEDRON}}}
        }}\ndef \"Copy\" (instanceable = true\nreferences = </Parts>) {{}}"
    );
    let (scene, warnings) = open(&[("a.usda", stage.as_bytes())], Some(2));
    let mesh = world_mesh(&scene, scene.first_frame);
    assert_eq!((scene.models.len(), mesh.triangles.len(), &*warnings), (1, 192 + 12 + 128, ""));
    [Vec3::splat(2.0), Vec3::ONE, Vec3::X * 24.0 / 55.0]
        .into_iter()
        .for_each(|point| assert_has(&mesh, point));
    let faces_outwards = |[a, b, c]: [glam::DVec3; 3]| (b - a).cross(c - a).dot(a) > 0.0;
    assert!((0..mesh.triangles.len()).all(|triangle| faces_outwards(mesh.corners(triangle))));
}

#[test]
fn polygons_whose_points_are_split_are_welded_and_faulty_faces_do_no_harm() {
    // Each face of this cube has points of its own. A fin and a face with a point twice over come after them.
    let whole = subdivided(&format!("{CUBE}{CATMULL_CLARK}"), 0);
    let corners = whole.triangles.chunks(2).flat_map(|pair| [pair[0][0], pair[0][1], pair[0][2], pair[1][2]]);
    let mut obj = String::from_iter(
        corners
            .map(|vertex| whole.positions[vertex as usize])
            .map(|at| format!("v {} {} {}\n", at.x, at.y, at.z)),
    );
    obj.extend(
        (0..6).map(|face| format!("f {} {} {} {}\n", 4 * face + 1, 4 * face + 2, 4 * face + 3, 4 * face + 4)),
    );
    let of_text = |obj: &str| world_mesh(&open(&[("a.obj", obj.as_bytes())], Some(2)).0, 1);
    assert_has(&of_text(&obj), Vec3::splat(0.5));

    let faulty = of_text(&format!("{obj}v 0 -3 3\nf 1 2 25\nf 3 3 4 4\nf 25 25 25"));
    assert_eq!((faulty.triangles.len(), open_edges(&faulty)), (192 + 24, 12));
}

#[test]
fn creases_that_do_not_fit_and_quads_under_loop_are_named() {
    let warnings =
        |more: String| open(&[("a.usda", stage_of_mesh(&format!("{CUBE}{more}")).as_bytes())], Some(1)).1;
    assert!(
        warnings(format!("{CATMULL_CLARK}{}", crease(&[0, 8], 1.0)))
            .contains("/M: left out: creases or corners")
    );
    assert!(warnings(format!("{CATMULL_CLARK}int[] cornerIndices = [1]")).contains("creases or corners"));
    assert!(warnings("uniform token subdivisionScheme = \"loop\"".into()).contains("triangulated first"));
}
