//! The manual's links lead somewhere, and its examples of shots have only keys and values that exist.

use crate::markdown::Page;
use crate::{Studio, printed};

/// Whether a relative link names a file that exists, and a heading that the file has.
fn resolves(page: &Page, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
    target.exists() && (anchor.is_empty() || Page::read(target).anchors().any(|known| known == anchor))
}

#[test]
fn every_relative_link_has_its_file_and_its_heading() {
    let pages = Page::all();
    let mut broken = vec![];
    for page in &pages {
        let relative = page.links().filter(|link| !link.contains("://"));
        broken.extend(relative.filter(|link| !resolves(page, link)).map(|link| (&page.path, link)));
    }
    assert!(broken.is_empty(), "{broken:#?}");

    let shots = Page::read("docs/shots.md");
    assert!(shots.links().any(|link| link == "cages.md#levels-of-detail"));
    assert!(!resolves(&shots, "cages.md#level-of-detail") && !resolves(&shots, "cage.md"));
}

/// Parses the keys of a shot, and reads none of the files that it names.
///
/// A shot's stage is the first file to be read once all its keys are parsed, so it is given one that is missing.
fn parse_keys(studio: &Studio, example: &str) -> Result<(), String> {
    let mut shot: toml::Table = example.parse().map_err(|cause| format!("{cause}"))?;
    let stage = shot.entry("stage").or_insert(toml::Table::new().into());
    stage.as_table_mut().unwrap().insert("file".into(), "absent.usda".into());
    studio.write("example.toml", shot.to_string());

    let complaint = printed(&studio.command("info example.toml").output().unwrap());
    if complaint.contains("absent.usda: cannot be read") { Ok(()) } else { Err(complaint) }
}

#[test]
fn every_example_of_a_shot_parses() {
    let studio = Studio::new();
    let mut count = 0;
    // The guide's examples are pieces of one shot, which its own test renders.
    for page in Page::all().iter().filter(|page| !page.path.ends_with("guide.md")) {
        let examples = page.blocks.iter().filter(|block| block.language == "toml");
        for example in examples.filter(|block| !block.code.starts_with("[dependencies]")) {
            if let Err(complaint) = parse_keys(&studio, &example.code) {
                panic!("{}:\n{}\n{complaint}", page.path.display(), example.code);
            }
            count += 1;
        }
    }
    assert!(count > 50, "only {count} examples were found");
    assert!(parse_keys(&studio, "[[scatter]]\nasset = 'oak'\ncuont = 3").is_err());
}
