//! Brings a USD or Alembic stage into a shot, with the shot's edits to its copies.

use super::keys::StageEdit;
use super::materials;
use crate::cook::Recipe;
use crate::error::{self, ensure};
use crate::import::stage::{self, Dome, Instance, Lamp, Optics, Timeline};
use crate::random::Random;
use crate::scene::placement::variation::{self, pick};
use crate::scene::{Camera, Curve, Environment, Lens, Light, Model, ModelCopy, Mount, Size};
use glam::DVec3;
use rayon::prelude::*;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use wildmatch::WildMatch;

/// Whether a path is, or is under, one that a pattern with `*` and `?` matches.
pub fn matcher(pattern: &str) -> impl Fn(&str) -> bool + use<> {
    let patterns = [WildMatch::new(pattern), WildMatch::new(&format!("{}/*", pattern.trim_end_matches('/')))];
    move |path| path.starts_with('/') && patterns.iter().any(|own| own.matches(path))
}

/// There must be at least one value.
fn per_frame(timeline: Timeline, values: impl Iterator<Item = DVec3>) -> Curve {
    Curve::through(timeline.times().zip(values), None).expect("there is a first frame")
}

pub fn choose_camera<'a>(
    cameras: &'a [stage::Camera],
    name: Option<&str>,
) -> Result<Option<&'a stage::Camera>, String> {
    let is_named = |camera: &&stage::Camera| {
        name.is_none_or(|name| matcher(name)(&camera.path) || matcher(&format!("*/{name}"))(&camera.path))
    };
    match (cameras.iter().find(is_named), name) {
        (None, Some(name)) => Err(format!(
            "it has no camera `{name}`; {}",
            error::suggest(name, cameras.iter().map(|own| own.path.as_str()))
        )),
        (found, _) => Ok(found),
    }
}

/// The picture fills as much of the camera's film as it can.
pub fn camera(source: &stage::Camera, timeline: Timeline, size: Size) -> Result<Camera, String> {
    let is_sound = |own: &Optics| own.window.is_finite() && own.window.min_element() > 0.0;
    ensure!(source.optics.iter().all(is_sound), "camera {} has no focal length, or no film", source.path);
    let curve = |of: &dyn Fn(&Optics) -> f64| {
        per_frame(timeline, source.optics.iter().map(|own| DVec3::splat(of(own))))
    };
    let lens_radius = source.optics[0].lens_radius;
    Ok(Camera {
        mount: Mount::on(source.route.clone()),
        lens: Lens::flat_if(source.orthographic),
        zoom: curve(&|own| 2.0 / (own.window.x / size.aspect()).min(own.window.y)),
        focus: (lens_radius > 0.0).then(|| curve(&|own| own.focus.max(lens_radius))),
        aperture: [lens_radius, 0.0],
    })
}

pub fn light(lamp: Lamp, timeline: Timeline) -> Light {
    Light {
        gain: Some(per_frame(timeline, lamp.gains.into_iter())),
        ..Light::new(Mount::on(lamp.route), lamp.emitter)
    }
}

pub fn sky(Dome { color, image, rotation }: Dome) -> Environment {
    let (image, primaries) = image.unzip();
    Environment { color, image, primaries: primaries.flatten(), rotation }
}

/// Each copy draws by its path and its id, so that it keeps its values when others come and go.
fn apply(
    edit: &StageEdit,
    instances: &[Instance],
    copies: &mut [ModelCopy],
    models: &mut [Model],
) -> Result<(), String> {
    variation::check(&[("time_offset", edit.time_offset), ("speed", edit.speed)], edit.wind)?;
    let (flags, is_under) =
        (variation::flags(edit.visible, edit.holdout, edit.shadow_catcher)?, matcher(&edit.path));
    let (mut known, mut touched, mut anchor) = (HashMap::new(), vec![false; models.len()], None);
    for (instance, copy) in instances.iter().zip(copies) {
        let mut matches = |path| *known.entry(Arc::as_ptr(path)).or_insert_with(|| is_under(path));
        if !matches(&instance.path) && !matches(&instance.source) {
            continue;
        }
        let seed =
            xxhash_rust::xxh3::xxh3_64_with_seed(instance.path.as_bytes(), edit.seed.unwrap_or_default());
        let mut random = Random::new(seed ^ instance.stream, instance.number.unwrap_or_default().into());
        let ([offset, speed, phase, shade], position) =
            (std::array::from_fn(|_| random.unit()), copy.transform.translation);
        copy.time_offset = pick(edit.time_offset, offset).unwrap_or(copy.time_offset);
        copy.speed = pick(edit.speed, speed).unwrap_or(copy.speed);
        copy.tint *= variation::tint(edit.tint, shade);
        copy.wind = edit
            .wind
            .map(|wind| variation::wind(wind, position - *anchor.get_or_insert(position), phase))
            .or(copy.wind);
        copy.flags |= flags;
        touched[copy.model] = true;
    }
    let paths = || instances.iter().flat_map(|own| [&*own.path, &*own.source]).collect::<BTreeSet<_>>();
    ensure!(touched.contains(&true), "no copy is at or under it; {}", error::suggest(&edit.path, paths()));

    let recipe = Recipe { tolerance: edit.tolerance, tets: edit.tets, ..Recipe::default() }.checked()?;
    let mut materials = Vec::new();
    for (model, _) in models.iter_mut().zip(touched).filter(|own| own.1) {
        model.recipe = if recipe.has_size() { recipe } else { model.recipe };
        model.mode = edit.mode.or(model.mode);
        materials.extend(&mut model.asset.materials);
    }
    materials::apply(&edit.materials, materials)
}

/// The models must be the stage's, in its order. Copies that no frame shows are left out.
pub fn copies(
    instances: Vec<Instance>,
    edits: &[StageEdit],
    models: &mut [Model],
    timeline: Timeline,
) -> Result<Vec<ModelCopy>, String> {
    let (times, blank) = (Vec::from_iter(timeline.times()), ModelCopy::at_origin(0, "", None));
    let place = |own: Instance| {
        let Instance { model, clip, number, .. } = own;
        let copy = ModelCopy {
            model,
            clip,
            number,
            entry: own.path.clone(),
            matte: own.path.clone(),
            ..blank.clone()
        };
        Some((copy.following(own.route.clone(), &times)?, own))
    };
    let (mut copies, instances): (Vec<ModelCopy>, Vec<Instance>) =
        instances.into_par_iter().filter_map(place).unzip();
    for (edit, number) in edits.iter().zip(1..) {
        apply(edit, &instances, &mut copies, models)
            .map_err(|cause| format!("edit {number} (`{}`): {cause}", edit.path))?;
    }
    Ok(copies)
}
