//! A stage's camera and render settings, in the files that the command writes.

use crate::Studio;
use crate::oracles::centroid;
use glam::{Mat4, Vec2, Vec3, vec2, vec3};
use serde_json::{Value, json};

fn parsed<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    serde_json::from_value(value.clone()).unwrap()
}

#[test]
#[ignore = "needs Python's usd-core and OpenEXR"]
fn every_pixel_sees_what_openusds_frustum_says() {
    let studio = Studio::new();
    let found = studio.oracle("usd_cameras.py", &[]);
    let overscan: i32 = parsed(&found["overscan"]);
    let mut seen_and_clipped = [0; 2];
    for case in found["cases"].as_array().unwrap() {
        // The filter is so narrow that a sample is as good as the pixel's centre.
        let file = case["file"].as_str().unwrap();
        let shot =
            "render = { spp = 1, bounces = 0, filter_width = 1e-5, aov = ['position'] }\nenvironment = {}";
        studio.write("a.toml", format!("stage.file = '{file}'\n{shot}"));
        studio.run(&format!("render a.toml --frames {} -o a.exr", found["frame"]), 0);

        let header = &studio.oracle("read_exr.py", &["a.exr"])["header"];
        let [width, height]: [i32; 2] = parsed(&case["size"]);
        assert_eq!(header["dataWindow"], json!([[-overscan, -overscan], [width - 1, height - 1]]));
        let pixel_aspect: f32 = header["pixelAspectRatio"].as_f64().unwrap() as f32;
        assert!((pixel_aspect - parsed::<f32>(&case["pixel_aspect"])).abs() < 1e-5, "{file}");
        let to_ndc = Mat4::from_cols_array_2d(&parsed(&header["worldToNDC"]));

        let pixels = studio.pixels("a.exr");
        for (index, expected) in parsed::<Vec<Option<Vec3>>>(&case["points"]).into_iter().enumerate() {
            let point = vec3(pixels["P.X"][index], pixels["P.Y"][index], pixels["P.Z"][index]);
            assert!(point.abs_diff_eq(expected.unwrap_or_default(), 1e-4), "{file}: {point}, {expected:?}");

            // The wall is black, and the sky behind it is as bright as the exposure makes it.
            let brightness = if expected.is_some() { 0.0 } else { parsed(&case["exposure"]) };
            assert!((pixels["G"][index] - brightness).abs() <= 1e-5 * brightness, "{file}, pixel {index}");
            if expected.is_some() {
                let (row, column) = (index as i32 / (width + overscan), index as i32 % (width + overscan));
                let centre = vec2((column - overscan) as f32, (row - overscan) as f32) + 0.5;
                let projected = to_ndc.project_point3(point).truncate() * vec2(width as f32, height as f32);
                assert!(projected.abs_diff_eq(centre, 1e-3), "{file}: {projected} is not {centre}");
            }
            seen_and_clipped[usize::from(expected.is_none())] += 1;
        }
    }
    println!("{seen_and_clipped:?} pixels are seen and clipped");
    assert!(seen_and_clipped.iter().all(|&count| count > 400));
}

#[test]
#[ignore = "needs Blender's bpy"]
fn a_shifted_camera_from_blender_lines_up_with_its_plate() {
    let studio = Studio::new();
    let found = studio.oracle("blender_shift.py", &[]);
    let cases = found["cases"].as_array().unwrap();
    assert_eq!(cases.len(), 8);
    for case in cases {
        let file = case["file"].as_str().unwrap();
        let shot = format!(
            "stage = {{ file = '{file}', lights = false }}\nenvironment.intensity = 0
            assets.marker = {{ builtin = 'sphere', triangles = 2000, materials.'*'.emission = [1, 1, 1] }}
            place = [{{ asset = 'marker', position = {}, scale = 0.12 }}]",
            found["marker"]
        );
        studio.write("marker.toml", shot);

        // Only its Alembic has the picture's size.
        let [width, height]: [usize; 2] = parsed(&case["size"]);
        let size = if file.ends_with("abc") { String::new() } else { format!(" --size {width}x{height}") };
        studio.run(
            &format!("render marker.toml{size} --spp 64 --bounces 0 --frames {} -o a.exr", found["frame"]),
            0,
        );
        let green = &studio.pixels("a.exr")["G"];
        let miss = centroid(green, width).distance(parsed::<Vec2>(&case["pixel"]));
        println!("{file}: {miss} pixels");
        assert!(green.len() == width * height && miss < 0.05, "{case}: {miss}");
    }
}

const ANAMORPHIC: &str = r#"#usda 1.0
def Camera "Camera" {
    double shutter:close = 0.5
}
def Cube "Cube" {}
def Scope "Render" {
    def RenderSettings "Settings" {
        uniform int2 resolution = (8, 8)
        uniform float pixelAspectRatio = 2
        uniform float4 dataWindowNDC = (-0.25, 0, 1.25, 1)
    }
}"#;

#[test]
fn previews_keep_the_pixel_aspect_and_flags_replace_the_stages_window() {
    let studio = Studio::new();
    studio.write("a.usda", ANAMORPHIC);
    let png_info = |name: &str| {
        let reader = png::Decoder::new(std::io::Cursor::new(studio.read(name))).read_info().unwrap();
        let info = reader.info();
        (info.size(), info.pixel_dims.map(|dimensions| dimensions.yppu / dimensions.xppu))
    };
    studio.run("render a.usda --spp 1 -o a.png --review=review.png", 0);
    assert_eq!([png_info("a.png"), png_info("review.png")], [((12, 8), Some(2)), ((24, 8), None)]);
    studio.run("render a.usda --spp 1 -o a.png --overscan 1 --set render.pixel_aspect=1", 0);
    assert_eq!(png_info("a.png"), ((10, 10), None));

    // A shutter of the same length that is centred on the frame makes another frame.
    studio.run("render a.usda --spp 1 -o a.exr", 0);
    studio.says("render a.usda --spp 1 -o a.exr --skip-existing", 0, "is whole already");
    assert!(
        !studio.run("render a.usda --spp 1 -o a.exr --skip-existing --shutter 0.5", 0).contains("is whole")
    );
}

#[test]
#[ignore = "needs Blender's bpy"]
fn a_sun_in_lux_names_the_flag_that_gives_cycless_brightness() {
    let studio = Studio::new();
    let cycles: f32 = parsed(&studio.oracle("blender_sun.py", &[])["brightness"]);
    let line = "render sun.glb --size 8x8 --spp 16 -o a.exr";
    studio.says(line, 0, "--film-exposure -9.35 for a usable picture, or -9.416 to match Cycles");
    assert!(!studio.run(&format!("{line} --film-exposure -9.416"), 0).contains("warning"));
    let brightness = studio.pixels("a.exr")["G"].iter().sum::<f32>() / 64.0;
    assert!((brightness / cycles - 1.0).abs() < 0.02, "{brightness} is not {cycles}");
}
