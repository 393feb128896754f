//! UsdRender's settings and products. A product has the values of its settings, but for those that it authors.

use super::prim::Prim;
use super::{shot_keys, unread, value};
use crate::import::Ignored;
use crate::import::stage::{Conform, Product, Stage, error_at};
use openusd::sdf::Path;
use std::cell::LazyCell;
use std::collections::HashSet;

/// By convention, all of a stage's RenderSettings are under this prim.
const RENDER_SCOPE: &str = "/Render";
const DEFAULT_RESOLUTION: [u32; 2] = [2048, 1080];
const WHOLE_PICTURE: [f64; 4] = [0.0, 0.0, 1.0, 1.0];
/// The `sourceName`s by which renderers know the beauty and its alpha, in lower case.
const BEAUTY_SOURCES: [&str; 9] = ["color", "rgba", "rgb", "ci", "c", "c.*", "c.*[lo]", "a", "alpha"];
/// Each purpose, and whether Tetrace draws the prims that have it.
const PURPOSES: [(&str, bool); 4] = [("default", true), ("render", true), ("proxy", false), ("guide", false)];
pub const LINEAR_REC709_NAMES: [&str; 3] = ["lin_rec709", "lin_rec709_scene", "lin_srgb"];

/// Gives a stage its products. The default is the first of the settings that it names, or of its only settings.
pub fn apply_settings(pseudo_root: &Prim, stage: &mut Stage, ignored: &mut Ignored) -> Result<(), String> {
    let prim_at = |path: &str| pseudo_root.prim_at(&Path::from(path));
    let mut all_settings = settings_under(prim_at(RENDER_SCOPE))?;
    let mut has_default = all_settings.len() == 1;

    let named_path = value::tokens(pseudo_root.stage_metadata("renderSettingsPrimPath")).concat();
    if !named_path.is_empty() {
        let named = prim_at(&named_path);
        if is_of_type(&named, "RenderSettings")? {
            all_settings.retain(|settings| settings.path() != named.path());
            all_settings.insert(0, named);
            has_default = true;
        } else {
            ignored
                .leave_out(format!("its `renderSettingsPrimPath`, since {named_path} is no RenderSettings"));
        }
    }

    // Houdini lists `default` alone in all its settings, which seldom matters. Only a search of the stage can tell.
    let used_purposes = LazyCell::new(|| purposes_in_use(pseudo_root));
    let is_used =
        |purpose: &str| used_purposes.as_ref().map(|used| used.contains(purpose)).map_err(Clone::clone);
    let mut choices = Vec::new();
    for settings in &all_settings {
        let products = products_of(settings, &is_used);
        choices.extend(products.map_err(|cause| error_at(settings.path().as_str(), cause))?);
    }
    let default = if has_default { choices[0].clone() } else { Product::default() };
    stage.product = Product { choices, ..default };
    Ok(())
}

fn is_of_type(prim: &Prim, type_name: &str) -> Result<bool, String> {
    Ok(prim.exists() && prim.is_active() && prim.type_name() == type_name)
}

/// The RenderSettings at and under a prim, in the stage's order.
fn settings_under(root: Prim) -> Result<Vec<Prim>, String> {
    let mut found = Vec::new();
    let mut unvisited = vec![root];
    while let Some(prim) = unvisited.pop() {
        if !prim.exists() || !prim.is_active() {
            continue;
        }
        match prim.type_name() {
            "RenderSettings" => found.push(prim),
            "" | "Scope" | "Xform" => unvisited.extend(prim.children().into_iter().rev()),
            _ => {}
        }
    }
    Ok(found)
}

/// The purposes that a stage's prims have.
fn purposes_in_use(pseudo_root: &Prim) -> Result<HashSet<String>, String> {
    let mut purposes = HashSet::from(["default".to_owned()]);
    let mut prototypes = HashSet::new();
    let mut unvisited = pseudo_root.children();
    while let Some(prim) = unvisited.pop() {
        if prim.is_active() {
            purposes.insert(prim.token("purpose")?);
            if prim.prototype().is_none_or(|prototype| prototypes.insert(prototype)) {
                unvisited.extend(prim.children());
            }
        }
    }
    Ok(purposes)
}

/// Tells whether any of a stage's prims has a purpose.
type PurposeIsUsed<'a> = &'a dyn Fn(&str) -> Result<bool, String>;

/// The products of some RenderSettings. Settings that have none stand for one themselves.
fn products_of(settings: &Prim, is_used: PurposeIsUsed) -> Result<Vec<Product>, String> {
    let mut base = Product {
        settings_path: settings.path().to_string(),
        size: Some(DEFAULT_RESOLUTION),
        conform: Some(Conform::Expand),
        left_out: unsupported_settings(settings, is_used)?,
        ..Product::default()
    };
    read_authored(settings, &mut base)?;

    let mut product_prims = Vec::new();
    for path in settings.targets("products") {
        let prim = settings.prim_at(&path);
        if is_of_type(&prim, "RenderProduct")? {
            product_prims.push(prim);
        } else {
            base.left_out.push(format!("{path}, which is no RenderProduct"));
        }
    }

    let mut products = Vec::new();
    for prim in &product_prims {
        let mut product = base.clone();
        read_authored(prim, &mut product)?;
        product.left_out.extend(unsupported_outputs(prim)?);
        products.push(product);
    }
    Ok(if products.is_empty() { vec![base] } else { products })
}

/// Changes a product by what a prim authors of RenderSettingsBase.
fn read_authored(prim: &Prim, product: &mut Product) -> Result<(), String> {
    product.path = prim.path().to_string();
    product.keys = shot_keys::of_settings(prim, &prim.property_names())?.over(&product.keys);
    product.left_out.extend(unread::properties(prim, &prim.property_names())?);
    if let Some(camera) = prim.targets("camera").first() {
        product.camera = Some(camera.to_string());
    }
    let resolution = prim.array("resolution", 0.0, |sides: [f64; 2]| sides.map(|side| side as u32))?.pop();
    product.size = resolution.or(product.size);
    product.pixel_aspect = prim.array("pixelAspectRatio", 0.0, value::to_f64)?.pop().or(product.pixel_aspect);

    match prim.token("aspectRatioConformPolicy")?.as_str() {
        "" => {}
        "expandAperture" => product.conform = Some(Conform::Expand),
        "cropAperture" => product.conform = Some(Conform::Crop),
        "adjustApertureHeight" => product.conform = Some(Conform::KeepWidth),
        "adjustApertureWidth" => product.conform = Some(Conform::KeepHeight),
        "adjustPixelAspectRatio" => product.conform = Some(Conform::StretchPixels),
        other => product.left_out.push(format!("the conform policy `{other}`")),
    }

    match prim.array("dataWindowNDC", 0.0, |window: [f64; 4]| window)?.pop() {
        None => {}
        Some(WHOLE_PICTURE) => product.data_window = None,
        Some(window @ [left, bottom, right, top]) if left < right && bottom < top => {
            product.data_window = Some(window);
        }
        Some(_) => product.left_out.push("its `dataWindowNDC`, which is empty".into()),
    }

    // `instantaneousShutter` is the older name of `disableMotionBlur`.
    let flag = |name| prim.array(name, 0.0, |[flag]: [f64; 1]| flag != 0.0).map(|mut flags| flags.pop());
    let disables_motion_blur = flag("disableMotionBlur")?.max(flag("instantaneousShutter")?);
    product.disables_motion_blur = disables_motion_blur.unwrap_or(product.disables_motion_blur);
    product.disables_depth_of_field = flag("disableDepthOfField")?.unwrap_or(product.disables_depth_of_field);
    Ok(())
}

/// What some RenderSettings ask for that differs from what Tetrace always does.
fn unsupported_settings(settings: &Prim, is_used: PurposeIsUsed) -> Result<Vec<String>, String> {
    let mut left_out = Vec::new();
    let included = settings.tokens("includedPurposes")?;
    for (purpose, is_drawn) in PURPOSES.into_iter().filter(|_| !included.is_empty()) {
        if included.iter().any(|included| included == purpose) != is_drawn && is_used(purpose)? {
            let always = if is_drawn { "always" } else { "never" };
            left_out.push(format!("its `includedPurposes`, since `{purpose}` prims are {always} drawn"));
        }
    }
    if settings.tokens("materialBindingPurposes")?.first().is_some_and(|purpose| purpose != "full") {
        left_out.push("its `materialBindingPurposes` (`full` comes first)".into());
    }
    let color_space = settings.token("renderingColorSpace")?;
    if !color_space.is_empty() && !LINEAR_REC709_NAMES.contains(&color_space.as_str()) {
        left_out.push(format!("the rendering colour space `{color_space}` (see --color-space)"));
    }
    Ok(left_out)
}

/// What a RenderProduct asks for beside a flat picture of the beauty.
fn unsupported_outputs(product: &Prim) -> Result<Vec<String>, String> {
    let mut left_out = Vec::new();
    if product.token("productType")?.starts_with("deep") {
        left_out.push("deep pixels".into());
    }
    let mut names = Vec::new();
    for path in product.targets("orderedVars") {
        let variable = product.prim_at(&path);
        if is_of_type(&variable, "RenderVar")?
            && !BEAUTY_SOURCES.contains(&variable.token("sourceName")?.to_lowercase().as_str())
        {
            names.push(variable.name().to_owned());
        }
    }
    if !names.is_empty() {
        left_out.push(format!("the RenderVars {} (see --aov)", names.join(", ")));
    }
    Ok(left_out)
}
