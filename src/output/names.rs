//! Output names, in which a run of `#` stands for the frame's number.

use crate::error::{Error, Result};
use crate::files;
use crate::numbered::Numbered;
use std::path::{Path, PathBuf};

pub enum FrameNames {
    Single(PathBuf),
    Numbered(Numbered),
}

impl FrameNames {
    pub fn new(pattern: &Path, frames: usize) -> Result<Self> {
        let refuse = |cause: &str| Error::Usage(format!("the output name {} {cause}", pattern.display()));
        if !matches!(files::extension(pattern).as_str(), "exr" | "png") {
            return Err(refuse("must end in .exr or .png"));
        }
        pattern.file_name().and_then(|name| name.to_str()).ok_or_else(|| refuse("is not Unicode"))?;
        match Numbered::parse(pattern) {
            Some(numbered) => Ok(Self::Numbered(numbered)),
            None if frames <= 1 => Ok(Self::Single(pattern.into())),
            None => Err(refuse(&format!(
                "needs #### for the frame number, or all {frames} frames would be one file"
            ))),
        }
    }

    pub fn are_previews(&self) -> bool {
        files::extension(&self.of(0)) == "png"
    }

    pub fn of(&self, frame: i32) -> PathBuf {
        match self {
            Self::Single(path) => path.clone(),
            Self::Numbered(numbered) => numbered.of(frame),
        }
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
