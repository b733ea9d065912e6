//! The editor. ratatui-textarea holds the text and its history; the keys and the drawing are
//! joinlab's.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui_textarea::{CursorMove, TextArea};

use crate::error::Span;
use crate::script::Language;
use crate::tui::app::{Context, Navigation};
use crate::tui::drawing::canvas::{Canvas, Target, row, split_left, width};
use crate::tui::drawing::theme::Theme;
use crate::tui::keys::Action;
use crate::tui::panes::code::Listing;
use crate::tui::runtime::jobs::Effect;

/// A box for editing code, with colours for its language.
pub struct Editor {
    area: TextArea<'static>,
    pub listing: Listing,
    /// Whole texts that were replaced, each with its own history, and those that undoing has put
    /// back.
    earlier: Vec<Version>,
    later: Vec<Version>,
    has_just_swapped: bool,
}

type Version = (TextArea<'static>, Language);

/// What a key did, other than move or edit.
enum Outcome {
    Handled,
    Copied(String),
    /// Ctrl-C with nothing selected keeps its usual meaning.
    Interrupt,
}

fn cleaned(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn area_with(text: &str) -> TextArea<'static> {
    let mut area = TextArea::from(cleaned(text).split('\n'));
    area.set_max_histories(5000);
    area
}

impl Editor {
    /// The cursor starts at the end, where a script has its query.
    pub fn at_end(text: &str, language: Language) -> Self {
        let mut editor = Self {
            area: area_with(text),
            listing: Listing::default(),
            earlier: Vec::new(),
            later: Vec::new(),
            has_just_swapped: false,
        };
        editor.recolour(language);
        editor.jump(usize::MAX, usize::MAX);
        editor
    }

    pub fn update(&mut self, action: &Action, context: &mut Context) -> Navigation {
        let mut outcome = Outcome::Handled;
        self.has_just_swapped = false;
        match action {
            Action::Edit(key) => outcome = self.press(*key),
            Action::Up => outcome = self.press(KeyCode::Up.into()),
            Action::Down => outcome = self.press(KeyCode::Down.into()),
            Action::Paste(text) => self.paste(text),
            Action::Click(Target::Line(line, first), column) => {
                self.jump(*line, first + usize::from(*column));
            }
            _ => {}
        }
        match outcome {
            Outcome::Copied(text) => context.effects.push(Effect::Copy(text)),
            Outcome::Interrupt => return Navigation::Quit,
            Outcome::Handled => {}
        }
        Navigation::Stay
    }

    pub fn text(&self) -> &str {
        &self.listing.source
    }

    /// Whether the last change put another whole text in the place of this one.
    pub fn has_just_swapped(&self) -> bool {
        self.has_just_swapped
    }

    fn recolour(&mut self, language: Language) {
        let text = self.area.lines().join("\n");
        if text != self.text() || language != self.listing.language {
            self.listing = Listing::new(text.as_str().into(), language, 0..text.len());
        }
    }

    /// Replaces all the text, in a way that can be undone.
    pub fn replace(&mut self, text: &str, language: Language) {
        let (line, column) = self.cursor();
        let replaced = self.swap((area_with(text), language));
        self.earlier.push(replaced);
        self.later.clear();
        self.jump(line, column);
    }

    fn swap(&mut self, (area, language): Version) -> Version {
        let old = (std::mem::replace(&mut self.area, area), self.listing.language);
        self.recolour(language);
        self.has_just_swapped = true;
        old
    }

    fn undo(&mut self) {
        if let Some(version) = (!self.area.undo()).then(|| self.earlier.pop()).flatten() {
            let undone = self.swap(version);
            self.later.push(undone);
        }
    }

    fn redo(&mut self) {
        if let Some(version) = (!self.area.redo()).then(|| self.later.pop()).flatten() {
            let replaced = self.swap(version);
            self.earlier.push(replaced);
        }
    }

    fn paste(&mut self, text: &str) {
        self.area.insert_str(cleaned(text));
        self.recolour(self.listing.language);
    }

    fn cursor(&self) -> (usize, usize) {
        let cursor = self.area.cursor();
        (cursor.0, cursor.1)
    }

    fn jump(&mut self, line: usize, column: usize) {
        self.area.cancel_selection();
        self.area.move_cursor(CursorMove::Jump(
            line.min(u16::MAX.into()) as u16,
            column.min(u16::MAX.into()) as u16,
        ));
    }

    fn press(&mut self, key: KeyEvent) -> Outcome {
        let control = key.modifiers.contains(KeyModifiers::CONTROL)
            && !key.modifiers.contains(KeyModifiers::ALT);
        let mut outcome = Outcome::Handled;
        let is_alt = key.modifiers == KeyModifiers::ALT;
        let by_word = control || key.modifiers.contains(KeyModifiers::ALT);
        match (key.code, movement_of(key, control, by_word)) {
            (_, Some((movement, times))) => {
                match (key.modifiers.contains(KeyModifiers::SHIFT), self.area.is_selecting()) {
                    (true, false) => self.area.start_selection(),
                    (false, _) => self.area.cancel_selection(),
                    (true, true) => {}
                }
                for _ in 0..times {
                    self.area.move_cursor(movement);
                }
            }
            (KeyCode::Char('c'), _) if control && !self.area.is_selecting() => {
                outcome = Outcome::Interrupt;
            }
            (KeyCode::Char(letter @ ('c' | 'x')), _) if control && self.area.is_selecting() => {
                if letter == 'c' {
                    self.area.copy();
                } else {
                    self.area.cut();
                }
                outcome = Outcome::Copied(self.area.yank_text());
            }
            (KeyCode::Char('v'), _) if control => {
                self.area.paste();
            }
            (KeyCode::Char('a'), _) if control => self.area.select_all(),
            (KeyCode::Char('z'), _) if control => self.undo(),
            (KeyCode::Char('y'), _) if control => self.redo(),
            (KeyCode::Char('w' | 'h') | KeyCode::Backspace, _) if by_word => {
                self.area.delete_word();
            }
            (KeyCode::Char(letter), _) if !control && !is_alt => self.area.insert_char(letter),
            (KeyCode::Backspace, _) => {
                self.area.delete_char();
            }
            (KeyCode::Delete, _) => {
                self.area.delete_next_char();
            }
            (KeyCode::Enter, _) => self.break_line(),
            _ => {}
        }
        self.recolour(self.listing.language);
        outcome
    }

    /// The new line keeps the indent, which grows after the start of a block.
    fn break_line(&mut self) {
        const INDENT: usize = 4;
        let (line, column) = self.cursor();
        let before: String = self.area.lines()[line].chars().take(column).collect();
        let indent = before.len() - before.trim_start_matches(' ').len();
        let opens_block = before.trim_end().ends_with([':', '{']);
        let indent = if opens_block { indent + INDENT } else { indent };
        self.area.insert_str(format!("\n{}", " ".repeat(indent)));
    }

    fn offset(&self, (line, column): (usize, usize)) -> usize {
        self.listing.lines().nth(line).map_or(0, |(start, text)| {
            start + text.chars().take(column).map(char::len_utf8).sum::<usize>()
        })
    }

    /// The fault, the selection and the cursor.
    fn marks(&self, theme: Theme, fault: Option<Span>, has_focus: bool) -> Vec<(Span, Style)> {
        let mut marks = Vec::new();
        if let Some(span) = fault {
            marks.push((
                Span::new(span.start, span.end.max(span.start + 1)),
                theme.bad().underlined(),
            ));
        }
        if let Some((from, to)) = self.area.selection_range() {
            marks.push((Span::new(self.offset(from), self.offset(to)), theme.bar().reversed()));
        }
        if has_focus {
            let cursor = self.offset(self.cursor());
            marks.push((Span::new(cursor, cursor + 1), Style::new().reversed()));
        }
        marks
    }

    /// `fault` is underlined.
    pub fn draw(&self, canvas: &mut Canvas, inside: Rect, fault: Option<Span>, has_focus: bool) {
        const LINES_AFTER_CURSOR: usize = 2;
        const COLUMNS_AFTER_CURSOR: u16 = 4;
        let theme = canvas.theme;
        let (cursor_line, column) = self.cursor();
        let marks = self.marks(theme, fault, has_focus);
        let count = self.area.lines().len();
        let gutter = count.to_string().len().max(2) as u16 + 1;
        let height = usize::from(inside.height);
        let first = (cursor_line + 1 + LINES_AFTER_CURSOR)
            .saturating_sub(height)
            .min(count.saturating_sub(height));
        let before_cursor =
            width(&self.area.lines()[cursor_line].chars().take(column).collect::<String>());
        for (index, line) in self.listing.lines().enumerate().skip(first).take(height) {
            let (margin, text) = split_left(row(inside, (index - first) as u16), gutter);
            let has_fault =
                fault.is_some_and(|span| (line.0..=line.0 + line.1.len()).contains(&span.start));
            canvas.put(
                margin,
                &format!("{:>1$}", index + 1, usize::from(gutter - 1)),
                if has_fault { theme.bad().bold() } else { theme.faint() },
            );
            // Only the cursor's line scrolls sideways, so that the rest stay readable.
            let hidden_width = if index == cursor_line && has_focus {
                before_cursor.saturating_add(COLUMNS_AFTER_CURSOR).saturating_sub(text.width)
            } else {
                0
            };
            let mut pieces = self.listing.styled(theme, (line.0, &format!("{} ", line.1)), &marks);
            let skipped = pieces_within(&pieces, hidden_width);
            pieces.splice(..skipped, (skipped > 0).then(|| ("…".to_owned(), theme.soft())));
            canvas.line(text, &pieces);
            canvas.targets.push((text, Target::Line(index, skipped.saturating_sub(1))));
        }
        for (hidden, edge, arrow) in [
            (first, inside.y - 1, "↑"),
            (count.saturating_sub(first + height), inside.bottom(), "↓"),
        ] {
            if hidden > 0 {
                canvas.put_at(
                    inside.x + inside.width / 2 + 4,
                    edge,
                    &format!(" {arrow} {hidden} more "),
                    theme.soft(),
                );
            }
        }
    }
}

/// Where a key moves the cursor, and how many times.
fn movement_of(key: KeyEvent, control: bool, by_word: bool) -> Option<(CursorMove, usize)> {
    const PAGE_LINES: usize = 12;
    let is_alt = key.modifiers == KeyModifiers::ALT;
    let movement = match key.code {
        KeyCode::PageUp => return Some((CursorMove::Up, PAGE_LINES)),
        KeyCode::PageDown => return Some((CursorMove::Down, PAGE_LINES)),
        KeyCode::Left if by_word => CursorMove::WordBack,
        KeyCode::Left => CursorMove::Back,
        KeyCode::Right if by_word => CursorMove::WordForward,
        KeyCode::Right => CursorMove::Forward,
        // A Mac's terminal sends these for Option and an arrow.
        KeyCode::Char('b') if is_alt => CursorMove::WordBack,
        KeyCode::Char('f') if is_alt => CursorMove::WordForward,
        KeyCode::Up => CursorMove::Up,
        KeyCode::Down => CursorMove::Down,
        KeyCode::Home if control => CursorMove::Jump(0, 0),
        KeyCode::Home => CursorMove::Head,
        KeyCode::End if control => CursorMove::Jump(u16::MAX, u16::MAX),
        KeyCode::End => CursorMove::End,
        _ => return None,
    };
    Some((movement, 1))
}

/// How many of the first pieces start within so many columns.
fn pieces_within(pieces: &[(String, Style)], columns: u16) -> usize {
    let mut start: u16 = 0;
    for (count, (text, _)) in pieces.iter().enumerate() {
        if start >= columns {
            return count;
        }
        start = start.saturating_add(width(text));
    }
    pieces.len()
}
