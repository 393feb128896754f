//! The OpenColorIO config that `$OCIO` names: its colour spaces, its file rules, and its displays and views.
//!
//! Whatever is taken from it counts the config, and the LUTs that were used, among the job's inputs.

use crate::color::{Encoding, OcioSpace};
use crate::error::suggest;
use crate::loader::Loader;
use ocio::{Config, CpuProcessor, Processor};
use std::path::Path;
use std::sync::LazyLock;

const VARIABLE: &str = "OCIO";
const BUILT_IN_PREFIX: &str = "ocio://";

/// The config that stands in where `$OCIO` is not set. It is named in full, so that no upgrade changes a picture.
const STUDIO_CONFIG: &str = "studio-config-v4.0.0_aces-v2.0_ocio-v2.5";

/// Linear Rec.709 as configs name it. The first is its name in the built-in ones.
const REC709_NAMES: [&str; 5] =
    ["Linear Rec.709 (sRGB)", "lin_rec709_scene", "lin_rec709", "lin_srgb", "Utility - Linear - sRGB"];

/// A config, with what `$OCIO` calls it.
struct UsersConfig {
    location: String,
    config: Config,
}

static USERS: LazyLock<Result<Option<UsersConfig>, String>> = LazyLock::new(|| {
    let Some(location) = std::env::var(VARIABLE).ok().filter(|location| !location.is_empty()) else {
        return Ok(None);
    };
    let is_readable = location.starts_with(BUILT_IN_PREFIX) || Path::new(&location).is_file();
    let config = match is_readable {
        true => Config::create_from_file(&location).map_err(|cause| cause.to_string()),
        false => Err("it is not a file".into()),
    };
    match config {
        Ok(config) => Ok(Some(UsersConfig { location, config })),
        Err(cause) => Err(format!("the config that ${VARIABLE} names, {location}, cannot be read: {cause}")),
    }
});

static STUDIO: LazyLock<Config> =
    LazyLock::new(|| Config::create_from_builtin_config(STUDIO_CONFIG).expect("the library has it built in"));

/// The user's config, if there is one, which is then counted among the inputs.
fn users_config(loader: &Loader) -> Result<Option<&'static Config>, String> {
    let Some(UsersConfig { location, config }) = USERS.as_ref()? else { return Ok(None) };
    if location.starts_with(BUILT_IN_PREFIX) {
        loader.record(Path::new(VARIABLE), location.as_bytes());
    } else {
        loader.count(Path::new(location)).map_err(|cause| format!("{location} {cause}"))?;
    }
    Ok(Some(config))
}

/// Joins some steps into one that is ready to use, and counts the LUT files that they read.
fn compile(steps: &[Processor], config: &Config, loader: &Loader) -> Result<CpuProcessor, String> {
    for written in steps.iter().flat_map(|step| step.processor_metadata().files()) {
        // A LUT in an archive has no path, and counts as a part of that.
        let found = config.current_context().resolve_file_location(written).ok();
        if let Some(path) = found.as_deref().map(Path::new).filter(|path| path.is_file()) {
            loader.count(path).map_err(|cause| format!("{} {cause}", path.display()))?;
        }
    }
    let joined = Processor::from_ops(steps.iter().flat_map(|step| step.ops().iter().cloned()).collect());
    Ok(joined.optimized_cpu_processor(ocio::OptimizationFlags::LOSSLESS))
}

/// A space that a config shares with the studio config, by its name in each. It is linear Rec.709 if the config has that.
fn shared_space(config: &Config, near: &str) -> ocio::Result<(String, String)> {
    match REC709_NAMES.into_iter().find(|name| config.get_color_space(name).is_some()) {
        Some(rec709) => Ok((rec709.into(), REC709_NAMES[0].into())),
        None => Config::identify_interchange_space(config, near, &STUDIO, REC709_NAMES[0]),
    }
}

/// `None` if the config has no such space.
fn space_in(config: &Config, name: &str, loader: &Loader) -> Result<Option<Encoding>, String> {
    let Some(space) = config.get_color_space(name) else { return Ok(None) };
    if space.is_data() {
        return Ok(Some(Encoding::RAW));
    }
    let steps = shared_space(config, name).and_then(|(own, in_studio)| {
        Ok([config.get_processor(name, &own)?, STUDIO.get_processor(&in_studio, REC709_NAMES[0])?])
    });
    let steps =
        steps.map_err(|cause| format!("the OCIO config cannot take `{name}` to linear Rec.709: {cause}"))?;
    let to_rec709 = compile(&steps, config, loader)?.into();
    Ok(Some(Encoding::Ocio(OcioSpace { name: space.name().into(), to_rec709 }).simplified()))
}

/// The space of this name: one of USD's or MaterialX's, or else the config's, or else one of ACES's studio config.
pub fn encoding_named(name: &str, loader: &Loader) -> Result<Option<Encoding>, String> {
    if let Some(encoding) = Encoding::standard(name) {
        return Ok(Some(encoding));
    }
    if let Some(config) = users_config(loader)?
        && let Some(encoding) = space_in(config, name, loader)?
    {
        return Ok(Some(encoding));
    }
    // What a role stands for differs from config to config.
    if STUDIO.has_role(name) { Ok(None) } else { space_in(&STUDIO, name, loader) }
}

/// The space that a rule of the config, other than its default one, gives a file of this name.
pub fn encoding_by_rules(file_name: &str, loader: &Loader) -> Result<Option<Encoding>, String> {
    match users_config(loader)? {
        Some(config) if !config.filepath_only_matches_default_rule(file_name) => {
            space_in(config, &config.color_space_from_filepath(file_name), loader)
        }
        _ => Ok(None),
    }
}

/// The display and the view that `wanted` means: `DISPLAY/VIEW`, a view of the default display or, if it is empty, the
/// default view.
fn find_view(config: &Config, wanted: &str) -> Result<[String; 2], String> {
    let default_display = config.default_display();
    if wanted.is_empty() {
        let view = config.default_view(&default_display);
        return Ok([default_display, view]);
    }
    let mut known = Vec::new();
    for display in (0..config.num_displays()).map(|index| config.display(index)) {
        for view in (0..config.num_views(&display)).map(|index| config.view(&display, index)) {
            let whole_name = format!("{display}/{view}");
            if whole_name == wanted || (view == wanted && display == default_display) {
                return Ok([display, view]);
            }
            known.push(whole_name);
        }
    }
    let all = ["srgb", "aces", "ocio"].into_iter().chain(known.iter().map(String::as_str));
    Err(format!("there is no view `{wanted}`; {}", suggest(wanted, all)))
}

/// Fails unless the config has a view that `find_view` takes.
pub fn check_view(wanted: &str) -> Result<(), String> {
    find_view(USERS.as_ref()?.as_ref().map_or_else(|| &*STUDIO, |users| &users.config), wanted).map(drop)
}

/// The way from linear Rec.709 to a display's values, through a view that `find_view` takes.
pub fn view_processor(wanted: &str, loader: &Loader) -> Result<CpuProcessor, String> {
    let config = users_config(loader)?.unwrap_or_else(|| &STUDIO);
    let [display, view] = find_view(config, wanted)?;
    // The environment can change which view is the default.
    loader.record(Path::new("OCIO view"), format!("{display}/{view}").as_bytes());

    let steps = shared_space(config, ocio::ROLE_SCENE_LINEAR).and_then(|(own, in_studio)| {
        let to_shared = STUDIO.get_processor(REC709_NAMES[0], &in_studio)?;
        Ok([to_shared, config.get_display_view_processor(&own, &display, &view)?])
    });
    let steps = steps.map_err(|cause| format!("the OCIO config cannot show the view `{view}`: {cause}"))?;
    compile(&steps, config, loader)
}
