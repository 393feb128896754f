//! Turns the shaders that feed an input into a pattern.

use super::input::Input;
use super::materialx;
use super::primvar::primvar_of_name;
use crate::asset::{Keys, Operation, Pattern};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::textures::Images;
use crate::import::usd::prim::Prim;
use crate::import::usd::unread;
use glam::{DMat3, Vec4};
use openusd::sdf::Path;
use std::collections::HashMap;

/// The most shaders in one material, and the most that may feed one another in a chain.
const MAX_SHADERS: usize = 2048;
const MAX_CHAIN: usize = 256;

/// What Hydra offers as a primvar, though it is not in that namespace.
const NORMALS: &str = "normals";

/// The inputs of a UsdUVTexture.
const TEXTURE_INPUTS: [&str; 8] =
    ["file", "st", "wrapS", "wrapT", "fallback", "scale", "bias", "sourceColorSpace"];

/// Reads the networks of one material.
pub struct NetworkReader<'a> {
    pub images: &'a mut Images,
    pub ignored: &'a mut Ignored,
    /// Whether the input that is being read takes a normal.
    pub is_for_normal: bool,
    /// The map from the stage's space to the shot's, and the shot's units in a length that a material gives.
    pub stage_to_world: DMat3,
    pub meters_per_unit: f64,
    /// The form in tangent space of each direction of the world that has a simple one.
    pub tangent_directions: HashMap<Pattern, Pattern>,
    /// Each output that has been read.
    outputs: HashMap<OutputKey, Option<Pattern>>,
    /// The shaders that are being read, each of which feeds the one before.
    chain: Vec<Path>,
}

/// A shader's output, and all that its pattern depends on.
#[derive(PartialEq, Eq, Hash)]
struct OutputKey {
    shader: Path,
    output: String,
    is_for_normal: bool,
    is_for_coordinates: bool,
}

impl<'a> NetworkReader<'a> {
    pub fn new(
        images: &'a mut Images,
        ignored: &'a mut Ignored,
        stage_to_world: DMat3,
        meters_per_unit: f64,
    ) -> Self {
        Self {
            images,
            ignored,
            is_for_normal: false,
            stage_to_world,
            meters_per_unit,
            tangent_directions: HashMap::new(),
            outputs: HashMap::new(),
            chain: Vec::new(),
        }
    }

    /// The pattern of one of a UsdPreviewSurface's inputs.
    pub fn surface_input(&mut self, surface: &Prim, name: &str, fallback: Vec4) -> Result<Pattern, String> {
        self.is_for_normal = name == "normal";
        self.input(surface, name, fallback.into()).map_err(|cause| format!("`{name}`: {cause}"))
    }

    /// The pattern of a shader's input, or `fallback` if it has neither a value nor a source that can be read.
    pub fn input(&mut self, shader: &Prim, name: &str, fallback: Pattern) -> Result<Pattern, String> {
        let input = Input::of(shader, name)?;
        if let Some(source) = &input.source
            && let Some(pattern) = self.output(&source.prim, &source.name, fallback == Pattern::uvs())?
        {
            return Ok(pattern);
        }
        if input.is_dangling {
            self.ignored.leave_out(format!("the connection of `{name}` to a shader that is missing"));
        }
        let Some(keys) = input.keys()? else { return Ok(fallback) };
        let value = Pattern::from(self.in_rec709(keys, &input.color_space()?, name)?);
        Ok(value * input.meters_per_unit().map_or(1.0, |meters| (meters / self.meters_per_unit) as f32))
    }

    /// The values of the input `name`, which are in a colour space unless that is empty.
    fn in_rec709(&mut self, keys: Keys, space: &str, name: &str) -> Result<Keys, String> {
        if space.is_empty() {
            return Ok(keys);
        }
        let mut values = Vec::new();
        for value in keys.values.iter() {
            let Some(color) = self.color_to_rec709(space, value.truncate())? else {
                self.ignored.leave_out(format!("the colour space `{space}` of `{name}`"));
                return Ok(keys);
            };
            values.push(color.extend(value.w));
        }
        Ok(Keys { values: values.into(), ..keys })
    }

    /// A shader's output, which is read once however many inputs it feeds.
    pub(super) fn output(
        &mut self,
        shader: &Prim,
        output: &str,
        is_for_coordinates: bool,
    ) -> Result<Option<Pattern>, String> {
        let path = shader.path();
        let key = OutputKey {
            shader: path.clone(),
            output: output.into(),
            is_for_normal: self.is_for_normal,
            is_for_coordinates,
        };
        if let Some(pattern) = self.outputs.get(&key) {
            return Ok(pattern.clone());
        }
        ensure!(!self.chain.contains(path), "its shaders form a cycle, through `{}`", shader.name());
        ensure!(self.chain.len() < MAX_CHAIN, "it chains over {MAX_CHAIN} shaders");
        ensure!(self.outputs.len() < MAX_SHADERS, "it has over {MAX_SHADERS} shaders");

        self.chain.push(path.clone());
        let pattern = self.read_output(shader, output, is_for_coordinates)?;
        self.chain.pop();
        if let Some(pattern) = &pattern {
            pattern.check_size().map_err(|cause| format!("the shader `{}`: {cause}", shader.name()))?;
        }
        self.outputs.insert(key, pattern.clone());
        Ok(pattern)
    }

    /// USD's ids are matched in part, since they carry types, as `UsdPrimvarReader_float2` does, and MaterialX adds
    /// prefixes.
    fn read_output(
        &mut self,
        shader: &Prim,
        output: &str,
        is_for_coordinates: bool,
    ) -> Result<Option<Pattern>, String> {
        let id = shader.token("info:id")?;
        if id.contains("UsdUVTexture") {
            unread::note_inputs(shader, |name| TEXTURE_INPUTS.contains(&name), self.ignored)?;
            self.uv_texture(shader, output)
        } else if id.contains("UsdPrimvarReader") {
            self.primvar_reader(shader, is_for_coordinates).map(Some)
        } else if id.contains("UsdTransform2d") {
            self.transform_2d(shader).map(Some)
        } else {
            let pattern = materialx::read_node(self, shader, &id, output)?;
            if pattern.is_none() {
                let name = if id.is_empty() { shader.name() } else { &id };
                self.ignored.leave_out(format!("the shader `{name}`"));
            }
            Ok(pattern)
        }
    }

    /// Texture coordinates that name no fallback fall back to the mesh's first set. All else falls back to zero.
    fn primvar_reader(&mut self, reader: &Prim, is_for_coordinates: bool) -> Result<Pattern, String> {
        let unauthored = if is_for_coordinates { Pattern::uvs() } else { Vec4::ZERO.into() };
        let fallback = self.input(reader, "fallback", unauthored)?;
        let name = self.token(reader, "varname")?;
        if name == NORMALS {
            self.ignored.leave_out(format!("a mesh's `{name}` as a shader's input"));
        }
        Ok(primvar_of_name(&name, fallback))
    }

    fn transform_2d(&mut self, shader: &Prim) -> Result<Pattern, String> {
        let operands = [
            self.input(shader, "in", Pattern::uvs())?,
            self.input(shader, "scale", Vec4::ONE.into())?,
            self.input(shader, "rotation", Vec4::ZERO.into())?,
            self.input(shader, "translation", Vec4::ZERO.into())?,
        ];
        Ok(Pattern::new(Operation::Transform2d, operands))
    }

    /// An input that no pattern can feed, such as a file.
    pub fn valued_input<'b>(&mut self, shader: &Prim<'b>, name: &str) -> Result<Input<'b>, String> {
        let input = Input::of(shader, name)?;
        if input.source.is_some() {
            self.ignored.leave_out(format!("a shader that feeds `{name}`"));
        }
        Ok(input)
    }

    /// An input for a file. MaterialX may pass that through a node of its own.
    pub fn file_input<'b>(&mut self, shader: &Prim<'b>, name: &str) -> Result<Input<'b>, String> {
        let input = Input::of(shader, name)?;
        match input.source_with_id("ND_constant_filename")? {
            Some(constant) => self.valued_input(constant, "value"),
            None => self.valued_input(shader, name),
        }
    }

    /// One that cannot be animated either, such as a name or a mode.
    pub fn fixed_input<'b>(&mut self, shader: &Prim<'b>, name: &str) -> Result<Input<'b>, String> {
        let input = self.valued_input(shader, name)?;
        if input.is_time_varying()? {
            self.ignored.leave_out(format!("the animation of `{name}`"));
        }
        Ok(input)
    }

    pub fn token(&mut self, shader: &Prim, name: &str) -> Result<String, String> {
        self.fixed_input(shader, name)?.token()
    }
}
