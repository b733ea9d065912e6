//! The whole state of the screen, and the `update` that changes it without any I/O.

use std::collections::VecDeque;
use std::sync::Arc;

use crossterm::event::{Event, KeyEventKind, MouseButton, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use crate::course::progress::{Progress, ProgressChange};
use crate::course::{Course, Homework, LessonStep};
use crate::script::Language;
use crate::storage::drafts::{DraftChange, DraftId, Drafts};
use crate::tui::drawing::canvas::{Canvas, Targets, row, split_top};
use crate::tui::drawing::theme::Theme;
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::chrome;
use crate::tui::runtime::input;
use crate::tui::runtime::jobs::{Effect, EngineWork, Message, Ticket};
use crate::tui::screens::{Glossary, Home, Screen, Start};

const SPEEDS: [f32; 6] = [0.25, 0.5, 1.0, 2.0, 4.0, 8.0];

/// The open screens, and all that they share.
pub struct App {
    /// The last is in view. Leaving it returns to the one before, as it was.
    screens: Vec<Box<dyn Screen>>,
    popup: Option<Popup>,
    /// What was typed ahead of a screen that is not ready for it.
    waiting: VecDeque<Event>,
    pub(crate) theme: Theme,
    pub context: Context,
}

#[derive(Clone, Copy, PartialEq)]
enum Popup {
    Help,
    ConfirmQuit,
    ConfirmReset,
}

/// What the screens share, and their way of asking for things.
pub struct Context {
    pub course: Course,
    pub progress: Progress,
    pub language: Language,
    /// The assignment that takes the place of the course's exercises.
    pub homework: Option<Arc<Homework>>,
    /// Whether a room is watching, so that no single key may end the program.
    pub is_presenting: bool,
    /// The playground's unsaved work.
    pub drafts: Drafts,
    /// When this joinlab started, which keeps its drafts apart from those of any other.
    pub started: u64,
    /// What could not be saved, so that quitting must ask first.
    unsaved: Option<String>,
    pub motion: bool,
    /// What the last frame put where.
    pub targets: Targets,
    /// A message that takes the footer's place until the next key.
    pub notice: Option<String>,
    pub effects: Vec<Effect>,
    speed: usize,
    tickets: u64,
}

/// Where to go after an action.
pub enum Navigation {
    Stay,
    Open(Box<dyn Screen>),
    Replace(Box<dyn Screen>),
    Leave,
    Quit,
}

impl Context {
    pub fn new(course: Course, progress: Progress, motion: bool) -> Self {
        Self {
            language: progress.language,
            homework: None,
            is_presenting: false,
            course,
            progress,
            drafts: Drafts::default(),
            started: 1,
            unsaved: None,
            motion,
            targets: Vec::new(),
            notice: None,
            effects: Vec::new(),
            speed: 2,
            tickets: 0,
        }
    }

    pub fn start(&mut self, job: EngineWork) -> Ticket {
        self.tickets += 1;
        self.effects.push(Effect::Run(Ticket(self.tickets), Box::new(job)));
        Ticket(self.tickets)
    }

    pub fn record(&mut self, change: ProgressChange) {
        self.progress.apply(&change);
        self.effects.push(Effect::Record(change));
    }

    pub fn change_drafts(&mut self, change: DraftChange) {
        self.drafts.apply(&change);
        self.effects.push(Effect::ChangeDrafts(change));
    }

    pub fn new_draft_id(&mut self) -> DraftId {
        self.tickets += 1;
        DraftId(self.started, self.tickets)
    }

    /// A number that differs from one use to the next.
    pub fn chance(&mut self) -> u64 {
        self.tickets += 1;
        self.started.wrapping_add(self.tickets)
    }

    pub fn is_own_draft(&self, id: DraftId) -> bool {
        id.0 == self.started
    }

    pub fn switch_language(&mut self) {
        self.language = self.language.next();
    }

    pub fn exercises(&self) -> Vec<LessonStep> {
        let assigned = |homework: &Arc<Homework>| {
            homework.assignment.exercises.iter().map(|(place, _)| place.clone()).collect()
        };
        self.homework.as_ref().map_or_else(|| self.course.exercises(), assigned)
    }

    /// Whether an exercise is solved or, in an assignment, answered.
    pub fn is_done(&self, place: &LessonStep) -> bool {
        match &self.homework {
            Some(homework) => self.progress.homework.contains_key(&homework.key(place)),
            None => self.progress.is_solved(place.question_id()),
        }
    }

    pub fn speed(&self) -> f32 {
        SPEEDS[self.speed]
    }
}

impl App {
    pub fn new(mut context: Context, theme: Theme, start: Start) -> Self {
        let mut home: Box<dyn Screen> = Box::new(Home::new(&context));
        if let Start::Home = start {
            home.resume(&mut context);
        }
        Self {
            screens: [home].into_iter().chain(start.open(&mut context)).collect(),
            popup: None,
            waiting: VecDeque::new(),
            theme,
            context,
        }
    }

    fn screen(&self) -> &dyn Screen {
        &*self.screens[self.screens.len() - 1]
    }

    fn with_screen<T>(&mut self, change: impl FnOnce(&mut dyn Screen, &mut Context) -> T) -> T {
        let last = self.screens.len() - 1;
        change(&mut *self.screens[last], &mut self.context)
    }

    fn bindings(&self) -> Vec<Binding> {
        match self.popup {
            Some(Popup::Help) => {
                vec![keys::CLOSE.saying("close", ""), keys::HELP.unlisted(), keys::QUIT]
            }
            Some(_) => vec![keys::CONFIRM, keys::CLOSE.saying("no", ""), keys::INTERRUPT],
            None => self.screen().bindings(),
        }
    }

    pub fn is_moving(&self) -> bool {
        self.popup.is_none() && self.screen().is_moving()
    }

    pub fn tick(&mut self, seconds: f32) {
        let seconds = seconds * self.context.speed();
        if self.is_moving() {
            self.with_screen(|screen, context| screen.tick(seconds, context));
        }
    }

    /// Handles events that arrived together. In an editor, that is how some terminals paste.
    pub fn handle_all(&mut self, events: Vec<Event>) {
        let is_editing = self.popup.is_none() && self.screen().is_editing();
        match input::pasted_text(&events).filter(|_| is_editing) {
            Some(text) => self.handle(Event::Paste(text)),
            None => {
                for event in events {
                    self.handle(event);
                }
            }
        }
    }

    pub fn handle(&mut self, event: Event) {
        let action = match &event {
            Event::Key(key) if key.kind == KeyEventKind::Release => return,
            Event::Key(key) => Some(keys::action(&self.bindings(), *key)),
            _ => None,
        };
        if self.screen().is_busy() && self.popup.is_none() {
            match (&event, &action) {
                // Work that runs away must not hold the keys that get out of it.
                (Event::Key(key), _) if keys::action(&[keys::INTERRUPT], *key) == Action::Quit => {}
                (_, Some(Action::Cancel)) => self.waiting.clear(),
                (_, Some(Action::Quit | Action::Close)) if self.waiting.is_empty() => {}
                (Event::Key(_) | Event::Paste(_), _) => return self.waiting.push_back(event),
                _ => return,
            }
        }
        let action = match event {
            _ if let Some(action) = action => action,
            Event::Paste(text) => Action::Paste(text),
            Event::Mouse(mouse) => match mouse.kind {
                MouseEventKind::ScrollUp => Action::Up,
                MouseEventKind::ScrollDown => Action::Down,
                MouseEventKind::Down(MouseButton::Left) => {
                    let Some((area, target)) =
                        self.context.targets.iter().rfind(|(area, _)| {
                            area.contains(Position::new(mouse.column, mouse.row))
                        })
                    else {
                        return;
                    };
                    Action::Click(*target, mouse.column - area.x)
                }
                _ => return,
            },
            _ => return,
        };
        self.update(action);
    }

    fn update(&mut self, action: Action) {
        self.context.notice = None;
        match (action, self.popup.take()) {
            (Action::Confirm | Action::Quit, Some(Popup::ConfirmQuit)) => {
                self.context.effects.push(Effect::Quit);
            }
            (Action::Confirm, Some(Popup::ConfirmReset)) => {
                self.context.record(ProgressChange::Reset);
                self.context.notice = Some("Your progress has been reset.".to_owned());
            }
            (Action::Quit, _) => self.go(Navigation::Quit),
            (_, Some(_)) => {}
            (Action::Suspend, _) if !self.context.is_presenting => {
                self.context.effects.push(Effect::Suspend);
            }
            (Action::Help, _) => self.popup = Some(Popup::Help),
            (Action::Reset, _) => self.popup = Some(Popup::ConfirmReset),
            (Action::Glossary, _) => {
                self.screens.push(Glossary::open(&self.screen().words(), &self.context));
            }
            (Action::Speed(change), _) => {
                self.context.speed =
                    self.context.speed.saturating_add_signed(change.into()).min(SPEEDS.len() - 1);
            }
            (action, _) => {
                let route = self.with_screen(|screen, context| screen.update(action, context));
                self.go(route);
            }
        }
    }

    fn go(&mut self, route: Navigation) {
        match route {
            Navigation::Stay => {}
            Navigation::Open(screen) => self.screens.push(screen),
            Navigation::Replace(screen) => {
                drop(self.screens.splice(self.screens.len().max(2) - 1.., [screen]));
            }
            Navigation::Leave => {
                self.screens.truncate(self.screens.len().max(2) - 1);
                self.context.effects.push(Effect::Cancel);
                self.with_screen(|screen, context| screen.resume(context));
            }
            Navigation::Quit if self.context.is_presenting || self.context.unsaved.is_some() => {
                self.popup = Some(Popup::ConfirmQuit);
            }
            Navigation::Quit => self.context.effects.push(Effect::Quit),
        }
    }

    pub fn receive(&mut self, message: Message) {
        match message {
            Message::Notice(problem) => self.context.notice = Some(problem),
            Message::Unsaved(unsaved) => self.context.unsaved = unsaved,
            Message::Changed(path, text) => {
                for screen in &mut self.screens {
                    screen.file_changed(&path, &text, &mut self.context);
                }
                self.with_screen(|screen, context| screen.resume(context));
            }
            message => self.with_screen(|screen, context| screen.receive(message, context)),
        }
        while !self.screen().is_busy()
            && let Some(event) = self.waiting.pop_front()
        {
            self.handle(event);
        }
    }

    /// Draws a frame, and gives what can be clicked in it.
    pub fn draw(&self, buffer: &mut Buffer) -> Targets {
        let area = buffer.area;
        let mut canvas = Canvas { buffer, theme: self.theme, targets: Vec::new() };
        canvas.clear(area);
        if area.width < chrome::SMALLEST.0 || area.height < chrome::SMALLEST.1 {
            chrome::too_small(&mut canvas, area);
        } else {
            let (body, footer) = split_top(area, area.height - 1);
            self.screen().draw(&mut canvas, body, &self.context);
            match &self.context.notice {
                Some(notice) => {
                    let lines = crate::tui::drawing::canvas::wrap(
                        &[(format!(" {notice}"), self.theme.lit())],
                        area.width,
                    );
                    let foot = split_top(area, area.height - lines.len().min(3) as u16).1;
                    canvas.clear(foot);
                    canvas.lines(foot, &lines, 0);
                }
                None => chrome::footer(&mut canvas, row(footer, 0), &self.bindings()),
            }
            match self.popup {
                Some(Popup::Help) => chrome::help(&mut canvas, body, &self.screen().bindings()),
                Some(Popup::ConfirmQuit) => {
                    let question = match &self.context.unsaved {
                        Some(unsaved) => format!("{unsaved} Quit anyway?"),
                        None => "End the presentation?".to_owned(),
                    };
                    chrome::confirm(&mut canvas, body, &question);
                }
                Some(Popup::ConfirmReset) => {
                    let question = "Forget your place in every lesson, and all your answers? Answers to assignments are kept.";
                    chrome::confirm(&mut canvas, body, question);
                }
                None => {}
            }
        }
        self.theme.reduce(canvas.buffer);
        canvas.targets
    }
}
