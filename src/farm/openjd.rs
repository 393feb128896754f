//! A job as an Open Job Description template, of the 2023-09 specification.

use super::Job;
use serde_json::{Value, json};

struct Parameters(Vec<Value>);

impl Parameters {
    /// Returns what stands for it. The default of a PATH could not be absolute.
    fn add(&mut self, name: &str, value: &str) -> String {
        self.0.push(json!({ "name": name, "type": "STRING", "default": value }));
        format!("{{{{Param.{name}}}}}")
    }

    /// Double braces cannot be escaped, but a parameter's value is never expanded.
    fn text(&mut self, word: &str) -> String {
        if word.contains("{{") || word.contains("}}") {
            self.add(&format!("Text{}", self.0.len()), word)
        } else {
            word.into()
        }
    }

    fn texts(&mut self, words: &[String]) -> Vec<String> {
        words.iter().map(|word| self.text(word)).collect()
    }
}

pub fn template(job: &Job) -> Value {
    let mut parameters = Parameters(Vec::new());
    let program = parameters.add("Tetrace", &job.program);
    let directory = format!("--directory={}", parameters.add("Directory", &job.directory));
    let cache = parameters.add("Cache", &job.cache);
    let common = parameters.texts(&job.common);
    let step = |name: &str, own: Vec<String>| {
        let arguments: Vec<&String> = common.iter().chain([&directory]).chain(&own).collect();
        let stop = json!({ "mode": "NOTIFY_THEN_TERMINATE", "notifyPeriodInSeconds": 30 });
        let action = json!({ "command": program, "args": arguments, "cancelation": stop });
        json!({ "name": name, "script": { "actions": { "onRun": action } } })
    };

    let mut steps = vec![step("Cook", parameters.texts(&job.cook))];
    if !job.chunks.is_empty() {
        let own = ["--progress=openjd", "--frames={{Task.Param.Frames}}"].map(String::from);
        let mut render = step("Render", [parameters.texts(&job.render), own.into()].concat());
        render["parameterSpace"] = json!({ "taskParameterDefinitions": [{ "name": "Frames", "type": "STRING", "range": job.chunks }] });
        if job.gpus > 0 {
            render["hostRequirements"] =
                json!({ "amounts": [{ "name": "amount.worker.gpu", "min": job.gpus }] });
        }
        steps.push(render);
    }
    steps.extend(job.review.as_ref().map(|review| step("Review", parameters.texts(review))));
    for later in 1..steps.len() {
        steps[later]["dependencies"] = json!([{ "dependsOn": steps[later - 1]["name"] }]);
    }
    let name: String = job.name.chars().filter(|letter| !letter.is_control()).take(128).collect();
    json!({
        "specificationVersion": "jobtemplate-2023-09",
        "name": parameters.text(&name),
        "parameterDefinitions": parameters.0,
        "jobEnvironments": [{ "name": "Cache", "variables": { "TETRACE_CACHE": cache } }],
        "steps": steps,
    })
}
