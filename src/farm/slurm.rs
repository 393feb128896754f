//! A job as Slurm batch scripts, each of which waits for the one before it.

use super::Job;
use crate::error::{Error, Result};
use crate::files;
use std::path::Path;
use std::process::Command;

pub struct Script {
    pub step: &'static str,
    text: String,
    options: Vec<String>,
}

fn quoted<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    shlex::try_join(words.into_iter().map(String::as_str)).expect("no argument has a zero byte")
}

/// `more` is shell text that goes on from the command's words in `$@`.
fn script(job: &Job, step: &'static str, own: &[String], more: &str, retries: u32) -> Script {
    let directory = format!("--directory={}", job.directory);
    let words = quoted([&job.program].into_iter().chain(&job.common).chain([&directory]).chain(own));
    let (cache, task) = (quoted([&job.cache]), include_str!("task.sh"));
    let text =
        format!("#!/bin/sh\nexport TETRACE_CACHE={cache}\nretries={retries}\nset -- {words}\n{more}\n{task}");
    Script { step, text, options: vec![format!("--job-name={} {step}", job.name)] }
}

pub fn scripts(job: &Job, retries: u32) -> Vec<Script> {
    let mut scripts = vec![script(job, "cook", &job.cook, "", retries)];
    if let Some(last) = job.chunks.len().checked_sub(1) {
        let case = |(task, frames)| format!("    {task}) set -- \"$@\" --frames={frames} ;;\n");
        let cases: String = job.chunks.iter().enumerate().map(case).collect();
        let more = format!("case ${{SLURM_ARRAY_TASK_ID:?}} in\n{cases}esac\n");
        let mut render = script(job, "render", &job.render, &more, retries);
        render.options.push(format!("--array=0-{last}"));
        render.options.extend((job.gpus > 0).then(|| format!("--gres=gpu:{}", job.gpus)));
        scripts.push(render);
    }
    scripts.extend(job.review.as_ref().map(|review| script(job, "review", review, "", retries)));
    scripts
}

/// Returns what it printed.
fn ask(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|cause| {
        Error::Device(format!(
            "Slurm's {program} cannot be run: {cause}; --dry-run writes the job without it"
        ))
    })?;
    if !output.status.success() {
        let words = String::from_utf8_lossy(&output.stderr).trim().replace('\n', "; ");
        return Err(Error::Device(format!("{program} failed ({}): {words}", output.status)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

impl Script {
    fn name(&self) -> String {
        format!("{}.sh", self.step)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        files::write(&folder.join(self.name()), &self.text)
    }

    /// Slurm expands each `%` in the whole path, unless the path has a backslash.
    fn log(&self, folder: &Path) -> String {
        let start = folder.join(self.step).to_string_lossy().into_owned();
        if start.contains('\\') {
            return start.replace('\\', "\\\\") + ".log";
        }
        start.replace('%', "%%") + if self.step == "render" { ".%A_%a.log" } else { ".%j.log" }
    }

    /// It must have been written. The user's own options go last, and so win. Returns its id.
    fn send(&self, folder: &Path, after: Option<u32>, own: &[String]) -> Result<u32> {
        let mut command = Command::new("sbatch");
        command.current_dir(folder).args(&self.options);
        command.args(["--parsable", "--requeue", "--signal=B:USR2@30", "--open-mode=append"]);
        command.arg(format!("--output={}", self.log(folder)));
        if let Some(earlier) = after {
            command.args([&format!("--dependency=afterok:{earlier}"), "--kill-on-invalid-dep=yes"]);
        }
        let printed = ask(command.args(own).arg(self.name()))?;
        let id = printed.lines().last().and_then(|line| line.split(';').next()?.trim().parse().ok());
        id.ok_or_else(|| Error::Device(format!("sbatch gave no job id, but `{}`", printed.trim())))
    }
}

/// Returns their ids. If one is refused, those before it are cancelled.
pub fn send(scripts: &[Script], folder: &Path, own: &[String]) -> Result<Vec<u32>> {
    let mut ids: Vec<u32> = Vec::new();
    for script in scripts {
        match script.send(folder, ids.last().copied(), own) {
            Ok(id) => ids.push(id),
            Err(cause) => {
                // The refusal is what the user needs to hear.
                ids.iter().for_each(|id| _ = ask(Command::new("scancel").arg(id.to_string())));
                return Err(cause);
            }
        }
    }
    Ok(ids)
}

/// Those of the jobs that are waiting or running.
pub fn unfinished(ids: &[u32]) -> Result<Vec<u32>> {
    if ids.is_empty() {
        return Ok(vec![]);
    }
    // To name a job that Slurm has forgotten is an error, so all are listed.
    let listed = ask(Command::new("squeue").args(["--noheader", "--all", "--format=%F"]))?;
    Ok(ids.iter().copied().filter(|&id| listed.lines().any(|line| line.trim().parse() == Ok(id))).collect())
}
