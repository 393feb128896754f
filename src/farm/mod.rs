//! Describes a render as tasks for a farm's scheduler.
//!
//! Each word of a command is quoted or escaped in what is written here, so no shell or scheduler expands it.

pub mod encoded;
pub mod openjd;
pub mod slurm;

/// The most chunks in a job. Slurm's arrays take 1,001 tasks by default, and a list in an Open Job Description 1,024.
pub const MAX_TASKS: usize = 1000;

/// A render in steps, each of which waits for the one before.
///
/// One task cooks, then one task renders each chunk of frames. Once all are rendered, one task may denoise each chunk,
/// and last one task may make the review.
pub struct Job {
    pub name: String,
    /// The absolute path of the `tetrace` program.
    pub program: String,
    /// The absolute path of the folder in which the command was given.
    pub directory: String,
    /// The absolute path of the cache that the tasks share.
    pub cache: String,
    /// The program's arguments for every task.
    pub common: Vec<String>,
    /// The arguments that the cooking task adds.
    pub cook: Vec<String>,
    /// The arguments that each rendering task adds, apart from its frames.
    pub render: Vec<String>,
    /// The arguments that the review's task adds, if the job has one.
    pub review: Option<Vec<String>>,
    /// The frames of each rendering task, as `--frames` takes them.
    pub chunks: Vec<String>,
    /// The GPUs that each rendering task needs.
    pub gpus: u32,
    pub denoising: Option<Denoising>,
}

/// The step of a job that denoises its frames as a sequence.
pub struct Denoising {
    /// The program's arguments for each task, apart from its frames. They take the place of the job's common ones.
    pub arguments: Vec<String>,
    pub chunks: Vec<String>,
    pub gpus: u32,
}

/// How many seconds a task has to save its frame, between being told to stop and being killed.
const STOP_NOTICE_SECONDS: u32 = 30;
