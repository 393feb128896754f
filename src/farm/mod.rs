//! A render as tasks for a farm's scheduler. Every word of a command stays text in what is written here.

pub mod openjd;
pub mod slurm;

/// Slurm's arrays take 1,001 tasks by default, and a list in an Open Job Description 1,024.
pub const MAX_TASKS: usize = 1000;

/// One task cooks, then one renders each chunk, and last one may make the review.
pub struct Job {
    pub name: String,
    pub program: String,
    /// Where the command was given. All three paths are absolute.
    pub directory: String,
    pub cache: String,
    /// The program's arguments for every task.
    pub common: Vec<String>,
    /// What each kind of task adds to those. A chunk's adds its frames too.
    pub cook: Vec<String>,
    pub render: Vec<String>,
    pub review: Option<Vec<String>>,
    /// As `--frames` takes them.
    pub chunks: Vec<String>,
    /// For each chunk.
    pub gpus: u32,
}
