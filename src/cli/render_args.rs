//! The flags of `tetrace render`, which take the place of a shot's own settings.

use super::subject::Subject;
use super::values::{amount, crop, stops};
use crate::color::ColorSpace;
use crate::error::{Error, Result};
use crate::loader::Loader;
use crate::numbered::Numbered;
use crate::output::{Destination, FrameNames};
use crate::prepare;
use crate::renderer::sequence::SequencePlan;
use crate::scene::{
    Compression, Denoise, MAX_BOUNCES, MAX_SAMPLES, Pass, PassSet, Scene, Settings, ShotRequest, Size,
    ViewTransform, is_shot_file,
};
use crate::temporal::{self, TemporalJob};
use crate::warnings::Warning;
use clap::{Args, value_parser};
use std::path::PathBuf;

/// A model whose previews need more darkening than this has EXRs that look plain white.
const BRIGHT_LIGHTS_STOPS: f32 = -3.0;
/// By default, Blender multiplies its lights by this to export them in glTF's lux and candelas.
const BLENDER_LUMENS_PER_WATT: f32 = 683.0;

/// The flags of `tetrace render`.
#[derive(Args)]
pub struct Render {
    #[command(flatten)]
    pub subject: Subject,
    /// An .exr or .png name, with ####, %04d, $F4 or <F4> for the frame [default: output/INPUT.####.exr]
    #[arg(short, long)]
    pub output: Option<PathBuf>,
    /// Also write the frames as one animated .png, for a browser [default: NAME.review.png, beside them]
    #[arg(long, value_name = "FILE", require_equals = true)]
    pub review: Option<Option<PathBuf>>,
    /// Also write deep scan lines, to an .exr name with a token for the frame
    #[arg(long, value_name = "NAME")]
    pub deep: Option<PathBuf>,
    /// Afterwards, denoise the frames as a sequence [default: NAME.denoised.####.exr, beside them]
    #[arg(long, value_name = "NAME", require_equals = true)]
    pub temporal: Option<Option<PathBuf>>,
    /// Also write the passes that `tetrace denoise` needs
    #[arg(long)]
    pub temporal_passes: bool,
    /// Share the work among these visible GPUs, such as 0,1 or all [default: the first]
    #[arg(long, value_name = "NUMBERS")]
    pub gpu: Option<crate::device::Gpus>,
    /// Leave alone each frame that is whole, and was made from the same inputs and settings
    #[arg(long)]
    pub skip_existing: bool,
    /// Exit 3 before the first frame if anything is left out or approximated
    #[arg(long)]
    pub deny_warnings: bool,
    /// Fill the cache with the shot's cages, and render nothing
    #[arg(long, conflicts_with = "report")]
    pub cook_only: bool,
    /// How often an unfinished frame is saved; with 0, only on SIGINT and SIGTERM
    #[arg(long, value_name = "SECONDS", value_parser = amount, default_value_t = 300.0)]
    pub checkpoint: f64,
    /// How progress is shown
    #[arg(long, value_enum, value_name = "STYLE", default_value_t, overrides_with = "progress")]
    pub progress: super::log::Style,
    /// Samples per pixel [default: the shot's, or 64]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(MAX_SAMPLES)))]
    pub spp: Option<u32>,
    /// Stop a pixel early once its noise is below this, such as 0.01; 0 never does
    #[arg(long, value_name = "LEVEL", value_parser = amount, allow_negative_numbers = true)]
    pub noise: Option<f64>,
    /// Stop sampling a frame after this long; 0 is no limit
    #[arg(long, value_name = "SECONDS", value_parser = amount, allow_negative_numbers = true)]
    pub time_limit: Option<f64>,
    /// Denoise the beauty, and keep the raw one as `raw`
    #[arg(long, value_enum, value_name = "WITH", num_args = 0..=1, require_equals = true, default_missing_value = "auto")]
    pub denoise: Option<Denoise>,
    /// With --denoise: also denoise the alpha, the splits and the light groups
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub denoise_passes: Option<bool>,
    /// How often a path may scatter [default: the shot's, or 8]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=i64::from(MAX_BOUNCES)))]
    pub bounces: Option<u32>,
    /// Motion blur: how long the shutter is open, centred on the frame [default: the shot's or its camera's, or 0]
    #[arg(long, value_name = "FRAMES", value_parser = amount, allow_negative_numbers = true)]
    pub shutter: Option<f64>,
    /// [default: the shot's, or 1280x720]
    #[arg(long, value_name = "WxH")]
    pub size: Option<Size>,
    /// Render only these pixels, counted from the top left
    #[arg(long, value_name = "LEFT,TOP,RIGHT,BOTTOM", value_parser = crop)]
    pub crop: Option<[u32; 4]>,
    /// Render this far beyond each side of the picture, or of the crop
    #[arg(long, value_name = "PIXELS")]
    pub overscan: Option<u32>,
    /// What textures may take on each device; no pixel depends on it [default: the shot's, or 4000]
    #[arg(long, value_name = "MB", value_parser = amount, allow_negative_numbers = true)]
    pub texture_memory: Option<f64>,
    /// Chooses the noise, not where copies stand [default: the shot's, or 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// More passes for the EXR, with commas between
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true)]
    pub aov: Vec<Pass>,
    /// Store colours as 16-bit floats; data stays 32-bit
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub half: Option<bool>,
    /// [default: the shot's, or zip]
    #[arg(long, value_enum, ignore_case = true)]
    pub compression: Option<Compression>,
    /// [default: the shot's, or rec709]
    #[arg(long, value_enum, ignore_case = true)]
    pub color_space: Option<ColorSpace>,
    /// For previews: srgb, aces, ocio for the default view of $OCIO, or its DISPLAY/VIEW [default: the shot's, or aces
    /// for acescg and srgb for rec709]
    #[arg(long)]
    pub view: Option<ViewTransform>,
    /// For previews
    #[arg(long, value_name = "STOPS", value_parser = stops, allow_negative_numbers = true)]
    pub exposure: Option<f32>,
    /// Brighten or darken the frames themselves, on top of the camera's exposure [default: the shot's, or 0]
    #[arg(long, value_name = "STOPS", value_parser = stops, allow_negative_numbers = true)]
    pub film_exposure: Option<f32>,
}

pub fn warn_if_unlit(scene: &Scene, loader: &Loader) {
    if scene.is_unlit() {
        loader.context.warn("the shot has no [environment], [[light]] or emission, so it will be black");
    }
}

impl Render {
    fn wants_temporal_passes(&self) -> bool {
        self.temporal.is_some() || self.temporal_passes
    }

    /// The pattern of the denoised frames, if `--temporal` asks for them.
    pub fn denoised_pattern(&self, plan: &SequencePlan) -> Option<PathBuf> {
        self.temporal.as_ref().map(|name| super::denoise::output_pattern(&plan.pattern, name.as_deref()))
    }

    /// What `--temporal` asks to be done with a plan's frames, once they are rendered.
    pub fn temporal_job(&self, plan: &SequencePlan) -> Result<Option<TemporalJob>> {
        let Some(pattern) = self.denoised_pattern(plan) else { return Ok(None) };
        Ok(Some(TemporalJob {
            inputs: plan.names.clone(),
            outputs: FrameNames::of_kinds(&pattern, plan.frames.len(), &["exr"])?,
            within: plan.frames.clone(),
            radius: temporal::DEFAULT_RADIUS,
            denoiser: if plan.settings.denoise == Denoise::Off {
                Denoise::Auto
            } else {
                plan.settings.denoise
            },
        }))
    }

    /// The shot's own settings, with the flags on top.
    fn settings(&self, shot: Settings) -> Result<Settings> {
        // A bare model's previews are darkened to suit its lights, unless the frames themselves are.
        let is_exposed_model = self.film_exposure.is_some() && !is_shot_file(&self.subject.input);
        let default_exposure = if is_exposed_model { 0.0 } else { shot.exposure };
        let mut settings = Settings {
            samples: self.spp.unwrap_or(shot.samples),
            noise: self.noise.map_or(shot.noise, |noise| noise as f32),
            time_limit: self.time_limit.or(shot.time_limit).filter(|&seconds| seconds > 0.0),
            denoise: self.denoise.unwrap_or(shot.denoise),
            denoise_passes: self.denoise_passes.unwrap_or(shot.denoise_passes),
            bounces: self.bounces.unwrap_or(shot.bounces),
            seed: self.seed.unwrap_or(shot.seed),
            texture_memory: self
                .texture_memory
                .map_or(shot.texture_memory, |megabytes| (megabytes * 1e6) as u64),
            aovs: if self.aov.is_empty() { shot.aovs } else { PassSet::of(&self.aov) },
            half: self.half.unwrap_or(shot.half),
            compression: self.compression.unwrap_or(shot.compression),
            space: self.color_space.unwrap_or(shot.space),
            view: self.view.or(shot.view),
            exposure: self.exposure.unwrap_or(default_exposure),
            film_exposure: self.film_exposure.map_or(shot.film_exposure, f64::from),
            ..shot
        };
        if self.wants_temporal_passes() {
            settings.aovs = settings.aovs.with(&temporal::PASSES).with(&[Pass::Aerial]);
        }
        settings.override_window(self.crop, self.overscan);
        settings.override_shutter(self.shutter);
        settings.check().map(|()| settings).map_err(Error::Usage)
    }

    /// Tells how to get a usable EXR of a bare model whose own lights are far too bright for one.
    fn warn_of_bright_lights(&self, model: &Scene, loader: &Loader) {
        let stops = model.settings.exposure;
        if stops < BRIGHT_LIGHTS_STOPS && self.film_exposure.is_none() {
            loader.context.warn(format!(
                "{}: its lights take white to about {:.0} in the EXR; add --film-exposure {stops:.2} for a usable \
                 picture, or {:.3} to match Cycles if it is from Blender",
                self.subject.input.display(),
                (-stops).exp2(),
                -BLENDER_LUMENS_PER_WATT.log2()
            ));
        }
    }

    /// Reads each part of the shot in turn, and hands it to `visit`.
    pub fn for_each_part(
        &self,
        loader: &Loader,
        mut visit: impl FnMut(Scene, &[i32]) -> Result<()>,
    ) -> Result<()> {
        let mut frame = None;
        loop {
            let (scene, plan) = self.plan(frame, loader)?;
            visit(scene, &plan.part)?;
            frame = plan.later_frames().first().copied();
            if frame.is_none() {
                return Ok(());
            }
        }
    }

    /// With `--deny-warnings`, fails if anything has been left out or approximated so far.
    pub fn check_warnings(&self, loader: &Loader) -> Result<()> {
        if self.deny_warnings { loader.context.warnings.deny() } else { Ok(()) }
    }

    /// The same for all that can be found in any part of the shot without cooking it.
    pub fn check_all_parts(&self, loader: &Loader) -> Result<()> {
        self.for_each_part(loader, |_, _| self.check_warnings(loader))
    }

    /// Reads the shot, and works out its frames and their files. Nothing is cooked or written yet.
    ///
    /// A shot with a long cache comes in parts. This is the one that goes on from `frame`, or else the first.
    pub fn plan(&self, frame: Option<i32>, loader: &Loader) -> Result<(Scene, SequencePlan)> {
        // A frame's hash must not count the files that only other parts need.
        let loader = &loader.anew();
        let subject = &self.subject;
        let origin = subject.origin()?;
        let of_flag = (!self.aov.is_empty()).then(|| self.aov.contains(&Pass::Motion));
        let has_motion_pass = if self.wants_temporal_passes() { Some(true) } else { of_flag };
        let request = ShotRequest {
            size: self.size,
            shutter: self.shutter,
            has_motion_pass,
            ..subject.request_for(frame)
        };
        let mut scene = subject.open(request, loader)?;
        let settings = self.settings(scene.settings)?;
        warn_if_unlit(&scene, loader);

        let pattern =
            self.output.clone().unwrap_or_else(|| format!("output/{}.####.exr", subject.stem()).into());
        // A stage has a range whether or not its user thought of one.
        let is_still = crate::import::is_stage(&subject.input) && Numbered::parse(&pattern).is_none();
        let frames = subject.frames_of(&scene, is_still);
        let mut plan = SequencePlan::new(frames, &pattern, settings, scene.blocks(), &origin, loader)?;
        plan.part.retain(|&other| frame.is_none_or(|first| other >= first));
        plan.part.truncate(plan.part.iter().take_while(|&&frame| scene.holds(frame)).count().max(1));
        if plan.names.are_previews() && !self.aov.is_empty() {
            loader.context.give(Warning::left_out("--aov, since a PNG holds only the beauty"));
        }
        if !plan.names.are_previews() && !is_shot_file(&subject.input) {
            self.warn_of_bright_lights(&scene, loader);
        }
        if plan.names.are_previews() && self.wants_temporal_passes() {
            return Err(Error::Usage("temporal denoising needs EXR frames, which hold its passes".into()));
        }
        if let Some(pattern) = &self.deep {
            plan.add_deep(pattern)?;
        }
        let temporal = self.temporal_job(&plan)?;
        if let Some(job) = &temporal {
            super::denoise::warn_of_gaps(job, loader);
            plan.reviewed = job.outputs.clone();
        }
        if let Some(name) = &self.review {
            plan.add_review(name.as_deref())?;
        }
        // The first part looks at the names of all frames, and so a later one need not.
        let frames = if frame.is_none() { &plan.frames[..] } else { &plan.part };
        let denoised = temporal.iter().flat_map(|job| {
            frames.iter().map(|&frame| Destination::new("denoised frame", job.outputs.of(frame)))
        });
        plan.refuse_clashes(frames, denoised.chain(Destination::of_flag("report", &subject.report)))?;
        scene.settings = plan.settings;
        if self.deny_warnings {
            prepare::warn_of_far_copies(&mut scene, &plan.part, &loader.context);
        }
        Ok((scene, plan))
    }
}
