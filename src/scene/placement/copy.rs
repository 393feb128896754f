//! One copy of a model: where it stands or travels, what it plays, and the wind on it.

use crate::asset::{AnimatedTransform, Extent, Moment};
use glam::{DAffine3, DMat3, DVec3, Vec3};
use std::sync::Arc;

/// The steps at which a route is looked over.
const STATIONS: usize = 16;

#[derive(Clone, Debug)]
pub struct ModelCopy {
    pub model: usize,
    /// The `place` or `scatter` entry that made it, and its number within a scatter.
    pub entry: Arc<str>,
    pub number: Option<u32>,
    /// The entry's name in mattes, which no other entry has.
    pub matte: Arc<str>,
    /// The layout's flags for the rays that it hides from, and for a holdout or a shadow catcher.
    pub flags: u32,
    /// For a copy that travels, where it is largest.
    pub transform: DAffine3,
    pub travel: Option<Arc<Travel>>,
    pub clip: Option<usize>,
    pub time_offset: f64,
    pub speed: f64,
    pub tint: Vec3,
    pub wind: Option<Wind>,
    /// Zero for the model's own cage, and then its coarser levels in turn.
    pub level: u8,
}

#[derive(Debug)]
pub struct Travel {
    route: AnimatedTransform,
    /// Around the copy's origin, over the shot.
    reach: Extent,
}

#[derive(Clone, Copy, Debug)]
pub struct Wind {
    /// How far the top sways, as a fraction of the height.
    pub strength: f64,
    /// Level, and of unit length.
    pub direction: DVec3,
    pub frequency: f64,
    pub gust_speed: f64,
    pub gust_period: f64,
    /// This copy's own, in cycles.
    pub phase: f64,
    /// The seconds that a gust takes to get here from the shot's first windy entry.
    pub gust_delay: f64,
}

impl ModelCopy {
    pub fn at_origin(model: usize, entry: &str, clip: Option<usize>) -> Self {
        let (entry, transform) = (Arc::from(entry), DAffine3::IDENTITY);
        Self {
            model,
            matte: Arc::clone(&entry),
            flags: 0,
            entry,
            number: None,
            transform,
            travel: None,
            clip,
            time_offset: 0.0,
            speed: 1.0,
            tint: Vec3::ONE,
            wind: None,
            level: 0,
        }
    }

    pub fn name(&self) -> String {
        self.number.map_or_else(|| self.entry.to_string(), |number| format!("{}, copy {number}", self.entry))
    }

    pub fn matte_name(&self) -> String {
        self.number.map_or_else(|| self.matte.to_string(), |number| format!("{}/{number}", self.matte))
    }

    /// The most that it stretches the model.
    pub fn scale(&self) -> f64 {
        stretch(&self.transform)
    }

    /// `times` are the shot's frames'. Returns `None` if the copy is hidden at all of them.
    pub fn following(self, route: AnimatedTransform, times: &[f64]) -> Option<Self> {
        if let AnimatedTransform::Fixed(transform) = route {
            return Some(Self { transform, ..self });
        }
        let last = times.len() - 1;
        let stations = (0..=last.min(STATIONS)).map(|i| times[i * last / last.clamp(1, STATIONS)]);
        let mut places: Vec<DAffine3> = stations.filter_map(|time| route.at(time)).collect();
        if places.is_empty() {
            places.push(times.iter().find_map(|&time| route.at(time))?);
        }
        let reach = places.iter().map(|place| place.translation).collect();
        // Of places that are as large, the middle one suits a tree that is only refitted.
        let middle = places[places.len() / 2];
        let larger = |a: DAffine3, b: DAffine3| if stretch(&b) > 1.001 * stretch(&a) { b } else { a };
        let transform = places.into_iter().fold(middle, larger);
        Some(Self { transform, travel: Some(Arc::new(Travel { route, reach })), ..self })
    }

    /// Stands it still at a new place, where gusts arrive at their own time.
    pub fn move_to(&mut self, transform: DAffine3) {
        if let Some(wind) = &mut self.wind {
            let shift = transform.translation - self.transform.translation;
            wind.gust_delay += shift.dot(wind.direction) / wind.gust_speed;
        }
        self.transform = transform;
        self.travel = None;
    }

    /// `None` while it is hidden.
    pub fn shown_at(&self, moment: Moment) -> Option<DAffine3> {
        self.travel.as_ref().map_or(Some(self.transform), |travel| travel.route.at(moment))
    }

    /// A hidden copy shrinks to a point.
    pub fn place_at(&self, moment: Moment) -> DAffine3 {
        self.shown_at(moment).unwrap_or(DAffine3 { matrix3: DMat3::ZERO, ..self.transform })
    }

    /// The corners of a box in the world, that hold a box of its model wherever it goes.
    pub fn corners(&self, extent: Extent) -> [DVec3; 8] {
        let Some(travel) = &self.travel else {
            return extent.corners().map(|corner| self.transform.transform_point3(corner));
        };
        let radius = extent.low.abs().max(extent.high.abs()).length() * self.scale();
        Extent { low: travel.reach.low - radius, high: travel.reach.high + radius }.corners()
    }

    pub fn clip_time(&self, time: f64) -> f64 {
        time * self.speed + self.time_offset
    }
}

fn stretch(place: &DAffine3) -> f64 {
    let m = place.matrix3;
    m.x_axis.length().max(m.y_axis.length()).max(m.z_axis.length())
}
