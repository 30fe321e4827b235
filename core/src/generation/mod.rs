//! Generations: a prompt's attempts, their events, and the loop that runs one.

mod ending;
mod events;
mod pace;
mod rebase;
mod record;
mod run;
mod step;
mod tool_calls;
mod trace;

pub use pace::Pace;
pub(crate) use record::GenerationRecord;
pub(crate) use run::Run;
