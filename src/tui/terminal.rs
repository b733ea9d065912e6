//! Taking the terminal over, and giving it back however the app ends.

use std::io::{self, BufWriter, Stdout, Write};
use std::time::Duration;

use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use crossterm::terminal::{self, EnterAlternateScreen, LeaveAlternateScreen};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use terminal_colorsaurus::{QueryOptions, ThemeMode};

use super::theme::Palette;

pub type Terminal = ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>;

/// Restores the terminal when dropped.
pub struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        leave();
    }
}

/// Asks the terminal for its background. One that does not answer at once is taken to be dark.
pub fn detect_palette() -> Palette {
    let mut options = QueryOptions::default();
    options.timeout = Duration::from_millis(100);
    if matches!(terminal_colorsaurus::theme_mode(options), Ok(ThemeMode::Light)) {
        Palette::Light
    } else {
        Palette::Dark
    }
}

/// Drops an answer to `detect_palette` that comes too late, as over a slow link. It would arrive as typed keys.
#[derive(Default)]
pub struct LateAnswer {
    keys_left: u8,
}

impl LateAnswer {
    pub fn holds(&mut self, event: &Event) -> bool {
        let Event::Key(KeyEvent { code: KeyCode::Char(letter), modifiers, .. }) = *event else { return false };
        let was_inside = self.keys_left > 0;
        self.keys_left = match (letter, modifiers) {
            (']', KeyModifiers::ALT) => 32,
            ('\\', KeyModifiers::ALT) | ('g', KeyModifiers::CONTROL) => 0,
            _ if letter.is_ascii_hexdigit() || "rg:;/".contains(letter) => self.keys_left.saturating_sub(1),
            _ => {
                self.keys_left = 0;
                return false;
            }
        };
        was_inside || self.keys_left > 0
    }
}

pub fn open() -> io::Result<(Terminal, Guard)> {
    crate::error::on_panic(|report| {
        leave();
        report();
        // A panic on the engine's thread must not leave the app drawing on a terminal that it has given back.
        std::process::exit(101);
    });
    let guard = Guard;
    enter()?;
    Ok((Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(1 << 16, io::stdout())))?, guard))
}

pub fn enter() -> io::Result<()> {
    terminal::enable_raw_mode()?;
    execute!(
        io::stdout(),
        EnterAlternateScreen,
        terminal::Clear(terminal::ClearType::All),
        EnableBracketedPaste,
        EnableMouseCapture,
        cursor::Hide
    )
}

/// There is nothing useful to do if the terminal has gone, so errors are ignored.
pub fn leave() {
    execute!(io::stdout(), DisableMouseCapture, DisableBracketedPaste, LeaveAlternateScreen, cursor::Show).ok();
    terminal::disable_raw_mode().ok();
    io::stdout().flush().ok();
}

pub enum Signal {
    /// With the exit code that a shell expects.
    End(u8),
    Suspend,
}

#[cfg(unix)]
pub fn watch_signals(send: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP])?;
    std::thread::spawn(move || {
        signals
            .forever()
            .for_each(|number| send(if number == SIGTSTP { Signal::Suspend } else { Signal::End(128 + number as u8) }))
    });
    Ok(())
}

#[cfg(not(unix))]
pub fn watch_signals(_send: impl Fn(Signal) + Send + 'static) -> io::Result<()> {
    Ok(())
}

/// Hands the terminal to the shell, and takes it back when the job is resumed.
pub fn suspend(terminal: &mut Terminal) -> io::Result<()> {
    #[cfg(unix)]
    {
        leave();
        signal_hook::low_level::raise(signal_hook::consts::SIGSTOP)?;
        enter()?;
    }
    // The screen is blank now, so the next frame must be drawn whole.
    terminal.swap_buffers();
    Ok(())
}
