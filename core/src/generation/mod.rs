//! Generations: a prompt's attempts, their events, and the loop that runs one.

mod ending;
mod events;
mod pace;
mod record;
mod run;
mod step;
mod tool_calls;
mod trace;

pub(crate) use events::event_page;
pub use events::{Frames, catch_up};
pub use pace::Pace;
pub(crate) use record::GenerationRecord;
pub(crate) use run::Run;
