//! A MaterialX document's elements, with those of the files that it includes.

use crate::error::ensure;
use crate::files;
use crate::import::usd_core::{AssetPath, Resolver};
use indexmap::IndexMap;

/// The most elements in a document, and how deeply they, or its includes, may nest.
const MAX_ELEMENTS: u32 = 1 << 20;
const MAX_NESTING: usize = 32;

/// The first version that has materials as nodes.
const OLDEST_VERSION: (u32, u32) = (1, 38);

/// What `xi:include` is renamed to, since MaterialX does not always declare that namespace.
const INCLUDE: &str = "xi_include";

/// The attributes that an element takes from the nearest one around it that has them.
const INHERITED: [&str; 2] = ["colorspace", "fileprefix"];

/// An element, such as a node, an input or a graph.
#[derive(Default)]
pub struct Element {
    /// Its tag.
    pub category: String,
    attributes: Vec<(String, String)>,
    /// Those that have a name, by that. Of two with the same one, the first counts.
    pub children: IndexMap<String, Element>,
    /// The folder of its file, from that of the document's own. It is empty, or ends in a slash.
    pub folder: String,
}

impl Element {
    /// An attribute's text, unless it is absent or empty.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.attributes
            .iter()
            .find(|(name, _)| name == key)
            .map(|(_, text)| text.as_str())
            .filter(|text| !text.is_empty())
    }

    pub fn name(&self) -> &str {
        self.get("name").unwrap_or_default()
    }

    pub fn type_name(&self) -> &str {
        self.get("type").unwrap_or_default()
    }

    pub fn children_of<'a>(&'a self, category: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.values().filter(move |child| child.category == category)
    }
}

/// MaterialX writes `<` as it is within an attribute, as in `skin.<UDIM>.tx`, which XML does not allow.
fn as_strict_xml(text: &str) -> String {
    let mut strict = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, tag)) = rest.split_once('<') {
        strict.extend([before, "<"]);
        // A comment's quotes mean nothing.
        let comment_length = tag.starts_with("!--").then(|| tag.find("-->").unwrap_or(tag.len()));
        let (comment, tag) = tag.split_at(comment_length.unwrap_or(0));
        strict.push_str(comment);
        let mut letters = tag.chars();
        let mut quote = None;
        for letter in letters.by_ref() {
            match (letter, quote) {
                ('<', Some(_)) => strict.push_str("&lt;"),
                _ => strict.push(letter),
            }
            match (letter, quote) {
                ('>', None) => break,
                ('"' | '\'', None) => quote = Some(letter),
                _ if quote == Some(letter) => quote = None,
                _ => {}
            }
        }
        rest = letters.as_str();
    }
    strict.push_str(rest);
    strict.replace("xi:include", INCLUDE)
}

/// Reads a document's files.
struct Reader<'a> {
    resolver: &'a Resolver,
    /// The files that have been read. Each counts once, however often it is included.
    files: Vec<AssetPath>,
    elements: u32,
}

impl Reader<'_> {
    fn read_file(
        &mut self,
        bytes: &[u8],
        path: &AssetPath,
        folder: &str,
        depth: usize,
    ) -> Result<Element, String> {
        self.files.push(path.clone());
        let text = as_strict_xml(&files::text(bytes));
        let options = roxmltree::ParsingOptions { nodes_limit: 4 * MAX_ELEMENTS, ..Default::default() };
        let xml = roxmltree::Document::parse_with_options(&text, options)
            .map_err(|cause| format!("it is not whole XML of at most {MAX_ELEMENTS} elements: {cause}"))?;
        let root = xml.root_element();
        ensure!(root.has_tag_name("materialx"), "it is XML, but not MaterialX");
        check_version(root.attribute("version"))?;

        let mut document = self.element(root, folder, depth)?;
        for include in root.children().filter(|child| child.has_tag_name(INCLUDE)) {
            let written = include.attribute("href").ok_or("it has an include with no `href`")?;
            let included = self
                .include(written, path, folder, depth)
                .map_err(|cause| format!("its include `{written}`: {cause}"))?;
            for (name, element) in included.children {
                document.children.entry(name).or_insert(element);
            }
        }
        Ok(document)
    }

    fn include(
        &mut self,
        written: &str,
        from: &AssetPath,
        folder: &str,
        depth: usize,
    ) -> Result<Element, String> {
        let path = self.resolver.resolve(written, from);
        if self.files.contains(&path) {
            return Ok(Element::default());
        }
        let own_folder = &written[..written.rfind('/').map_or(0, |slash| slash + 1)];
        let outer_folder = if written.starts_with('/') { "" } else { folder };
        self.read_file(&self.resolver.read(&path)?, &path, &format!("{outer_folder}{own_folder}"), depth + 1)
    }

    fn element(&mut self, node: roxmltree::Node, folder: &str, depth: usize) -> Result<Element, String> {
        self.elements += 1;
        ensure!(self.elements <= MAX_ELEMENTS, "it has over {MAX_ELEMENTS} elements");
        ensure!(depth < MAX_NESTING, "it nests over {MAX_NESTING} levels deep");
        let own = node.attributes().map(|attribute| (attribute.name(), attribute.value()));
        let inherited = INHERITED
            .iter()
            .filter_map(|&key| Some((key, node.ancestors().find_map(|outer| outer.attribute(key))?)));
        let mut element = Element {
            category: node.tag_name().name().into(),
            attributes: own.chain(inherited).map(|(key, text)| (key.into(), text.into())).collect(),
            children: IndexMap::new(),
            folder: folder.into(),
        };
        for child in node.children().filter(|child| child.has_attribute("name")) {
            let child = self.element(child, folder, depth + 1)?;
            element.children.entry(child.name().into()).or_insert(child);
        }
        Ok(element)
    }
}

fn check_version(version: Option<&str>) -> Result<(), String> {
    let mut numbers = version.unwrap_or_default().split('.').map_while(|number| number.parse::<u32>().ok());
    let is_too_old = numbers.next().zip(numbers.next()).is_some_and(|version| version < OLDEST_VERSION);
    ensure!(
        !is_too_old,
        "it is of version {}; save it again with MaterialX 1.38 or later",
        version.unwrap_or_default()
    );
    Ok(())
}

/// The document whose own file has these bytes.
pub fn read(bytes: &[u8], path: &AssetPath, resolver: &Resolver) -> Result<Element, String> {
    Reader { resolver, files: Vec::new(), elements: 0 }.read_file(bytes, path, "", 0)
}
