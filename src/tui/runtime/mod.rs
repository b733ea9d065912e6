//! What runs the app: the terminal or its stand-in, and the threads that do its slow work.

pub mod event_loop;
mod file_worker;
pub mod headless;
pub mod input;
pub mod jobs;
pub mod terminal;
pub mod workers;
