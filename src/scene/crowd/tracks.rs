//! Gathers the rows of a file of tracks by agent, and puts each agent's in the order of their frames.

use crate::error::{Error, Result, ensure};
use crate::import::table::{self, Place, Row, RowSink, TrackRow};
use crate::loader::Loader;
use crate::warnings::{Subject, Warning};
use glam::{DVec3, Quat};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use std::path::Path;
use std::sync::Arc;

/// One row of an agent.
#[derive(Clone, Copy)]
pub struct TrackedKey {
    pub frame: f64,
    pub position: DVec3,
    pub rotation: Option<Quat>,
    /// Its clip's place in `Tracks::clip_names`.
    pub clip: Option<u32>,
    pub place: Place,
}

/// One agent of a file.
pub struct TrackedAgent {
    /// Its first row that gives any of the values which cannot change, or else its very first.
    pub row: Row,
    pub place: Place,
    /// There is at least one, and their frames rise.
    pub keys: Vec<TrackedKey>,
    /// As `TrackRow::fixed_values`, and whether a later row has others.
    fixed_values: Option<u64>,
    has_changing_values: bool,
}

impl TrackedAgent {
    pub fn name(&self) -> &str {
        self.row.name.as_deref().unwrap_or_default()
    }

    /// Sorts its keys. A row that only repeats another is dropped.
    fn sort_keys(&mut self) -> Result<(), String> {
        self.keys.sort_by(|a, b| a.frame.total_cmp(&b.frame));
        let values = |key: &TrackedKey| (key.frame, key.position, key.rotation, key.clip);
        self.keys.dedup_by(|later, earlier| values(later) == values(earlier));
        for pair in self.keys.windows(2) {
            ensure!(
                pair[1].frame - pair[0].frame >= LEAST_FRAME_GAP,
                "{}: `{}` already has another key at frame {}, in {}; give each agent a name of its own",
                pair[1].place,
                self.name(),
                pair[0].frame,
                pair[0].place
            );
        }
        Ok(())
    }
}

/// Two keys that are fewer frames apart than this are at one frame.
const LEAST_FRAME_GAP: f64 = 1e-4;

/// A file's agents, in the order of their names. So no order of rows changes a picture.
#[derive(Default)]
pub struct Tracks {
    pub agents: Vec<TrackedAgent>,
    pub clip_names: Vec<Arc<str>>,
}

impl Tracks {
    /// What is left out of them, and what hints at a mistyped name. A warning that has no subjects does not apply.
    fn warnings(&self) -> [Warning; 3] {
        let mut changing = Warning::left_out(
            "changes along a track of anything but position, rotation and clip, so an agent keeps its first values",
        );
        let mut lone = Warning::notice("it has one row, and so is shown in one frame only");
        let mut twin = Warning::notice("its name is another's in other letter case, and they are two agents");
        let mut folded_names = FxHashSet::default();
        for agent in &self.agents {
            let subject = || Subject::Prim(agent.name().into());
            if agent.has_changing_values {
                changing.add_subject(subject);
            }
            if agent.keys.len() == 1 {
                lone.add_subject(subject);
            }
            if !folded_names.insert(agent.name().to_lowercase()) {
                twin.add_subject(subject);
            }
        }
        [changing, lone, twin]
    }
}

/// The tracks of the rows so far.
#[derive(Default)]
struct Gatherer {
    tracks: Tracks,
    agent_places: FxHashMap<Arc<str>, usize>,
    clip_places: FxHashMap<Arc<str>, u32>,
}

impl RowSink<TrackRow> for Gatherer {
    /// An agent's list of keys may be half empty.
    const BYTES_PER_ROW: usize = 2 * size_of::<TrackedKey>();

    fn add(&mut self, TrackRow { name, frame, has_rotation, fixed_values, mut row }: TrackRow, place: Place) {
        let Tracks { agents, clip_names } = &mut self.tracks;
        let clip = row.clip.take().map(|name| {
            *self.clip_places.entry(name).or_insert_with_key(|name| {
                clip_names.push(name.clone());
                clip_names.len() as u32 - 1
            })
        });
        let rotation = has_rotation.then(|| row.rotation.as_quat());
        let key = TrackedKey { frame, position: row.position, rotation, clip, place };

        let index = *self.agent_places.entry(name).or_insert(agents.len());
        let Some(agent) = agents.get_mut(index) else {
            return agents.push(TrackedAgent {
                row,
                place,
                keys: vec![key],
                fixed_values,
                has_changing_values: false,
            });
        };
        agent.keys.push(key);
        if agent.fixed_values.is_none() && fixed_values.is_some() {
            agent.fixed_values = fixed_values;
            agent.row = row;
            agent.place = place;
        }
        agent.has_changing_values |= fixed_values.is_some() && fixed_values != agent.fixed_values;
    }
}

pub fn read_tracks(path: &Path, loader: &Loader) -> Result<Tracks> {
    let mut gatherer = Gatherer::default();
    table::read_into(path, loader, &mut gatherer)?;
    let mut tracks = gatherer.tracks;
    tracks.agents.par_sort_unstable_by(|a, b| a.name().cmp(b.name()));
    let fault = tracks.agents.par_iter_mut().find_map_first(|agent| agent.sort_keys().err());
    if let Some(cause) = fault {
        return Err(Error::input(path, cause));
    }

    for warning in tracks.warnings().into_iter().filter(|warning| warning.count > 0) {
        loader.context.give(warning.in_file(path));
    }
    Ok(tracks)
}
