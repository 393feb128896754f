//! Output names, in which a run of `#` stands for the frame's number.

use crate::error::{Error, Result};
use crate::files;
use std::path::{Path, PathBuf};

pub struct FrameNames {
    folder: PathBuf,
    /// The file name before its last run of `#`, that run's length, and the rest.
    before: String,
    digits: usize,
    after: String,
}

impl FrameNames {
    pub fn new(pattern: &Path, frames: usize) -> Result<Self> {
        let refuse = |cause: &str| Error::Usage(format!("the output name {} {cause}", pattern.display()));
        if !matches!(files::extension(pattern).as_str(), "exr" | "png") {
            return Err(refuse("must end in .exr or .png"));
        }
        let name =
            pattern.file_name().and_then(|name| name.to_str()).ok_or_else(|| refuse("is not Unicode"))?;
        let (head, after) = name.split_at(name.rfind('#').map_or(0, |last| last + 1));
        let before = head.trim_end_matches('#');
        if head.is_empty() && frames > 1 {
            return Err(refuse(&format!(
                "needs #### for the frame number, or all {frames} frames would be one file"
            )));
        }
        Ok(Self {
            folder: pattern.with_file_name(""),
            before: before.into(),
            digits: head.len() - before.len(),
            after: after.into(),
        })
    }

    pub fn of(&self, frame: i32) -> PathBuf {
        let number =
            if self.digits == 0 { String::new() } else { format!("{frame:0digits$}", digits = self.digits) };
        self.folder.join(format!("{}{number}{}", self.before, self.after))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_run_in_the_file_name_is_the_frame() {
        let name = |pattern: &str, frame| FrameNames::new(Path::new(pattern), 1).unwrap().of(frame);
        assert_eq!(name("a#/take#2.####.exr", 7), Path::new("a#/take#2.0007.exr"));
        assert_eq!(name("#.EXR", 1001), Path::new("1001.EXR"));
        assert_eq!(name("a.####.png", -3), Path::new("a.-003.png"));
        assert_eq!(name("a#/still.exr", 7), Path::new("a#/still.exr"));
    }
}
