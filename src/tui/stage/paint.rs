//! Puts a picture on the screen, in the theme's colours and characters.

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use super::picture::{Band, Hue, Ink, Picture, Role, Tone};
use super::wires::{PathShape, Point, Wire};
use crate::timeline::{CardState, Lane};
use crate::tui::drawing::canvas::{Canvas, Piece, Target};
use crate::tui::drawing::theme::{Colour, Theme, WireStyle};

/// The bit of each dot of a braille cell, by line and column.
const BRAILLE_BITS: [[u32; 2]; 4] = [[0x01, 0x08], [0x02, 0x10], [0x04, 0x20], [0x40, 0x80]];
const BLANK_BRAILLE: u32 = 0x2800;

fn colour(hue: Hue) -> Colour {
    match hue {
        Hue::Key(number) => Colour::of_key(number),
        Hue::Neutral => Colour::NEUTRAL,
        Hue::Lane(lane) => Colour::of_lane(lane),
        Hue::Hot => Colour::HOT,
        Hue::Broadcast => Colour::BROADCAST,
    }
}

fn style(theme: Theme, ink: Ink) -> Style {
    match ink {
        Ink::Text => theme.text(),
        Ink::Strong => theme.strong(),
        Ink::Soft => theme.soft(),
        Ink::Faint => theme.faint(),
        Ink::Rule => theme.rule(),
        Ink::Lit => theme.lit(),
        Ink::Badge => theme.solid(Colour::BROADCAST).bold(),
        Ink::Good => theme.good(),
        Ink::Bad => theme.bad().bold(),
        Ink::Struck => theme.bad().crossed_out(),
        Ink::Replaced => theme.soft().crossed_out(),
        Ink::Plain(hue) => theme.coloured(colour(hue)),
        Ink::Solid(hue) => theme.solid(colour(hue)),
        Ink::Washed(hue) => theme.washed(colour(hue), theme.text()),
        Ink::WashedBold(hue) => theme.washed(colour(hue), theme.coloured(colour(hue)).bold()),
        Ink::Trace(hue) => theme.trail(colour(hue)),
        Ink::Ghost(hue) => theme.ghost(colour(hue)),
    }
}

/// Text of a picture, for use outside one.
pub(in crate::tui) fn styled(theme: Theme, text: &[(String, Ink)]) -> Vec<Piece> {
    let piece = |(words, ink): &(String, Ink)| {
        // The hot key needs a texture of its own only where its colour is missing or not exact.
        let is_hot = matches!(ink, Ink::Plain(Hue::Hot) | Ink::Trace(Hue::Hot));
        let words =
            if is_hot && theme.has_shades() { words.replace('▓', "▇") } else { words.clone() };
        (words, style(theme, *ink))
    };
    text.iter().map(piece).collect()
}

pub(in crate::tui) fn paint(canvas: &mut Canvas, picture: &Picture) {
    for band in &picture.bands {
        paint_band(canvas, band);
    }
    // Later wires give a shared cell its colour, so those in use come last.
    let mut wires: Vec<_> = picture.wires.iter().collect();
    wires.sort_by_key(|wire| (wire.course != PathShape::Local, wire.is_live, wire.hue == Hue::Hot));
    for wire in &wires {
        paint_wire(canvas, wire);
    }
    for wire in wires.iter().filter(|wire| wire.reach >= 1.0 && wire.has_head) {
        let head = match wire.course {
            PathShape::ToDriver => "▲",
            PathShape::Straight | PathShape::Rail if wire.is_upright() => "▾",
            _ => "▸",
        };
        let end = wire.at(1.0);
        canvas.put_at(end.x as u16, end.y as u16, head, wire_style(canvas.theme, wire));
    }
    for item in &picture.items {
        canvas.line(item.area, &styled(canvas.theme, &item.text));
        if let Role::Box(index) = item.role {
            canvas.targets.push((item.area, Target::Box(index)));
        }
        if let Role::Card { row, state, .. } = item.role
            && state != CardState::MovedOn
        {
            canvas.targets.push((item.area, Target::Row(row)));
        }
    }
    if !canvas.theme.has_shades() {
        for band in picture.bands.iter().filter(|band| !band.has_gap_below) {
            let last_line = Rect { y: band.area.bottom() - 1, height: 1, ..band.area };
            canvas.buffer.set_style(last_line, Style::new().underlined());
        }
    }
}

/// Shades a lane, or without shades rules it off. Both its ends are marked, as it is one machine.
fn paint_band(canvas: &mut Canvas, band: &Band) {
    let theme = canvas.theme;
    let area = band.area;
    let (shade, edge) = match band.tone {
        Tone::Usual => (theme.band(), theme.faint()),
        Tone::Alternate => (theme.other_band(), theme.faint()),
        Tone::Failed => (theme.failed_band(), theme.bad()),
    };
    canvas.buffer.set_style(area, shade);
    for line in area.rows() {
        let [left, right] = match (line.y == area.y, line.bottom() == area.bottom()) {
            _ if band.stands_apart && theme.has_shades() => ["▏", "▕"],
            (true, true) => ["[", "]"],
            (true, false) => ["╭", "╮"],
            (false, false) => ["│", "│"],
            (false, true) => ["╰", "╯"],
        };
        canvas.put_at(line.x, line.y, left, edge);
        canvas.put_at(line.right() - 1, line.y, right, edge);
    }
    if band.has_gap_below && !theme.has_shades() {
        canvas.put_at(area.x, area.bottom(), &"─".repeat(area.width.into()), theme.faint());
    }
    if let Lane::Executor(index) = band.lane {
        canvas.targets.push((area, Target::Lane(index)));
    }
}

fn wire_style(theme: Theme, wire: &Wire) -> Style {
    match wire.course {
        PathShape::Local => theme.faint(),
        PathShape::Rail => theme.soft(),
        _ if wire.is_live => theme.coloured(colour(wire.hue)),
        _ => theme.trail(colour(wire.hue)),
    }
}

fn paint_wire(canvas: &mut Canvas, wire: &Wire) {
    let style = wire_style(canvas.theme, wire);
    let is_dotted = canvas.theme.wire_style() == WireStyle::Dots;
    let cells = (wire.to.x - wire.from.x).abs() + 2.0 * (wire.to.y - wire.from.y).abs();
    let steps = (4.0 * cells).ceil().max(1.0);
    let points = (0..=(steps * wire.reach) as usize).map(|step| wire.at(step as f32 / steps));
    if wire.course == PathShape::Rail || wire.course == PathShape::Straight && !is_dotted {
        let is_thick = wire.thickness > 2;
        let stroke = match (wire.is_upright(), wire.course == PathShape::Rail) {
            (false, true) if is_thick => "━",
            (false, true) => "─",
            (true, true) if is_thick => "┃",
            (true, true) => "│",
            (false, false) => "═",
            (true, false) => "║",
        };
        for point in points {
            canvas.put_at(point.x as u16, point.y as u16, stroke, style);
        }
    } else if wire.course == PathShape::Straight && wire.is_upright() {
        // A cell is only two dots wide.
        for point in points {
            for side in [-0.25, 0.25].into_iter().take(usize::from(wire.thickness.div_ceil(2))) {
                add_dot(canvas, Point { x: point.x + side, ..point }, style);
            }
        }
    } else if wire.course == PathShape::Local {
        let rail = if is_dotted { "─" } else { "=" };
        for point in points {
            canvas.put_at(point.x as u16, point.y as u16, rail, style);
        }
    } else if is_dotted {
        for point in points {
            let top = point.y - f32::from(wire.thickness - 1) / 8.0;
            for dot in 0..wire.thickness {
                add_dot(canvas, Point { y: top + f32::from(dot) / 4.0, ..point }, style);
            }
        }
    } else {
        paint_strokes(canvas, points, style);
    }
}

fn add_dot(canvas: &mut Canvas, point: Point, style: Style) {
    let Some(cell) = canvas.buffer.cell_mut((point.x as u16, point.y as u16)) else { return };
    let bit = BRAILLE_BITS[(point.y.fract().abs() * 4.0) as usize]
        [(point.x.fract().abs() * 2.0) as usize];
    let old = cell.symbol().chars().next().map_or(0, u32::from);
    let dots = if old & !0xff == BLANK_BRAILLE { old } else { BLANK_BRAILLE };
    cell.set_char(char::from_u32(dots | bit).unwrap_or(' ')).set_style(style);
}

/// A wire in line characters: level while it stays on a line, and a slope where it leaves one.
fn paint_strokes(canvas: &mut Canvas, points: impl Iterator<Item = Point>, style: Style) {
    let mut cells: Vec<_> =
        points.map(|point| Position::new(point.x as u16, point.y as u16)).collect();
    cells.dedup();
    let lines: Vec<_> = cells.chunk_by(|a, b| a.y == b.y).collect();
    for (index, run) in lines.iter().enumerate() {
        let before = index.checked_sub(1).map(|above| lines[above][0].y);
        for (place, cell) in run.iter().enumerate() {
            let stroke = match before.filter(|_| place == 0) {
                Some(y) if y < cell.y => "╲",
                Some(_) => "╱",
                None if place + 1 == run.len() && index + 1 < lines.len() => continue,
                None => "─",
            };
            canvas.put_at(cell.x, cell.y, stroke, style);
        }
    }
}
