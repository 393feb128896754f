//! Writes a job as Slurm batch scripts, and submits them so that each waits for the one before it.

use super::{Job, STOP_NOTICE_SECONDS};
use crate::error::{Error, Result};
use crate::files;
use std::path::Path;
use std::process::Command;

/// The end of every script. It runs the command in `$@`, and requeues the task up to `$retries` times.
const RUN_TASK: &str = include_str!("task.sh");

/// The batch script of one step of a job.
pub struct Script {
    /// The step's name, which its files are named for.
    pub step: &'static str,
    text: String,
    /// The options for `sbatch` that belong to this step.
    options: Vec<String>,
    /// Whether it is a job array, with a task for each chunk.
    is_array: bool,
}

/// The job's scripts, in the order in which they run. A task may be requeued `retries` times.
pub fn scripts(job: &Job, retries: u32) -> Vec<Script> {
    let with_common = |arguments: &[String]| [&job.common, arguments].concat();
    let mut scripts = vec![Script::new(job, "cook", &with_common(&job.cook), "", retries)];
    let mut add_array = |step: &'static str, arguments: &[String], chunks: &[String], gpus: u32| {
        if !chunks.is_empty() {
            let mut script = Script::new(job, step, arguments, &choose_frames(chunks), retries);
            script.is_array = true;
            script.options.push(format!("--array=0-{}", chunks.len() - 1));
            script.options.extend((gpus > 0).then(|| format!("--gres=gpu:{gpus}")));
            scripts.push(script);
        }
    };
    add_array("render", &with_common(&job.render), &job.chunks, job.gpus);
    if let Some(denoising) = &job.denoising {
        add_array("denoise", &denoising.arguments, &denoising.chunks, denoising.gpus);
    }
    if let Some(review) = &job.review {
        scripts.push(Script::new(job, "review", &with_common(review), "", retries));
    }
    scripts
}

/// Shell code that adds the `--frames` of this task of the array to the command in `$@`.
fn choose_frames(chunks: &[String]) -> String {
    let mut code = String::from("case ${SLURM_ARRAY_TASK_ID:?} in\n");
    for (task, frames) in chunks.iter().enumerate() {
        code += &format!("    {task}) set -- \"$@\" --frames={frames} ;;\n");
    }
    code + "esac\n"
}

fn shell_quote<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    shlex::try_join(words.into_iter().map(String::as_str)).expect("no argument has a zero byte")
}

impl Script {
    /// `extend_command` is shell code that may add to the command in `$@` before that is run.
    fn new(job: &Job, step: &'static str, arguments: &[String], extend_command: &str, retries: u32) -> Self {
        let directory = format!("--directory={}", job.directory);
        let mut words = vec![&job.program];
        words.extend(arguments);
        words.push(&directory);

        let command = shell_quote(words);
        let cache = shell_quote([&job.cache]);
        let text = format!(
            "#!/bin/sh\n\
             export TETRACE_CACHE={cache}\n\
             retries={retries}\n\
             set -- {command}\n\
             {extend_command}\n\
             {RUN_TASK}"
        );
        Self { step, text, options: vec![format!("--job-name={} {step}", job.name)], is_array: false }
    }

    pub fn file_name(&self) -> String {
        format!("{}.sh", self.step)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::write(&folder.join(self.file_name()), &self.text)
    }

    /// The path of its tasks' logs, as the pattern that `sbatch --output` takes.
    fn log_pattern(&self, folder: &Path) -> String {
        let stem = folder.join(self.step).to_string_lossy().into_owned();
        // Slurm expands each `%` in the whole path, unless the path has a backslash. Then it expands none.
        if stem.contains('\\') {
            return format!("{}.log", stem.replace('\\', "\\\\"));
        }
        // `%A_%a` is an array's id and a task's index, and `%j` is a plain job's id.
        let id = if self.is_array { "%A_%a" } else { "%j" };
        format!("{}.{id}.log", stem.replace('%', "%%"))
    }

    /// Submits the script, which must have been written, to start once the job `after` has succeeded. Returns its id.
    fn submit(&self, folder: &Path, after: Option<u32>, user_options: &[String]) -> Result<u32> {
        let mut sbatch = Command::new("sbatch");
        sbatch.current_dir(folder);
        sbatch.args(&self.options);
        sbatch.args(["--parsable", "--requeue"]);
        sbatch.arg(format!("--signal=B:USR2@{STOP_NOTICE_SECONDS}"));
        sbatch.arg("--open-mode=append");
        sbatch.arg(format!("--output={}", self.log_pattern(folder)));
        if let Some(earlier) = after {
            sbatch.arg(format!("--dependency=afterok:{earlier}"));
            sbatch.arg("--kill-on-invalid-dep=yes");
        }
        // The user's options go last, and so win.
        sbatch.args(user_options);
        sbatch.arg(self.file_name());

        let printed = run(&mut sbatch)?;
        parse_job_id(&printed)
            .ok_or_else(|| Error::Device(format!("sbatch gave no job id, but `{}`", printed.trim())))
    }
}

/// The last line that `sbatch --parsable` prints is `ID` or `ID;CLUSTER`.
fn parse_job_id(printed: &str) -> Option<u32> {
    let last_line = printed.lines().last()?;
    let id = last_line.split(';').next()?;
    id.trim().parse().ok()
}

/// Runs one of Slurm's commands, and returns what it printed.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|cause| {
        Error::Device(format!(
            "Slurm's {program} cannot be run: {cause}; --dry-run writes the job without it"
        ))
    })?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ");
        return Err(Error::Device(format!("{program} failed ({}): {complaint}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Submits the scripts in `folder`, and returns their job ids. If one is refused, those before it are cancelled.
pub fn send(scripts: &[Script], folder: &Path, user_options: &[String]) -> Result<Vec<u32>> {
    let mut ids: Vec<u32> = Vec::new();
    for script in scripts {
        let previous = ids.last().copied();
        let id = script.submit(folder, previous, user_options).inspect_err(|_| cancel(&ids))?;
        ids.push(id);
    }
    Ok(ids)
}

/// A failure to cancel is ignored, since the refusal that led here is what the user needs to hear.
fn cancel(ids: &[u32]) {
    for id in ids {
        _ = run(Command::new("scancel").arg(id.to_string()));
    }
}

/// Those of the jobs that are waiting or running.
pub fn unfinished(ids: &[u32]) -> Result<Vec<u32>> {
    if ids.is_empty() {
        return Ok(vec![]);
    }
    // To name a job that Slurm has forgotten is an error, so all are listed. `%F` gives an array's id for its tasks.
    let listing = run(Command::new("squeue").args(["--noheader", "--all", "--format=%F"]))?;
    let queued: Vec<u32> = listing.lines().filter_map(|line| line.trim().parse().ok()).collect();
    Ok(ids.iter().copied().filter(|id| queued.contains(id)).collect())
}
