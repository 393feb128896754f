//! Finds a stage's layers and textures as OpenUSD's default resolver does, but through the loader's path maps, and
//! counts them among a frame's inputs.

use crate::file_bytes::FileBytes;
use crate::files;
use crate::loader::Loader;
use crate::texture::udim::{self, TileNames};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::fmt;
use std::io::{Cursor, Read};
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use zip::ZipArchive;

/// The folders in which OpenUSD looks for a file that is not beside the layer that names it.
const SEARCH_PATH_VARIABLE: &str = "PXR_AR_DEFAULT_SEARCH_PATH";

/// What follows this in an asset path is for a file format's plug-in.
const FORMAT_ARGUMENTS: &str = ":SDF_FORMAT_ARGS:";

/// Where a file is. It may be in a package, and that in another, as `shot.usdz[oak.usdz[bark.png]]` is.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AssetPath {
    file: PathBuf,
    /// Its name in each package, from the outermost in.
    entries: Vec<String>,
}

impl AssetPath {
    pub fn of_file(path: &Path) -> Self {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        Self { file: absolute, entries: Vec::new() }
    }

    /// In lower case.
    pub fn extension(&self) -> String {
        files::extension(self.entries.last().map_or(&self.file, Path::new))
    }

    /// Its path on disk, unless it is in a package.
    pub fn on_disk(&self) -> Option<&Path> {
        self.entries.is_empty().then_some(&self.file)
    }

    /// The same without its folder, which differs from node to node.
    pub fn without_folder(&self) -> Self {
        Self { file: Path::new(self.file.file_name().unwrap_or_default()).into(), ..self.clone() }
    }

    fn with_entries<'a>(&self, entries: impl IntoIterator<Item = &'a str>) -> Self {
        let mut path = self.clone();
        let normalized = |entry| normalize(Path::new(entry)).to_string_lossy().replace('\\', "/");
        path.entries.extend(entries.into_iter().map(normalized));
        path
    }

    /// The innermost package that it is in, and its name there.
    fn split_entry(&self) -> Option<(Self, &str)> {
        let (entry, outer) = self.entries.split_last()?;
        Some((Self { file: self.file.clone(), entries: outer.to_vec() }, entry))
    }
}

impl fmt::Display for AssetPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}", self.file.display())?;
        self.entries.iter().try_for_each(|entry| write!(formatter, "[{entry}"))?;
        formatter.write_str(&"]".repeat(self.entries.len()))
    }
}

/// Removes `.` and `..` without looking at links, as OpenUSD does.
fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    normal
}

type Package = Rc<RefCell<ZipArchive<Cursor<FileBytes>>>>;

pub struct Resolver {
    pub loader: Loader,
    packages: RefCell<FxHashMap<AssetPath, Package>>,
    /// Whether each file that has been sought is there. A stage may name one a million times, over a network.
    sought: RefCell<FxHashMap<PathBuf, bool>>,
}

impl Resolver {
    pub fn new(loader: &Loader) -> Self {
        Self { loader: loader.clone(), packages: RefCell::default(), sought: RefCell::default() }
    }

    /// Where a path that is written in the layer `anchor` leads. If no file is there, it is where one was first sought.
    pub fn resolve(&self, written: &str, anchor: &AssetPath) -> AssetPath {
        let written = written.split(FORMAT_ARGUMENTS).next().unwrap_or_default().replace('\\', "/");
        let (outermost, entries) = match written.split_once('[') {
            Some((outermost, entries)) if entries.ends_with(']') => {
                (outermost, entries.trim_end_matches(']').split('[').collect())
            }
            _ => (&*written, Vec::new()),
        };
        let path = self.loader.folder(Path::new("")).resolve(outermost.as_ref());

        let beside_anchor = match anchor.split_entry() {
            Some((package, entry)) if path.is_relative() => {
                package.with_entries([&*Path::new(entry).with_file_name(&path).to_string_lossy()])
            }
            _ => AssetPath::of_file(&normalize(&anchor.file.with_file_name(&path))),
        };
        let found = if self.exists(&beside_anchor) { None } else { self.search(&path, anchor) };
        let found = found.unwrap_or(beside_anchor).with_entries(entries);
        let reference = format!("{}]{written}", anchor.entries.join("["));
        self.loader.record_reference(&anchor.file, reference, &found.file);
        found
    }

    /// Looks beside the file that the anchor is a link to. A path that starts with no dot is also sought at the top of
    /// the anchor's package, in the working folder and on the search path.
    fn search(&self, path: &Path, anchor: &AssetPath) -> Option<AssetPath> {
        let mut places = Vec::from_iter(
            anchor.file.canonicalize().map(|file| AssetPath::of_file(&file.with_file_name(path))),
        );
        if matches!(path.components().next(), Some(Component::Normal(_))) {
            if let Some((package, _)) = anchor.split_entry() {
                places.insert(0, package.with_entries([&*path.to_string_lossy()]));
            }
            places.push(AssetPath::of_file(path));
            let folders = std::env::var_os(SEARCH_PATH_VARIABLE).unwrap_or_default();
            places
                .extend(std::env::split_paths(&folders).map(|folder| AssetPath::of_file(&folder.join(path))));
        }
        places.into_iter().find(|place| self.exists(place))
    }

    /// Whether a file is there, or any tile of a UDIM set.
    pub fn exists(&self, path: &AssetPath) -> bool {
        match path.split_entry() {
            Some((_, entry)) if udim::is_set(entry) => !self.tiles_in_package(path).is_empty(),
            Some((package, entry)) => {
                self.package(&package).is_ok_and(|package| package.borrow().index_for_name(entry).is_some())
            }
            None => *self
                .sought
                .borrow_mut()
                .entry(path.file.clone())
                .or_insert_with(|| path.file.exists() || !udim::tiles_on_disk(&path.file).is_empty()),
        }
    }

    /// The tiles of a UDIM set that is in a package, by rising number.
    pub fn tiles_in_package(&self, set: &AssetPath) -> Vec<(u32, AssetPath)> {
        let Some((path, entry)) = set.split_entry() else { return Vec::new() };
        let Some((names, package)) = TileNames::parse(entry).zip(self.package(&path).ok()) else {
            return Vec::new();
        };
        let package = package.borrow();
        let tile_of = |name: &str| Some((names.tile_of(name)?, path.with_entries([name])));
        let mut tiles: Vec<(u32, AssetPath)> = package.file_names().filter_map(tile_of).collect();
        tiles.sort_by_key(|&(number, _)| number);
        tiles.dedup_by_key(|&mut (number, _)| number);
        tiles
    }

    /// Reads a file, and counts it among the inputs. An error is a phrase that follows the file's name.
    pub fn read(&self, path: &AssetPath) -> Result<Vec<u8>, String> {
        let bytes = self.read_uncounted(path)?;
        let whole_path = PathBuf::from(path.to_string());
        self.loader.record(&whole_path, &bytes);
        if !path.entries.is_empty() {
            self.loader.record_reference(&path.file, path.entries.join("["), &whole_path);
        }
        Ok(bytes)
    }

    /// The same for a layer, of which only a part may be needed.
    pub fn map(&self, path: &AssetPath) -> Result<FileBytes, String> {
        if path.entries.is_empty() {
            self.loader.map(&path.file)
        } else {
            self.read(path).map(FileBytes::Read)
        }
    }

    /// The path and the bytes of the first file in a package, which is its root layer. `bytes` are the package's.
    pub fn read_first_entry(
        &self,
        path: &AssetPath,
        bytes: FileBytes,
    ) -> Result<(AssetPath, Vec<u8>), String> {
        let package = self.add_package(path, bytes)?;
        let first = path.with_entries([package.borrow().name_for_index(0).ok_or("is an empty package")?]);
        let bytes = self.read_uncounted(&first)?;
        Ok((first, bytes))
    }

    fn read_uncounted(&self, path: &AssetPath) -> Result<Vec<u8>, String> {
        let Some((package, entry)) = path.split_entry() else { return files::read(&path.file) };
        let package = self.package(&package)?;
        let mut package = package.borrow_mut();
        let mut bytes = Vec::new();
        let mut entry = package.by_name(entry).map_err(unreadable)?;
        entry.read_to_end(&mut bytes).map_err(unreadable)?;
        Ok(bytes)
    }

    fn package(&self, path: &AssetPath) -> Result<Package, String> {
        if let Some(package) = self.packages.borrow().get(path) {
            return Ok(package.clone());
        }
        self.add_package(path, FileBytes::Read(self.read_uncounted(path)?))
    }

    fn add_package(&self, path: &AssetPath, bytes: FileBytes) -> Result<Package, String> {
        let package = Rc::new(RefCell::new(ZipArchive::new(Cursor::new(bytes)).map_err(unreadable)?));
        self.packages.borrow_mut().insert(path.clone(), package.clone());
        Ok(package)
    }
}

fn unreadable(cause: impl fmt::Display) -> String {
    format!("cannot be read: {cause}")
}
