//! Watching a run: the state and the layout that lessons, talks, replay and the playground share.

pub mod comparing;
pub mod mapping;
pub mod schematic;
pub mod step_loader;
pub mod step_player;
pub mod view;
pub mod viewer;
