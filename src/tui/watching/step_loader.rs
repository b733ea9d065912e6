//! Steps on their way to the screen: prepared off the drawing thread, and again when their file or
//! language changes.

use std::sync::Arc;

use ratatui::layout::Rect;

use crate::course::{self, Homework, Lesson, LessonStep, StepScene, Variant};
use crate::error::{Error, Result};
use crate::limits::Budget;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::{Canvas, split_top, wrap};
use crate::tui::runtime::jobs::{Done, Effect, EngineWork, Message, Ticket};
use crate::tui::watching::step_player::StepPlayer;

/// Which rows the steps are shown on.
#[derive(Clone)]
pub enum Data {
    Seeded(u64),
    /// The first deal from this seed on that has another answer than this one.
    Afresh(u64, String),
    Student(Arc<Homework>),
}

/// The steps of a screen, and the work of preparing them.
pub struct StepLoader {
    pub places: Vec<LessonStep>,
    /// Where to start, until there is a player.
    start: usize,
    data: Data,
    pending: Option<Ticket>,
    /// Whether a file has changed since it was read.
    is_stale: bool,
    error: Option<Error>,
    pub player: Option<StepPlayer>,
}

/// What a message meant for the steps.
pub enum Received {
    Nothing,
    /// There is a new player. It replaces one that stood on this beat, if there was one.
    Steps(Option<usize>),
    Other(Ticket, Box<Done>),
}

/// The same steps, from their files as they are now.
fn reopened(places: &[LessonStep]) -> Result<Vec<LessonStep>> {
    let mut fresh: Vec<LessonStep> = Vec::new();
    for group in places.chunk_by(|a, b| Arc::ptr_eq(&a.lesson, &b.lesson)) {
        let old = &group[0].lesson;
        let lesson = if old.source.is_built_in {
            old.clone()
        } else {
            Arc::new(Lesson::open(&old.source.path)?)
        };
        let all = LessonStep::with_extra_practice(&lesson);
        let same = |place: &LessonStep| {
            all.iter()
                .find(|other| other.step().id == place.step().id)
                .or(all.get(place.index))
                .cloned()
        };
        fresh.extend(if group.iter().map(|place| place.index).eq(0..old.length) {
            LessonStep::all(&lesson)
        } else {
            group.iter().filter_map(same).collect()
        });
    }
    if fresh.is_empty() {
        Err(Error::file("this step is no longer in its lesson"))
    } else {
        Ok(fresh)
    }
}

impl StepLoader {
    pub fn new(places: Vec<LessonStep>, start: usize, data: Data, context: &mut Context) -> Self {
        let start = start.min(places.len() - 1);
        let mut loader =
            Self { places, start, data, pending: None, is_stale: false, error: None, player: None };
        // The file may have changed since the course was read.
        loader.is_stale = loader.places.iter().any(|place| !place.lesson.source.is_built_in);
        loader.watch_files(context);
        loader.prepare(context);
        loader
    }

    fn watch_files(&self, context: &mut Context) {
        let lessons = self.places.chunk_by(|a, b| Arc::ptr_eq(&a.lesson, &b.lesson));
        context
            .effects
            .extend(lessons.flat_map(|group| group[0].lesson.paths()).map(Effect::Watch));
    }

    pub fn at(&self) -> usize {
        self.player.as_ref().map_or(self.start, |player| player.at)
    }

    pub fn place(&self) -> &LessonStep {
        &self.places[self.at()]
    }

    pub fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    pub fn prepare(&mut self, context: &mut Context) {
        let places = self.places.clone();
        let data = self.data.clone();
        let is_stale = self.is_stale;
        let language = context.language;
        let work = move |budget: &Budget| {
            let places = if is_stale { reopened(&places)? } else { places };
            let step = match data {
                Data::Seeded(seed) => {
                    return course::prepare(&places, Variant { language, seed }, budget);
                }
                Data::Afresh(seed, seen) => {
                    places[0].prepare_afresh(Variant { language, seed }, &seen, budget)?
                }
                Data::Student(homework) => homework.prepare(&places[0], language, budget)?,
            };
            // Drawing must not wait for the timeline.
            step.scene.timeline();
            Ok(vec![step])
        };
        self.pending = Some(context.start(EngineWork::Prepare(Box::new(work))));
    }

    /// Another screen may have cancelled the work, or a file may have changed. Gives whether so.
    pub fn prepare_if_needed(&mut self, context: &mut Context) -> bool {
        let is_needed = self.is_stale && self.error.is_none() || self.pending.is_some();
        if is_needed {
            self.prepare(context);
        }
        is_needed
    }

    /// Call when the screen comes into view again.
    pub fn resume(&mut self, context: &mut Context) {
        if !self.prepare_if_needed(context)
            && let Some(player) = &mut self.player
            && let Some(experiment) = player.scene.runnable()
        {
            player.viewer.resume(experiment, context);
        }
    }

    pub fn file_changed(&mut self, path: &std::path::Path) {
        if self.places.iter().any(|place| place.lesson.paths().iter().any(|known| known == path)) {
            self.is_stale = true;
            self.error = None;
        }
    }

    pub fn receive(&mut self, message: Message, context: &mut Context) -> Received {
        let Message::Done(ticket, done) = message else { return Received::Nothing };
        match *done {
            Done::Prepared(Ok(steps)) if self.pending == Some(ticket) => {
                Received::Steps(self.replace(steps, context))
            }
            Done::Prepared(Err(error)) if self.pending == Some(ticket) => {
                self.pending = None;
                self.error = Some(error);
                Received::Nothing
            }
            done => Received::Other(ticket, Box::new(done)),
        }
    }

    fn replace(&mut self, steps: Vec<StepScene>, context: &mut Context) -> Option<usize> {
        let old = self.place();
        let at = self.at();
        let is_same = |step: &StepScene| {
            step.place.step().id == old.step().id && step.place.lesson.id == old.lesson.id
        };
        let at = steps
            .get(at)
            .filter(|step| is_same(step))
            .map(|_| at)
            .or_else(|| steps.iter().position(is_same))
            .unwrap_or(at);
        self.places = steps.iter().map(|step| step.place.clone()).collect();
        for place in &self.places {
            context.course.put(&place.lesson);
        }
        self.watch_files(context);
        if let Data::Afresh(..) = self.data {
            self.data = Data::Seeded(steps[0].variant.seed);
        }
        self.pending = None;
        self.is_stale = false;
        self.error = None;
        self.player.replace(StepPlayer::new(steps, at)).map(|old| old.viewer.beat)
    }

    /// Draws the error, if there is one, and gives the room that is left for the last good version.
    pub fn draw_error(&self, canvas: &mut Canvas, area: Rect) -> Rect {
        let Some(error) = &self.error else { return area };
        let lines =
            wrap(&[(error.with_help().replace('\n', " "), canvas.theme.bad())], area.width - 4);
        let (notice, rest) = split_top(
            area,
            if self.player.is_some() { lines.len().min(3) as u16 + 2 } else { area.height },
        );
        let note = if self.player.is_some() {
            "showing the last good version"
        } else {
            "fix the file and save it"
        };
        let inside = canvas.pane(notice, "This lesson has a mistake", note);
        canvas.lines(inside, &lines, 0);
        rest
    }
}
