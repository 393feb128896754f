//! Triangle Splatting's export for game engines: an OFF file of solid triangles, each with one colour.
//!
//! The file has the word `OFF` or `COFF`, the counts of its vertices and faces, and then a line for each of those.

use crate::asset::{Asset, Splats};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::statements::{for_each_statement, numbers, words};
use crate::import::surface::gather;
use glam::{Vec2, Vec3};

/// The window of a solid triangle: an opacity of one, and a σ of zero.
const SOLID_WINDOW: Vec2 = Vec2::new(1.0, 0.0);

/// A face's alpha follows its count of corners, their three vertices and its colour.
const ALPHA_WORD: usize = 7;

/// What the header says that the file has.
#[derive(Clone, Copy)]
struct Counts {
    vertices: usize,
    faces: usize,
}

/// What an OFF's lines have said so far.
#[derive(Default)]
struct Parser {
    has_signature: bool,
    counts: Option<Counts>,
    vertices: Vec<Vec3>,
    /// Three positions for each splat.
    corners: Vec<Vec3>,
    /// One constant term for each splat.
    harmonics: Vec<Vec3>,
    has_clear_faces: bool,
}

/// The first `count` words as integers, or as many as there are.
fn leading_integers(line: &str, count: usize) -> Result<Vec<u32>, String> {
    let parse = |word: &str| word.parse().map_err(|_| format!("`{word}` is not a whole number"));
    words(line).take(count).map(parse).collect()
}

impl Parser {
    fn add_line(&mut self, first_word: &str, rest: &str) -> Result<(), String> {
        if !self.has_signature {
            ensure!(first_word.to_uppercase().ends_with("OFF"), "it does not start with OFF or COFF");
            self.has_signature = true;
            // The counts may be on the signature's own line.
            return self.set_counts(rest);
        }
        let line = format!("{first_word} {rest}");
        match self.counts {
            None => self.set_counts(&line),
            Some(counts) if self.vertices.len() < counts.vertices => self.add_vertex(&line),
            Some(_) => self.add_face(&line),
        }
    }

    fn set_counts(&mut self, line: &str) -> Result<(), String> {
        if let [vertices, faces] = leading_integers(line, 2)?[..] {
            self.counts = Some(Counts { vertices: vertices as usize, faces: faces as usize });
        }
        Ok(())
    }

    fn add_vertex(&mut self, line: &str) -> Result<(), String> {
        self.vertices.push(Vec3::from_array(numbers(line)?));
        Ok(())
    }

    /// Adds a face, which is its count of corners, their vertices and a colour.
    fn add_face(&mut self, line: &str) -> Result<(), String> {
        let [3, a, b, c] = leading_integers(line, 4)?[..] else {
            return Err("a splat needs three corners".into());
        };
        let [_, _, _, _, red, green, blue] =
            numbers(line).map_err(|cause| format!("a splat needs a colour, but {cause}"))?;
        self.corners.extend(gather(&self.vertices, &[a, b, c])?);

        // A colour is either integers up to 255, or fractions.
        let white = if line.contains('.') { 1.0 } else { 255.0 };
        let alpha = words(line).nth(ALPHA_WORD).and_then(|word| word.parse::<f32>().ok());
        self.has_clear_faces |= alpha.is_some_and(|alpha| alpha < white);
        self.harmonics.push(Splats::constant_harmonic(Vec3::new(red, green, blue) / white));
        Ok(())
    }
}

pub fn read(bytes: &[u8], ignored: &mut Ignored) -> Result<Asset, String> {
    let mut parser = Parser::default();
    for_each_statement(bytes, |first_word, rest| parser.add_line(first_word, rest))?;
    let found = parser.harmonics.len();
    let declared = parser.counts.map_or(0, |counts| counts.faces);
    ensure!(found == declared, "it has {found} faces, and its header says {declared}");
    if parser.has_clear_faces {
        ignored.leave_out("the alpha of its faces");
    }
    Ok(Splats::asset(parser.corners, vec![SOLID_WINDOW; found], parser.harmonics))
}
