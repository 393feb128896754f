//! Reads as much of the manual's Markdown as its tests need: blocks of code, links and headings.

use std::path::PathBuf;

/// A fenced block of code.
pub struct Block {
    pub language: String,
    pub code: String,
    /// The last line before it that is not blank.
    pub lead_in: String,
}

/// A page of the manual, with its code kept apart from the rest.
pub struct Page {
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    prose: Vec<String>,
}

impl Page {
    pub fn read(path: impl Into<PathBuf>) -> Self {
        let mut page = Self { path: path.into(), blocks: vec![], prose: vec![] };
        let text = std::fs::read_to_string(&page.path).unwrap();
        let mut lines = text.lines().filter(|line| !line.is_empty());
        let mut lead_in = "";
        while let Some(line) = lines.next() {
            if let Some(language) = line.strip_prefix("```") {
                let code_lines = lines.by_ref().take_while(|&line| line != "```");
                let code = code_lines.flat_map(|line| [line, "\n"]).collect();
                page.blocks.push(Block { language: language.into(), code, lead_in: lead_in.into() });
            } else {
                page.prose.push(line.into());
            }
            lead_in = line;
        }
        page
    }

    /// The README, and every page in `docs`.
    pub fn all() -> Vec<Self> {
        let files = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
        let pages = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
        pages.chain(["README.md".into()]).map(Self::read).collect()
    }

    /// The targets of its links and pictures, as they are written.
    pub fn links(&self) -> impl Iterator<Item = &str> {
        let from_each_target = self.prose.iter().flat_map(|line| line.split("](").skip(1));
        from_each_target.filter_map(|rest| Some(rest.split_once(')')?.0))
    }

    /// What a link may have after its `#`, by GitHub's rule for headings.
    pub fn anchors(&self) -> impl Iterator<Item = String> {
        let headings = self.prose.iter().filter_map(|line| line.strip_prefix('#')?.split_once(' '));
        headings.map(|(_, title)| {
            let kept = title.chars().filter(|&letter| letter.is_alphanumeric() || " -_".contains(letter));
            kept.collect::<String>().to_lowercase().replace(' ', "-")
        })
    }
}
