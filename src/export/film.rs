//! A talk, played by the app itself and kept frame by frame.

use crossterm::event::{Event, KeyCode};
use indexmap::IndexSet;
use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};
use unicode_width::UnicodeWidthStr;

use super::Handout;
use crate::course::progress::Progress;
use crate::error::Result;
use crate::storage::Cue;
use crate::tui::{
    App, Context, Headless, Palette, PresentOptions, Reveals, Start, Theme, Words, Zoom,
};

pub const FRAMES_PER_SECOND: f32 = 20.0;

/// From one frame to the next most lines stay the same, so each is kept once and a frame lists its
/// lines.
pub struct Film {
    pub size: (u16, u16),
    /// The ink and the paper where a cell names none.
    pub plain: [u32; 2],
    pub looks: IndexSet<CellStyle>,
    pub lines: IndexSet<Vec<Run>>,
    /// One for each press of a key.
    pub clips: Vec<Clip>,
}

/// The frames that one press of a key plays.
pub struct Clip {
    pub cue: Cue,
    pub frames: Vec<Vec<usize>>,
}

/// Neighbouring cells that look alike.
#[derive(PartialEq, Eq, Hash)]
pub struct Run {
    pub text: String,
    pub column: usize,
    pub cells: usize,
    pub look: usize,
}

/// The colours and the style of a cell.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct CellStyle {
    pub ink: u32,
    pub paper: u32,
    pub is_bold: bool,
    pub is_underlined: bool,
    pub is_crossed_out: bool,
}

/// How a talk is shown while it is recorded.
pub struct Setting {
    pub size: (u16, u16),
    pub theme: Theme,
    pub words: Words,
    pub reveals: Reveals,
    /// Without it the film is for paper, and a frame grows until nothing in it needs scrolling.
    pub has_motion: bool,
}

impl Setting {
    /// A story needs its predictions settled, so only exercises are left open.
    pub fn moving(handout: &Handout) -> Self {
        let reveals = if handout.has_answers { Reveals::All } else { Reveals::Predictions };
        Self {
            size: (112, 34),
            theme: handout.theme,
            words: Words::Prose,
            reveals,
            has_motion: true,
        }
    }
}

pub fn is_braille(text: &str) -> bool {
    text.starts_with(|letter| ('\u{2800}'..='\u{28ff}').contains(&letter))
}

impl CellStyle {
    pub fn decoration(self) -> &'static str {
        if self.is_crossed_out {
            "line-through"
        } else if self.is_underlined {
            "underline"
        } else {
            "none"
        }
    }
}

impl Film {
    pub fn record(handout: &Handout, setting: &Setting) -> Result<Self> {
        let mut context =
            Context::new(handout.course.clone(), Progress::default(), setting.has_motion);
        context.language = handout.language;
        let options = PresentOptions {
            zoom: Zoom::All,
            words: setting.words,
            loops: false,
            reveals: setting.reveals,
        };
        let app = App::new(
            context,
            setting.theme,
            Start::Present { talk: handout.talk.clone(), step: 0, options },
        );
        let mut screen = Headless::new(app, setting.size);
        let plain = if setting.theme.palette == Palette::Light {
            [0x1c2128, 0xffffff]
        } else {
            [0xe2e5ea, 0x14171d]
        };
        let size = (setting.size.0, setting.size.1 - 1);
        let mut film =
            Self { size, plain, looks: IndexSet::new(), lines: IndexSet::new(), clips: Vec::new() };
        loop {
            let first = if setting.has_motion { screen.frame() } else { screen.whole_frame() };
            let mut frames = vec![film.keep(&first)];
            while screen.app.is_moving() {
                screen.tick(1.0 / FRAMES_PER_SECOND);
                frames.push(film.keep(&screen.frame()));
            }
            screen.failure.take().map_or(Ok(()), Err)?;
            let cue = screen.cue.take().unwrap_or_default();
            let is_over = cue.next.is_none() && cue.next_press.is_none();
            film.clips.push(Clip { cue, frames });
            if is_over {
                return Ok(film);
            }
            screen.send(Event::Key(KeyCode::Right.into()));
        }
    }

    fn look(&mut self, cell: &Cell) -> usize {
        let colour = |given, plain| {
            if let Color::Rgb(red, green, blue) = given {
                u32::from_be_bytes([0, red, green, blue])
            } else {
                plain
            }
        };
        let ink = colour(cell.fg, self.plain[0]);
        let paper = colour(cell.bg, self.plain[1]);
        let has = |modifier| cell.modifier.contains(modifier);
        let (ink, paper) = if has(Modifier::REVERSED) { (paper, ink) } else { (ink, paper) };
        let is_bold = has(Modifier::BOLD);
        let is_underlined = has(Modifier::UNDERLINED);
        let is_crossed_out = has(Modifier::CROSSED_OUT);
        self.looks.insert_full(CellStyle { ink, paper, is_bold, is_underlined, is_crossed_out }).0
    }

    /// A run holds ASCII, or one other character repeated, since a browser may draw those at any
    /// width.
    fn keep(&mut self, buffer: &Buffer) -> Vec<usize> {
        // The last line lists keys that a handout does not have.
        let rows =
            buffer.content.chunks(self.size.0.into()).take(usize::from(buffer.area.height) - 1);
        let line = |cells: &[Cell]| {
            let mut runs = Vec::<Run>::new();
            let mut column = 0;
            while let Some(cell) = cells.get(column) {
                let text = cell.symbol();
                let look = self.look(cell);
                let cells = cell.symbol().width().max(1);
                let joins = |run: &&mut Run| {
                    run.look == look
                        && (run.text.is_ascii() && text.is_ascii()
                            || run.text.ends_with(text) && !is_braille(text))
                };
                match runs.last_mut().filter(joins) {
                    Some(run) => {
                        (run.text, run.cells) =
                            (std::mem::take(&mut run.text) + text, run.cells + cells);
                    }
                    None => runs.push(Run { text: text.to_owned(), column, cells, look }),
                }
                column += cells;
            }
            self.lines.insert_full(runs).0
        };
        rows.map(line).collect()
    }

    /// The picture that each step ends on.
    pub fn stills(&self) -> impl Iterator<Item = (&Cue, &[usize])> {
        let steps = self.clips.chunk_by(|a, b| a.cue.step == b.cue.step).filter_map(<[Clip]>::last);
        steps.filter_map(|clip| Some((&clip.cue, clip.frames.last()?.as_slice())))
    }

    /// Each frame with the second that it appears at, and the length of the whole. `pause` gives
    /// the wait after a clip.
    pub fn timed(&self, pause: impl Fn(&Cue) -> f32) -> (Vec<(f32, &[usize])>, f32) {
        let mut frames = Vec::new();
        let mut clock = 0.0;
        for clip in &self.clips {
            for frame in &clip.frames {
                frames.push((clock, frame.as_slice()));
                clock += 1.0 / FRAMES_PER_SECOND;
            }
            clock += pause(&clip.cue);
        }
        (frames, clock)
    }
}
