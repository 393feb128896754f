//! Output names, in which a token stands for the frame's number.

use crate::error::{Error, Result};
use crate::files;
use crate::numbered::Numbered;
use std::path::{Path, PathBuf};

pub fn is_preview(path: &Path) -> bool {
    files::extension(path) == "png"
}

/// The file name of each frame of a sequence.
#[derive(Clone)]
pub enum FrameNames {
    /// The one name of a lone frame.
    Single(PathBuf),
    Numbered(Numbered),
}

impl FrameNames {
    /// The names of this many rendered frames.
    pub fn new(pattern: &Path, frames: usize) -> Result<Self> {
        Self::of_kinds(pattern, frames, &["exr", "png"])
    }

    /// The names of this many files, which must have one of the extensions.
    pub fn of_kinds(pattern: &Path, frames: usize, extensions: &[&str]) -> Result<Self> {
        let refuse = |cause: &str| Error::Usage(format!("the output name {} {cause}", pattern.display()));
        if !extensions.contains(&files::extension(pattern).as_str()) {
            return Err(refuse(&format!("must end in .{}", extensions.join(" or ."))));
        }
        pattern.file_name().and_then(|name| name.to_str()).ok_or_else(|| refuse("is not Unicode"))?;
        match Numbered::parse(pattern) {
            Some(numbered) => Ok(Self::Numbered(numbered)),
            None if frames <= 1 => Ok(Self::Single(pattern.into())),
            None => Err(refuse(&format!(
                "needs ####, %04d, $F4 or <F4> for the frame number, or all {frames} frames would be one file"
            ))),
        }
    }

    /// The name of a frame's checkpoint, which lies beside it.
    pub fn checkpoint(&self, frame: i32) -> PathBuf {
        let mut name = self.of(frame).into_os_string();
        name.push(".checkpoint");
        name.into()
    }

    pub fn snapshot(&self, frame: i32) -> PathBuf {
        let path = self.of(frame);
        path.with_extension(format!("snapshot.{}", files::extension(&path)))
    }

    pub fn are_previews(&self) -> bool {
        is_preview(&self.of(0))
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
        for token in ["%04d", "$F4", "<F4>"] {
            assert_eq!(name(&format!("é#2.{token}_v1.exr"), 7), Path::new("é#2.0007_v1.exr"));
        }
        for token in ["%d", "$F", "<F>"] {
            assert_eq!(name(&format!("a.{token}.exr"), -12), Path::new("a.-12.exr"));
        }
        for plain in ["a%20door.exr", "$FOG.exr", "<F4.exr", "50%.exr", "%09999999999d.exr"] {
            assert_eq!(name(plain, 7), Path::new(plain));
        }
    }
}
