//! Gives a scene the camera and the picture that its stage asks for.

use super::camera_edit;
use crate::error::{self, ensure};
use crate::import::stage::{self, Conform, Product, Stage};
use crate::loader::Folder;
use crate::scene::shot::PathPattern;
use crate::scene::shot::keys::{self, ShotFile};
use crate::scene::{Camera, Scene, Settings, Size, Window};
use crate::warnings::{Subject, Warning};

/// A picture whose shape is within this share of a squeezed film's is taken for a scan of that film.
const SQUEEZED_SHAPE_TOLERANCE: f64 = 0.02;

/// Sets the picture's size, pixel aspect and data window and, unless the shot has its own, the camera.
///
/// `size` is the picture's size, if the shot or the command has chosen one.
pub fn add_camera(
    scene: &mut Scene,
    stage: &Stage,
    keys: &keys::Stage,
    shot: &ShotFile,
    size: Option<Size>,
    folder: &Folder,
) -> Result<(), String> {
    let file = folder.locate(&keys.file);
    let warn = |warning: Warning| folder.loader.context.give(warning.in_file(&file));
    let product = choose_product(&stage.product, shot.render.product.as_deref(), &warn)?;
    let chosen = match &keys.camera {
        Some(wanted) => Some(find_camera(&stage.cameras, wanted)?),
        None => camera_of_product(&stage.cameras, product, &warn),
    };

    let mut camera = chosen.map(|camera| camera.for_product(product));
    let rendered = camera.as_mut().filter(|_| shot.camera.is_none());
    camera_edit::apply_all(&keys.edit, &stage.cameras, rendered, &warn)?;

    let pixel_aspect = shot.render.pixel_aspect.map(|ratio| ratio.0);
    set_picture(&mut scene.settings, product, camera.as_ref(), size, pixel_aspect)?;
    if let Some(camera) = camera.filter(|_| shot.camera.is_none()) {
        scene.camera = Camera::from_stage(&camera, stage.timeline, scene.settings.aspect(), &warn)?;
    }
    Ok(())
}

/// Whether a path is at or under the one that is wanted, which may also be a bare name.
fn is_wanted(path: &str, wanted: &str) -> bool {
    PathPattern::new(wanted).covers(path) || PathPattern::new(&format!("*/{wanted}")).covers(path)
}

/// The first product with this path or name, or whose settings have it. If none is asked for, it is the default.
fn choose_product<'a>(
    default: &'a Product,
    wanted: Option<&str>,
    warn: &dyn Fn(Warning),
) -> Result<&'a Product, String> {
    let choices = &default.choices;
    let product = match wanted {
        Some(wanted) => {
            let matches = |path: &str| is_wanted(path, wanted);
            let found = choices.iter().find(|choice| matches(&choice.path) || matches(&choice.settings_path));
            let paths = choices.iter().map(|choice| choice.path.as_str());
            found.ok_or_else(|| format!("it has no product `{wanted}`; {}", error::suggest(wanted, paths)))?
        }
        None => default,
    };

    // A stage that chooses none of its settings leaves all its products unmade.
    let is_unmade = |choice: &&Product| {
        product.path.is_empty()
            || (choice.settings_path == product.settings_path && choice.path != product.path)
    };
    let mut unmade =
        Warning::left_out("products, which are not rendered unless `render.product` chooses one");
    for choice in choices.iter().filter(is_unmade) {
        unmade.add_subject(|| Subject::Prim(choice.path.clone()));
    }
    if wanted.is_none() && unmade.count > 0 {
        warn(unmade);
    }
    if !product.keys.is_empty() {
        let what =
            "`tetrace:` render settings, which only the Hydra delegate reads; a shot file takes their keys";
        warn(Warning::left_out(what).at_prim(&product.path));
    }
    for what in &product.left_out {
        warn(Warning::left_out(what).at_prim(&product.path));
    }
    Ok(product)
}

/// The first camera with this path or name.
fn find_camera<'a>(cameras: &'a [stage::Camera], wanted: &str) -> Result<&'a stage::Camera, String> {
    let found = cameras.iter().find(|camera| is_wanted(&camera.path, wanted));
    let paths = cameras.iter().map(|camera| camera.path.as_str());
    found.ok_or_else(|| format!("it has no camera `{wanted}`; {}", error::suggest(wanted, paths)))
}

/// The camera that a product names, or else the stage's first.
fn camera_of_product<'a>(
    cameras: &'a [stage::Camera],
    product: &Product,
    warn: &dyn Fn(Warning),
) -> Option<&'a stage::Camera> {
    let Some(path) = &product.camera else { return cameras.first() };
    cameras.iter().find(|camera| camera.path == *path).or_else(|| {
        let instead = cameras.first().map_or("one that frames the stage", |camera| &camera.path);
        let what = format!("the camera {path}, which is missing, so {instead} is used");
        warn(Warning::approximated(what).at_prim(&product.path));
        cameras.first()
    })
}

/// Sets the size, the pixel aspect and the data window. `size` and `pixel_aspect` are the shot's own, which win.
fn set_picture(
    settings: &mut Settings,
    product: &Product,
    camera: Option<&stage::Camera>,
    size: Option<Size>,
    pixel_aspect: Option<f64>,
) -> Result<(), String> {
    let film_aspect = |camera: &stage::Camera| camera.optics[0].film.x / camera.optics[0].film.y;
    let camera = camera.filter(|camera| film_aspect(camera).is_normal() && film_aspect(camera) > 0.0);

    // With no size given anywhere, the picture has the default width and the shape of the camera's film.
    if let Some(size) = size {
        settings.size = size;
    } else if let Some(size) = product.size.or(camera.and_then(|camera| camera.size)) {
        settings.size =
            size.try_into().map_err(|cause| format!("its resolution is {size:?}, but {cause}"))?;
    } else if let Some(camera) = camera {
        settings.size = settings.size.with_aspect((film_aspect(camera) / pixel_aspect.unwrap_or(1.0)) as f32);
    }

    let from_camera = camera.and_then(|camera| {
        let to_fill_film = film_aspect(camera) / settings.size.aspect();
        if camera.conform == Conform::StretchPixels {
            return Some(to_fill_film);
        }
        let is_scan = (to_fill_film / camera.squeeze - 1.0).abs() < SQUEEZED_SHAPE_TOLERANCE;
        (is_scan && camera.squeeze != 1.0).then_some(camera.squeeze)
    });
    settings.pixel_aspect = pixel_aspect.or(from_camera).or(product.pixel_aspect).unwrap_or(1.0);
    ensure!(settings.pixel_aspect > 0.0, "its pixel aspect is {}", settings.pixel_aspect);

    let to_pixels = |window| Window::from_ndc(window, settings.size);
    settings.data_window = product.data_window.map(to_pixels).transpose()?;
    Ok(())
}
