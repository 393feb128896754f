//! Samples a mesh over a stage's frames. It comes out static, keyed, or, if its topology changes, as a series of
//! static meshes that are visible in turn.

use super::{Drawable, Timeline};
use crate::asset::{AnimatedTransform, Asset, Binding, Mesh};
use crate::import::Ignored;
use crate::import::keyed_mesh::{KeyedMeshBuilder, check_size};
use crate::import::surface::{HOLE, Surface};

/// A mesh in a file, which can be read at any time.
pub struct MeshSampler<'a> {
    pub path: &'a str,
    /// An asset with no geometry, which has the materials that the faces refer to.
    pub materials: &'a Asset,
    pub timeline: Timeline,
    pub is_time_varying: bool,
    /// Reads the mesh at a time in seconds. The surface must have been checked.
    pub surface_at: &'a dyn Fn(f64) -> Result<Surface, String>,
}

/// A run of frames over which a mesh does not change.
struct Run {
    surface: Surface,
    /// The time half a frame before its first frame.
    start: f64,
}

impl MeshSampler<'_> {
    /// The drawables that show the mesh, in its own space.
    pub fn drawables(&self, ignored: &mut Ignored) -> Result<Vec<Drawable>, String> {
        let is_animated = self.is_time_varying && self.timeline.frames > 1;
        if is_animated && let Some(asset) = self.keyed_asset(ignored)? {
            return Ok(vec![Drawable::new(self.path, asset, AnimatedTransform::IDENTITY)?]);
        }

        let runs = self.runs(is_animated)?;
        let mut drawables = Vec::new();
        for (index, run) in runs.iter().enumerate() {
            if has_visible_faces(&run.surface) {
                let asset = self.materials.clone().with_mesh(run.surface.mesh(ignored)?);
                drawables.push(Drawable::new(self.path, asset, visibility_of_run(&runs, index))?);
            }
        }
        Ok(drawables)
    }

    /// The mesh with a key for each frame, or with none if it turns out not to move. `None` if its topology changes.
    fn keyed_asset(&self, ignored: &mut Ignored) -> Result<Option<Asset>, String> {
        let timeline = self.timeline;
        let first_surface = (self.surface_at)(0.0)?;
        if !has_visible_faces(&first_surface) {
            return Ok(None);
        }
        let mut cache = KeyedMeshBuilder::new(first_surface, timeline.first_frame, timeline.frames)?;
        for (time, frame) in timeline.times().zip(timeline.first_frame..) {
            let surface = (self.surface_at)(time)?;
            if !cache.has_same_topology(&surface) {
                return Ok(None);
            }
            cache.add(surface, frame)?;
        }

        let (mesh, rig) = cache.finish(timeline.duration(), ignored)?;
        let moves = mesh.binding.keys.chunks(mesh.positions.len()).any(|key| key != mesh.positions);
        Ok(Some(if moves {
            Asset { deforming: Some(mesh), rig, ..self.materials.clone() }
        } else {
            self.materials.clone().with_mesh(Mesh { binding: Binding::default(), ..mesh })
        }))
    }

    /// Splits the frames wherever the mesh's points or corners change.
    fn runs(&self, is_animated: bool) -> Result<Vec<Run>, String> {
        let mut runs: Vec<Run> = Vec::new();
        let mut point_count = 0;
        for time in self.timeline.sample_times(is_animated) {
            let surface = (self.surface_at)(time)?;
            let is_unchanged = runs.last().is_some_and(|run| {
                run.surface.points == surface.points && run.surface.corners == surface.corners
            });
            if !is_unchanged {
                point_count += surface.points.len();
                check_size(1, point_count)?;
                runs.push(Run { surface, start: time - 0.5 / self.timeline.fps });
            }
        }
        Ok(runs)
    }
}

fn has_visible_faces(surface: &Surface) -> bool {
    let is_hole = |face: usize| surface.materials.get(face) == Some(&HOLE);
    surface.sizes.iter().enumerate().any(|(face, &corner_count)| corner_count > 2 && !is_hole(face))
}

/// A run is visible until the next one starts. The first also covers all earlier times, and the last all later ones.
fn visibility_of_run(runs: &[Run], index: usize) -> AnimatedTransform {
    if runs.len() == 1 {
        return AnimatedTransform::IDENTITY;
    }
    let start = if index == 0 { f64::MIN } else { runs[index].start };
    let end = runs.get(index + 1).map_or(f64::MAX, |next| next.start);
    AnimatedTransform::visible_when(move |time| (start..end).contains(&time))
}
