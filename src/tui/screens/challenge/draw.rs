//! How a challenge looks, in each of its phases.

use ratatui::layout::Rect;

use super::{ChallengeScreen, Phase};
use crate::course::Prose;
use crate::course::marking::{PreparedQuestion, Stars, Verdict};
use crate::tui::app::Context;
use crate::tui::drawing::canvas::{Canvas, Piece, split_top};
use crate::tui::drawing::theme::Theme;
use crate::tui::panes::chrome;
use crate::tui::screens::lesson::attempt::{AnswerInput, Attempt};
use crate::tui::screens::lesson::workbench;
use crate::tui::watching::step_player::StepPlayer;
use crate::tui::watching::view::{self, Narration};

const LEAST_LINES_UNDER_EDITOR: u16 = 3;

/// What the narration is made from.
struct Narrator<'a> {
    theme: Theme,
    room: u16,
    player: &'a StepPlayer,
    question: &'a PreparedQuestion,
    attempt: &'a Attempt,
}

pub(super) fn draw(screen: &ChallengeScreen, canvas: &mut Canvas, area: Rect, context: &Context) {
    let theme = canvas.theme;
    let (header, body) = split_top(area, 1);
    let lesson = &screen.loader.place().lesson;
    // The stars are recorded when the race starts, and must not give its end away.
    let stars = (!is_race_running(screen)).then_some(context.progress.stars_for(lesson));
    let language = screen.attempt.as_ref().map_or(context.language, |attempt| attempt.language);
    let status = [
        (format!("{}  ", language.title()), theme.soft()),
        (stars.map_or("   ".to_owned(), |stars| stars.to_string()), theme.lit()),
    ];
    chrome::header(canvas, header, &format!("Challenge · {}", lesson.title), &status);
    let body = screen.loader.draw_error(canvas, body);
    let (Some(player), Some(question), Some(attempt)) =
        (&screen.loader.player, screen.question(), &screen.attempt)
    else {
        return;
    };
    let narrator = Narrator { theme, room: view::narration_width(body), player, question, attempt };
    let narration = match screen.phase {
        Phase::WatchingOldJob => narrator.incident(),
        Phase::Editing => narrator.task(),
        Phase::Racing if is_race_running(screen) => narrator.titled("The race", &Prose::plain("The rows are right, on this data and on other data. Now both jobs run on one clock.")),
        Phase::Racing | Phase::WatchingYourJob => narrator.outcome(),
        Phase::Solution => {
            let lesson = screen.lesson_id().and_then(|id| context.course.lesson(id));
            narrator.solution(lesson.map(|lesson| context.course.heading(lesson)))
        }
    };
    if let (Phase::Editing, AnswerInput::Editor(editor)) = (screen.phase, &attempt.input) {
        let main = view::narrate(canvas, body, &narration, LEAST_LINES_UNDER_EDITOR);
        return workbench::draw(canvas, main, player, editor, attempt);
    }
    let show = view::Show { least_narration: Some(LEAST_LINES_UNDER_EDITOR), ..player.show(false) };
    view::draw(canvas, body, &player.viewer, &show, narration);
}

fn is_race_running(screen: &ChallengeScreen) -> bool {
    screen.phase == Phase::Racing
        && screen.loader.player.as_ref().is_some_and(StepPlayer::is_moving)
}

impl Narrator<'_> {
    fn lines(&self, lead: &[Piece], prose: &Prose) -> Vec<Vec<Piece>> {
        self.theme.lines(lead, prose, self.theme.text(), self.room)
    }

    fn titled(&self, title: &str, prose: &Prose) -> Narration {
        Narration { lines: self.lines(&[], prose), ..Narration::titled(title) }
    }

    fn hint(&self) -> Vec<Vec<Piece>> {
        let hints = &self.question.hints;
        let Some(hint) = self.attempt.hints.checked_sub(1).and_then(|index| hints.get(index))
        else {
            return Vec::new();
        };
        self.lines(
            &[(format!("Hint {} of {}: ", self.attempt.hints, hints.len()), self.theme.lit())],
            hint,
        )
    }

    /// With the job's failure, if it fails.
    fn incident(&self) -> Narration {
        let mut narration = self.titled(self.player.step().title(), &self.player.step().prose);
        if let Some(failure) = &self.player.scene.trace.failure {
            let words = Prose::plain(&format!("✗ {}", failure.message));
            narration.lines.extend(self.theme.lines(&[], &words, self.theme.bad(), self.room));
        }
        narration.lines.extend(self.hint());
        narration
    }

    fn task(&self) -> Narration {
        let mut narration = Narration::titled("Make it fast, and keep its rows");
        narration.lines = self.theme.lines(&[], &self.question.ask, self.theme.strong(), self.room);
        narration.lines.extend(match self.attempt.verdict() {
            Some(Verdict { stars: Stars::NONE, reply, .. }) => {
                self.lines(&[("✗ ".to_owned(), self.theme.bad())], reply)
            }
            _ => self.hint(),
        });
        narration
    }

    fn outcome(&self) -> Narration {
        let mut narration = Narration::titled("Your job");
        if let Some(Verdict { stars, reply, .. }) =
            self.attempt.trial.as_ref().map(|trial| &trial.verdict)
        {
            let style = if *stars == Stars::NONE { self.theme.bad() } else { self.theme.lit() };
            narration.lines =
                self.lines(&[(format!("{stars} {}. ", stars.in_words()), style.bold())], reply);
            if *stars == Stars::ALL {
                narration.lines.extend(self.lines(&[], &self.question.because));
            }
        }
        narration.lines.extend(self.hint());
        narration
    }

    fn solution(&self, lesson: Option<String>) -> Narration {
        let mut narration = self.titled("The author's solution", &self.question.because);
        narration.lines.extend(self.player.listing.quoted(self.theme, self.room));
        narration.note = lesson.map_or_default(|heading| format!("lesson {heading}"));
        narration
    }
}
