//! The playground: an editor, settings, and the lanes, all following one script.

mod bindings;
mod drafting;
mod draw;
mod knobs;
mod settings;
mod tables;

use std::path::PathBuf;

use ratatui::layout::Rect;

use self::drafting::example;
use super::Screen;
use crate::diagnosis::{PrintedPlan, holds_plan};
use crate::error::Error;
use crate::experiment::{Experiment, Observation, Rival};
use crate::plan::Settings;
use crate::script;
use crate::script::{Environment, Language};
use crate::storage::drafts::{Draft, Slot};
use crate::timeline::Timeline;
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::Canvas;
use crate::tui::editor::Editor;
use crate::tui::keys::{Action, Binding};
use crate::tui::panes::code::Listing;
use crate::tui::runtime::jobs::{Done, Effect, EngineWork, Message, Ticket};
use crate::tui::watching::comparing::{Comparing, RacePicture};
use crate::tui::watching::mapping::Mapping;
use crate::tui::watching::step_player::StepPlayer;
use crate::tui::watching::viewer::{Viewer, ViewerMode};

/// What the playground opens on. With no text, that is the unsaved work from last time, or else the
/// first example.
#[derive(Default)]
pub struct Opening {
    pub text: Option<(String, Language)>,
    pub path: Option<PathBuf>,
    pub environment: Environment,
    /// Tables to load, by name.
    pub files: Vec<(String, PathBuf)>,
}

impl Opening {
    pub fn from_lesson(player: &StepPlayer) -> Self {
        let experiment = if let ViewerMode::Compare(comparing) = &player.viewer.mode {
            comparing.experiment()
        } else {
            &player.scene.experiment
        };
        let Environment { settings, .. } = experiment.environment.clone();
        let action = if experiment.language == Language::Sql { "" } else { "result.collect()\n" };
        let text = format!("{}\n{action}", experiment.source.trim_end());
        Self {
            text: Some((text, experiment.language)),
            environment: Environment { settings, ..Environment::default() },
            ..Self::default()
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Focus {
    Editor,
    Lanes,
    Settings,
    /// The list of examples, with the one that is chosen.
    Examples(usize),
}

/// The last run that gave something to watch.
struct Watched {
    experiment: Experiment,
    observation: Box<Observation>,
    timeline: Timeline,
    listing: Listing,
}

/// The screen for editing any script and watching it run.
pub struct Playground {
    editor: Editor,
    slot: Slot,
    /// The draft that typing changes.
    draft: Option<Draft>,
    /// The text as it was opened or last saved.
    saved: String,
    environment: Environment,
    /// The settings before any knob was turned.
    base: Settings,
    action: Option<usize>,
    /// The run that has been asked for and has not come back.
    pending: Option<(Ticket, Experiment)>,
    watched: Option<Watched>,
    error: Option<Error>,
    focus: Focus,
    knob: usize,
    /// A value that is being typed for that knob.
    typed: Option<String>,
    /// The script as it was watched before the latest changes, and as it was last watched.
    before: Option<Experiment>,
    last_watched: Option<Experiment>,
    viewer: Viewer,
    /// Whether the saved text is an example or a proposal, and not the user's own.
    is_stock: bool,
    /// Whether the next run starts to play as soon as it is back.
    plays_at_once: bool,
    loading: Option<tables::Loading>,
    picker: Option<tables::Picker>,
    /// Where the picker opens.
    folder: PathBuf,
}

impl Playground {
    pub fn open(script: Opening, context: &mut Context) -> Box<dyn Screen> {
        let Opening { text, path, mut environment, files } = script;
        let is_stock = text.is_none();
        let slot = match path.clone() {
            Some(path) => Slot::File(path),
            None if !is_stock || !files.is_empty() => Slot::Experiment,
            None => [Slot::Scratch, Slot::Experiment]
                .into_iter()
                .find(|slot| context.drafts.newest(slot).is_some())
                .unwrap_or(Slot::Scratch),
        };
        let resumes = path.is_some() || is_stock && files.is_empty();
        let focus = if path.is_some() { Focus::Lanes } else { Focus::Editor };
        let (saved, language) = text.unwrap_or_else(|| (example(0).0.to_owned(), example(0).1));
        let editor = Editor::at_end(&saved, language);
        let saved = editor.text().to_owned();
        context.effects.extend(path.map(Effect::Watch));
        environment.runs_explained = true;
        let base = environment.settings.clone();
        let mut playground = Self {
            editor,
            slot,
            draft: None,
            saved,
            environment,
            base,
            action: None,
            pending: None,
            watched: None,
            error: None,
            focus,
            knob: 0,
            typed: None,
            before: None,
            last_watched: None,
            viewer: Viewer::default(),
            is_stock,
            plays_at_once: false,
            loading: None,
            picker: None,
            folder: ".".into(),
        };
        if resumes {
            playground.resume_draft(context);
            playground.recall_sizes(context);
            playground.remember_sizes(context);
        }
        if files.is_empty() {
            playground.run(context);
        } else {
            playground.load(files, context);
        }
        Box::new(playground)
    }

    fn experiment(&self) -> Experiment {
        let listing = &self.editor.listing;
        let environment = self.environment.clone();
        Experiment {
            source: listing.source.clone(),
            language: listing.language,
            environment,
            action: self.action,
        }
    }

    fn run(&mut self, context: &mut Context) {
        if self.loading.is_none() {
            self.pending =
                Some((context.start(EngineWork::Observe(self.experiment())), self.experiment()));
        }
    }

    /// Runs `change`, and if it altered the text, keeps a draft and runs the script again.
    fn edit<T>(
        &mut self,
        context: &mut Context,
        change: impl FnOnce(&mut Editor, &mut Context) -> T,
    ) -> T {
        let before = self.editor.listing.source.clone();
        let outcome = change(&mut self.editor, context);
        if *before != *self.editor.text() {
            if self.editor.has_just_swapped() {
                self.draft = None;
            }
            self.keep_draft(context);
            self.run(context);
        }
        outcome
    }

    /// A change is all that happens between one look at the lanes and the next.
    fn note_what_is_watched(&mut self) {
        let Some(now) = self.watched.as_ref().map(|watched| &watched.experiment) else { return };
        let is_new = self
            .last_watched
            .as_ref()
            .is_none_or(|last| self.focus == Focus::Lanes && !last.is_same_as(now));
        if is_new {
            self.before = self.last_watched.replace(now.clone());
        }
    }

    fn set_focus(&mut self, focus: Focus) {
        self.focus = focus;
        self.typed = None;
        self.note_what_is_watched();
        self.viewer.close_up = None;
        self.viewer.set_mode(ViewerMode::Lanes);
        // Settings are judged by how the run ends; the lanes are for watching it from the start.
        self.viewer.show(
            self.watched
                .as_ref()
                .filter(|_| focus != Focus::Lanes)
                .map_or(0, |watched| watched.timeline.beats.len() - 1),
        );
    }

    fn in_lanes(&mut self, action: &Action, context: &mut Context) -> Navigation {
        match (action, &self.viewer.mode) {
            (Action::Close, _) if self.viewer.shows_lanes() => return Navigation::Leave,
            (Action::Close, _) | (Action::Back, ViewerMode::Compare(_)) => {
                self.viewer.close();
                return Navigation::Stay;
            }
            (Action::Experiment, _) => self.set_focus(Focus::Editor),
            _ => {}
        }
        let Some(watched) = &self.watched else { return Navigation::Stay };
        match action {
            Action::BeforeAndAfter => {
                let Some(before) = &self.before else { return Navigation::Stay };
                let rival = Rival::Changed {
                    after: Box::new(watched.experiment.clone()),
                    titles: ["Before", "After"].map(str::to_owned),
                };
                let figure = if watched.timeline.trace.is_scaled() {
                    RacePicture::Clock
                } else {
                    RacePicture::Lanes
                };
                self.viewer.race(Comparing::new(before, rival, None, figure, context));
            }
            Action::NextQuery => {
                self.action = watched
                    .observation
                    .watched
                    .map(|action| (action + 1) % watched.observation.outcome.actions.len());
                self.run(context);
            }
            _ => self.viewer.roam(action, &watched.timeline, Some(&watched.experiment), context),
        }
        Navigation::Stay
    }
}

impl Screen for Playground {
    fn bindings(&self) -> Vec<Binding> {
        self.bindings_for_focus()
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        const ROUND: [Focus; 3] = [Focus::Editor, Focus::Lanes, Focus::Settings];
        match (&action, self.focus) {
            (Action::Cancel, _) => self.cancel_load(context),
            _ if self.loading.is_some() => {}
            _ if self.picker.is_some() => return self.in_picker(&action, context),
            // A run that is taking long is the first thing that Esc stops.
            (Action::Close, Focus::Lanes | Focus::Settings)
                if self.typed.is_none() && self.pending.take().is_some() =>
            {
                context.effects.push(Effect::Cancel);
                context.notice = Some("The run is cancelled.".to_owned());
            }
            (Action::Paste(text), _) if holds_plan(text) => match PrintedPlan::all_in(text) {
                Ok(plans) => {
                    return Navigation::Open(super::explain::Explain::open(
                        "pasted".to_owned(),
                        plans,
                    ));
                }
                Err(error) => context.notice = Some(error.with_help().replace('\n', " ")),
            },
            (Action::Tables, _) => {
                context.start(EngineWork::Browse(self.folder.clone()));
            }
            (Action::SaveProgram, _) => {
                context.effects.push(Effect::SaveProgram(Box::new(self.experiment())));
            }
            (Action::Focus(step), focus) if !matches!(self.viewer.mode, ViewerMode::Inspect(_)) => {
                let place = ROUND.iter().position(|pane| *pane == focus).unwrap_or(0);
                self.set_focus(
                    ROUND
                        [(place + ROUND.len()).saturating_add_signed((*step).into()) % ROUND.len()],
                );
            }
            (Action::Examples, _) => self.focus = Focus::Examples(0),
            (Action::Save, _) => {
                // A Jupyter notebook is saved as a new script beside it.
                let is_new = self.path().is_none_or(|path| script::is_jupyter(path));
                let mut path = self.path().cloned().unwrap_or_else(|| "join".into());
                if is_new {
                    path.set_extension(self.editor.listing.language.extension());
                }
                context.effects.push(Effect::Save {
                    path,
                    text: self.editor.text().to_owned(),
                    is_new,
                });
            }
            (Action::Close, Focus::Editor) => self.set_focus(Focus::Lanes),
            (_, Focus::Editor) => {
                return self.edit(context, |editor, context| editor.update(&action, context));
            }
            (_, Focus::Settings) => self.in_settings(&action, context),
            (_, Focus::Examples(selected)) => self.in_examples(&action, selected, context),
            (_, Focus::Lanes) => return self.in_lanes(&action, context),
        }
        Navigation::Stay
    }

    fn receive(&mut self, message: Message, context: &mut Context) {
        match message {
            Message::Done(ticket, done) => {
                match (
                    self.receive_tables(*done, context),
                    self.pending.take_if(|(wanted, _)| *wanted == ticket),
                ) {
                    (None, _) => {}
                    (Some(Done::Observed(observation, Ok(timeline))), Some((_, experiment))) => {
                        self.error.clone_from(&timeline.trace.failure);
                        self.watched = Some(Watched {
                            experiment,
                            observation,
                            timeline,
                            listing: self.editor.listing.clone(),
                        });
                        self.viewer.mapping = Mapping::default();
                        let typed = self.typed.take();
                        self.set_focus(self.focus);
                        self.typed = typed;
                        if std::mem::take(&mut self.plays_at_once)
                            && self
                                .watched
                                .as_ref()
                                .is_some_and(|watched| watched.timeline.beats.len() > 1)
                        {
                            self.viewer.play(1, context);
                        }
                    }
                    (Some(Done::Observed(_, Err(error))), Some(_)) => self.error = Some(error),
                    (Some(done), _) => self.viewer.receive(ticket, done, context),
                }
            }
            Message::Saved(path, text) => self.was_saved(path, text, context),
            _ => {}
        }
    }

    fn file_changed(&mut self, path: &std::path::Path, text: &str, context: &mut Context) {
        self.reload(path, text, context);
    }

    fn is_editing(&self) -> bool {
        self.focus == Focus::Editor && self.picker.is_none()
    }

    fn is_busy(&self) -> bool {
        self.loading.is_some()
    }

    fn is_moving(&self) -> bool {
        self.focus == Focus::Lanes
            && self.watched.as_ref().is_some_and(|watched| self.viewer.is_moving(&watched.timeline))
    }

    fn tick(&mut self, seconds: f32, _: &mut Context) {
        self.viewer.tick(seconds);
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        draw::draw(self, canvas, area, context);
    }
}
