//! What the keys and the files of media are refused for, and warned of.

use super::{CUBE, read};
use crate::compile::CompiledScene;
use crate::prepare::TraceOptions;

/// The error with which a shot is refused, as it is read or as it is compiled.
#[track_caller]
fn refusal(text: &str, files: &[(&str, &[u8])]) -> String {
    let compiled = read(text, files).and_then(|shot| {
        CompiledScene::new(shot.scene, TraceOptions::default(), &shot.context)
            .map_err(|error| error.to_string())
    });
    compiled.err().unwrap_or_else(|| panic!("{text} was taken"))
}

fn omissions(text: &str, files: &[(&str, &[u8])]) -> String {
    let shot = read(text, files).unwrap();
    CompiledScene::new(shot.scene, TraceOptions::default(), &shot.context).unwrap();
    shot.context.warnings.omissions().iter().map(|warning| format!("{warning}\n")).collect()
}

#[test]
fn impossible_keys_are_refused_with_their_cause() {
    for (text, cause) in [
        ("atmosphere.falloff = 3", "it needs a `density`"),
        ("atmosphere = { density = 1, albedo = [2, 1, 1] }", "`albedo` must be at most 1"),
        ("atmosphere = { density = 1, top = 1, bottom = 2 }", "`top` must be above"),
        ("atmosphere.aerial = true", "with `daylight`"),
        ("volume = [{ file = 'cube.vdb', grid = 'rump' }]", "`ramp`"),
        ("volume = [{ file = 'cube.vdb', scale = [1, 0, 1] }]", "`scale` is zero"),
        ("volume = [{ file = 'cube.vdb', frame_offset = 1 }]", "for a numbered sequence"),
        ("volume = [{ file = 'cube.vdb', emission_grid = 'ramp' }]", "needs an `emission`"),
        ("volume = [{ file = 'thin.vdb', temperature = 900 }]", "no grid `temperature`"),
    ] {
        let error = refusal(text, &[]);
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn bad_files_and_grids_are_refused_by_name() {
    // The format's version follows eight bytes of magic.
    let future = [&CUBE[..8], &[255], &CUBE[9..]].concat();
    let files =
        [("text.vdb", &b"not a grid"[..]), ("cut.vdb", &CUBE[..CUBE.len() / 4]), ("future.vdb", &future)];
    for (file, grid, cause) in [
        ("absent.vdb", "density", "No such file"),
        ("text.vdb", "density", "not an OpenVDB file"),
        ("cut.vdb", "density", "cut off"),
        ("future.vdb", "density", "version is 255"),
        ("kinds.vdb", "vel", "not a grid of numbers"),
        ("kinds.vdb", "smoke[2]", "numbered 0 to 1"),
        ("kinds.vdb", "frustum", "resample it to a box"),
        ("kinds.vdb", "vast", "the limit is"),
    ] {
        let error = refusal(&format!("volume = [{{ file = '{file}', grid = '{grid}' }}]"), &files);
        assert!(error.contains(file) && error.contains(cause), "{grid} of {file}: {error}");
    }
}

#[test]
fn what_is_left_out_of_a_grid_is_named() {
    assert_eq!(omissions("render.shutter = 0.5\nvolume = [{ file = 'cube.vdb' }]", &[]), "");
    for (keys, grid, phrase) in [
        ("", "surface", "a level set"),
        ("", "mist", "background value"),
        ("", "smoke", "`smoke[1]` is the second"),
        ("render.shutter = 0.5", "smoke[0]", "a volume's own velocities"),
    ] {
        let found = omissions(&format!("{keys}\nvolume = [{{ file = 'kinds.vdb', grid = '{grid}' }}]"), &[]);
        assert!(found.contains(phrase) && found.lines().count() == 1, "{grid}: {found}");
    }
}

#[test]
fn what_is_left_out_of_a_stages_volume_is_named() {
    let with_fields = |fields: &str| {
        let stage = format!(
            "#usda 1.0
            def Volume \"V\" {{
                {fields}
            }}
            def OpenVDBAsset \"Grid\" {{
                asset filePath = @cube.vdb@
                token fieldName = \"density\"
            }}
            def Field3DAsset \"Other\" {{}}
            def Material \"Smoke\" {{}}"
        );
        let text = "stage.file = 'a.usda'\ncamera = { position = [0, 0, 4], look_at = [0, 0, 0] }";
        omissions(text, &[("a.usda", stage.as_bytes())])
    };
    assert_eq!(with_fields("rel field:density = </Grid>"), "");
    for (fields, phrase) in [
        ("rel field:density = </Grid>\nrel field:flame = </Grid>", "the glow of a volume's `flame`"),
        ("rel field:density = </Grid>\nrel material:binding = </Smoke>", "material"),
        ("rel field:a = </Grid>\nrel field:b = </Grid>", "no `density` field"),
        ("rel field:density = </Other>", "no OpenVDBAsset"),
    ] {
        let found = with_fields(fields);
        assert!(found.contains(phrase), "{fields}: {found}");
    }
}
