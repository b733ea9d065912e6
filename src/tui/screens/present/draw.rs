//! How a step looks to a room.

use ratatui::layout::{Constraint, Rect};

use super::{Overlay, Present, Words};
use crate::course::marking::AnswerKey;
use crate::course::{LessonStep, Passage, Prose, StepView};
use crate::timeline::BeatKind;
use crate::tui::app::Context;
use crate::tui::drawing::canvas::{Canvas, Target, split_top};
use crate::tui::drawing::theme::Theme;
use crate::tui::panes::code::Listing;
use crate::tui::panes::{chrome, inspect};
use crate::tui::screens::draw_menu;
use crate::tui::screens::lesson::question;
use crate::tui::watching::step_player::StepPlayer;
use crate::tui::watching::view::{self, Narration, Zoom};
use crate::tui::watching::viewer::{Viewer, ViewerMode};

/// The most code that stands under a caption.
const LINES_OF_CODE: usize = 2;

pub(super) fn draw(screen: &Present, canvas: &mut Canvas, area: Rect, context: &Context) {
    if screen.overlay == Overlay::Blank {
        return;
    }
    let theme = canvas.theme;
    let (header, body) = split_top(area, 1);
    let player = screen.loader.player.as_ref();
    let mut status: Vec<_> = player
        .into_iter()
        .flat_map(|player| view::clock_status(canvas, &player.viewer, context.speed()))
        .collect();
    status.extend(screen.options.loops.then(|| ("looping  ".to_owned(), theme.soft())));
    status.extend(
        player.map(|player| {
            (format!("step {} of {}", player.at + 1, player.steps.len()), theme.text())
        }),
    );
    chrome::header(canvas, header, &screen.title, &status);
    let body = screen.loader.draw_error(canvas, body);
    let Some(player) = player else { return };
    let step = player.step();
    let mut show = player.show(screen.is_held);
    let narration = narration(screen, player, theme, view::narration_width(body));
    let starter = screen.is_held.then(|| starter(player)).flatten();
    let mut tables = Viewer::default();
    tables.set_mode(ViewerMode::Tables);
    show.listing = starter.as_ref().unwrap_or(show.listing);
    show.lane = screen.lane;
    // A question may be about the code, and an operator can be pointed at only in the plan.
    let needs_panes = screen.is_held && step.has_new_code()
        || matches!(player.viewer.mode, ViewerMode::Inspect(Target::Node(_)));
    show.zoom = if needs_panes && screen.options.zoom == Zoom::Stage {
        Zoom::All
    } else {
        screen.options.zoom
    };
    show.least_narration = Some(match screen.options.words {
        Words::Caption if !screen.options.loops => 2,
        Words::None => 0,
        _ => 5,
    });
    view::draw(
        canvas,
        body,
        if starter.is_some() { &tables } else { &player.viewer },
        &show,
        narration,
    );
    if let Overlay::Jump(selected) = screen.overlay {
        draw_jump_list(screen, canvas, body, selected, context);
    }
}

fn starter(player: &StepPlayer) -> Option<Listing> {
    let step = player.step();
    let language = player.step().variant.language;
    let code = step
        .question
        .as_ref()
        .filter(|question| matches!(question.key, AnswerKey::Code(_)))?
        .key
        .starter(language);
    Some(Listing::new(code.as_str().into(), language, 0..code.len()))
}

fn first_sentence(prose: &Prose) -> Prose {
    let mut pieces = Vec::new();
    for (text, emphasis) in prose.paragraphs().next().into_iter().flatten() {
        let end = format!("{text} ")
            .match_indices(['.', '?'])
            .map(|(at, _)| at + 1)
            .find(|end| text[*end..].is_empty() || text[*end..].starts_with(' '));
        pieces.push((text[..end.unwrap_or(text.len())].to_owned(), *emphasis));
        if end.is_some() && *emphasis != crate::course::Emphasis::Code {
            break;
        }
    }
    Prose(vec![Passage::Paragraph(pieces)])
}

fn narration(screen: &Present, player: &StepPlayer, theme: Theme, room: u16) -> Narration {
    let step = player.step();
    let frame = player.viewer.frame(player.scene.timeline());
    let mut narration = Narration::titled(step.title());
    let is_failure = frame.beat.kind == BeatKind::Failure;
    let has_caption = !step.caption.is_empty() && !screen.is_held;
    let prose = match (screen.options.words, &step.question) {
        (Words::None, _) => return narration,
        _ if step.view == StepView::Page => step.prose.clone(),
        (Words::Caption, _) if has_caption => step.caption.clone(),
        (_, Some(_)) if !screen.is_held => Prose::default(),
        (Words::Prose, _) | (_, Some(_)) => step.prose.clone(),
        _ if screen.options.loops => step.prose.clone(),
        _ if player.is_in_step_beats() && step.view == StepView::Lanes && !is_failure => {
            Prose::plain(&frame.beat.caption)
        }
        _ => first_sentence(&step.prose),
    };
    let shows_caption = has_caption && screen.options.words == Words::Caption;
    let answer = step.question.iter().filter(|_| shows_caption && !step.is_run_by_student());
    let lead: Vec<_> = answer
        .map(|question| {
            (format!("Answer: {}. ", question.answer().trim_end_matches('.')), theme.lit())
        })
        .collect();
    narration.lines = theme.lines(&lead, &prose, theme.text(), room);
    if let Some(asked) = step.question.as_ref().filter(|_| !shows_caption) {
        question::add_for_room(&mut narration, theme, asked, !screen.is_held, room);
    }
    if is_failure {
        narration.lines.extend(theme.lines(
            &[],
            &Prose::plain(&frame.beat.caption),
            theme.bad(),
            room,
        ));
    }
    if matches!(player.viewer.mode, ViewerMode::Lanes)
        && player.is_in_step_beats()
        && screen.options.words == Words::Prose
    {
        narration.lines.extend(inspect::followed(theme, frame));
    }
    // These views have no code pane.
    let lacks_code = matches!(player.viewer.mode, ViewerMode::PlanText | ViewerMode::Why)
        && step.has_new_code()
        && step.question.is_none();
    if lacks_code {
        let code = player.listing.quoted(theme, room);
        narration.lines.extend_from_slice(&code[code.len().saturating_sub(LINES_OF_CODE)..]);
    }
    if step.is_code_exercise() && !screen.is_held {
        narration.lines.extend(player.listing.quoted(theme, room));
    }
    narration
}

fn draw_jump_list(
    screen: &Present,
    canvas: &mut Canvas,
    area: Rect,
    selected: usize,
    context: &Context,
) {
    let theme = canvas.theme;
    let step = |(place, number): (&LessonStep, usize)| {
        let lesson = if place.lesson.title == screen.title {
            String::new()
        } else {
            format!("  {}", place.lesson.title)
        };
        vec![
            (format!("{number:>2}  {}", place.step().title), theme.text()),
            (lesson, theme.faint()),
        ]
    };
    let steps = screen.loader.places.iter().zip(1..).map(step);
    let others =
        Present::destinations(context).into_iter().map(|(title, _)| vec![(title, theme.soft())]);
    let entries: Vec<_> = steps.chain(others).collect();
    let area =
        area.centered(Constraint::Length(70), Constraint::Length(entries.len().min(99) as u16 + 2));
    let inside = canvas.popup(area, "Jump to", "Esc closes");
    draw_menu(canvas, inside, &entries, selected);
}
