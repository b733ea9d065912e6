//! The plans that Spark printed in one text, a plan at a time.

use ratatui::layout::Rect;

use super::{Screen, open_finding};
use crate::diagnosis::PrintedPlan;
use crate::timeline::Timeline;
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, split_top};
use crate::tui::keys::{self, Action, Binding};
use crate::tui::panes::chrome;
use crate::tui::panes::code::Listing;
use crate::tui::watching::view::{self, Narration, Show};
use crate::tui::watching::viewer::{Viewer, ViewerMode};

/// The screen for plans that Spark printed.
pub struct Explain {
    /// Where the text came from.
    name: String,
    /// One for each plan.
    timelines: Vec<Timeline>,
    current: usize,
    viewer: Viewer,
}

impl Explain {
    /// There must be at least one plan.
    pub fn open(name: String, plans: Vec<PrintedPlan>) -> Box<dyn Screen> {
        let timelines = plans.into_iter().map(Timeline::of_printed).collect();
        Box::new(Self { name, timelines, current: 0, viewer: Viewer::on_map() })
    }

    fn timeline(&self) -> &Timeline {
        &self.timelines[self.current]
    }

    fn shows_map(&self) -> bool {
        matches!(self.viewer.mode, ViewerMode::Map)
    }
}

impl Screen for Explain {
    fn bindings(&self) -> Vec<Binding> {
        let mut bindings = self.viewer.bindings_for_printed();
        if self.shows_map() {
            bindings.insert(
                0,
                keys::NEXT.saying("play", "Play the chosen join, or the next one, as a schematic"),
            );
            if self.timelines.len() > 1 {
                bindings.extend([
                    keys::FOCUS.saying("next plan", "The next plan in the text"),
                    keys::FOCUS_BACK,
                ]);
            }
        }
        bindings.extend([keys::GLOSSARY.unlisted(), keys::SUSPEND, keys::HELP, keys::QUIT]);
        bindings
    }

    fn update(&mut self, action: Action, context: &mut Context) -> Navigation {
        let timeline = &self.timelines[self.current];
        if let Some(route) =
            open_finding(&action, timeline.findings(), self.viewer.chosen_finding(), context)
        {
            return route;
        }
        match action {
            Action::Close if self.shows_map() => return Navigation::Leave,
            Action::Focus(step) if self.shows_map() => {
                let count = self.timelines.len();
                self.current = (self.current + count).saturating_add_signed(step.into()) % count;
                self.viewer = Viewer::on_map();
            }
            Action::Next if self.shows_map() => self.viewer.play_next_schematic(timeline, context),
            _ => {
                self.viewer.update(&action, timeline, None, context);
            }
        }
        Navigation::Stay
    }

    fn words(&self) -> String {
        self.timeline().trace.plans[0].text.clone()
    }

    fn is_moving(&self) -> bool {
        self.viewer.is_moving(self.timeline())
    }

    fn tick(&mut self, seconds: f32, _: &mut Context) {
        self.viewer.tick(seconds);
    }

    fn draw(&self, canvas: &mut Canvas, area: Rect, context: &Context) {
        let (header, body) = split_top(area, 1);
        let mut status = view::clock_status(canvas, &self.viewer, context.speed());
        if self.timelines.len() > 1 {
            status.push((
                format!("plan {} of {}", self.current + 1, self.timelines.len()),
                canvas.theme.soft(),
            ));
        }
        chrome::header(canvas, header, &format!("Explain · {}", self.name), &status);
        let listing = Listing::default();
        let show = Show {
            course: Some(&context.course),
            least_narration: Some(0),
            ..Show::new(self.timeline(), &listing)
        };
        view::draw(canvas, body, &self.viewer, &show, Narration::titled(""));
    }
}
