//! Follows docs/guide.md in an empty folder, as a reader would, but with tiny pictures and few frames.
//!
//! The guide's `toml` blocks build its shot, its `sh` blocks are run, and each `text` block must be in what the last
//! command printed. Each of its pictures is then held against the one that has been made here.

use crate::markdown::Page;
use crate::{Studio, printed, python, relative_error};
use assert_cmd::cargo::cargo_bin;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Command, Stdio};

/// How a comment before a block starts, if that block is not to be run.
const NOT_RUN: &str = "<!-- The test does not run this";
/// The guide's ranges of frames, each of which is cut to two frames.
const FRAME_RANGES: [&str; 2] = ["--frames 1-12", "--frames 1-48"];
/// Pictures are compared by the mean colours of this many cells across and down.
const CELLS: (u32, u32) = (8, 4);
/// By that measure, a tiny picture is off by up to 4%, and the pictures of two steps differ by at least 11%.
const MOST_ERROR: f32 = 0.06;

/// The programs that stand on `PATH` in place of the reader's, as shell scripts.
const STAND_INS: [(&str, &str); 4] = [
    // The real command, with less to do.
    (
        "tetrace",
        r#"case "$1 $2" in
            "render valley.toml" | "submit valley.toml") set -- "$@" --size 96x54 --spp 2 --device cpu ;;
            "view valley.toml") set -- "$@" --size 96x54 --no-browser ;;
            "validate valley.toml") set -- "$@" --set 'render.size=[96, 54]' --rays 1e4 --frames 1 ;;
        esac
        exec "$REAL_TETRACE" "$@""#,
    ),
    // Blender as a Python module.
    ("blender", r#"[ "$1 $2" = "--background --python" ] && exec "$REAL_PYTHON" "$3""#),
    // A farm that runs each job at once. `submit` has tests with a real Slurm.
    (
        "sbatch",
        r#"last_task=0
        for word; do
            case $word in --array=0-*) last_task=${word#*0-} ;; esac
        done
        for task in $(seq 0 "$last_task"); do
            SLURM_ARRAY_TASK_ID=$task sh "$word" >&2 || exit
        done
        echo 1"#,
    ),
    ("squeue", "true"),
];

/// Someone who follows the guide.
struct Reader {
    studio: Studio,
    /// The folder of the stand-ins.
    programs: tempfile::TempDir,
    /// The Python that has Blender, and `oiiotool` beside it.
    python: String,
    shot: String,
    /// What the last block of commands printed.
    screen: String,
}

impl Reader {
    fn new() -> Self {
        let studio = Studio { folder: tempfile::tempdir().unwrap() };
        studio.write("guide_assets.py", std::fs::read("docs/guide_assets.py").unwrap());

        // A shell writes the scripts, since another test's child could inherit a file that this process had open,
        // and so keep it from running.
        let programs = tempfile::tempdir().unwrap();
        for (name, script) in STAND_INS {
            let mut shell = Command::new("sh");
            shell.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0" && chmod +x "$0""#, name, script]);
            assert!(shell.current_dir(&programs).status().unwrap().success());
        }

        let found = python().args(["-c", "import sys; print(sys.executable)"]).output().unwrap();
        let python = String::from_utf8(found.stdout).unwrap().trim().into();
        Self { studio, programs, python, shot: String::new(), screen: String::new() }
    }

    /// A block that starts with a table which the shot has already replaces that table. Any other goes at the end.
    fn edit_shot(&mut self, block: &str) {
        let header = block.lines().next().unwrap();
        let is_single_table = header.starts_with('[') && !header.starts_with("[[");
        match self.shot.find(header).filter(|_| is_single_table) {
            Some(start) => {
                let length = self.shot[start..].find("\n[").map_or(self.shot.len() - start, |end| end + 1);
                self.shot.replace_range(start..start + length, block);
            }
            None => self.shot += block,
        }
        self.studio.write("valley.toml", &self.shot);
    }

    fn shell(&self, commands: &str) -> Command {
        let tools = Path::new(&self.python).parent().unwrap();
        let system = std::env::var("PATH").unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-ec", commands]).current_dir(&self.studio.folder);
        shell.env("PATH", format!("{}:{}:{system}", self.programs.path().display(), tools.display()));
        shell.env("REAL_TETRACE", cargo_bin!("tetrace")).env("REAL_PYTHON", &self.python);
        shell.env("TETRACE_CACHE", self.studio.path("cache")).env("CUDA_VISIBLE_DEVICES", "");
        shell.env_remove("OCIO");
        shell
    }

    fn run(&mut self, block: &str) {
        let commands =
            FRAME_RANGES.iter().fold(block.to_owned(), |text, range| text.replace(range, "--frames 1-2"));
        let output = self.shell(&commands).output().unwrap();
        self.screen = printed(&output);
        assert!(output.status.success(), "{commands}{}", self.screen);
    }

    /// Starts the view, asks for its page at the address that it prints, and ends it.
    fn open_view(&self, command: &str) {
        let mut view = self.shell(&format!("exec {command}")).stdout(Stdio::piped()).spawn().unwrap();
        let status = first_line(view.stdout.take().unwrap()).and_then(|address| status_of_page(&address));
        view.kill().unwrap();
        view.wait().unwrap();
        assert_eq!(status.as_deref(), Some("HTTP/1.1 200 OK"));
    }

    /// Checks that the screen has these lines in order. Any number will do for another, and `…` stands for any text.
    fn sees(&self, block: &str) {
        let without_numbers =
            |text: &str| text.replace(|c: char| c.is_ascii_digit() || ",.-".contains(c), "");
        let screen = without_numbers(&self.screen);
        let mut rest = screen.as_str();
        for words in without_numbers(block).split(['\n', '…']).map(str::trim) {
            let found = rest.split_once(words);
            rest = found.unwrap_or_else(|| panic!("`{words}` of\n{block}is not in\n{}", self.screen)).1;
        }
    }
}

fn first_line(stream: impl Read) -> Option<String> {
    BufReader::new(stream).lines().next()?.ok()
}

/// The status line with which a server on this machine answers for a page.
fn status_of_page(address: &str) -> Option<String> {
    let (port, path) = address.strip_prefix("http://127.0.0.1:")?.split_once('/')?;
    let mut server = TcpStream::connect(format!("127.0.0.1:{port}")).ok()?;
    write!(server, "GET /{path} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\n\r\n").ok()?;
    first_line(server)
}

/// The mean colours of a picture's cells.
fn cell_colours(path: &Path) -> Vec<f32> {
    let picture = image::open(path).unwrap_or_else(|cause| panic!("{}: {cause}", path.display()));
    let cells = image::imageops::thumbnail(&picture.into_rgb8(), CELLS.0, CELLS.1);
    cells.into_raw().into_iter().map(f32::from).collect()
}

#[test]
#[ignore = "needs Blender's bpy, OpenImageIO and Open Image Denoise"]
fn the_guides_commands_give_its_text_and_its_pictures() {
    let guide = Page::read("docs/guide.md");
    let mut reader = Reader::new();
    for block in guide.blocks.iter().filter(|block| !block.lead_in.starts_with(NOT_RUN)) {
        match block.language.as_str() {
            "toml" => reader.edit_shot(&block.code),
            "sh" if block.code.starts_with("tetrace view") => reader.open_view(&block.code),
            "sh" => reader.run(&block.code),
            "text" => reader.sees(&block.code),
            other => panic!("the guide has a block of `{other}`, which nothing checks"),
        }
    }
    let studio = &reader.studio;

    let pictures = Vec::from_iter(guide.links().filter_map(|link| link.strip_prefix("images/guide/")));
    assert!(pictures.len() >= 7);
    for picture in pictures {
        let published = cell_colours(&Path::new("docs/images/guide").join(picture));
        let made = cell_colours(&studio.path(picture).with_extension("png"));
        let error = relative_error(&made, &published);
        println!("{picture}: {error}");
        assert!(error < MOST_ERROR, "{picture} is no longer what the guide's command makes: {error}");
    }

    // The leaves are cutouts, and the wind's preview is an animation.
    assert!(String::from_utf8_lossy(&studio.read("oak.glb")).contains(r#""alphaMode":"MASK""#));
    assert!(studio.read("previews/wind.review.png").windows(4).any(|tag| tag == b"acTL"));

    // Before a still camera, only the wind can change the depth of the treetops in the upper half of the picture.
    let [first, second] = [1, 2].map(|frame| studio.pixels(&format!("frames/valley.{frame:04}.exr")));
    let upper_half = ..first["Z"].len() / 2;
    assert!(first["Z"][upper_half] != second["Z"][upper_half]);

    // The farm has rendered every frame, with the channels that the guide names, and the grade has reached the last.
    for channel in ["raw.R", "light_sky.R", "CryptoObject00.r", "CryptoAsset00.r", "CryptoMaterial00.r"] {
        assert!(second.contains_key(channel), "{channel}");
    }
    let warmer = second["R"].iter().zip(&second["light_sun.R"]).map(|(beauty, sun)| beauty + 0.5 * sun);
    let graded = &studio.pixels("frames/graded.0002.exr")["R"];
    assert!(relative_error(graded, &Vec::from_iter(warmer)) < 0.002);
    assert!(relative_error(graded, &second["R"]) > 0.1);
}
