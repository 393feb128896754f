//! File names with a token for a frame's number: `####`, `%04d`, `$F4` or `<F4>`.

use crate::error::ensure;
use crate::files;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

/// What opens and what closes each kind of token that gives its padding in digits.
const TOKEN_DELIMITERS: [(&str, &str); 3] = [("%", "d"), ("$F", ""), ("<F", ">")];

/// What may stand between a sequence's name and a frame's number.
const SEPARATORS: [char; 4] = ['.', '_', '-', ' '];

/// The most digits in which a token may give its padding.
const MAX_PADDING_DIGITS: usize = 2;

/// The sorted names in each folder that one job has looked in, so that many sequences there cost one listing.
#[derive(Clone, Default)]
pub struct Listings(Arc<Mutex<HashMap<PathBuf, Arc<[String]>>>>);

impl Listings {
    fn of(&self, folder: &Path) -> std::io::Result<Arc<[String]>> {
        let mut listings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(names) = listings.get(folder) {
            return Ok(names.clone());
        }
        let mut names = Vec::new();
        for entry in std::fs::read_dir(folder)? {
            names.extend(entry?.file_name().into_string());
        }
        names.sort_unstable();
        Ok(listings.entry(folder.into()).or_insert(names.into()).clone())
    }
}

/// The name of a sequence of files, one for each frame.
#[derive(Clone)]
pub struct Numbered {
    folder: PathBuf,
    /// The file name before its last token.
    prefix: String,
    /// The width to which a frame's number is padded with zeros.
    padding: usize,
    /// The file name after its last token.
    suffix: String,
}

/// The place for a frame's number in a file name.
struct Token {
    /// Its own length, in bytes.
    length: usize,
    padding: usize,
}

impl Token {
    /// The token at the very start of `text`, if there is one.
    fn at_start_of(text: &str) -> Option<Self> {
        if text.starts_with('#') {
            let hashes = text.len() - text.trim_start_matches('#').len();
            return Some(Self { length: hashes, padding: hashes });
        }
        let (opening, closing) =
            TOKEN_DELIMITERS.into_iter().find(|(opening, _)| text.starts_with(opening))?;
        let after_opening = &text[opening.len()..];
        let digit_count = after_opening.bytes().take_while(u8::is_ascii_digit).count();
        let (digits, after_digits) = after_opening.split_at(digit_count);

        // Neither `a%20door` nor `$FOG` holds a token.
        let is_ordinary_text = match opening {
            "%" => !digits.is_empty() && !digits.starts_with('0'),
            _ => digits.is_empty() && after_digits.starts_with(char::is_alphabetic),
        };
        if is_ordinary_text || digit_count > MAX_PADDING_DIGITS || !after_digits.starts_with(closing) {
            return None;
        }
        let length = opening.len() + digit_count + closing.len();
        Some(Self { length, padding: digits.parse().unwrap_or(1) })
    }
}

impl Numbered {
    /// Splits a path at the last token in its file name. The result is `None` if that name has no token, whatever
    /// its folders have.
    pub fn parse(pattern: &Path) -> Option<Self> {
        let name = pattern.file_name()?.to_str()?;
        let mut last_token = None;
        let mut end_of_last_token = 0;
        for (start, _) in name.char_indices() {
            if start >= end_of_last_token
                && let Some(token) = Token::at_start_of(&name[start..])
            {
                end_of_last_token = start + token.length;
                last_token = Some((start, token));
            }
        }
        let (start, token) = last_token?;
        Some(Self {
            folder: pattern.with_file_name(""),
            prefix: name[..start].into(),
            padding: token.padding,
            suffix: name[end_of_last_token..].into(),
        })
    }

    /// Parses the name of an input. If a file has that very name, it is that one file and not a sequence.
    pub fn of_input(pattern: &Path) -> Option<Self> {
        Self::parse(pattern).filter(|_| !pattern.exists())
    }

    /// The path of a frame's file.
    pub fn of(&self, frame: i32) -> PathBuf {
        let Self { folder, prefix, padding, suffix } = self;
        folder.join(format!("{prefix}{frame:0padding$}{suffix}"))
    }

    /// The name of another sequence beside it, which has this word before the frame's number.
    pub fn pattern_with(&self, word: &str) -> PathBuf {
        let Self { folder, prefix, padding, suffix } = self;
        let stem = prefix.trim_end_matches(SEPARATORS);
        let dot = if stem.is_empty() { "" } else { "." };
        folder.join(format!("{stem}{dot}{word}.{}{suffix}", "#".repeat(*padding.max(&1))))
    }

    /// The frame whose file has exactly this name, padding and all.
    fn frame_named(&self, file_name: &str) -> Option<i32> {
        let number = file_name.strip_prefix(&self.prefix)?.strip_suffix(&self.suffix)?;
        let frame = number.parse().ok()?;
        (self.of(frame).file_name() == Some(file_name.as_ref())).then_some(frame)
    }

    /// The frames that are on disk, in order. There must be some, and they must be evenly spaced.
    pub fn frames(&self, listings: &Listings) -> Result<Vec<i32>, String> {
        let example = self.of(1);
        let unreadable = |cause: std::io::Error| format!("its folder cannot be read: {cause}");
        let names = listings.of(files::folder_of(&example)).map_err(unreadable)?;
        let from_prefix = &names[names.partition_point(|name| *name < self.prefix)..];
        let with_prefix = from_prefix.iter().take_while(|name| name.starts_with(&self.prefix));
        let mut frames: Vec<i32> = with_prefix.filter_map(|name| self.frame_named(name)).collect();
        ensure!(!frames.is_empty(), "no file matches it, as {} would", example.display());
        frames.sort_unstable();

        let step = least_step(&frames);
        if let Some(gap) = frames.windows(2).find(|pair| pair[0].abs_diff(pair[1]) != step) {
            let missing = gap[0].saturating_add_unsigned(step);
            return Err(format!("frame {missing} is missing: there is no {}", self.of(missing).display()));
        }
        Ok(frames)
    }
}

/// The least difference between one frame and the next, which is one for a single frame.
pub fn least_step(frames: &[i32]) -> u32 {
    frames.windows(2).map(|pair| pair[0].abs_diff(pair[1])).min().unwrap_or(1)
}

/// A file's name without its extension. For a sequence, it is what comes before the frame's number.
pub fn stem(path: &Path) -> String {
    let Some(numbered) = Numbered::of_input(path) else {
        return path.file_stem().unwrap_or_default().to_string_lossy().into();
    };
    match numbered.prefix.trim_end_matches(SEPARATORS) {
        "" => "sequence".into(),
        stem => stem.into(),
    }
}
