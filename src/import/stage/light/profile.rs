//! IES profiles (ANSI/IES LM-63), which tabulate a luminaire's intensity by direction.

use crate::error::ensure;
use crate::files;
use crate::import::Ignored;
use glam::{DVec3, FloatExt};
use std::f64::consts::PI;

/// The file's numbers for its three systems of angles.
const TYPE_C: f64 = 1.0;
const TYPE_B: f64 = 2.0;
const TYPE_A: f64 = 3.0;

/// Profiles of types A and B are resampled at this many steps to a degree.
const STEPS_PER_DEGREE: u32 = 2;

/// Vertical angles that span more degrees than this count as the whole sphere, as in OpenUSD's hdEmbree.
const MOST_HEMISPHERE_DEGREES: f64 = 95.7;

/// The largest size of a number in a file. Products of a few stay finite.
const MAX_NUMBER: f64 = 1e9;

/// A profile in the angles of type C, in degrees. The vertical angle is from the luminaire's axis, and the
/// horizontal one goes round that.
#[derive(Clone, Debug)]
pub struct IesProfile {
    /// Both lists rise, and have at least two angles. The horizontal ones cover 0 to 360.
    pub verticals: Vec<f64>,
    pub horizontals: Vec<f64>,
    /// The candelas at each vertical angle, for each horizontal one.
    pub rows: Vec<Vec<f64>>,
}

/// The numbers of a file, which spaces, commas or new lines separate.
struct Numbers<'a> {
    /// Each word, after its line's number.
    words: Box<dyn Iterator<Item = (usize, &'a str)> + 'a>,
}

impl<'a> Numbers<'a> {
    /// The numbers after the header, which ends with a `TILT=` line and any table of tilts.
    fn after_header(text: &'a str, ignored: &mut Ignored) -> Result<Self, String> {
        let mut lines = (1..).zip(text.lines().flat_map(|line| line.split('\r')));
        let tilt = lines.find_map(|(_, line)| {
            let (keyword, value) = line.split_once('=')?;
            keyword.trim().eq_ignore_ascii_case("TILT").then_some(value.trim())
        });
        let tilt = tilt.ok_or("it has no `TILT=` line, so it is not an IES profile")?;

        if !tilt.eq_ignore_ascii_case("NONE") {
            ignored.leave_out("an IES profile's `TILT`");
        }
        let is_separator = |letter: char| letter.is_whitespace() || letter == ',';
        let words =
            lines.flat_map(move |(number, line)| line.split(is_separator).map(move |word| (number, word)));
        let mut numbers = Self { words: Box::new(words.filter(|(_, word)| !word.is_empty())) };
        if tilt.eq_ignore_ascii_case("INCLUDE") {
            numbers.next("the lamp's geometry")?;
            let count = numbers.count("the count of tilts")?;
            numbers.list(2 * count, "the tilts")?;
        }
        Ok(numbers)
    }

    fn next(&mut self, what: &str) -> Result<f64, String> {
        let (line, word) = self.words.next().ok_or_else(|| format!("it ends before {what}"))?;
        // DOS ends a text with Ctrl-Z.
        let number =
            word.trim_end_matches('\u{1a}').parse().ok().filter(|number: &f64| number.abs() <= MAX_NUMBER);
        number.ok_or_else(|| format!("line {line}: expected a number for {what}, and found `{word}`"))
    }

    fn count(&mut self, what: &str) -> Result<usize, String> {
        let count = self.next(what)?;
        ensure!(count >= 1.0 && count.fract() == 0.0, "{what} is {count}");
        Ok(count as usize)
    }

    fn list(&mut self, count: usize, what: &str) -> Result<Vec<f64>, String> {
        (0..count).map(|_| self.next(what)).collect()
    }

    fn angles(&mut self, count: usize, what: &str) -> Result<Vec<f64>, String> {
        let angles = self.list(count, what)?;
        ensure!(angles.is_sorted(), "{what} do not rise");
        ensure!(angles.iter().all(|angle| angle.abs() <= 360.0), "{what} go beyond 360 degrees");
        Ok(angles)
    }

    /// Fails if a number follows, since the file has then been misread. Some files end with a word.
    fn finish(mut self) -> Result<(), String> {
        match self.words.next() {
            Some((line, word)) if word.parse::<f64>().is_ok() => {
                Err(format!("line {line}: it has more numbers than its counts of angles call for"))
            }
            _ => Ok(()),
        }
    }
}

impl IesProfile {
    pub fn parse(bytes: &[u8], ignored: &mut Ignored) -> Result<Self, String> {
        let text = files::text(bytes);
        let mut numbers = Numbers::after_header(&text, ignored)?;
        numbers.list(2, "the lamps and their lumens")?;
        let multiplier = numbers.next("the multiplier")?;
        let vertical_count = numbers.count("the count of vertical angles")?;
        let horizontal_count = numbers.count("the count of horizontal angles")?;
        let photometric_type = numbers.next("the photometric type")?;
        numbers.list(4, "the luminaire's size")?;
        let ballast_factor = numbers.next("the ballast factor")?;
        // The next number was a factor too, until later editions gave it other uses.
        let is_factor = !text.trim_start().starts_with("IES:LM-63-2019");
        let lamp_factor = Some(numbers.next("the lamp factor")?).filter(|&factor| is_factor && factor > 0.0);
        numbers.next("the watts")?;

        ensure!(vertical_count > 1, "it has only one vertical angle");
        let verticals = numbers.angles(vertical_count, "the vertical angles")?;
        let horizontals = numbers.angles(horizontal_count, "the horizontal angles")?;
        let scale = multiplier * ballast_factor * lamp_factor.unwrap_or(1.0);
        let mut rows = Vec::new();
        for _ in 0..horizontal_count {
            let row = numbers.list(vertical_count, "the candelas")?;
            rows.push(row.iter().map(|candelas| (candelas * scale).max(0.0)).collect());
        }
        numbers.finish()?;

        let table = Self { verticals, horizontals, rows };
        match photometric_type {
            TYPE_C => Ok(table.all_round()),
            TYPE_B => Ok(table.resampled(|ray| [ray.y.atan2(ray.z), ray.x.asin()])),
            TYPE_A => Ok(table.resampled(|ray| [ray.y.asin(), ray.x.atan2(ray.z)])),
            other => Err(format!("its photometric type is {other}, and not 1, 2 or 3")),
        }
    }

    /// Completes a table of type C by the symmetry that its horizontal angles imply.
    fn all_round(self) -> Self {
        let mut planes: Vec<(f64, Vec<f64>)> = self.horizontals.into_iter().zip(self.rows).collect();
        let mirror_planes: &[f64] = match (planes[0].0, planes[planes.len() - 1].0) {
            (0.0, 90.0) => &[90.0, 180.0],
            (0.0, 180.0) => &[180.0],
            (90.0, 270.0) | (-90.0, 90.0) => &[90.0],
            _ => &[],
        };
        for mirror in mirror_planes {
            let images: Vec<_> =
                planes.iter().map(|(angle, row)| (2.0 * mirror - angle, row.clone())).collect();
            planes.extend(images);
        }
        for (angle, _) in &mut planes {
            *angle = angle.rem_euclid(360.0);
        }
        planes.sort_by(|a, b| a.0.total_cmp(&b.0));
        planes.dedup_by_key(|(angle, _)| *angle);

        // The first and the last plane come again a turn away, to close the circle.
        let (first, last) = (planes[0].clone(), planes[planes.len() - 1].clone());
        if first.0 > 0.0 {
            planes.insert(0, (last.0 - 360.0, last.1));
        }
        planes.push((first.0 + 360.0, first.1));
        let (horizontals, rows) = planes.into_iter().unzip();
        Self { verticals: self.verticals, horizontals, rows }
    }

    /// Converts a table of type A or B, whose two angles are both zero along the beam. `angles_of` gives its
    /// vertical and horizontal angles, in radians, for a ray whose Z is along the beam and whose Y is up.
    fn resampled(self, angles_of: impl Fn(DVec3) -> [f64; 2]) -> Self {
        let up_to = |degrees: u32| -> Vec<f64> {
            (0..=degrees * STEPS_PER_DEGREE)
                .map(|step| f64::from(step) / f64::from(STEPS_PER_DEGREE))
                .collect()
        };
        // Angles that start at zero hold for both sides.
        let locate =
            |angles: &[f64], angle: f64| bracket(angles, if angles[0] == 0.0 { angle.abs() } else { angle });
        let candelas = |vertical: f64, horizontal: f64| {
            let (sine, cosine) = vertical.to_radians().sin_cos();
            let (up, across) = horizontal.to_radians().sin_cos();
            // Horizontal angles start at the light's -X, and go on to its -Y.
            let [vertical, horizontal] = angles_of(DVec3::new(-sine * across, -sine * up, cosine));
            let (column, column_weight) = locate(&self.verticals, vertical.to_degrees())?;
            let in_row = |row: &[f64]| row[column].lerp(row[column + 1], column_weight);
            if let [only] = &self.rows[..] {
                return Some(in_row(only));
            }
            let (row, row_weight) = locate(&self.horizontals, horizontal.to_degrees())?;
            Some(in_row(&self.rows[row]).lerp(in_row(&self.rows[row + 1]), row_weight))
        };

        let verticals = up_to(180);
        let horizontals = up_to(360);
        let row_at = |&horizontal: &f64| {
            verticals.iter().map(|&vertical| candelas(vertical, horizontal).unwrap_or(0.0)).collect()
        };
        let rows = horizontals.iter().map(row_at).collect();
        Self { verticals, horizontals, rows }
    }

    /// Its greatest intensity.
    pub fn peak(&self) -> f64 {
        self.rows.iter().flatten().copied().fold(0.0, f64::max)
    }

    /// Its mean intensity over the sphere, or over the hemisphere if it covers no more. ShapingAPI's `ies:normalize`
    /// divides by this. Each patch of the table counts with the value and the sine at its centre.
    pub fn mean(&self) -> f64 {
        let mut flux = 0.0;
        for (rows, horizontals) in self.rows.windows(2).zip(self.horizontals.windows(2)) {
            let width = (horizontals[1].min(360.0) - horizontals[0].max(0.0)).to_radians();
            for (column, verticals) in self.verticals.windows(2).enumerate() {
                let corners: f64 = rows.iter().map(|row| row[column] + row[column + 1]).sum();
                let height = (verticals[1] - verticals[0]).to_radians();
                let sine = verticals[0].midpoint(verticals[1]).to_radians().sin().abs();
                flux += corners / 4.0 * width * height * sine;
            }
        }
        let span = self.verticals[self.verticals.len() - 1] - self.verticals[0];
        flux / if span > MOST_HEMISPHERE_DEGREES { 4.0 * PI } else { 2.0 * PI }
    }
}

/// The interval of at least two angles that holds an angle, and the weight of its upper end.
fn bracket(angles: &[f64], angle: f64) -> Option<(usize, f64)> {
    let lower = angles[..angles.len() - 1].partition_point(|&start| start <= angle).checked_sub(1)?;
    let weight = (angle - angles[lower]) / (angles[lower + 1] - angles[lower]);
    (weight <= 1.0).then_some((lower, weight))
}
