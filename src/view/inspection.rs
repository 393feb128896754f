//! Shows how the scene is traced, from one ray through each pixel: its cages, its levels of detail and their error.

use super::look::Look;
use super::passes::{color_of_id, picture_of, to_bytes};
use super::preparation::Choices;
use super::protocol::{LegendEntry, Picked};
use super::wireframe;
use crate::cancel::Canceller;
use crate::compile::{CompiledScene, camera_query};
use crate::error::{Error, Result};
use crate::layout::{NONE, RayQuery, SEED_BY_HALF};
use crate::prepare::{Shape, SourceMesh};
use crate::renderer::{Renderer, Worker};
use crate::scene::{Mode, Size, View};
use crate::validate::{self, Seen};
use glam::{DVec2, Vec3};
use image::RgbImage;
use rayon::prelude::*;
use std::collections::BTreeMap;

/// An interruption is heard after this many rays.
const RAYS_PER_BATCH: usize = 1 << 17;
/// A surface that is seen edge on keeps this share of its colour.
const EDGE_ON_SHADE: f32 = 0.5;
const UNCAGED_COLOR: Vec3 = Vec3::splat(0.35);
/// Tets are this dark, so that their cage's edges stand out.
const TET_SHADE: f32 = 0.7;
const EXACT_COLOR: Vec3 = Vec3::new(0.95, 0.3, 0.3);
/// From a model's own cage to ever coarser ones.
const CAGE_COLORS: [Vec3; 5] = [
    Vec3::new(1.0, 0.65, 0.2),
    Vec3::new(0.95, 0.9, 0.3),
    Vec3::new(0.4, 0.85, 0.4),
    Vec3::new(0.3, 0.8, 0.85),
    Vec3::new(0.35, 0.5, 1.0),
];
const RIGID_COLOR: Vec3 = Vec3::new(0.7, 0.45, 0.95);

/// A copy's level of detail, from the finest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Detail {
    Exact,
    /// Zero is the model's own cage.
    Cage(u8),
    /// It would deform, but is too far away for that to show.
    Rigid,
    Undeformed,
}

impl Detail {
    fn of(shape: &Shape) -> Self {
        match (shape.mode, shape.source) {
            (Some(Mode::Exact), _) => Self::Exact,
            (Some(_), _) => Self::Cage(shape.level),
            (None, SourceMesh::Deformable) => Self::Rigid,
            (None, SourceMesh::Rigid(_)) => Self::Undeformed,
        }
    }

    fn label(self) -> String {
        match self {
            Self::Exact => "Exact".into(),
            Self::Cage(0) => "Finest cage".into(),
            Self::Cage(level) => format!("Cage of level {level}"),
            Self::Rigid => "Rigid instance".into(),
            Self::Undeformed => "Does not deform".into(),
        }
    }

    fn color(self) -> Vec3 {
        match self {
            Self::Exact => EXACT_COLOR,
            Self::Cage(level) => CAGE_COLORS[usize::from(level).min(CAGE_COLORS.len() - 1)],
            Self::Rigid => RIGID_COLOR,
            Self::Undeformed => UNCAGED_COLOR,
        }
    }
}

/// Where a ray has met the scene.
#[derive(Clone, Copy)]
pub struct Surface {
    /// As `Hit::copy` and `Hit::tet`.
    pub copy: u32,
    tet: u32,
    /// From the camera, along the world's axes.
    pub offset: Vec3,
    /// The ray's direction.
    direction: Vec3,
}

/// What the camera sees at these places, which are in shares of its picture.
fn trace(
    worker: &mut Worker,
    view: &View,
    places: impl IndexedParallelIterator<Item = DVec2>,
) -> Result<Vec<Option<Surface>>> {
    let sides = DVec2::new(view.size.width.into(), view.size.height.into());
    let queries: Vec<RayQuery> =
        places.map(|place| camera_query(view, place * sides, 0, SEED_BY_HALF)).collect();
    let _turn = worker.device.take_turn();
    let hits = worker.backend.trace(&queries)?;
    let surfaces = hits.into_par_iter().zip(queries).map(|(hit, RayQuery { ray, .. })| {
        let offset = ray.origin + ray.direction * hit.t;
        (hit.copy != NONE).then_some(Surface {
            copy: hit.copy,
            tet: hit.tet,
            offset,
            direction: ray.direction,
        })
    });
    Ok(surfaces.collect())
}

/// Names what is at one place in the picture.
pub fn pick(renderer: &mut Renderer, frame: i32, place: DVec2) -> Result<Option<Picked>> {
    let (worker, compiled) = renderer.posed_lead(frame)?;
    let scene = compiled.scene();
    let view = scene.view(scene.time_of(frame));
    let Some(surface) = trace(worker, &view, [place].into_par_iter())?[0] else { return Ok(None) };
    let arrangement = compiled.arrangement();
    let (copy, shape) =
        arrangement.hit_targets(scene).nth(surface.copy as usize).expect("a hit names a copy");
    let shape = &arrangement.shapes[shape as usize];
    Ok(Some(Picked {
        index: copy,
        copy: scene.copies.get(copy as usize).matte_name(),
        asset: scene.models[shape.model].name.clone(),
        level: Detail::of(shape).label(),
        point: (view.camera_to_world.translation + surface.offset.as_dvec3()).into(),
        depth: view.depth(surface.offset.as_dvec3()),
    }))
}

/// What a grid of rays over the whole picture has met.
pub struct Survey {
    pub view: View,
    pub grid: Size,
    pub surfaces: Vec<Option<Surface>>,
}

impl Survey {
    fn new(worker: &mut Worker, view: View, grid: Size, interrupt: &Canceller) -> Result<Self> {
        let width = grid.width as usize;
        let rays = width * grid.height as usize;
        let place = |ray: usize| {
            let cell = DVec2::new((ray % width) as f64, (ray / width) as f64);
            (cell + 0.5) / DVec2::new(grid.width.into(), grid.height.into())
        };
        let mut surfaces = Vec::with_capacity(rays);
        for first in (0..rays).step_by(RAYS_PER_BATCH) {
            if interrupt.take_request() {
                return Err(Error::Cancelled("the rays were interrupted".into()));
            }
            let batch = (first..rays.min(first + RAYS_PER_BATCH)).into_par_iter();
            surfaces.extend(trace(worker, &view, batch.map(place))?);
        }
        Ok(Self { view, grid, surfaces })
    }

    /// How squarely a pixel's surface faces the camera, as its neighbours on the same copy tell.
    fn facing(&self, pixel: usize, surface: &Surface) -> f32 {
        let slope = |step: usize| {
            let neighbours = [pixel + step, pixel.wrapping_sub(step)].into_iter();
            let on_copy = neighbours
                .filter_map(|other| *self.surfaces.get(other)?)
                .filter(|other| other.copy == surface.copy);
            on_copy
                .map(|other| other.offset - surface.offset)
                .min_by(|a, b| a.length().total_cmp(&b.length()))
        };
        let slopes = slope(1).zip(slope(self.grid.width as usize));
        let normal = slopes.and_then(|(across, down)| across.cross(down).try_normalize());
        normal.map_or(0.0, |normal| normal.dot(surface.direction).abs())
    }

    /// Paints each surface, and shades it so that its shape shows.
    fn paint(&self, color: impl Fn(&Surface) -> Vec3 + Sync) -> RgbImage {
        picture_of(self.grid, |pixel| {
            let shade =
                |surface: &Surface| EDGE_ON_SHADE + (1.0 - EDGE_ON_SHADE) * self.facing(pixel, surface);
            self.surfaces[pixel].map_or(Vec3::ZERO, |surface| color(&surface) * shade(&surface))
        })
    }
}

/// A picture, and what its colours mean.
pub type Inspection = (RgbImage, Vec<LegendEntry>);

fn cages(
    survey: &Survey,
    worker: &Worker,
    compiled: &CompiledScene,
    picked: Option<u32>,
) -> Result<Inspection> {
    let color = |surface: &Surface| match surface.tet {
        NONE => UNCAGED_COLOR,
        tet => color_of_id(tet.into()) * TET_SHADE,
    };
    let mut picture = survey.paint(color);
    wireframe::draw(&mut picture, survey, (worker, compiled), picked)?;
    let legend = vec![
        LegendEntry::new(to_bytes(color_of_id(0) * TET_SHADE), "Each colour is one tet"),
        LegendEntry::new(wireframe::COLOR, "A cage. Click a copy for its own"),
        LegendEntry::new(to_bytes(UNCAGED_COLOR), "No cage"),
    ];
    Ok((picture, legend))
}

fn levels(survey: &Survey, compiled: &CompiledScene) -> Inspection {
    let arrangement = compiled.arrangement();
    let targets = arrangement.hit_targets(compiled.scene());
    let details = Vec::from_iter(targets.map(|(_, shape)| Detail::of(&arrangement.shapes[shape as usize])));
    let mut counts = BTreeMap::<Detail, u64>::new();
    for shape in &arrangement.shapes {
        *counts.entry(Detail::of(shape)).or_default() += shape.copies.len() as u64 + shape.instances;
    }
    let entry = |(detail, count): (Detail, u64)| {
        LegendEntry::new(
            to_bytes(detail.color()),
            format!("{}: {}", detail.label(), indicatif::HumanCount(count)),
        )
    };
    let legend = counts.into_iter().filter(|&(_, count)| count > 0).map(entry).collect();
    (survey.paint(|surface| details[surface.copy as usize].color()), legend)
}

/// The heat map of `tetrace validate`.
fn errors(renderer: &mut Renderer, frame: i32, grid: Size) -> Result<Inspection> {
    let (worker, compiled) = renderer.lead()?;
    let (seen, grid, worst) = validate::errors_in_frame(worker, compiled, frame, grid)?;
    let colors = seen.into_iter().flat_map(validate::heat_color).collect();
    let entry = |seen: Seen, label: String| LegendEntry::new(validate::heat_color(seen), label);
    let steps = validate::heat_steps().map(|pixels| entry(Seen::Strayed(pixels), format!("{pixels} px")));
    let others = [
        entry(Seen::Exact, "Exact, or does not deform".into()),
        entry(Seen::Strayed(worst as f32), format!("The worst in view: {worst:.2} px")),
    ];
    let picture = RgbImage::from_raw(grid.width, grid.height, colors).expect("each ray has a colour");
    Ok((picture, steps.chain(others).collect()))
}

/// Inspects a frame with a grid of rays, which may be coarser than its pixels.
pub fn inspect(
    renderer: &mut Renderer,
    Choices { look, frame, picked, .. }: Choices,
    grid: Size,
    interrupt: &Canceller,
) -> Result<Inspection> {
    if look == Look::Error {
        return errors(renderer, frame, grid);
    }
    let (worker, compiled) = renderer.posed_lead(frame)?;
    let scene = compiled.scene();
    let survey = Survey::new(worker, scene.view(scene.time_of(frame)), grid, interrupt)?;
    if look == Look::Cages { cages(&survey, worker, compiled, picked) } else { Ok(levels(&survey, compiled)) }
}
