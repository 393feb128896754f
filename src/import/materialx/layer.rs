//! Makes prims of a document's materials and graphs. Each has its own copy of all the nodes that feed it, so a
//! reference may name it alone.

use super::document::Element;
use super::{MATERIALS, values};
use crate::error::ensure;
use crate::import::usd::surface_inputs;
use crate::import::usd_core::sdf::{Layer, Lazy, ListOp, PrimSpec, PropertySpec, Specifier, Value};
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

const GRAPHS: &str = "/MaterialX/NodeGraphs";

/// The child of a material that holds the nodes which are in no graph.
const LOOSE_NODES: &str = "NodeGraphs";

/// The most prims that one material may come to, and that a whole layer may.
const MAX_MATERIAL_PRIMS: usize = 1 << 14;
const MAX_PRIMS: usize = 1 << 20;
/// How deeply graphs, and nodes that a graph defines, may nest.
const MAX_NESTING: usize = 32;

/// A material's inputs for shaders, with the outputs that they become.
const TERMINALS: [(&str, &str); 4] = [
    ("surfaceshader", "surface"),
    ("backsurfaceshader", "backSurface"),
    ("displacementshader", "displacement"),
    ("volumeshader", "volume"),
];

/// The nodes whose definitions are named after the type of an input, and not after that of their output.
const NAMED_BY_INPUT: [&str; 9] = [
    "determinant",
    "magnitude",
    "distance",
    "dotproduct",
    "extract",
    "separate2",
    "separate3",
    "separate4",
    "randomfloat",
];

/// The children of a graph that are no nodes.
const NOT_NODES: [&str; 4] = ["input", "output", "token", "backdrop"];

/// The geometry that an input may read by default: its name, its node and that node's space.
const DEFAULT_GEOMETRY: [(&str, &str, &str); 9] = [
    ("UV0", "ND_texcoord_vector2", ""),
    ("Pobject", "ND_position_vector3", "object"),
    ("Nobject", "ND_normal_vector3", "object"),
    ("Tobject", "ND_tangent_vector3", "object"),
    ("Bobject", "ND_bitangent_vector3", "object"),
    ("Pworld", "ND_position_vector3", "world"),
    ("Nworld", "ND_normal_vector3", "world"),
    ("Tworld", "ND_tangent_vector3", "world"),
    ("Bworld", "ND_bitangent_vector3", "world"),
];

/// A name with `_` for whatever USD does not allow in one.
fn identifier(name: &str) -> String {
    name.replace(|letter: char| !letter.is_alphanumeric(), "_")
}

fn typed_prim(type_name: &str) -> PrimSpec {
    let mut prim = PrimSpec { specifier: Specifier::Def, ..PrimSpec::default() };
    if !type_name.is_empty() {
        prim.fields.set("typeName", Value::from_text(type_name));
    }
    prim
}

fn set_attribute(prim: &mut PrimSpec, name: &str, attribute: PropertySpec) {
    prim.properties.insert(name.into(), Rc::new(attribute));
}

fn set_text(prim: &mut PrimSpec, name: &str, text: &str) {
    set_attribute(
        prim,
        name,
        PropertySpec { default: Some(Lazy::Ready(Value::from_text(text))), ..PropertySpec::default() },
    );
}

fn add_child(parent: &mut PrimSpec, name: &str, child: PrimSpec) {
    parent.children.insert(identifier(name).into(), Rc::new(child));
}

fn shader_prim(id: &str) -> PrimSpec {
    let mut prim = typed_prim("Shader");
    set_text(&mut prim, "info:id", id);
    prim
}

fn connected(mut attribute: PropertySpec, source: &str) -> PropertySpec {
    attribute.fields.set("connectionPaths", Value::PathList(ListOp::explicit(vec![source.into()]).into()));
    attribute
}

/// The name of a standard node's definition, as far as the types that tell its meanings apart.
fn definition_name(node: &Element) -> String {
    let category = node.category.as_str();
    let type_of = |name: &str| node.children.get(name).map(Element::type_name);
    let first_input = type_of("in").or(type_of("in1")).or(type_of("in2")).unwrap_or("float");
    let own = node.type_name();
    let types = match (category, own) {
        ("convert" | "swizzle", _) => format!("{first_input}_{own}"),
        ("creatematrix", _) => {
            format!("{}_{own}", node.children_of("input").next().map_or("vector3", Element::type_name))
        }
        ("add" | "subtract", "matrix33" | "matrix44") if type_of("in2") == Some("float") => {
            format!("{own}FA")
        }
        ("displacement", _) => type_of("displacement").unwrap_or("float").into(),
        ("combine2", "vector4") if first_input == "vector2" => "vector4VV".into(),
        ("transformmatrix", "vector3") if type_of("mat") == Some("matrix44") => "vector3M4".into(),
        ("transformmatrix", "vector2") => "vector2M3".into(),
        _ if NAMED_BY_INPUT.contains(&category) => first_input.into(),
        (_, "multioutput") => return format!("ND_{category}"),
        _ => own.into(),
    };
    format!("ND_{category}_{types}")
}

/// A node that the document itself defines, by a graph.
#[derive(Clone, Copy)]
struct Definition<'a> {
    interface: &'a Element,
    graph: &'a Element,
}

impl Definition<'_> {
    /// Whether a node of its category has its types.
    fn suits(&self, node: &Element) -> bool {
        if let Some(name) = node.get("nodedef") {
            return name == self.interface.name();
        }
        let type_of = |name: &str| self.interface.children.get(name).map(Element::type_name);
        let outputs = Vec::from_iter(self.interface.children_of("output"));
        outputs.iter().any(|output| outputs.len() > 1 || output.type_name() == node.type_name())
            && node.children_of("input").all(|input| type_of(input.name()) == Some(input.type_name()))
    }
}

/// The document's definitions, by the category of their nodes.
fn definitions(document: &Element) -> HashMap<&str, Vec<Definition<'_>>> {
    let own = document.children_of("nodegraph").map(|graph| (graph, Some(graph)));
    let graph_of = |link: &Element| document.children.get(link.get("nodegraph")?);
    let linked = document.children_of("implementation").map(|link| (link, graph_of(link)));
    let mut definitions: HashMap<&str, Vec<Definition>> = HashMap::new();
    for (link, graph) in own.chain(linked) {
        let interface = link.get("nodedef").and_then(|name| document.children.get(name));
        // A document may bring the graph of a surface shader that is read without it.
        if let Some((interface, graph)) = interface.zip(graph)
            && let Some(category) =
                interface.get("node").filter(|category| surface_inputs(category).is_empty())
        {
            definitions.entry(category).or_default().push(Definition { interface, graph });
        }
    }
    definitions
}

/// A graph whose nodes are being converted, and its prim's path. The document's own nodes are in none.
#[derive(Clone, Copy)]
struct Scope<'s> {
    graph: Option<(&'s Element, &'s str)>,
    nesting: usize,
}

const DOCUMENT: Scope = Scope { graph: None, nesting: 0 };

/// Converts one material or one graph, with all that feeds it.
struct Builder<'a> {
    document: &'a Element,
    definitions: &'a HashMap<&'a str, Vec<Definition<'a>>>,
    /// The path of the prim that it makes.
    root: String,
    /// The document's own nodes and graphs that connections have named, and those of them that have no prim yet.
    named: HashSet<&'a str>,
    waiting: Vec<&'a Element>,
    prims: usize,
}

impl<'a> Builder<'a> {
    /// Whether one of the document's own elements lies directly under the root.
    fn is_child_of_root(element: &Element) -> bool {
        element.category == "nodegraph" || element.type_name().ends_with("shader")
    }

    /// The path of one of the document's own elements, which will be given a prim.
    fn path_in_document(&mut self, element: &'a Element) -> String {
        if self.named.insert(element.name()) {
            self.waiting.push(element);
        }
        let name = identifier(element.name());
        match Self::is_child_of_root(element) {
            true => format!("{}/{name}", self.root),
            false => format!("{}/{LOOSE_NODES}/{name}", self.root),
        }
    }

    /// The path of the attribute that a port is connected to, if it is.
    fn source(&mut self, port: &Element, scope: Scope) -> Result<Option<String>, String> {
        let missing = |name: &str| format!("`{}` is connected to `{name}`, which is not there", port.name());
        if let (Some(name), Some((_, path))) = (port.get("interfacename"), scope.graph) {
            return Ok(Some(format!("{path}.inputs:{}", identifier(name))));
        }
        let Some(name) = port.get("nodename").or(port.get("nodegraph")) else {
            // With an output alone, it names one of the document's own.
            let Some(name) = port.get("output").or(port.get("interfacename")) else { return Ok(None) };
            let shared = self.document.children.get(name).ok_or_else(|| missing(name))?;
            return Ok(Some(format!("{}.outputs:out", self.path_in_document(shared))));
        };
        let in_graph = scope.graph.and_then(|(graph, path)| Some((graph.children.get(name)?, path)));
        let (source, path) = match in_graph {
            Some((source, path)) => (source, format!("{path}/{}", identifier(name))),
            None => {
                let source = self.document.children.get(name).ok_or_else(|| missing(name))?;
                (source, self.path_in_document(source))
            }
        };
        let outputs = self.definition_of(source).map_or(source, |definition| definition.graph);
        let first_output = outputs.children_of("output").next().map_or("out", Element::name);
        Ok(Some(format!("{path}.outputs:{}", identifier(port.get("output").unwrap_or(first_output)))))
    }

    fn definition_of(&self, node: &Element) -> Option<Definition<'a>> {
        self.definitions
            .get(node.category.as_str())?
            .iter()
            .copied()
            .find(|definition| definition.suits(node))
    }

    /// Gives the prim at `path` an attribute for a port that is written in `scope`.
    fn add_port(
        &mut self,
        prim: &mut PrimSpec,
        path: &str,
        name: &str,
        port: &Element,
        scope: Scope,
    ) -> Result<(), String> {
        let attribute = values::attribute(port)?;
        let mut source = self.source(port, scope)?;
        let helper_name = identifier(&format!("_{name}"));
        let helper = match (&source, port.get("channels")) {
            // Version 1.38 can pick channels on the way.
            (Some(source), Some(channels)) => {
                let mut swizzle = shader_prim("ND_swizzle");
                set_attribute(&mut swizzle, "inputs:in", connected(PropertySpec::default(), source));
                set_text(&mut swizzle, "inputs:channels", channels);
                Some(swizzle)
            }
            (None, _) if attribute.default.is_none() => {
                let geometry =
                    DEFAULT_GEOMETRY.iter().find(|(name, ..)| Some(*name) == port.get("defaultgeomprop"));
                geometry.map(|&(_, id, space)| {
                    let mut reader = shader_prim(id);
                    if !space.is_empty() {
                        set_text(&mut reader, "inputs:space", space);
                    }
                    reader
                })
            }
            _ => None,
        };
        if let Some(helper) = helper {
            add_child(prim, &helper_name, helper);
            source = Some(format!("{path}/{helper_name}.outputs:out"));
        }
        set_attribute(
            prim,
            name,
            match source {
                Some(source) => connected(attribute, &source),
                None => attribute,
            },
        );
        Ok(())
    }

    fn add_inputs(
        &mut self,
        prim: &mut PrimSpec,
        path: &str,
        element: &Element,
        scope: Scope,
    ) -> Result<(), String> {
        for input in element.children_of("input") {
            self.add_port(prim, path, &format!("inputs:{}", identifier(input.name())), input, scope)?;
        }
        Ok(())
    }

    /// The prim at `path` for a node or a graph that is written in `scope`.
    fn prim(&mut self, element: &Element, path: &str, scope: Scope) -> Result<PrimSpec, String> {
        self.prims += 1;
        ensure!(self.prims <= MAX_MATERIAL_PRIMS, "it comes to over {MAX_MATERIAL_PRIMS} nodes");
        ensure!(
            scope.nesting < MAX_NESTING,
            "its graphs define each other in a cycle, or nest over {MAX_NESTING} deep"
        );
        let mut prim = match (element.category.as_str(), self.definition_of(element)) {
            ("nodegraph", _) => self.graph(element, path, scope)?,
            // The document's own inputs and outputs only pass a value on.
            ("input" | "output", _) => {
                let mut prim = typed_prim("NodeGraph");
                self.add_port(&mut prim, path, "outputs:out", element, scope)?;
                prim
            }
            (_, Some(Definition { interface, graph })) => {
                let mut prim = self.graph(graph, path, scope)?;
                self.add_inputs(&mut prim, path, interface, DOCUMENT)?;
                prim
            }
            _ => shader_prim(&element.get("nodedef").map_or_else(|| definition_name(element), String::from)),
        };
        self.add_inputs(&mut prim, path, element, scope)
            .map_err(|cause| format!("`{}`: {cause}", element.name()))?;
        Ok(prim)
    }

    /// A graph's nodes and its outputs.
    fn graph(&mut self, graph: &Element, path: &str, outer: Scope) -> Result<PrimSpec, String> {
        let scope = Scope { graph: Some((graph, path)), nesting: outer.nesting + 1 };
        let mut prim = typed_prim("NodeGraph");
        for node in graph.children.values().filter(|child| !NOT_NODES.contains(&child.category.as_str())) {
            let child = self.prim(node, &format!("{path}/{}", identifier(node.name())), scope)?;
            add_child(&mut prim, node.name(), child);
        }
        for output in graph.children_of("output") {
            self.add_port(&mut prim, path, &format!("outputs:{}", identifier(output.name())), output, scope)?;
        }
        Ok(prim)
    }

    /// Gives the root a prim for each of the document's own elements that it needs.
    fn add_waiting(&mut self, root: &mut PrimSpec, surface: Option<&str>) -> Result<(), String> {
        let mut loose = typed_prim("");
        while let Some(element) = self.waiting.pop() {
            let path = self.path_in_document(element);
            let mut prim = self.prim(element, &path, DOCUMENT)?;
            if surface == Some(element.name()) {
                self.publish_inputs(element, &mut prim, root);
            }
            add_child(if Self::is_child_of_root(element) { root } else { &mut loose }, element.name(), prim);
        }
        if !loose.children.is_empty() {
            add_child(root, LOOSE_NODES, loose);
        }
        Ok(())
    }

    /// Moves the values of a surface shader to its material, where a stronger layer may give any input one.
    fn publish_inputs(&self, element: &Element, shader: &mut PrimSpec, material: &mut PrimSpec) {
        let written = element.children_of("input").map(Element::name);
        for name in BTreeSet::from_iter(surface_inputs(&element.category).into_iter().chain(written)) {
            let name = format!("inputs:{}", identifier(name));
            let own = shader.properties.get(&*name).cloned().unwrap_or_default();
            if own.fields.get("connectionPaths").is_none() {
                material.properties.insert(name.as_str().into(), own);
                set_attribute(
                    shader,
                    &name,
                    connected(PropertySpec::default(), &format!("{}.{name}", self.root)),
                );
            }
        }
    }

    fn material(&mut self, material: &Element) -> Result<PrimSpec, String> {
        let mut prim = typed_prim("Material");
        for (input, output) in TERMINALS {
            if let Some(source) =
                material.children.get(input).map(|port| self.source(port, DOCUMENT)).transpose()?.flatten()
            {
                set_attribute(
                    &mut prim,
                    &format!("outputs:mtlx:{output}"),
                    connected(PropertySpec::default(), &source),
                );
            }
        }
        self.add_waiting(
            &mut prim,
            material.children.get("surfaceshader").and_then(|port| port.get("nodename")),
        )?;
        Ok(prim)
    }

    fn lone_graph(&mut self, graph: &Element) -> Result<PrimSpec, String> {
        let mut prim = self.prim(graph, &self.root.clone(), DOCUMENT)?;
        self.add_waiting(&mut prim, None)?;
        Ok(prim)
    }
}

pub fn convert(document: &Element) -> Result<Layer, String> {
    let definitions = definitions(document);
    let mut materials = typed_prim("");
    let mut graphs = typed_prim("");
    let mut prims = 0;
    for element in document.children.values() {
        let is_material = element.type_name() == "material" && element.category != "nodedef";
        if !is_material && (element.category != "nodegraph" || element.get("nodedef").is_some()) {
            continue;
        }
        let root = format!("{}/{}", if is_material { MATERIALS } else { GRAPHS }, identifier(element.name()));
        let mut builder = Builder {
            document,
            definitions: &definitions,
            root,
            named: HashSet::new(),
            waiting: Vec::new(),
            prims: 0,
        };
        let prim = if is_material { builder.material(element) } else { builder.lone_graph(element) };
        let prim = prim.map_err(|cause| format!("`{}`: {cause}", element.name()))?;
        add_child(if is_material { &mut materials } else { &mut graphs }, element.name(), prim);
        prims += builder.prims;
        ensure!(prims <= MAX_PRIMS, "its materials come to over {MAX_PRIMS} nodes");
    }

    let mut top = typed_prim("");
    add_child(&mut top, "Materials", materials);
    add_child(&mut top, "NodeGraphs", graphs);
    let mut root = PrimSpec::default();
    add_child(&mut root, "MaterialX", top);
    let has_looks = document.children_of("look").next().is_some();
    let left_out = has_looks.then(|| "the assignments in a MaterialX `look`".into());
    Ok(Layer { root: root.into(), left_out: Vec::from_iter(left_out), ..Layer::default() })
}
