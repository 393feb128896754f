//! Texels and filtered lookups against OpenImageIO, and colour spaces against OpenColorIO.

use super::*;
use crate::color::Encoding;
use crate::tests::fixtures::{png, run_oracle};
use crate::texture::{ImageFile, PagedMipMap, Source};
use glam::Vec4;
use serde_json::Value;

/// A file's levels, with its numbers as they are.
pub fn mip_map_of(bytes: Vec<u8>) -> PagedMipMap {
    let file = ImageFile::open("image", Source::Memory(bytes.into())).unwrap();
    PagedMipMap::new(&file.into(), &Encoding::RAW, false, &Default::default(), &Warnings::new(|_| ()))
}

#[test]
#[ignore = "needs OpenImageIO"]
fn texels_and_filtered_lookups_are_those_of_openimageio() {
    let folder = folder(&[]);
    let read = |name: &str| std::fs::read(folder.path().join(name)).unwrap();
    let results: Value = serde_json::from_str(&run_oracle("oiio_textures.py", [folder.path()])).unwrap();
    let files = results["texels"].as_object().unwrap();
    assert!(files.len() > 140);
    for (name, level_count) in files {
        // Decoders of lossy formats round in their own ways, and Radiance's mantissas may be centred or not.
        let tolerance = match name {
            _ if name.contains("jpeg") => 0.02,
            _ if name.contains("dwa") || name.ends_with(".hdr") => 0.02,
            _ => 2e-7,
        };
        let mip_map = mip_map_of(read(name));
        assert_eq!(mip_map.file.header.levels.len() as u64, level_count.as_u64().unwrap(), "{name}");
        for level in 0..mip_map.file.header.levels.len() {
            let expected: Vec<Vec4> = bytemuck::pod_collect_to_vec(&read(&format!("{name}.{level}.f32")));
            let found = mip_map.level_values(level).unwrap_or_else(|cause| panic!("{name}: {cause}"));
            let errors = found.iter().zip(&expected).map(|(a, b)| (*a - *b).abs().max_element());
            let worst = errors.fold(0.0, f32::max);
            assert!(
                found.len() == expected.len() && worst <= tolerance,
                "level {level} of {name} is off by {worst}"
            );
        }
    }

    let lookups = results["lookups"].as_array().unwrap();
    assert_eq!(lookups.len(), 20);
    for lookup in lookups {
        let [file, wrap, scale, offset] = ["file", "wrap", "scale", "offset"].map(|key| &lookup[key]);
        let keys = format!(
            "file = {file}, color_space = 'raw', wrap = {wrap}, scale = [{scale}, {scale}], offset = [{offset}, {offset}]"
        );
        let shot = emitting_card(lookup["grid"].as_u64().unwrap() as u32, &keys);
        let expected: Vec<Vec3> = bytemuck::pod_collect_to_vec(&read(lookup["result"].as_str().unwrap()));
        let range = expected.iter().map(|color| color.max_element()).fold(1.0, f32::max);
        assert_colors(&pixels(&Device::cpu(), folder.path(), &shot), &expected, 1e-4 * range, &keys);
    }
}

#[test]
#[ignore = "needs PyOpenColorIO"]
fn colour_spaces_are_those_of_opencolorio() {
    let folder = folder(&[]);
    let results: Value = serde_json::from_str(&run_oracle("ocio_spaces.py", [folder.path()])).unwrap();
    let colors_of = |list: &Value| serde_json::from_value::<Vec<Vec3>>(list.clone()).unwrap();
    let colors = colors_of(&results["colors"]);
    let bytes = Vec::from_iter(
        colors.iter().map(|color| color.extend(1.0).to_array().map(|x| (x * 255.0).round() as u8)),
    );
    std::fs::write(folder.path().join("a.png"), png(2, &bytes)).unwrap();
    let floats = float_exr((2, 2), |x, y| colors[2 * y + x].extend(1.0).to_array(), |_| ());
    std::fs::write(folder.path().join("a.exr"), floats).unwrap();

    let spaces = results["spaces"].as_object().unwrap();
    assert_eq!(spaces.len(), 25);
    for (name, expected) in spaces {
        let expected = colors_of(expected);
        let range = expected.iter().map(|color| color.abs().max_element()).fold(1.0, f32::max);
        let encoding = crate::ocio_config::encoding_named(name, &Loader::default()).unwrap().unwrap();
        assert_colors(
            &Vec::from_iter(colors.iter().map(|&color| encoding.decode(color))),
            &expected,
            2e-5 * range,
            name,
        );

        // Nothing emits less than nothing. Bytes that OpenColorIO converts are kept as halves.
        let emitted = Vec::from_iter(expected.iter().map(|color| color.max(Vec3::ZERO)));
        for (file, tolerance) in [("a.exr", 5e-5), ("a.png", 6e-4)] {
            let shot = emitting_card(2, &format!("file = '{file}', color_space = '{name}'"));
            assert_colors(&pixels(&Device::cpu(), folder.path(), &shot), &emitted, tolerance * range, name);
        }
    }
}

#[test]
#[ignore = "needs the shared assets"]
fn files_from_other_programs_keep_their_levels_and_their_wrap_modes() {
    use crate::texture::FileWrap::{Black, Periodic};
    for (name, level_count, wrap) in
        [("check.tx", 11, Black), ("ocean.tx", 9, Black), ("ColorCodedLevels.exr", 10, Periodic)]
    {
        let mip_map = mip_map_of(std::fs::read(shared_asset(&format!("textures/{name}"))).unwrap());
        mip_map.file.check_texels().unwrap();
        assert_eq!(
            (mip_map.file.header.levels.len(), mip_map.file.header.wrap),
            (level_count, [Some(wrap); 2])
        );
        // OpenImageIO has noted this as the average colour of check.tx.
        let coarsest = mip_map.level_values(level_count - 1).unwrap()[0].truncate();
        assert!(name != "check.tx" || coarsest.abs_diff_eq(Vec3::new(0.406664, 0.440779, 0.256059), 0.004));
    }
}
