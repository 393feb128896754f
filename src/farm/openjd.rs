//! Writes a job as an Open Job Description template, of the 2023-09 specification.

use super::{Job, STOP_NOTICE_SECONDS};
use serde_json::{Value, json};

/// The specification's limit on the characters in a job's name.
const MAX_NAME_LENGTH: usize = 128;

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

    /// A string that the scheduler expands to exactly this text.
    ///
    /// Double braces cannot be escaped. Text that has them becomes a parameter, whose value is never expanded.
    fn literal(&mut self, text: &str) -> String {
        if text.contains("{{") || text.contains("}}") {
            self.define(&format!("Text{}", self.definitions.len()), text)
        } else {
            text.into()
        }
    }

    fn literals(&mut self, texts: &[String]) -> Vec<String> {
        texts.iter().map(|text| self.literal(text)).collect()
    }
}

/// The start of the command that every step runs.
struct BaseCommand {
    program: String,
    arguments: Vec<String>,
}

impl BaseCommand {
    /// A step that runs this command with more arguments.
    fn step(&self, name: &str, step_arguments: &[String]) -> Value {
        let arguments: Vec<&String> = self.arguments.iter().chain(step_arguments).collect();
        let cancelation =
            json!({ "mode": "NOTIFY_THEN_TERMINATE", "notifyPeriodInSeconds": STOP_NOTICE_SECONDS });
        let action = json!({ "command": self.program, "args": arguments, "cancelation": cancelation });
        json!({ "name": name, "script": { "actions": { "onRun": action } } })
    }
}

pub fn template(job: &Job) -> Value {
    // The paths are parameters, so that they can be changed when the job is submitted.
    let mut parameters = Parameters::default();
    let program = parameters.define("Tetrace", &job.program);
    let directory = parameters.define("Directory", &job.directory);
    let cache = parameters.define("Cache", &job.cache);

    let mut arguments = parameters.literals(&job.common);
    arguments.push(format!("--directory={directory}"));
    let command = BaseCommand { program, arguments };

    let mut steps = vec![command.step("Cook", &parameters.literals(&job.cook))];
    if !job.chunks.is_empty() {
        steps.push(render_step(job, &command, &mut parameters));
    }
    if let Some(review) = &job.review {
        steps.push(command.step("Review", &parameters.literals(review)));
    }
    for index in 1..steps.len() {
        steps[index]["dependencies"] = json!([{ "dependsOn": steps[index - 1]["name"] }]);
    }

    let name: String = job.name.chars().filter(|letter| !letter.is_control()).take(MAX_NAME_LENGTH).collect();
    let name = parameters.literal(&name);
    json!({
        "specificationVersion": "jobtemplate-2023-09",
        "name": name,
        "parameterDefinitions": parameters.definitions,
        "jobEnvironments": [{ "name": "Cache", "variables": { "TETRACE_CACHE": cache } }],
        "steps": steps,
    })
}

/// The step that has a task for each chunk.
fn render_step(job: &Job, command: &BaseCommand, parameters: &mut Parameters) -> Value {
    let mut arguments = parameters.literals(&job.render);
    arguments.push("--progress=openjd".into());
    arguments.push("--frames={{Task.Param.Frames}}".into());

    let mut step = command.step("Render", &arguments);
    let frames = json!({ "name": "Frames", "type": "STRING", "range": job.chunks });
    step["parameterSpace"] = json!({ "taskParameterDefinitions": [frames] });
    if job.gpus > 0 {
        step["hostRequirements"] = json!({ "amounts": [{ "name": "amount.worker.gpu", "min": job.gpus }] });
    }
    step
}
