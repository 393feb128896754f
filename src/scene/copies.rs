//! A scene's copies, in their order.
//!
//! A copy of a `Scatter` is worked out again whenever it is asked for, and only its level of detail is stored.
//! Any other is stored whole, and so is one that has been edited.

use super::ModelCopy;
use super::placement::Scatter;
use rayon::iter::Either;
use rayon::prelude::*;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

/// The most copies in a scene.
pub const MAX_SCENE_COPIES: usize = 1 << 28;

/// The copies of one scatter that are in a scene.
#[derive(Clone)]
struct Scattered {
    scatter: Arc<Scatter>,
    /// Each copy's index in the scatter, once any has been removed.
    members: Option<Vec<u32>>,
    levels: Vec<u8>,
    /// The copies that have been edited, by their places among these.
    edited: BTreeMap<usize, ModelCopy>,
}

impl Scattered {
    fn member(&self, place: usize) -> u32 {
        self.members.as_ref().map_or(place as u32, |members| members[place])
    }

    fn unedited(&self, place: usize) -> ModelCopy {
        let mut copy = self.scatter.copy(self.member(place));
        copy.level = self.levels[place];
        copy
    }

    /// As `Copies::groups`, by places among these.
    fn groups(&self) -> impl Iterator<Item = (Range<usize>, &ModelCopy)> {
        let starts = std::iter::once(0).chain(self.edited.keys().map(|place| place + 1));
        let ends = self.edited.keys().copied().chain([self.levels.len()]);
        let mut edited = self.edited.values();
        starts.zip(ends).flat_map(move |(start, end)| {
            let unedited = (start < end).then(|| (start..end, self.scatter.template()));
            unedited.into_iter().chain(edited.next().map(|copy| (end..end + 1, copy)))
        })
    }

    /// Removes the copies at these places, which are in rising order.
    fn remove(&mut self, places: &[usize]) {
        let mut members = self.members.take().unwrap_or_else(|| (0..self.levels.len() as u32).collect());
        remove_places(&mut members, places);
        remove_places(&mut self.levels, places);
        self.members = Some(members);
        let move_up = |(place, copy)| Some((place - places.binary_search(&place).err()?, copy));
        self.edited = std::mem::take(&mut self.edited).into_iter().filter_map(move_up).collect();
    }
}

/// `places` are in rising order.
fn remove_places<T>(items: &mut Vec<T>, places: &[usize]) {
    let mut removed = places.iter().peekable();
    let mut is_kept = (0..).map(|place| removed.next_if_eq(&&place).is_none());
    items.retain(|_| is_kept.next() == Some(true));
}

/// Copies in a row that are stored in one way.
#[derive(Clone)]
enum Run {
    Listed(Vec<ModelCopy>),
    Scattered(Scattered),
}

impl Run {
    fn len(&self) -> usize {
        match self {
            Self::Listed(copies) => copies.len(),
            Self::Scattered(scattered) => scattered.levels.len(),
        }
    }

    /// The copy at this place, if it is stored whole. Otherwise, the scatter that it comes from.
    fn stored(&self, place: usize) -> Result<&ModelCopy, &Scattered> {
        match self {
            Self::Listed(copies) => Ok(&copies[place]),
            Self::Scattered(scattered) => scattered.edited.get(&place).ok_or(scattered),
        }
    }
}

/// The copies of a scene.
#[derive(Clone, Default)]
pub struct Copies {
    runs: Vec<Run>,
    /// The index of each run's first copy.
    starts: Vec<usize>,
}

impl Copies {
    pub fn len(&self) -> usize {
        self.starts.last().zip(self.runs.last()).map_or(0, |(start, run)| start + run.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// A copy's run, and its place in that.
    fn locate(&self, index: usize) -> (usize, usize) {
        let run = self.starts.partition_point(|&start| start <= index) - 1;
        (run, index - self.starts[run])
    }

    /// Panics if there is no such copy.
    pub fn get(&self, index: usize) -> Cow<'_, ModelCopy> {
        let (run, place) = self.locate(index);
        self.runs[run]
            .stored(place)
            .map_or_else(|scattered| Cow::Owned(scattered.unedited(place)), Cow::Borrowed)
    }

    /// The copy, which is stored whole from now on.
    pub fn get_mut(&mut self, index: usize) -> &mut ModelCopy {
        let (run, place) = self.locate(index);
        match &mut self.runs[run] {
            Run::Listed(copies) => &mut copies[place],
            Run::Scattered(scattered) => {
                let unedited = scattered.unedited(place);
                scattered.edited.entry(place).or_insert(unedited)
            }
        }
    }

    /// A copy that is like this one, and takes no work to get.
    ///
    /// It may differ in its number, transform, clip, time offset, speed, tint, variety and level, and in its wind's
    /// phase, delay or seed. A copy that travels is its own template.
    pub fn template(&self, index: usize) -> &ModelCopy {
        let (run, place) = self.locate(index);
        self.runs[run].stored(place).unwrap_or_else(|scattered| scattered.scatter.template())
    }

    pub fn level(&self, index: usize) -> u8 {
        let (run, place) = self.locate(index);
        self.runs[run].stored(place).map_or_else(|scattered| scattered.levels[place], |copy| copy.level)
    }

    pub fn set_level(&mut self, index: usize, level: u8) {
        let (run, place) = self.locate(index);
        match &mut self.runs[run] {
            Run::Listed(copies) => copies[place].level = level,
            Run::Scattered(Scattered { edited, levels, .. }) => match edited.get_mut(&place) {
                Some(copy) => copy.level = level,
                None => levels[place] = level,
            },
        }
    }

    /// Gives a level to each copy that `choose` has one for. That is given a copy's index and its `template`.
    pub fn set_levels(&mut self, choose: impl Fn(usize, &ModelCopy) -> Option<u8> + Sync) {
        self.runs.par_iter_mut().zip(&self.starts).for_each(|(run, start)| {
            let set = |(place, copy): (usize, &mut ModelCopy)| {
                copy.level = choose(start + place, copy).unwrap_or(copy.level);
            };
            match run {
                Run::Listed(copies) => copies.par_iter_mut().enumerate().for_each(set),
                Run::Scattered(Scattered { scatter, levels, edited, .. }) => {
                    levels.par_iter_mut().enumerate().for_each(|(place, level)| {
                        *level = choose(start + place, scatter.template()).unwrap_or(*level);
                    });
                    edited.iter_mut().map(|(&place, copy)| (place, copy)).for_each(set);
                }
            }
        });
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Cow<'_, ModelCopy>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn par_iter(&self) -> impl IndexedParallelIterator<Item = Cow<'_, ModelCopy>> {
        (0..self.len()).into_par_iter().map(|index| self.get(index))
    }

    /// The indices of each stretch of copies that have one `template`, with that. None is empty.
    pub fn groups(&self) -> impl Iterator<Item = (Range<usize>, &ModelCopy)> {
        self.runs.iter().zip(&self.starts).flat_map(|(run, &start)| {
            let groups = match run {
                Run::Listed(copies) => Either::Left((0..).map(|place| place..place + 1).zip(copies)),
                Run::Scattered(scattered) => Either::Right(scattered.groups()),
            };
            groups.map(move |(places, template)| (start + places.start..start + places.end, template))
        })
    }

    /// Every copy's `template`, at least once.
    pub fn templates(&self) -> impl ParallelIterator<Item = &ModelCopy> {
        self.runs.par_iter().flat_map(|run| match run {
            Run::Listed(copies) => Either::Left(copies.par_iter()),
            Run::Scattered(scattered) => Either::Right(
                Vec::from_iter(scattered.groups().map(|(_, template)| template)).into_par_iter(),
            ),
        })
    }

    /// The copies that are stored whole, as all that travel are.
    pub fn stored_mut(&mut self) -> impl ParallelIterator<Item = &mut ModelCopy> {
        self.runs.par_iter_mut().flat_map(|run| match run {
            Run::Listed(copies) => Either::Left(copies.par_iter_mut()),
            Run::Scattered(scattered) => Either::Right(scattered.edited.par_iter_mut().map(|(_, copy)| copy)),
        })
    }

    /// The copies with these indices.
    pub fn select<'a>(&'a self, indices: &'a [u32]) -> Selection<'a> {
        Selection { copies: self, indices }
    }

    fn push_run(&mut self, run: Run) {
        self.starts.push(self.len());
        self.runs.push(run);
    }

    /// The list at the end, for more copies to be added to.
    pub fn tail(&mut self) -> &mut Vec<ModelCopy> {
        if !matches!(self.runs.last(), Some(Run::Listed(_))) {
            self.push_run(Run::Listed(Vec::new()));
        }
        let Some(Run::Listed(copies)) = self.runs.last_mut() else { unreachable!("a list has been added") };
        copies
    }

    pub fn push(&mut self, copy: ModelCopy) {
        self.tail().push(copy);
    }

    /// Adds a list as it is, without moving its copies.
    pub(super) fn append(&mut self, copies: Vec<ModelCopy>) {
        self.push_run(Run::Listed(copies));
    }

    pub(super) fn push_scatter(&mut self, scatter: Scatter) {
        let levels = vec![0; scatter.count()];
        let scattered = Scattered { scatter: scatter.into(), members: None, levels, edited: BTreeMap::new() };
        self.push_run(Run::Scattered(scattered));
    }

    pub fn remove(&mut self, indices: &BTreeSet<usize>) {
        let Self { runs, starts } = std::mem::take(self);
        for (mut run, start) in runs.into_iter().zip(starts) {
            let places = Vec::from_iter(indices.range(start..start + run.len()).map(|index| index - start));
            match &mut run {
                _ if places.is_empty() => {}
                Run::Listed(copies) => remove_places(copies, &places),
                Run::Scattered(scattered) => scattered.remove(&places),
            }
            self.push_run(run);
        }
    }

    /// All of them as one list, in which each is stored whole from now on.
    pub fn to_mut(&mut self) -> &mut Vec<ModelCopy> {
        if !matches!(self.runs[..], [Run::Listed(_)]) {
            *self = self.iter().map(Cow::into_owned).collect();
        }
        self.tail()
    }
}

impl From<Vec<ModelCopy>> for Copies {
    fn from(copies: Vec<ModelCopy>) -> Self {
        Self { runs: vec![Run::Listed(copies)], starts: vec![0] }
    }
}

impl FromIterator<ModelCopy> for Copies {
    fn from_iter<I: IntoIterator<Item = ModelCopy>>(copies: I) -> Self {
        Vec::from_iter(copies).into()
    }
}

/// Some of a scene's copies.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub copies: &'a Copies,
    pub indices: &'a [u32],
}

impl<'a> Selection<'a> {
    pub fn len(self) -> usize {
        self.indices.len()
    }

    pub fn par_iter(self) -> impl IndexedParallelIterator<Item = Cow<'a, ModelCopy>> {
        self.indices.par_iter().map(|&index| self.copies.get(index as usize))
    }

    /// Each one's `Copies::template`.
    pub fn templates(self) -> impl IndexedParallelIterator<Item = &'a ModelCopy> {
        self.indices.par_iter().map(|&index| self.copies.template(index as usize))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;
    use crate::tests::fixtures::{matte, square, uncooked};

    #[test]
    fn scattered_copies_take_edits_as_a_plain_list_does() {
        let text = "
            place = [{ asset = 'a' }]
            scatter = [
                { asset = 'a', count = 40, area = [9, 9], scale = [1, 2], wind = { strength = 0.1 } },
                { asset = 'a', count = 0, area = [9, 9] },
                { asset = 'a', count = 3, area = [9, 9], holdout = true },
            ]";
        let mut copies = uncooked(text, &[("a", square(matte(1.0)))]).copies;
        let mut list = copies.clone().to_mut().clone();
        let mut random = Random::new(0, 0);
        while !list.is_empty() {
            let index = random.below(list.len());
            match random.below(8) {
                0 => {
                    list.push(list[index].clone());
                    copies.push(list[index].clone());
                }
                1 | 2 => {
                    list[index].flags += 1;
                    copies.get_mut(index).flags += 1;
                }
                3 => {
                    let choose =
                        |other: usize, copy: &ModelCopy| (other > index).then_some(copy.flags as u8 + 1);
                    copies.set_levels(choose);
                    for (other, copy) in list.iter_mut().enumerate() {
                        copy.level = choose(other, copy).unwrap_or(copy.level);
                    }
                }
                4 | 5 => {
                    list[index].level += 1;
                    copies.set_level(index, list[index].level);
                }
                _ => {
                    let indices = BTreeSet::from([index, random.below(list.len())]);
                    indices.iter().rev().for_each(|&index| drop(list.remove(index)));
                    copies.remove(&indices);
                }
            }
            assert_eq!(format!("{:?}", Vec::from_iter(copies.iter())), format!("{list:?}"));
            let grouped =
                copies.groups().flat_map(|(group, template)| group.map(|index| (index, template.flags)));
            assert!(grouped.eq(list.iter().map(|copy| copy.flags).enumerate()));
            let flags: BTreeSet<u32> = copies.templates().map(|template| template.flags).collect();
            assert_eq!(flags, list.iter().map(|copy| copy.flags).collect());
        }
    }
}
