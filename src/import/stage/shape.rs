//! A mesh over a stage's frames: still, keyed, or made anew whenever its faces change.

use super::{Member, Timeline};
use crate::asset::{AnimatedTransform, Asset, Binding, Mesh};
use crate::import::Ignored;
use crate::import::keyed::{Cache, check_size};
use crate::import::surface::{HOLE, Surface};

fn is_drawn(surface: &Surface) -> bool {
    surface
        .sizes
        .iter()
        .enumerate()
        .any(|(face, &size)| size > 2 && surface.materials.get(face) != Some(&HOLE))
}

/// `None` if its faces change.
fn keyed(
    look: &Asset,
    timeline: Timeline,
    surface_at: &dyn Fn(f64) -> Result<Surface, String>,
    ignored: &mut Ignored,
) -> Result<Option<Asset>, String> {
    let Some(first) = Some(surface_at(0.0)?).filter(is_drawn) else { return Ok(None) };
    let mut cache = Cache::new(first, timeline.first_frame, timeline.frames)?;
    for (time, frame) in timeline.times().zip(timeline.first_frame..) {
        let Some(surface) = Some(surface_at(time)?).filter(|surface| cache.fits(surface)) else {
            return Ok(None);
        };
        cache.add(surface, frame)?;
    }
    let (mesh, rig) = cache.finish(timeline.duration(), ignored)?;
    Ok(Some(if mesh.binding.keys.chunks(mesh.positions.len()).all(|key| key == mesh.positions) {
        look.clone().with_mesh(Mesh { binding: Binding::default(), ..mesh })
    } else {
        Asset { deforming: Some(mesh), rig, ..look.clone() }
    }))
}

/// `look` has the materials that its faces count among. The surfaces must have been checked.
pub fn members(
    path: &str,
    look: &Asset,
    (timeline, varies): (Timeline, bool),
    surface_at: &dyn Fn(f64) -> Result<Surface, String>,
    ignored: &mut Ignored,
) -> Result<Vec<Member>, String> {
    let varies = varies && timeline.frames > 1;
    if varies && let Some(asset) = keyed(look, timeline, surface_at, ignored)? {
        return Ok(vec![Member::new(path, asset, AnimatedTransform::HOME)?]);
    }
    let mut vertices = 0;
    let mut runs: Vec<(Surface, f64)> = Vec::new();
    for time in timeline.times_if(varies) {
        let surface = surface_at(time)?;
        if runs.last().is_none_or(|last| last.0.points != surface.points || last.0.corners != surface.corners)
        {
            vertices += surface.points.len();
            check_size(1, vertices)?;
            runs.push((surface, time - 0.5 / timeline.fps));
        }
    }
    let start = |run: usize| if run == 0 { f64::MIN } else { runs.get(run).map_or(f64::MAX, |own| own.1) };
    let member = |run: usize| {
        let span = start(run)..start(run + 1);
        let route = if runs.len() > 1 {
            AnimatedTransform::blinking(move |time| span.contains(&time))
        } else {
            AnimatedTransform::HOME
        };
        Member::new(path, look.clone().with_mesh(runs[run].0.mesh(ignored)?), route)
    };
    (0..runs.len()).filter(|&run| is_drawn(&runs[run].0)).map(member).collect()
}
