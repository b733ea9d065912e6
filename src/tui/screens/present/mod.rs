//! Presenting: a large stage, driven by a clicker. It keeps nothing in the study progress.

mod cue;
mod draw;
mod notes;

use ratatui::layout::Rect;

pub use self::notes::Notes;
use super::{Opening, Playground, Screen, is_choice, picked};
use crate::course::Talk;
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, Target};
use crate::tui::keys::{self, Action, Binding};
use crate::tui::runtime::jobs::{Effect, Message};
use crate::tui::watching::step_loader::{Data, Received, StepLoader};
use crate::tui::watching::step_player::{StepDirection, StepPlayer};
use crate::tui::watching::view::Zoom;
use crate::tui::watching::viewer::ViewerMode;

/// How a talk is shown. A handout is a talk with other settings, recorded.
#[derive(Clone, Copy, Default)]
pub struct PresentOptions {
    pub zoom: Zoom,
    pub words: Words,
    pub loops: bool,
    pub reveals: Reveals,
}

/// How much text stands under the picture.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Words {
    #[default]
    Caption,
    Prose,
    None,
}

/// Which questions have their answers shown.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reveals {
    #[default]
    All,
    Predictions,
    None,
}

/// The screen that a room sees.
pub struct Present {
    title: String,
    loader: StepLoader,
    options: PresentOptions,
    /// Whether the step's question is before the room, with its answer still to come.
    is_held: bool,
    lane: Option<usize>,
    overlay: Overlay,
    /// How long the picture has stood still, while it loops.
    dwelt: f32,
}

#[derive(Clone, Copy, PartialEq)]
enum Overlay {
    None,
    Blank,
    /// The list to jump by, with the entry that is chosen.
    Jump(usize),
}

impl Present {
    pub fn open(
        talk: Talk,
        start: usize,
        options: PresentOptions,
        context: &mut Context,
    ) -> Box<dyn Screen> {
        context.is_presenting = true;
        let loader = StepLoader::new(talk.steps, start, Data::Seeded(0), context);
        Box::new(Self {
            title: talk.title,
            loader,
            options,
            is_held: false,
            lane: None,
            overlay: Overlay::None,
            dwelt: 0.0,
        })
    }

    fn may_reveal(&self, player: &StepPlayer) -> bool {
        match self.options.reveals {
            Reveals::All => true,
            Reveals::Predictions => {
                player.step().question.as_ref().is_none_or(|question| !question.is_exercise)
            }
            Reveals::None => player.step().question.is_none(),
        }
    }

    fn enter(&mut self, index: usize, direction: StepDirection, context: &mut Context) {
        let Some(player) = &mut self.loader.player else { return };
        player.enter(index, context);
        (self.is_held, self.lane) =
            (player.step().question.is_some() && direction == StepDirection::Forwards, None);
        if !self.is_held {
            player.play(direction, context);
        }
    }

    fn step(&mut self, action: &Action, context: &mut Context) {
        let may_reveal = self.loader.player.as_ref().is_some_and(|player| self.may_reveal(player));
        let Some(player) = &mut self.loader.player else { return };
        let at = player.at;
        match action {
            Action::Next if self.is_held && may_reveal && !player.has_looked_away => {
                self.is_held = false;
                player.play(StepDirection::Forwards, context);
            }
            _ if (!self.is_held || player.has_looked_away || *action == Action::Inspect)
                && player.update(action, context) => {}
            Action::Next if !player.is_last() => {
                self.enter(at + 1, StepDirection::Forwards, context);
            }
            Action::Next if self.options.loops => self.enter(0, StepDirection::Forwards, context),
            Action::Back if !self.is_held && player.step().question.is_some() => {
                self.enter(at, StepDirection::Forwards, context);
            }
            Action::Back if at > 0 => self.enter(at - 1, StepDirection::Back, context),
            _ => {}
        }
    }

    /// The talks and lessons that can be jumped to, after the steps of this one: each with its
    /// title.
    fn destinations(context: &Context) -> Vec<(String, String)> {
        let talks = context.course.talk_ids().into_iter().map(|id| (format!("Talk: {id}"), id));
        let lessons = context.course.lessons.iter().map(|lesson| {
            (format!("Lesson {}", context.course.heading(lesson)), lesson.id.clone())
        });
        talks.chain(lessons).collect()
    }

    fn jump(&mut self, action: &Action, selected: usize, context: &mut Context) -> Navigation {
        let steps = self.loader.places.len();
        let others = Self::destinations(context);
        let selected = picked(selected, action, steps + others.len());
        self.overlay = if is_choice(action) || *action == Action::Close {
            Overlay::None
        } else {
            Overlay::Jump(selected)
        };
        match selected.checked_sub(steps) {
            _ if !is_choice(action) => {}
            None => self.enter(selected, StepDirection::Forwards, context),
            Some(other) => match context.course.find_talk(&others[other].1) {
                Ok(talk) => return Navigation::Replace(Self::open(talk, 0, self.options, context)),
                Err(error) => context.notice = Some(error.to_string()),
            },
        }
        Navigation::Stay
    }

    fn act(&mut self, action: Action, context: &mut Context) -> Navigation {
        let Some(player) = &mut self.loader.player else { return Navigation::Stay };
        match action {
            Action::Experiment if !self.is_held && player.scene.runnable().is_some() => {
                return Navigation::Open(Playground::open(Opening::from_lesson(player), context));
            }
            Action::JumpList => self.overlay = Overlay::Jump(player.at),
            Action::Jump(end) => self.enter(
                if end < 0 { 0 } else { self.loader.places.len() - 1 },
                StepDirection::Forwards,
                context,
            ),
            Action::Blank => self.overlay = Overlay::Blank,
            Action::Zoom => self.options.zoom = self.options.zoom.next(),
            Action::Words => {
                self.options.words =
                    if self.options.words == Words::Prose { Words::Caption } else { Words::Prose }
            }
            Action::Loop => self.options.loops = !self.options.loops,
            Action::Language => {
                context.switch_language();
                self.loader.prepare(context);
            }
            Action::Operator if !self.is_held => {
                let frame = player.viewer.frame(player.scene.timeline());
                let nodes = &frame.outline().nodes;
                let node = nodes
                    .iter()
                    .find(|node| frame.beat.active.contains(&node.id))
                    .or(nodes.first());
                let click = node.map(|node| Action::Click(Target::Node(node.id), 0));
                if let Some(click) = click {
                    self.step(&click, context);
                }
            }
            Action::Click(Target::Lane(lane), _) => {
                self.lane = (self.lane != Some(lane)).then_some(lane);
            }
            Action::Edit(key) => {
                let digit = key
                    .code
                    .as_char()
                    .and_then(|letter| letter.to_digit(10))
                    .map(|digit| digit as usize);
                if let Some(lane) = digit.filter(|lane| *lane < player.scene.trace.executors) {
                    self.lane = (self.lane != Some(lane)).then_some(lane);
                }
            }
            Action::Close if !player.has_looked_away => {
                self.lane = None;
                self.options.zoom = Zoom::Stage;
            }
            action => self.step(&action, context),
        }
        Navigation::Stay
    }

    fn is_playing(&self) -> bool {
        !self.is_held && self.loader.player.as_ref().is_some_and(StepPlayer::is_moving)
    }

    fn tell_notes(&mut self, context: &mut Context) {
        self.dwelt = 0.0;
        context
            .effects
            .extend(self.loader.player.as_ref().map(|player| Effect::Cue(cue::of(self, player))));
    }
}

impl Screen for Present {
    fn bindings(&self) -> Vec<Binding> {
        let ending = [keys::HELP, keys::QUIT.saying("quit", "Quit, after asking")];
        let looks = match (self.overlay, &self.loader.player) {
            (Overlay::Jump(_), _) => {
                return [
                    &keys::IN_A_LIST[..],
                    &[keys::CLOSE.saying("close", "Close the list")],
                    &ending,
                ]
                .concat();
            }
            (Overlay::Blank, _) | (_, None) => {
                return Vec::from(ending.map(|binding| binding.saying("", "")));
            }
            (Overlay::None, Some(player))
                if player.has_looked_away
                    || player.viewer.close_up.is_some()
                    || matches!(player.viewer.mode, ViewerMode::Compare(_)) =>
            {
                return [&player.bindings()[..], &keys::PRESENTING.map(Binding::unlisted), &ending]
                    .concat();
            }
            (Overlay::None, Some(_)) => [
                keys::VIEW,
                keys::INSPECT.saying("row", "Spotlight a row (or click one)"),
                keys::COMPARE,
                keys::WHY,
                keys::PLAN_TEXT,
                keys::EXPERIMENT,
            ],
        };
        let next =
            if self.is_held { keys::NEXT.saying("reveal", keys::NEXT.help) } else { keys::NEXT };
        let rest = [
            keys::PAUSE,
            keys::FASTER,
            keys::SLOWER,
            keys::LANGUAGE,
            keys::CLOSE.saying("", "Undo a zoom or a spotlight"),
        ];
        let scroll = [keys::UP.saying("", ""), keys::DOWN];
        [&[next, keys::BACK][..], &keys::PRESENTING, &looks, &rest, &scroll, &ending].concat()
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        let route = match self.overlay {
            Overlay::None => self.act(action, context),
            Overlay::Jump(selected) => self.jump(&action, selected, context),
            Overlay::Blank => {
                self.overlay = Overlay::None;
                Navigation::Stay
            }
        };
        self.tell_notes(context);
        route
    }

    fn receive(&mut self, message: Message, context: &mut Context) {
        match (self.loader.receive(message, context), &mut self.loader.player) {
            (Received::Steps(beat), Some(player)) => {
                let at = player.at;
                let returns = beat.filter(|_| !self.is_held);
                self.enter(
                    at,
                    if returns.is_some() { StepDirection::Back } else { StepDirection::Forwards },
                    context,
                );
                if let (Some(player), Some(beat)) = (&mut self.loader.player, returns) {
                    player.return_to(beat);
                }
                self.tell_notes(context);
            }
            (Received::Other(ticket, done), Some(player)) => {
                player.viewer.receive(ticket, *done, context);
            }
            _ => {}
        }
    }

    fn file_changed(&mut self, path: &std::path::Path, _: &str, _: &mut Context) {
        self.loader.file_changed(path);
    }

    fn resume(&mut self, context: &mut Context) {
        self.loader.resume(context);
    }

    fn is_busy(&self) -> bool {
        self.loader.is_busy()
    }

    fn is_moving(&self) -> bool {
        let is_waiting = |player: &StepPlayer| self.options.loops && !player.viewer.is_paused;
        self.overlay == Overlay::None
            && (self.is_playing() || self.loader.player.as_ref().is_some_and(is_waiting))
    }

    fn tick(&mut self, seconds: f32, context: &mut Context) {
        let is_playing = self.is_playing();
        let Some(player) = &mut self.loader.player else { return };
        if is_playing {
            return player.tick(seconds, context);
        }
        self.dwelt += seconds;
        if self.dwelt >= cue::reading_seconds(player, self.is_held) {
            self.step(&Action::Next, context);
            self.tell_notes(context);
        }
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        draw::draw(self, canvas, area, context);
    }
}
