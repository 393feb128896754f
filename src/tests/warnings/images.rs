//! Images that are cut off are refused, and what their headers ask for in vain is named.

use super::{assert_only, omissions};
use crate::import::stage::LightImage;
use crate::random::Random;
use crate::tests::fixtures::run_oracle;
use exr::prelude::WritableImage;
use glam::Vec3;
use image::{DynamicImage, ImageFormat, RgbImage};
use std::io::Cursor;
use std::path::Path;

fn noise() -> DynamicImage {
    let mut random = Random::new(1, 0);
    RgbImage::from_fn(18, 18, |_, _| [(); 3].map(|()| random.range(0.0, 255.0) as u8).into()).into()
}

fn encoded(image: &DynamicImage, format: ImageFormat) -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    image.write_to(&mut file, format).unwrap();
    file.into_inner()
}

/// A grey EXR of two blocks, whose header `change` may alter.
fn exr(
    change: impl FnOnce(&mut exr::prelude::ImageAttributes, &mut exr::prelude::LayerAttributes),
) -> Vec<u8> {
    let channels = exr::prelude::SpecificChannels::rgb(|_| (0.5_f32, 0.5_f32, 0.5_f32));
    let mut image =
        exr::prelude::Image::from_encoded_channels((4, 20), exr::prelude::Encoding::SMALL_LOSSLESS, channels);
    change(&mut image.attributes, &mut image.layer_data.attributes);
    let mut file = Cursor::new(Vec::new());
    image.write().non_parallel().to_buffered(&mut file).unwrap();
    file.into_inner()
}

/// A light's image can be of any format, and goes through the same decoders as every texture, sky and photo.
fn texels(name: &str, bytes: &[u8]) -> Result<Vec<Vec3>, String> {
    LightImage::decode(Path::new(name), bytes, &mut Default::default()).map(|image| image.map.texels)
}

/// Checks that a file opens, and that wherever it is cut, it is refused or has lost no texel.
#[track_caller]
fn check_every_cut(name: &str, file: &[u8]) {
    let whole = texels(name, file).unwrap();
    for length in 0..file.len() {
        assert!(
            texels(name, &file[..length]).ok().is_none_or(|cut| cut == whole),
            "{name} at {length} of {} bytes",
            file.len()
        );
    }
}

#[test]
fn an_image_that_is_cut_anywhere_is_refused_or_loses_nothing() {
    for name in ["a.jpg", "a.png", "a.webp", "a.tga", "a.bmp"] {
        check_every_cut(name, &encoded(&noise(), ImageFormat::from_path(name).unwrap()));
    }
    check_every_cut("a.hdr", &encoded(&noise().into_rgb32f().into(), ImageFormat::Hdr));
    check_every_cut("a.exr", &exr(|_, _| ()));
}

#[test]
#[ignore = "needs Blender's bpy"]
fn images_from_blender_open_whole_and_not_when_they_are_cut() {
    let folder = tempfile::tempdir().unwrap();
    run_oracle("blender_images.py", [folder.path()]);
    let paths = Vec::from_iter(std::fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()));
    assert_eq!(paths.len(), 11);
    for path in paths {
        check_every_cut(path.to_str().unwrap(), &std::fs::read(&path).unwrap());
    }
}

#[test]
fn a_jpeg_may_have_a_thumbnail_fill_bytes_and_a_trailer() {
    let plain = encoded(&noise(), ImageFormat::Jpeg);
    let thumbnail = encoded(&noise().thumbnail(2, 2), ImageFormat::Jpeg);
    let length = (thumbnail.len() as u16 + 2).to_be_bytes();
    let (start, rest) = plain.split_at(2);
    let (body, end) = rest.split_at(rest.len() - 2);
    let file =
        [start, &[0xFF, 0xED], &length, &thumbnail, body, &[0xFF; 3], end, b"a phone's \xFF\xD8 video"]
            .concat();
    assert_eq!(texels("a.jpg", &file), texels("a.jpg", &plain));
    check_every_cut("a.jpg", &file);

    // A download that stops may leave the rest of its file as zeros.
    let mut unfinished = plain.clone();
    unfinished[plain.len() - 40..].fill(0);
    assert!(texels("a.jpg", &unfinished).unwrap_err().contains("cut off"));
}

#[test]
fn what_an_images_header_asks_for_is_named() {
    let hdr = |line: &str| {
        [format!("#?RADIANCE\n{line}FORMAT=32-bit_rle_rgbe\n\n-Y 1 +X 1\n").as_bytes(), &[128; 4]].concat()
    };
    let cube = exr(|_, layer| layer.environment_map = Some(exr::meta::attribute::EnvironmentMap::Cube));
    let cropped = exr(|image, _| image.display_window.size.0 = 40);
    for (name, file, expected) in [
        ("a.exr", exr(|_, _| ()), ""),
        ("a.exr", cube, "a.exr: approximated: an EXR's cube map"),
        ("a.exr", cropped, "a.exr: approximated: an EXR's display window"),
        ("a.hdr", hdr("EXPOSURE=1.0\n"), ""),
        ("a.hdr", hdr("EXPOSURE=4\n"), "a.hdr: left out: the `EXPOSURE`"),
    ] {
        let shot =
            format!("camera = {{ position = [0, 0, 1], look_at = [0, 0, 0] }}\nenvironment.file = '{name}'");
        assert_only(&omissions(&[("s.toml", shot.as_bytes()), (name, &file)]), expected);
    }

    let deep = encoded(&noise().into_rgb16().into(), ImageFormat::Png);
    let obj = b"mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl Bark\nf 1/1 2/1 3/1";
    let cropped = exr(|image, _| image.display_window.size.0 = 40);
    for (file, expected) in [(deep, ""), (cropped, "material `Bark`: approximated: an EXR's display window")]
    {
        let files: [(&str, &[u8]); 3] =
            [("a.obj", obj), ("a.mtl", b"newmtl Bark\nmap_Kd a.png"), ("a.png", &file)];
        assert_only(&omissions(&files), expected);
    }
}
