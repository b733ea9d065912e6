//! Numbers as a spreadsheet writes them: `1,234.5` in some countries, and `1.234,5` in others.

const MARKS: [char; 2] = ['.', ','];

/// What a column's cells have in common.
#[derive(Clone, Default)]
pub(super) struct NumberStyle {
    is_used: bool,
    /// For each of `MARKS`, whether some cell is no number if that is the decimal mark.
    rules_out: [bool; 2],
    /// The first cell that has a mark in it.
    marked: Option<String>,
    is_grouped: bool,
    pub is_code: bool,
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_group_mark(letter: char, decimal_mark: char) -> bool {
    letter != decimal_mark && matches!(letter, '.' | ',' | '\u{a0}' | '\u{202f}')
}

fn reads_with(cell: &str, mark: char) -> bool {
    let unsigned = cell.strip_prefix('-').unwrap_or(cell);
    let (whole, fraction) = unsigned.split_once(mark).unwrap_or((unsigned, "0"));
    let mut groups = whole.split(|letter| is_group_mark(letter, mark));
    let leads = |first: &str| first == whole || first.len() <= 3 && !first.starts_with('0');
    groups.next().is_some_and(|first| is_digits(first) && leads(first))
        && groups.all(|group| group.len() == 3 && is_digits(group))
        && is_digits(fraction)
}

pub(super) fn is_number(cell: &str) -> bool {
    MARKS.iter().any(|mark| reads_with(cell.trim(), *mark))
}

pub(super) fn plain(cell: &str, mark: char) -> String {
    cell.replace(|letter| is_group_mark(letter, mark), "").replace(mark, ".")
}

impl NumberStyle {
    pub fn see(&mut self, cell: &str) {
        self.is_used |= !cell.is_empty();
        // A plus sign marks a telephone number, as a leading zero marks a code.
        self.is_code |=
            matches!(cell.as_bytes(), [b'0' | b'+', b'0'..=b'9', ..]) && is_digits(&cell[1..]);
        if self.rules_out == [true; 2] || cell.bytes().all(|byte| byte.is_ascii_digit()) {
            return;
        }
        for (mark, is_out) in MARKS.iter().zip(&mut self.rules_out) {
            *is_out = *is_out || !reads_with(cell, *mark);
        }
        self.is_grouped |= cell.contains(|letter| is_group_mark(letter, '.'));
        if self.marked.is_none() && cell.contains(MARKS) {
            self.marked = Some(cell.to_owned());
        }
    }

    pub fn holds_numbers(&self) -> bool {
        self.is_used && self.rules_out != [true; 2]
    }

    pub fn is_empty(&self) -> bool {
        !self.is_used
    }

    /// The decimal mark, if its cells leave no doubt.
    fn proven(&self) -> Option<char> {
        (self.rules_out[0] != self.rules_out[1]).then_some(MARKS[usize::from(self.rules_out[0])])
    }
}

/// The decimal mark of each column that has to be rewritten, or else a column and a cell that could be read both ways.
pub(super) fn decimal_marks(
    columns: &[NumberStyle],
    delimiter: u8,
) -> Result<Vec<Option<char>>, (usize, String)> {
    let of_file = columns.iter().find_map(NumberStyle::proven);
    let decide = |(index, column): (usize, &NumberStyle)| {
        let usual = (delimiter != b';' && !column.is_grouped).then_some('.');
        let mark = match (&column.marked, column.proven().or(of_file).or(usual)) {
            _ if column.rules_out == [true; 2] || column.is_code => return Ok(None),
            (Some(cell), None) => return Err((index, cell.clone())),
            (_, mark) => mark.unwrap_or('.'),
        };
        Ok(Some(mark).filter(|mark| column.is_grouped || *mark == ',' && column.marked.is_some()))
    };
    columns.iter().enumerate().map(decide).collect()
}
