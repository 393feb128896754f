//! `tetrace submit` and `tetrace resubmit`.

use super::args::{Arguments, Command, Render};
use super::{Invocation, new_loader, say};
use crate::context::Warnings;
use crate::device::Choice;
use crate::error::{Error, Result};
use crate::farm::{Denoising, Job, MAX_TASKS, openjd, slurm};
use crate::loader::{Loader, PathMap};
use crate::output::{self, Condition, Destination};
use crate::renderer::sequence::SequencePlan;
use crate::scene::Denoise;
use crate::{files, scene};
use clap::parser::ValueSource;
use clap::{ArgMatches, Args, CommandFactory, ValueEnum, value_parser};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

/// The frames in a task, unless that would make too many tasks.
const USUAL_CHUNK: usize = 10;
/// The file in a job's folder that holds its `Record`.
const RECORD: &str = "job.json";
/// The file there that holds its Open Job Description.
const TEMPLATE: &str = "openjd.json";
/// What a listing calls each fault.
const FAULTS: [(Condition, &str); 3] =
    [(Condition::Missing, "missing"), (Condition::Damaged, "damaged"), (Condition::Stale, "stale")];

/// The flags of `tetrace submit`.
#[derive(Args)]
pub struct Submit {
    #[command(flatten)]
    render: Render,
    /// Frames in each task [default: 10, or as many as keep to 1,000 tasks]
    #[arg(long, value_name = "N", help_heading = "Farm", value_parser = value_parser!(u32).range(1..))]
    chunk: Option<u32>,
    /// GPUs for each task [default: 1, or none with --device cpu]
    #[arg(long, value_name = "N", help_heading = "Farm", conflicts_with = "gpu", value_parser = value_parser!(u32).range(1..=64))]
    gpus: Option<u32>,
    /// How often a task is requeued after a crash, an unfit device or its time limit
    #[arg(long, value_name = "N", help_heading = "Farm", default_value_t = 3)]
    retries: u32,
    /// For the scripts, the logs and the cache [default: NAME.job, beside the frames]
    #[arg(long, value_name = "FOLDER", help_heading = "Farm")]
    job: Option<PathBuf>,
    #[command(flatten)]
    sending: Sending,
}

/// The flags that say how a job is sent.
#[derive(Args)]
#[command(next_help_heading = "Farm")]
struct Sending {
    /// An option for sbatch, such as --sbatch=--partition=gpu; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    sbatch: Vec<String>,
    /// Write the job's folder, and send nothing
    #[arg(long)]
    dry_run: bool,
}

/// The flags of `tetrace resubmit`.
#[derive(Args)]
pub struct Resubmit {
    /// The folder that `submit` wrote
    job: PathBuf,
    /// Only list the frames, and exit 4 unless all are whole, and any review too
    #[arg(long, conflicts_with_all = ["sbatch", "dry_run"])]
    list: bool,
    #[command(flatten)]
    sending: Sending,
}

/// What a job's folder remembers.
#[derive(Serialize, Deserialize)]
struct Record {
    directory: String,
    cache: String,
    /// The words that `submit` was given.
    arguments: Vec<String>,
    /// Slurm's ids for what was last sent.
    slurm_ids: Vec<u32>,
}

impl Record {
    /// Reads it with no loader, since it is no input of a frame and must stay out of their hash.
    fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(RECORD);
        let bytes = std::fs::read(&path).map_err(|cause| Error::input(&path, cause))?;
        serde_json::from_str(&files::text(&bytes)).map_err(|cause| Error::input(&path, cause))
    }
}

fn unicode(text: impl AsRef<OsStr>) -> Result<String> {
    let text = text.as_ref();
    text.to_str().map(String::from).ok_or_else(|| Error::Usage(format!("{} is not Unicode", text.display())))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|cause| Error::input(path, cause))
}

/// The arguments that `submit` was given and `command` takes, but for those with these ids.
fn given(matches: &ArgMatches, command: &str, without: &[&str]) -> Result<Vec<String>> {
    let mut all = Arguments::command();
    all.build();
    let mut words = vec![command.to_owned()];
    let matches = matches.subcommand_matches("submit").expect("the command is submit");
    for argument in all.find_subcommand(command).expect("it is one of ours").get_arguments() {
        let id = argument.get_id().as_str();
        let is_known = matches.try_contains_id(id).is_ok_and(|is_there| is_there);
        if !is_known || matches.value_source(id) != Some(ValueSource::CommandLine) || without.contains(&id) {
            continue;
        }
        let values = matches.get_raw(id).into_iter().flatten().map(unicode).collect::<Result<Vec<_>>>()?;
        match argument.get_long() {
            Some(flag) if values.is_empty() || !argument.get_action().takes_values() => {
                words.push(format!("--{flag}"))
            }
            Some(flag) => words.extend(values.iter().map(|value| format!("--{flag}={value}"))),
            None => words.extend(
                values.iter().map(|path| format!("{}{path}", if path.starts_with('-') { "./" } else { "" })),
            ),
        }
    }
    Ok(words)
}

/// The plan of a render's first part, and the condition of every frame. A later part is read only if it has any files.
fn survey(render: &Render, loader: &Loader) -> Result<(SequencePlan, Vec<(i32, Condition)>)> {
    let loader = &loader.warning_once();
    if render.deny_warnings {
        render.check_all_parts(loader)?;
    }
    let (_, plan) = render.plan(None, loader)?;
    let mut survey = plan.survey();
    while let Some(&frame) = plan.frames.get(survey.len()) {
        if plan.names.of(frame).exists() {
            survey.extend(render.plan(Some(frame), loader)?.1.survey());
        } else {
            survey.push((frame, Condition::Missing));
        }
    }
    Ok((plan, survey))
}

/// The frames that are not whole, which it also prints by their fault.
fn wanted_frames(survey: &[(i32, Condition)]) -> Vec<i32> {
    let frames_where = |test: &dyn Fn(Condition) -> bool| -> Vec<i32> {
        survey.iter().filter(|&&(_, condition)| test(condition)).map(|&(frame, _)| frame).collect()
    };
    for (fault, name) in FAULTS {
        let frames = frames_where(&|condition| condition == fault);
        if !frames.is_empty() {
            say!("{name}: {}", scene::format_frames(&frames));
        }
    }
    let wanted = frames_where(&|condition| condition != Condition::Whole);
    say!("{} of {} frames are whole", survey.len() - wanted.len(), survey.len());
    wanted
}

/// The frames that must be denoised, which it also prints: those that are not whole, and those near any that is `wanted`.
fn wanted_denoised(render: &Render, plan: &SequencePlan, wanted: &[i32]) -> Result<Vec<i32>> {
    let Some(job) = render.temporal_job(plan)? else { return Ok(vec![]) };
    let is_outdated = |&frame: &i32| {
        job.window(frame).any(|other| wanted.binary_search(&other).is_ok())
            || job.condition(frame) != Condition::Whole
    };
    let frames: Vec<i32> = plan.frames[..].par_iter().copied().filter(is_outdated).collect();
    if !frames.is_empty() {
        say!("to denoise: {}", scene::format_frames(&frames));
    }
    Ok(frames)
}

/// Whether the job has a review that must be made, which it also prints. Any frame that is `wanted` outdates it.
fn wants_review(plan: &SequencePlan, wanted: &[i32]) -> bool {
    let condition = match plan.review_condition() {
        Some(Condition::Whole) if !wanted.is_empty() => Some(Condition::Stale),
        other => other,
    };
    let fault = FAULTS.into_iter().find(|&(fault, _)| Some(fault) == condition);
    fault.inspect(|(_, name)| say!("the review is {name}")).is_some()
}

impl Submit {
    fn check(&self) -> Result<()> {
        let render = &self.render;
        let fault = if render.gpu.is_some() {
            "the scheduler chooses the cards; --gpus says how many a task gets"
        } else if self.gpus.is_some() && render.subject.device == Choice::Cpu {
            "--gpus and --device cpu do not go together"
        } else if render.subject.report.is_some() {
            "every task would write the one --report; --progress json puts its keys in their logs"
        } else if render.cook_only {
            "--cook-only is for render; a job cooks first anyway"
        } else {
            return Ok(());
        };
        Err(Error::Usage(fault.into()))
    }

    /// The step that denoises these chunks, if the job has one. A task needs at most one GPU.
    fn denoising(
        &self,
        matches: &ArgMatches,
        plan: &SequencePlan,
        chunks: Vec<String>,
        gpus: u32,
    ) -> Result<Option<Denoising>> {
        let Some((job, output)) = self.render.temporal_job(plan)?.zip(self.render.denoised_pattern(plan))
        else {
            return Ok(None);
        };
        let mut arguments =
            given(matches, "denoise", &["input", "output", "frames", "skip_existing", "directory", "cache"])?;
        let denoiser = job.denoiser.to_possible_value().expect("each has a word");
        arguments.extend([
            unicode(Path::new(".").join(&plan.pattern))?,
            format!("--output={}", unicode(output)?),
            format!("--within={}", scene::format_frames(&plan.frames)),
            format!("--with={}", denoiser.get_name()),
            "--skip-existing".into(),
        ]);
        Ok(Some(Denoising {
            arguments,
            chunks,
            gpus: if job.denoiser == Denoise::Oidn { 0 } else { gpus.min(1) },
        }))
    }

    /// The job that renders the frames `wanted`, and then denoises those of `denoised`.
    fn job(
        &self,
        matches: &ArgMatches,
        plan: &SequencePlan,
        wanted: &[i32],
        denoised: &[i32],
        record: &Record,
    ) -> Result<Job> {
        let least = wanted.len().max(denoised.len()).div_ceil(MAX_TASKS);
        let chunk = self.chunk.map_or(least.max(USUAL_CHUNK), |chunk| chunk as usize);
        if chunk < least {
            return Err(Error::Usage(format!(
                "a job may have {MAX_TASKS} tasks; use --chunk {least} or more"
            )));
        }
        let gpus = if self.render.subject.device == Choice::Cpu { 0 } else { self.gpus.unwrap_or(1) };
        let numbers: Vec<String> = (0..gpus).map(|number| number.to_string()).collect();
        // With cards named, a node whose GPU has gone fails rather than spend the night on its CPU.
        let cards = (gpus > 0).then(|| format!("--gpu={}", numbers.join(",")));
        let skip = String::from("--skip-existing");
        let frames = format!("--frames={}", scene::format_frames(&plan.frames));
        let review = plan.review.as_ref().map(unicode).transpose()?;
        let program = std::env::current_exe().map_err(|cause| Error::Bug(cause.to_string()))?;
        // Tasks only write the passes for denoising, and the review shows the denoised frames.
        let own_flags = ["frames", "review", "temporal", "skip_existing", "directory", "cache"];
        let mut common = given(matches, "render", &own_flags)?;
        let denoised_pattern = self.render.denoised_pattern(plan).map(unicode).transpose()?;
        if denoised_pattern.is_some() && !self.render.temporal_passes {
            common.push("--temporal-passes".into());
        }
        let temporal = denoised_pattern.map(|pattern| format!("--temporal={pattern}"));
        let chunks_of = |frames: &[i32]| frames.chunks(chunk).map(scene::format_frames).collect();
        Ok(Job {
            name: format!("tetrace {}", self.render.subject.stem()),
            program: unicode(program)?,
            directory: record.directory.clone(),
            cache: record.cache.clone(),
            common,
            cook: vec!["--cook-only".into(), frames.clone()],
            render: [skip.clone()].into_iter().chain(cards).collect(),
            review: review
                .map(|path| [skip, frames, format!("--review={path}")].into_iter().chain(temporal).collect()),
            chunks: chunks_of(wanted),
            gpus,
            denoising: self.denoising(matches, plan, chunks_of(denoised), gpus)?,
        })
    }

    fn send(
        &self,
        matches: &ArgMatches,
        plan: &SequencePlan,
        survey: &[(i32, Condition)],
        folder: &Path,
        mut record: Record,
    ) -> Result<()> {
        let wanted = wanted_frames(survey);
        let denoised = wanted_denoised(&self.render, plan, &wanted)?;
        let outdated = if denoised.is_empty() { &wanted } else { &denoised };
        if !wants_review(plan, outdated) && outdated.is_empty() {
            return Ok(());
        }
        let job = self.job(matches, plan, &wanted, &denoised, &record)?;
        let Sending { sbatch, dry_run } = &self.sending;
        if !dry_run && let [id, ..] = slurm::unfinished(&record.slurm_ids)?[..] {
            return Err(Error::Usage(format!(
                "Slurm is still at this job, as {id}; wait for it, or scancel it"
            )));
        }
        let scripts = slurm::scripts(&job, self.retries);
        let names = scripts.iter().map(slurm::Script::file_name).chain([RECORD, TEMPLATE].map(String::from));
        plan.refuse_clashes(
            &plan.frames,
            names.map(|name| Destination::new("job's file", folder.join(name))),
        )?;
        files::check_all_writable(plan.files_of(plan.frames[0]))?;
        scripts.iter().try_for_each(|script| script.write(folder))?;
        output::write_report(
            &folder.join(TEMPLATE),
            &openjd::template(&job, &Warnings::to_standard_error()),
        )?;
        output::write_report(&folder.join(RECORD), &record)?;
        say!("{}: {} frames in {} tasks", folder.display(), wanted.len(), job.chunks.len());
        if *dry_run {
            return Ok(());
        }
        record.slurm_ids = slurm::send(&scripts, folder, sbatch)?;
        for (script, id) in scripts.iter().zip(&record.slurm_ids) {
            say!("{}: Slurm job {id}", script.step);
        }
        output::write_report(&folder.join(RECORD), &record)
    }
}

/// `cache` is the folder that `--cache` names.
pub fn submit(
    arguments: &Submit,
    matches: &ArgMatches,
    cache: Option<PathBuf>,
    loader: &Loader,
) -> Result<()> {
    arguments.check()?;
    let (plan, survey) = survey(&arguments.render, loader)?;
    let folder = absolute(&arguments.job.clone().unwrap_or_else(|| plan.beside("job")))?;
    // Every node sees the frames' disk, but perhaps not the user's home.
    let of_environment = std::env::var_os("TETRACE_CACHE").filter(|folder| !folder.is_empty());
    let own_cache = cache.or(of_environment.map(PathBuf::from));
    let record = Record {
        directory: unicode(absolute(Path::new("."))?)?,
        cache: unicode(absolute(&own_cache.unwrap_or(folder.join("cache")))?)?,
        arguments: given(matches, "submit", &["directory", "dry_run"])?,
        slurm_ids: Record::read(&folder).map(|earlier| earlier.slurm_ids).unwrap_or_default(),
    };
    arguments.send(matches, &plan, &survey, &folder, record)
}

/// `path_maps` are those of this command, which count beside the ones that `submit` was given.
pub fn resubmit(arguments: &Resubmit, path_maps: Vec<PathMap>) -> Result<()> {
    let folder = absolute(&arguments.job)?;
    let record = Record::read(&folder)?;
    let start = ["tetrace", "--directory", &record.directory];
    let recorded = Invocation::enter(start.into_iter().chain(record.arguments.iter().map(String::as_str)))?;
    let Command::Submit(mut submit) = recorded.command else {
        return Err(Error::input(&folder.join(RECORD), "its arguments are not those of `submit`"));
    };
    submit.render.deny_warnings &= !arguments.list;
    let loader = new_loader([path_maps, recorded.path_maps].concat(), None).at_level(recorded.subdivide);
    let (plan, survey) = survey(&submit.render, &loader)?;
    if arguments.list {
        let wanted = wanted_frames(&survey);
        let denoised = wanted_denoised(&submit.render, &plan, &wanted)?;
        let outdated = if denoised.is_empty() { &wanted } else { &denoised };
        let fault = match (wants_review(&plan, outdated), &wanted[..]) {
            (_, []) if !denoised.is_empty() => {
                format!("these frames must be denoised: {}", scene::format_frames(&denoised))
            }
            (false, []) => return Ok(()),
            (true, []) => "the review must be made again".into(),
            (_, frames) => format!("these frames are not whole: {}", scene::format_frames(frames)),
        };
        return Err(Error::Invalid(fault));
    }
    submit.sending.sbatch.extend_from_slice(&arguments.sending.sbatch);
    submit.sending.dry_run = arguments.sending.dry_run;
    submit.send(&recorded.matches, &plan, &survey, &folder, record)
}
