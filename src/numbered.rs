//! File names with a token for a frame's number: `####`, `%04d`, `$F4` or `<F4>`.

use crate::error::ensure;
use crate::files;
use std::path::{Path, PathBuf};

#[derive(Clone)]
pub struct Numbered {
    folder: PathBuf,
    /// The file name before its last token, that token's digits, and the rest.
    before: String,
    digits: usize,
    after: String,
}

/// The length of a token at the very start, and the digits that it asks for.
fn token(text: &str) -> Option<(usize, usize)> {
    if text.starts_with('#') {
        let run = text.len() - text.trim_start_matches('#').len();
        return Some((run, run));
    }
    let (opening, closing) =
        [("%", "d"), ("$F", ""), ("<F", ">")].into_iter().find(|form| text.starts_with(form.0))?;
    let rest = text[opening.len()..].trim_start_matches(|letter: char| letter.is_ascii_digit());
    let digits = &text[opening.len()..text.len() - rest.len()];
    // Neither `a%20door` nor `$FOG` holds one.
    let is_word = match opening {
        "%" => !digits.is_empty() && !digits.starts_with('0'),
        _ => digits.is_empty() && rest.starts_with(char::is_alphabetic),
    };
    let length = opening.len() + digits.len() + closing.len();
    (rest.starts_with(closing) && digits.len() <= 2 && !is_word)
        .then(|| (length, digits.parse().unwrap_or(1)))
}

impl Numbered {
    /// `None` if the file's own name has no token.
    pub fn parse(pattern: &Path) -> Option<Self> {
        let (name, mut last, mut next) = (pattern.file_name()?.to_str()?, None, 0);
        for (start, _) in name.char_indices() {
            if let Some((length, digits)) = token(&name[start..]).filter(|_| start >= next) {
                (last, next) = (Some((start, digits)), start + length);
            }
        }
        let (start, digits) = last?;
        Some(Self {
            folder: pattern.with_file_name(""),
            before: name[..start].into(),
            digits,
            after: name[next..].into(),
        })
    }

    /// For input, where a file that has the very name is only itself.
    pub fn of_input(pattern: &Path) -> Option<Self> {
        Self::parse(pattern).filter(|_| !pattern.exists())
    }

    pub fn of(&self, frame: i32) -> PathBuf {
        self.folder.join(format!("{}{frame:0digits$}{}", self.before, self.after, digits = self.digits))
    }

    /// The frames on disk, in order. They must be evenly spaced.
    pub fn frames(&self) -> Result<Vec<i32>, String> {
        let sample = self.of(1);
        let cannot = |cause: std::io::Error| format!("its folder cannot be read: {cause}");
        let mut frames = Vec::new();
        for entry in std::fs::read_dir(files::folder_of(&sample)).map_err(cannot)? {
            let name = entry.map_err(cannot)?.file_name();
            let number =
                || name.to_str()?.strip_prefix(&self.before)?.strip_suffix(&self.after)?.parse().ok();
            frames.extend(number().filter(|&frame: &i32| self.of(frame).file_name() == Some(&name)));
        }
        ensure!(!frames.is_empty(), "no file matches it, as {} would", sample.display());
        frames.sort_unstable();
        let step = least_step(&frames);
        if let Some(pair) = frames.windows(2).find(|pair| pair[0].abs_diff(pair[1]) != step) {
            let frame = pair[0].saturating_add_unsigned(step);
            return Err(format!("frame {frame} is missing: there is no {}", self.of(frame).display()));
        }
        Ok(frames)
    }
}

pub fn least_step(frames: &[i32]) -> u32 {
    frames.windows(2).map(|pair| pair[0].abs_diff(pair[1])).min().unwrap_or(1)
}

/// A file's name with no extension, and no place for a frame's number.
pub fn stem(path: &Path) -> String {
    let Some(numbered) = Numbered::of_input(path) else {
        return path.file_stem().unwrap_or_default().to_string_lossy().into();
    };
    let stem = numbered.before.trim_end_matches(['.', '_', '-', ' ']);
    if stem.is_empty() { "sequence" } else { stem }.into()
}
