//! Writes a job as an Open Job Description template, of the 2023-09 specification. Numbers in brackets are its sections.

use super::{Denoising, Job, STOP_NOTICE_SECONDS, encoded};
use crate::context::Warnings;
use serde_json::{Value, json};

/// The most characters in a job's name (1.1.1).
const MAX_NAME_LENGTH: usize = 128;
/// The most characters in the value of a job's parameter (2.5), or of a task's (3.4.2).
const MAX_VALUE_LENGTH: usize = 1024;
/// The most values in the range of a task's parameter (3.4.1.3).
const MAX_RANGE_LENGTH: usize = 1024;

/// The job parameters that a template defines.
#[derive(Default)]
struct Parameters {
    definitions: Vec<Value>,
}

impl Parameters {
    /// Defines a parameter with a default value, and returns the `{{Param.NAME}}` that stands for it.
    fn define(&mut self, name: &str, default: &str) -> String {
        // Even a path is a STRING, since the default of a PATH could not be absolute.
        self.definitions.push(json!({ "name": name, "type": "STRING", "default": default }));
        format!("{{{{Param.{name}}}}}")
    }

    /// The argument `--FLAG=PATH`. Its path is a parameter, which can be changed on submission, if it fits in one.
    fn path_argument(&mut self, flag: &str, name: &str, path: &str) -> String {
        if fits_in_parameter(path) {
            format!("--{flag}={}", self.define(name, path))
        } else {
            literal(&format!("--{flag}={path}"))
        }
    }
}

/// A parameter ends up in a command, which may hold no control characters (5.1 and 5.2).
fn fits_in_parameter(text: &str) -> bool {
    text.chars().count() <= MAX_VALUE_LENGTH && !text.contains(char::is_control)
}

/// Whether a scheduler would expand a part of this text. Double braces cannot be escaped (7.3).
fn has_expression(text: &str) -> bool {
    text.contains("{{") || text.contains("}}")
}

/// An argument that reaches Tetrace as exactly this word.
fn literal(word: &str) -> String {
    if has_expression(word) || word.contains(char::is_control) { encoded::encode(word) } else { word.into() }
}

fn literals(words: &[String]) -> Vec<String> {
    words.iter().map(|word| literal(word)).collect()
}

/// The start of the command that every step runs.
struct BaseCommand {
    program: String,
    arguments: Vec<String>,
}

impl BaseCommand {
    /// A step that runs this command with more arguments, once the steps `after` are done.
    fn step(&self, name: &str, step_arguments: &[String], after: &[Value]) -> Value {
        let arguments: Vec<&String> = self.arguments.iter().chain(step_arguments).collect();
        let cancelation =
            json!({ "mode": "NOTIFY_THEN_TERMINATE", "notifyPeriodInSeconds": STOP_NOTICE_SECONDS });
        let action = json!({ "command": self.program, "args": arguments, "cancelation": cancelation });
        let mut step = json!({ "name": name, "script": { "actions": { "onRun": action } } });
        if !after.is_empty() {
            step["dependencies"] =
                after.iter().map(|earlier| json!({ "dependsOn": earlier["name"] })).collect();
        }
        step
    }
}

pub fn template(job: &Job, warnings: &Warnings) -> Value {
    let mut parameters = Parameters::default();
    let program = if fits_in_parameter(&job.program) {
        &job.program
    } else {
        warnings.warn(
            "an Open Job Description cannot hold this program's path, so it runs the `tetrace` on PATH",
        );
        "tetrace"
    };
    let program = parameters.define("Tetrace", program);
    let folders = [
        parameters.path_argument("directory", "Directory", &job.directory),
        parameters.path_argument("cache", "Cache", &job.cache),
    ];
    let command_with = |words: &[String]| BaseCommand {
        program: program.clone(),
        arguments: [&literals(words)[..], &folders].concat(),
    };
    let command = command_with(&job.common);

    let mut steps = vec![command.step("Cook", &literals(&job.cook), &[])];
    steps.extend(frame_steps(&command, "Render", &job.render, &job.chunks, job.gpus, &steps));
    if let Some(Denoising { arguments, chunks, gpus }) = &job.denoising {
        steps.extend(frame_steps(&command_with(arguments), "Denoise", &[], chunks, *gpus, &steps));
    }
    if let Some(review) = &job.review {
        steps.push(command.step("Review", &literals(review), &steps));
    }

    let name: String = job.name.chars().filter(|letter| !letter.is_control()).take(MAX_NAME_LENGTH).collect();
    // A parameter's value is never expanded.
    let name = if has_expression(&name) { parameters.define("Name", &name) } else { name };
    json!({
        "specificationVersion": "jobtemplate-2023-09",
        "name": name,
        "parameterDefinitions": parameters.definitions,
        "steps": steps,
    })
}

/// Splits a list of frames at commas, into lists that each fit in a task's parameter.
fn split_list(mut frames: &str) -> Vec<&str> {
    let mut lists = Vec::new();
    while frames.len() > MAX_VALUE_LENGTH {
        let comma = frames[..=MAX_VALUE_LENGTH].rfind(',').expect("no one range is that long");
        lists.push(&frames[..comma]);
        frames = &frames[comma + 1..];
    }
    lists.push(frames);
    lists
}

/// Steps that together have a task for each chunk of frames. They are several only if one could not hold so many.
fn frame_steps(
    command: &BaseCommand,
    name: &str,
    arguments: &[String],
    chunks: &[String],
    gpus: u32,
    after: &[Value],
) -> Vec<Value> {
    let mut arguments = literals(arguments);
    arguments.push("--progress=openjd".into());
    arguments.push("--frames={{Task.Param.Frames}}".into());

    let step = |(tasks, number): (&[&str], u32)| {
        let name = if number == 1 { name.into() } else { format!("{name} {number}") };
        let mut step = command.step(&name, &arguments, after);
        let frames = json!({ "name": "Frames", "type": "STRING", "range": tasks });
        step["parameterSpace"] = json!({ "taskParameterDefinitions": [frames] });
        if gpus > 0 {
            step["hostRequirements"] = json!({ "amounts": [{ "name": "amount.worker.gpu", "min": gpus }] });
        }
        step
    };
    let tasks: Vec<&str> = chunks.iter().flat_map(|chunk| split_list(chunk)).collect();
    tasks.chunks(MAX_RANGE_LENGTH).zip(1..).map(step).collect()
}
