//! Turns the shaders that feed an input into a pattern.

use super::input::Input;
use crate::asset::{MAX_PATTERN_DEPTH, Operation, Pattern};
use crate::error::ensure;
use crate::import::Ignored;
use crate::import::textures::Images;
use crate::import::usd::prim::Prim;
use crate::import::usd::render::LINEAR_REC709_NAMES;
use crate::import::usd::unread;
use glam::Vec4;

/// The most shaders that may feed one input, where each counts as often as it is reached.
const MAX_SHADERS: usize = 64;

/// What Hydra offers as primvars, though they are not in that namespace.
const BUILT_IN_PRIMVARS: [&str; 2] = ["points", "normals"];

/// The inputs of a UsdUVTexture.
const TEXTURE_INPUTS: [&str; 8] =
    ["file", "st", "wrapS", "wrapT", "fallback", "scale", "bias", "sourceColorSpace"];

/// Reads the networks of one material.
pub struct NetworkReader<'a> {
    pub images: &'a mut Images,
    pub ignored: &'a mut Ignored,
    /// Whether the input that is being read takes a normal.
    pub is_for_normal: bool,
    shader_count: usize,
}

impl<'a> NetworkReader<'a> {
    pub fn new(images: &'a mut Images, ignored: &'a mut Ignored) -> Self {
        Self { images, ignored, is_for_normal: false, shader_count: 0 }
    }

    /// The pattern of one of a surface shader's inputs.
    pub fn surface_input(&mut self, surface: &Prim, name: &str, fallback: Vec4) -> Result<Pattern, String> {
        self.shader_count = 0;
        self.is_for_normal = name == "normal";
        let pattern =
            self.input(surface, name, fallback.into()).map_err(|cause| format!("`{name}`: {cause}"))?;
        ensure!(pattern.depth() < MAX_PATTERN_DEPTH, "the shaders that feed `{name}` nest too deeply");
        Ok(pattern)
    }

    /// The pattern of a shader's input, or `fallback` if it has neither a value nor a source that can be read.
    pub fn input(&mut self, shader: &Prim, name: &str, fallback: Pattern) -> Result<Pattern, String> {
        let input = Input::of(shader, name)?;
        if let Some(source) = &input.source
            && let Some(pattern) = self.output(&source.prim, &source.name, &fallback)?
        {
            return Ok(pattern);
        }
        if input.is_dangling {
            self.ignored.leave_out(format!("the connection of `{name}` to a shader that is missing"));
        }
        let space = input.color_space()?;
        if !matches!(space.as_str(), "" | "raw" | "data") && !LINEAR_REC709_NAMES.contains(&space.as_str()) {
            self.ignored.leave_out(format!("the colour space `{space}` of `{name}`"));
        }
        Ok(input.keys()?.map_or(fallback, Pattern::from))
    }

    /// Ids are matched in part, since they carry types, as `UsdPrimvarReader_float2` does, and MaterialX adds prefixes.
    fn output(&mut self, shader: &Prim, output: &str, of_input: &Pattern) -> Result<Option<Pattern>, String> {
        self.shader_count += 1;
        ensure!(
            self.shader_count <= MAX_SHADERS,
            "its shaders form a cycle, or there are over {MAX_SHADERS}"
        );
        let id = shader.token("info:id")?;
        if id.contains("UsdUVTexture") {
            unread::note_inputs(shader, |name| TEXTURE_INPUTS.contains(&name), self.ignored)?;
            self.uv_texture(shader, output)
        } else if id.contains("UsdPrimvarReader") {
            self.primvar_reader(shader, of_input).map(Some)
        } else if id.contains("UsdTransform2d") {
            self.transform_2d(shader).map(Some)
        } else {
            let name = if id.is_empty() { shader.name() } else { &id };
            self.ignored.leave_out(format!("the shader `{name}`"));
            Ok(None)
        }
    }

    /// Texture coordinates that name no fallback fall back to the mesh's first set. All else falls back to zero.
    fn primvar_reader(&mut self, reader: &Prim, of_input: &Pattern) -> Result<Pattern, String> {
        let unauthored = if *of_input == Pattern::uvs() { Pattern::uvs() } else { Vec4::ZERO.into() };
        let fallback = self.input(reader, "fallback", unauthored)?;
        let name = self.token(reader, "varname")?;
        if BUILT_IN_PRIMVARS.contains(&name.as_str()) {
            self.ignored.leave_out(format!("a mesh's `{name}` as a shader's input"));
        }
        Ok(if name.is_empty() {
            fallback
        } else {
            Pattern::new(Operation::CopyPrimvar(name.into()), [fallback])
        })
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
