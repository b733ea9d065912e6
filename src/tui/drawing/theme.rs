//! Colours and glyphs. A frame is drawn in full colour and Unicode, and then brought down to what
//! the terminal has.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier, Style};

/// The set of colours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Palette {
    #[default]
    Dark,
    Light,
    /// White and bright colours on black, for a projector.
    Contrast,
}

/// How many colours the terminal has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ColourDepth {
    #[default]
    Full,
    Indexed,
    Basic,
    None,
}

/// What the network's wires are drawn with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum WireStyle {
    /// Braille dots
    #[default]
    Dots,
    /// Line characters, for a font that has no braille
    Lines,
}

/// How everything looks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Theme {
    pub palette: Palette,
    pub depth: ColourDepth,
    pub ascii: bool,
    pub wires: WireStyle,
}

/// A colour that means something. It is light enough to carry black text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(u32);

/// With 16 colours, the nearest ones to two keys' would be the same.
const BASIC_KEYS: [Color; Colour::KEYS.len()] = [
    Color::LightBlue,
    Color::Yellow,
    Color::Green,
    Color::LightYellow,
    Color::LightMagenta,
    Color::Cyan,
    Color::LightRed,
    Color::LightCyan,
    Color::LightGreen,
];

const GLYPHS: &[(&str, char)] = &[
    ("─━⠒", '-'),
    ("│┃┆▏▕║", '|'),
    ("╭╮╰╯├┤┬┴┼└", '+'),
    ("╱", '/'),
    ("╲", '\\'),
    ("▶▸→›", '>'),
    ("◀←‹≤", '<'),
    ("↑▲", '^'),
    ("↓▾", 'v'),
    ("✓•★", '*'),
    ("✗×", 'x'),
    ("▓", '@'),
    ("■●█▇▆", '#'),
    ("▒▅▄═", '='),
    ("░", ':'),
    ("▃▂▁", '_'),
    ("□○·…☆", '.'),
    ("≈", '~'),
];

impl Colour {
    pub const NEUTRAL: Self = Self(0xb8bcc4);
    pub const HOT: Self = Self(0xff9442);
    pub const BROADCAST: Self = Self(0xffd166);
    pub const KEYWORD: Self = Self(0xc9a7f0);
    /// Okabe and Ito's colour-blind-safe hues, and three of Paul Tol's.
    const KEYS: [u32; crate::timeline::KEY_COLOURS] =
        [0x56b4e9, 0xe69f00, 0x2fc79a, 0xf0e442, 0xe08fc0, 0xa9a2f5, 0xf07f3c, 0x99ddff, 0xbbcc33];
    /// None is near the hot key's or a broadcast's.
    const LANES: [u32; 8] =
        [0x56b4e9, 0xe08fc0, 0x7fd4cf, 0xa9a2f5, 0xbbcc33, 0x99ddff, 0xd7b9a0, 0x6f8fe8];

    pub const fn of_key(number: usize) -> Self {
        Self(Self::KEYS[number % Self::KEYS.len()])
    }

    pub const fn of_lane(number: usize) -> Self {
        Self(Self::LANES[number % Self::LANES.len()])
    }

    /// `percent` of this colour, over `base`.
    fn over(self, base: u32, percent: u32) -> u32 {
        let channel = |shift: u32| {
            let mixed =
                (self.0 >> shift & 0xff) * percent + (base >> shift & 0xff) * (100 - percent);
            (mixed / 100) << shift
        };
        channel(16) | channel(8) | channel(0)
    }
}

impl ColourDepth {
    pub fn from_environment() -> Self {
        let variable = |name| std::env::var(name).unwrap_or_default();
        match (variable("NO_COLOR").is_empty(), variable("COLORTERM").as_str(), variable("TERM")) {
            (false, ..) => Self::None,
            (_, "truecolor" | "24bit", _) => Self::Full,
            (.., term) if term.contains("256") => Self::Indexed,
            _ if cfg!(windows) => Self::Full,
            _ => Self::Basic,
        }
    }
}

impl Theme {
    fn pick(self, dark: u32, light: u32, contrast: u32) -> u32 {
        match self.palette {
            Palette::Dark => dark,
            Palette::Light => light,
            Palette::Contrast => contrast,
        }
    }

    fn ink(self, dark: u32, light: u32, contrast: u32) -> Style {
        Style::new().fg(Color::from_u32(self.pick(dark, light, contrast)))
    }

    /// A gentle background, where the terminal has the colours for one.
    fn shade(self, colour: u32) -> Style {
        if self.has_shades() { Style::new().bg(Color::from_u32(colour)) } else { Style::new() }
    }

    pub fn has_shades(self) -> bool {
        matches!(self.depth, ColourDepth::Full | ColourDepth::Indexed)
    }

    pub fn wire_style(self) -> WireStyle {
        if self.ascii { WireStyle::Lines } else { self.wires }
    }

    pub fn text(self) -> Style {
        match self.palette {
            Palette::Contrast => Style::new().fg(Color::from_u32(0xffffff)),
            Palette::Dark | Palette::Light => Style::new().fg(Color::Reset),
        }
    }

    pub fn strong(self) -> Style {
        self.text().bold()
    }

    pub fn soft(self) -> Style {
        self.ink(0xa6acb8, 0x474e5a, 0xe0e0e0)
    }

    /// Borders, and what is over and done with.
    pub fn faint(self) -> Style {
        self.ink(0x7c8492, 0x6a7280, 0xb0b0b0)
    }

    /// A line inside a lane, which should hardly be noticed.
    pub fn rule(self) -> Style {
        if self.has_shades() { self.ink(0x454c5a, 0xb8bec8, 0x707070) } else { self.faint() }
    }

    /// What is happening now.
    pub fn lit(self) -> Style {
        self.ink(0xffd166, 0xa35a00, 0xffff00).bold()
    }

    pub fn good(self) -> Style {
        self.ink(0x4cd4a0, 0x00785a, 0x00ffb0)
    }

    pub fn bad(self) -> Style {
        self.ink(0xff7468, 0xc02a1a, 0xff8070)
    }

    pub fn code(self) -> Style {
        self.ink(0x7cc7f5, 0x0063a3, 0x70e0ff)
    }

    /// The header.
    pub fn bar(self) -> Style {
        self.text().bg(Color::from_u32(self.pick(0x272d38, 0xdde2ea, 0x0030a0)))
    }

    pub fn paper(self) -> Style {
        match self.palette {
            Palette::Contrast => self.text().bg(Color::from_u32(0)),
            Palette::Dark | Palette::Light => Style::new(),
        }
    }

    fn band_colour(self) -> u32 {
        self.pick(0x242933, 0xeaedf2, 0x222222)
    }

    pub fn band(self) -> Style {
        self.shade(self.band_colour())
    }

    pub fn other_band(self) -> Style {
        self.shade(self.pick(0x1a1d24, 0xf7f8fa, 0x0e0e0e))
    }

    pub fn failed_band(self) -> Style {
        self.shade(self.pick(0x5f1414, 0xffd7d7, 0x5f0000))
    }

    /// Behind the line of the plan that is at work.
    pub fn lit_band(self) -> Style {
        self.shade(self.pick(0x3a3322, 0xfff0cc, 0x3a3a00))
    }

    pub fn solid(self, colour: Colour) -> Style {
        Style::new().fg(Color::from_u32(0x101010)).bg(Color::from_u32(colour.0))
    }

    /// A colour as text, which on white must be darker.
    pub fn coloured(self, colour: Colour) -> Style {
        self.ink(colour.0, colour.over(0, 56), colour.0)
    }

    /// `ink` on a thin coat of a colour. 256 colours have none so thin, and get a grey.
    pub fn washed(self, colour: Colour, ink: Style) -> Style {
        let colour = if self.depth == ColourDepth::Full { colour } else { Colour(0x909090) };
        ink.patch(self.shade(colour.over(self.band_colour(), 26)))
    }

    /// A colour that has faded, for trails and for rows that have moved on.
    pub fn trail(self, colour: Colour) -> Style {
        if !self.has_shades() {
            return self.faint();
        }
        self.ink(colour.over(0x555c69, 48), colour.over(0x50555e, 30), colour.over(0x505050, 50))
    }

    /// A card that has moved on: its faded colour, on a trace of that colour.
    pub fn ghost(self, colour: Colour) -> Style {
        let wash = if self.depth == ColourDepth::Full { colour } else { Colour(0x909090) };
        self.trail(colour).patch(self.shade(wash.over(self.band_colour(), 11)))
    }

    /// Brings a finished frame down to the terminal's colours and characters.
    pub fn reduce(self, buffer: &mut Buffer) {
        if !self.ascii && self.depth == ColourDepth::Full {
            return;
        }
        let faint = self.faint().fg;
        for cell in &mut buffer.content {
            if self.ascii && !cell.symbol().is_ascii() {
                let plain = GLYPHS.iter().find(|(glyphs, _)| glyphs.contains(cell.symbol()));
                cell.set_char(plain.map_or('?', |(_, plain)| *plain));
            }
            if self.depth == ColourDepth::None {
                if cell.bg != Color::Reset && Some(cell.bg) != self.paper().bg {
                    cell.modifier.toggle(Modifier::REVERSED);
                }
                if Some(cell.fg) == faint {
                    cell.modifier |= Modifier::DIM;
                }
            }
            cell.fg = self.nearest(cell.fg);
            cell.bg = self.nearest(cell.bg);
        }
    }

    fn nearest(self, colour: Color) -> Color {
        let Color::Rgb(red, green, blue) = colour else { return colour };
        let most = red.max(green).max(blue);
        let least = red.min(green).min(blue);
        let rgb = u32::from_be_bytes([0, red, green, blue]);
        let key = Colour::KEYS.iter().position(|key| *key == rgb);
        if let Some(key) = key.filter(|_| self.depth == ColourDepth::Basic) {
            return BASIC_KEYS[key];
        }
        match self.depth {
            ColourDepth::Full => colour,
            ColourDepth::None => Color::Reset,
            // The 256 colours end in 24 greys, after a cube with six levels of each channel.
            ColourDepth::Indexed if most - least < 28 => {
                Color::Indexed(232 + (green.saturating_sub(3) / 10).min(23))
            }
            ColourDepth::Indexed => {
                let [red, green, blue] =
                    [red, green, blue].map(|level| level.saturating_sub(35) / 40);
                Color::Indexed(16 + 36 * red + 6 * green + blue)
            }
            ColourDepth::Basic if most - least < 32 => match most {
                ..=60 => Color::Black,
                61..=150 => Color::DarkGray,
                151..=240 => Color::Gray,
                _ => Color::White,
            },
            ColourDepth::Basic => {
                match [red, green, blue].map(|level| level > least.midpoint(most)) {
                    [_, false, false] => Color::LightRed,
                    [false, true, false] => Color::Green,
                    [true, true, false] => Color::Yellow,
                    [false, false, true] => Color::LightBlue,
                    [true, false, true] => Color::Magenta,
                    [_, true, true] => Color::Cyan,
                }
            }
        }
    }
}
