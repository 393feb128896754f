//! Finds the mesh that each groom of a subtree grows on. The groom is painted from it, and joins it if it has keys.

use super::copy::primvar_pattern;
use super::{Caches, Drawable, Timeline, error_at};
use crate::asset::{AnimatedTransform, Asset, Extent, Mesh, Playback};
use crate::import::Ignored;
use crate::import::groom::{self, Kinship, Planted, Pose, Skin};
use glam::{DAffine3, DMat3, Vec3};
use rayon::prelude::*;
use rstar::primitives::{GeomWithData, Rectangle};
use rstar::{AABB, RTree};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Cow;

/// Two transforms are the same if they agree to this fraction.
const SAME_TRANSFORM: f64 = 1e-5;

/// Reads the points of the mesh at a path, at a time.
pub type PointsAt<'a> = &'a dyn Fn(&str, f64) -> Result<Vec<Vec3>, String>;

/// How a groom's transform goes with a skin's.
#[derive(Clone, Copy)]
pub struct Tie {
    /// From the groom's space to the skin's, when both are first shown.
    pub transform: DAffine3,
    /// Whether that never changes.
    pub is_rigid: bool,
    /// Whether the groom is shown just when the skin is, and has no transforms of its own to play.
    pub may_follow: bool,
}

impl Tie {
    /// Compares two transforms at some times. Returns `None` if they are never shown together.
    pub fn of(
        groom: &AnimatedTransform,
        skin: &AnimatedTransform,
        times: impl Iterator<Item = f64>,
    ) -> Option<Self> {
        let is_same = |a: DAffine3, b: DAffine3| {
            let scale = a.matrix3.x_axis.length();
            a.matrix3.abs_diff_eq(b.matrix3, SAME_TRANSFORM * scale)
                && a.translation.distance(b.translation) <= SAME_TRANSFORM * (scale + a.translation.length())
        };
        let are_fixed = matches!((groom, skin), (AnimatedTransform::Fixed(_), AnimatedTransform::Fixed(_)));
        let mut first = None;
        let [mut is_rigid, mut is_still, mut is_shown_alike] = [true; 3];
        for time in times.take(if are_fixed { 1 } else { usize::MAX }) {
            match (groom.at(time), skin.at(time)) {
                (Some(of_groom), Some(of_skin)) => {
                    let relative = of_skin.inverse() * of_groom;
                    let &mut (first_of_groom, first_relative) = first.get_or_insert((of_groom, relative));
                    is_rigid &= is_same(first_relative, relative);
                    is_still &= is_same(first_of_groom, of_groom);
                }
                (None, None) => {}
                _ => is_shown_alike = false,
            }
        }
        let (_, transform) = first?;
        Some(Self { transform, is_rigid, may_follow: is_shown_alike && (is_rigid || is_still) })
    }
}

impl Drawable {
    /// The mesh that it was read as. Any others are grooms that have joined it.
    pub fn own_mesh(&self) -> Option<&Mesh> {
        match (&self.asset.meshes[..], &self.asset.deforming) {
            ([mesh, ..], None) | ([], Some(mesh)) => Some(mesh),
            _ => None,
        }
    }

    pub fn is_groom(&self) -> bool {
        self.own_mesh().is_some_and(groom::is_groom)
    }

    /// Its one mesh at the first frame that it has.
    pub fn first_frame(&self) -> Cow<'_, Mesh> {
        self.mesh_at(0.0)
    }

    fn mesh_at(&self, time: f64) -> Cow<'_, Mesh> {
        let time = self.playback.as_ref().map_or(time, |playback| playback.clip_time(time.into()));
        match self.own_mesh() {
            Some(mesh) if !self.is_keyed() => Cow::Borrowed(mesh),
            _ => Cow::Owned(self.asset.baked(Some(0), time)),
        }
    }

    /// Paints its one mesh, a groom, from a skin. `painted` is that mesh in some frame, which `transform` takes to the skin.
    pub fn paint(&mut self, mut painted: Mesh, transform: DAffine3, skin: &Skin, skin_asset: &Asset) {
        groom::paint(&mut painted, &mut self.asset, transform, skin, skin_asset);
        if let Some(mesh) = self.asset.meshes.first_mut().or(self.asset.deforming.as_mut()) {
            mesh.segments = painted.segments;
            mesh.uvs = painted.uvs;
            mesh.colors = painted.colors;
            mesh.primvars = painted.primvars;
        }
    }

    /// Puts the primvars that it inherits into its materials, for it to be drawn by another copy.
    fn fold_primvars(&mut self, timeline: Timeline) {
        for material in &mut self.asset.materials {
            material.replace_primvars(&mut |name, _| primvar_pattern(&self.primvars, name, timeline));
        }
    }

    fn first_transform(&self, timeline: Timeline) -> Option<DAffine3> {
        timeline.times().find_map(|time| self.transform.at(time))
    }
}

fn kinship(groom: &str, skin: &str) -> Kinship {
    let (parent, _) = skin.rsplit_once('/').unwrap_or_default();
    let is_under_parent = groom.strip_prefix(parent).is_some_and(|rest| rest.starts_with('/'));
    if is_under_parent { Kinship::Kin } else { Kinship::Strangers }
}

/// Whether two keyed drawables have their keys at the same times.
fn are_keyed_alike(a: &Drawable, b: &Drawable) -> bool {
    let key_count = |drawable: &Drawable| drawable.own_mesh().map(|mesh| mesh.binding.key_count());
    let times = |playback: &Playback| {
        let groups = playback.groups.iter().map(|group| (group.frame_time, group.key_times.clone()));
        (playback.is_fleeting, Vec::from_iter(groups))
    };
    key_count(a) == key_count(b) && a.playback.as_deref().map(times) == b.playback.as_deref().map(times)
}

fn envelope(extent: Extent, transform: DAffine3) -> Option<AABB<[f64; 3]>> {
    let Extent { low, high } =
        extent.corners().into_iter().map(|corner| transform.transform_point3(corner)).collect();
    (low.is_finite() && high.is_finite()).then(|| AABB::from_corners(low.to_array(), high.to_array()))
}

/// The meshes of a subtree, as skins.
struct Skins<'a> {
    timeline: Timeline,
    /// Whether it is for the grooms that have no motion of their own, or for the others.
    has_still_grooms: bool,
    /// Where each is at the first frame, with its index among the drawables.
    boxes: RTree<GeomWithData<Rectangle<[f64; 3]>, usize>>,
    /// The first frame of each that deforms, until it has become a skin.
    poses: FxHashMap<usize, Pose>,
    skins: FxHashMap<usize, Skin>,
    ignored: &'a mut Ignored,
}

impl<'a> Skins<'a> {
    /// `first_positions` gives a drawable's in the frame that the grooms are in, if it deforms.
    fn new(
        drawables: &[Drawable],
        first_positions: impl Fn(&Drawable) -> Result<Option<Vec<Vec3>>, String>,
        has_still_grooms: bool,
        timeline: Timeline,
        ignored: &'a mut Ignored,
    ) -> Result<Self, String> {
        let mut boxes = Vec::new();
        let mut poses = FxHashMap::default();
        for (index, drawable) in drawables.iter().enumerate() {
            let is_fleeting = drawable.playback.as_ref().is_some_and(|playback| playback.is_fleeting);
            let Some(mesh) = drawable.own_mesh().filter(|mesh| !mesh.triangles.is_empty() && !is_fleeting)
            else {
                continue;
            };
            let Some(transform) = drawable.first_transform(timeline) else { continue };
            let first = first_positions(drawable).map_err(|cause| error_at(&drawable.path, cause))?;
            let points = first.as_ref().unwrap_or(&mesh.positions).iter().map(|point| point.as_dvec3());
            let reach = envelope(groom::reach_of(points.collect()), transform);
            boxes.extend(reach.map(|reach| GeomWithData::new(Rectangle::from_aabb(reach), index)));
            poses.extend(first.map(|first| (index, Pose::Given(first))));
        }
        Ok(Self {
            timeline,
            has_still_grooms,
            boxes: RTree::bulk_load(boxes),
            poses,
            skins: FxHashMap::default(),
            ignored,
        })
    }

    /// The mesh that a groom lies on best. Of two that are as near, it is one that stays where it is.
    fn find(&mut self, drawables: &[Drawable], groom: &Drawable) -> Option<(usize, Tie)> {
        let strands = groom.first_frame();
        let reach = envelope(strands.extent(), groom.first_transform(self.timeline)?)?;
        let mut candidates =
            Vec::from_iter(self.boxes.locate_in_envelope_intersecting(reach).map(|found| found.data));
        candidates.sort_unstable();

        let mut best: Option<((f32, bool), usize, Tie)> = None;
        let mut nearly_follows = false;
        for index in candidates {
            let drawable = &drawables[index];
            let Some(tie) = Tie::of(&groom.transform, &drawable.transform, self.timeline.times()) else {
                continue;
            };
            let skin = self.skins.entry(index).or_insert_with(|| {
                Skin::new(&drawable.asset, self.poses.remove(&index).unwrap_or(Pose::Bind), false)
            });
            let Some(fit) = skin.fit(&strands, tie.transform) else { continue };
            let moves = matches!(skin.pose, Pose::Given(_)) || !tie.is_rigid;
            nearly_follows |= moves && fit.nearly_holds();
            let rank = (fit.distance, moves);
            if fit.holds(kinship(&groom.path, &drawable.path)) && best.is_none_or(|(least, ..)| rank < least)
            {
                best = Some((rank, index, tie));
            }
        }
        if best.is_none() && nearly_follows && self.has_still_grooms {
            groom::note_near_miss(&mut self.ignored.at_prim(&groom.path));
        }
        best.map(|(_, index, tie)| (index, tie))
    }

    /// Puts a groom on its skin. Returns it unless it has become a part of that.
    fn plant(&mut self, drawables: &mut [Drawable], mut groom: Drawable) -> Result<Option<Drawable>, String> {
        let is_still = self.has_still_grooms;
        let Some((index, tie)) = self.find(drawables, &groom) else { return Ok(Some(groom)) };
        let skin = &self.skins[&index];
        let body = &mut drawables[index];
        let ignored = &mut self.ignored.at_prim(&groom.path);
        let deforms = matches!(skin.pose, Pose::Given(_));
        if is_still && tie.may_follow && deforms {
            groom.fold_primvars(self.timeline);
            let planted = Planted::new(&groom.first_frame(), &groom.asset, tie.transform, skin, &body.asset);
            planted.note_missing_uvs(ignored);
            body.keys = body.keys.over(&groom.keys);
            planted.add_to(&mut body.asset, DMat3::IDENTITY, &skin.pose)?;
            groom::note_binding(ignored);
            return Ok(None);
        }

        let needs_paint =
            groom.own_mesh().is_some_and(|mesh| groom::needs_paint(mesh, &groom.asset.materials));
        if needs_paint || kinship(&groom.path, &body.path) == Kinship::Kin {
            groom.fold_primvars(self.timeline);
            groom.paint(groom.first_frame().into_owned(), tie.transform, skin, &body.asset);
            groom.primvars = body.primvars.clone();
        }
        if is_still && tie.may_follow && !tie.is_rigid {
            groom.transform = body.transform.compose(&AnimatedTransform::Fixed(tie.transform));
            groom::note_binding(ignored);
        } else if is_still && deforms {
            groom::note_unfollowed_skin(ignored);
        }

        if tie.is_rigid
            && tie.may_follow
            && body.is_keyed()
            && groom.is_keyed()
            && are_keyed_alike(body, &groom)
        {
            groom.fold_primvars(self.timeline);
            body.keys = body.keys.over(&groom.keys);
            let mut strands = groom.asset.deforming.take().unwrap_or_default();
            groom::note_missing_uvs(&strands, &groom.asset, ignored);
            groom::adopt_materials(&mut body.asset, &mut strands.segments, &groom.asset);
            groom::append_keyed(body.asset.deforming.get_or_insert_default(), &strands, tie.transform)?;
            return Ok(None);
        }
        Ok(Some(groom))
    }
}

/// Puts each groom among some drawables on the mesh among them that it grows on, if there is one.
pub fn plant(
    drawables: &mut Vec<Drawable>,
    timeline: Timeline,
    caches: &Caches,
    points_at: PointsAt,
    ignored: &mut Ignored,
) -> Result<(), String> {
    if !drawables.iter().any(|drawable| drawable.asset.has_curves()) {
        return Ok(());
    }
    let excerpts: FxHashSet<&str> = caches.paths.iter().map(|path| &**path).collect();
    let mut counts: FxHashMap<_, usize> = FxHashMap::default();
    drawables.iter().for_each(|drawable| *counts.entry(drawable.path.clone()).or_default() += 1);
    // Curves whose topology changes are a series of drawables, and those in a cache may only pause in its excerpt.
    let is_still =
        |groom: &Drawable| !groom.is_keyed() && counts[&groom.path] == 1 && !excerpts.contains(&*groom.path);
    let (still, moving): (Vec<_>, Vec<_>) =
        drawables.extract_if(.., |drawable| drawable.is_groom()).partition(is_still);

    for (grooms, are_still) in
        [(still, true), (moving, false)].into_iter().filter(|(grooms, _)| !grooms.is_empty())
    {
        // A still groom was made for the stage's first frame, which an excerpt of a long cache may not have.
        let first_positions = |drawable: &Drawable| {
            if are_still && counts[&drawable.path] == 1 && excerpts.contains(&*drawable.path) {
                return positions_before_excerpt(drawable, timeline, points_at);
            }
            Ok(drawable.is_keyed().then(|| drawable.first_frame().positions.clone()))
        };
        let mut skins = Skins::new(drawables, first_positions, are_still, timeline, ignored)?;
        for groom in grooms {
            let path = groom.path.clone();
            let unjoined = skins.plant(drawables, groom).map_err(|cause| error_at(&path, cause))?;
            drawables.extend(unjoined);
        }
    }
    for drawable in drawables {
        if let Some(mesh) = drawable.own_mesh().filter(|mesh| mesh.triangles.is_empty()) {
            groom::note_missing_uvs(mesh, &drawable.asset, &mut ignored.at_prim(&drawable.path));
        }
    }
    Ok(())
}

/// The positions of a cached mesh's vertices at the stage's first frame, unless it had other points then.
fn positions_before_excerpt(
    drawable: &Drawable,
    timeline: Timeline,
    points_at: PointsAt,
) -> Result<Option<Vec<Vec3>>, String> {
    let start = timeline.selected_frames(timeline.portion_of_cache()).first as f64 / timeline.fps;
    let first_points = points_at(&drawable.path, 0.0)?;
    let start_points = points_at(&drawable.path, start)?;
    if first_points.len() != start_points.len()
        || !first_points.iter().chain(&start_points).all(|point| point.is_finite())
    {
        return Ok(None);
    }

    // Each vertex was made from the point that it shares its place with.
    let by_place = start_points
        .iter()
        .zip(first_points)
        .map(|(start, first)| GeomWithData::new(start.to_array(), first));
    let tree = RTree::bulk_load(by_place.collect());
    let at_first_frame = |position: &Vec3| tree.nearest_neighbor(position.to_array()).map(|point| point.data);
    Ok(drawable.mesh_at(start).positions.par_iter().map(at_first_frame).collect())
}
