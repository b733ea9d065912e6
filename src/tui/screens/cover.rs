//! The picture that stands for a lesson or a challenge.

use std::collections::HashMap;
use std::sync::Arc;

use ratatui::layout::Rect;

use crate::course::{self, Lesson, LessonStep, StepScene, StepView, Variant};
use crate::limits::Budget;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::Canvas;
use crate::tui::runtime::jobs::{Done, EngineWork, Message};
use crate::tui::stage::{self, ClockRun, CloseUp, Disclosure, Extent, Options};

/// The covers that have been run so far, by the lesson's id.
#[derive(Default)]
pub(super) struct Covers(HashMap<String, StepScene>);

impl Covers {
    pub fn ask_for(&self, lesson: Arc<Lesson>, context: &mut Context) {
        if self.0.contains_key(&lesson.id) {
            return;
        }
        let variant = Variant { language: context.language, seed: 0 };
        let work =
            move |budget: &Budget| course::prepare(&[LessonStep::cover(&lesson)], variant, budget);
        context.start(EngineWork::Prepare(Box::new(work)));
    }

    /// A lesson with a mistake has no picture, and says what is wrong when it is opened.
    pub fn receive(&mut self, message: Message) {
        if let Message::Done(_, done) = message
            && let Done::Prepared(Ok(steps)) = *done
        {
            let covers =
                steps.into_iter().filter(|step| step.place.index == step.place.lesson.cover);
            self.0.extend(covers.map(|step| (step.place.lesson.id.clone(), step)));
        }
    }

    pub fn get(&self, lesson: &Lesson) -> Option<&StepScene> {
        self.0.get(&lesson.id)
    }
}

/// The picture that a step ends on, or the clock of a challenge's job. Nothing in it can be clicked.
pub(super) fn draw_cover(canvas: &mut Canvas, area: Rect, cover: &StepScene) {
    let timeline = cover.old_job().unwrap_or(&cover.scene).timeline();
    let frame = timeline.still(cover.beats.end - 1);
    let picture = match CloseUp::at(frame, &cover.spot).filter(|_| cover.view == StepView::CloseUp)
    {
        Some(end) => {
            let halfway = CloseUp { looks: end.looks.div_ceil(2), ..end };
            stage::close_up(timeline, halfway, area, Disclosure::Everything)
        }
        None if cover.view == StepView::Clock || cover.old_job().is_some() => stage::clock(
            &[ClockRun { timeline, title: "The clock", now: u64::MAX, shows_future: true }],
            area,
        ),
        None => {
            stage::rows(frame, area, Options { extent: Extent::LanesOnly, ..Options::default() })
        }
    };
    let targets = canvas.targets.len();
    stage::paint(canvas, &picture);
    canvas.targets.truncate(targets);
}
