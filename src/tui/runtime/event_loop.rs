//! The loop that does the I/O: carry out effects, draw a frame, wait for something to happen.

use super::jobs::Effect;
use super::terminal::Signal;
use super::workers::Workers;
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{Event, EventStream, MouseEventKind};
use futures_util::StreamExt;
use std::io;
use std::time::Duration;
use tokio::sync::mpsc::unbounded_channel;
use tokio::time::Instant;

use super::input::LateAnswer;
use super::jobs::Message;
use super::terminal::{self, Terminal};
use crate::tui::App;
use ratatui::backend::Backend;
use ratatui::buffer::Buffer;
use std::cell::Cell;
use std::rc::Rc;
use tokio::sync::mpsc::UnboundedReceiver;

const MOST_EVENTS_AT_ONCE: usize = 1 << 16;
const FRAME: Duration = Duration::from_micros(1_000_000 / 60);
/// A busy picture gets fewer frames, so that it plays over a slow link too.
const MOST_BYTES_A_SECOND: u64 = 42_000;

const LONGEST_REST: Duration = FRAME.saturating_mul(8);

/// The terminal, and what has been sent to it.
struct Display {
    terminal: Terminal,
    /// Missing if the screen may have changed since.
    last_frame: Option<Buffer>,
    bytes_sent: Rc<Cell<u64>>,
}

impl Display {
    /// A frame like the last sends nothing at all, so a slow link carries only what moves.
    fn draw(&mut self, app: &mut App) -> io::Result<()> {
        self.terminal.autoresize()?;
        let frame = self.terminal.current_buffer_mut();
        app.context.targets = app.draw(frame);
        if self.last_frame.as_ref() == Some(frame) {
            frame.reset();
            return Ok(());
        }
        self.last_frame = Some(frame.clone());
        self.terminal.flush()?;
        self.terminal.swap_buffers();
        self.terminal.backend_mut().flush()
    }

    /// How long the frame that was just drawn should stay.
    fn take_rest(&self) -> Duration {
        let to_send = Duration::from_millis(self.bytes_sent.take() * 1000 / MOST_BYTES_A_SECOND);
        to_send.clamp(FRAME, LONGEST_REST)
    }
}

fn is_worth_a_frame(event: &io::Result<Event>) -> bool {
    let Ok(Event::Mouse(mouse)) = event else { return true };
    !matches!(mouse.kind, MouseEventKind::Moved | MouseEventKind::Drag(_))
}

/// `first`, and the events that have arrived behind it.
fn with_waiting_events(first: Event) -> io::Result<Vec<Event>> {
    let mut events = vec![first];
    while events.len() < MOST_EVENTS_AT_ONCE && crossterm::event::poll(Duration::ZERO)? {
        events.push(crossterm::event::read()?);
    }
    Ok(events)
}

/// Gives the exit code.
pub async fn run(
    mut app: App,
    workers: &mut Workers,
    mut messages: UnboundedReceiver<Message>,
) -> io::Result<u8> {
    let (sender, mut signals) = unbounded_channel();
    terminal::watch_signals(move |signal| drop(sender.send(signal)))?;
    let bytes_sent = Rc::default();
    let (terminal, _restores) = terminal::open(Rc::clone(&bytes_sent))?;
    let mut display = Display { terminal, last_frame: None, bytes_sent };
    let mut events = EventStream::new().filter(|event| std::future::ready(is_worth_a_frame(event)));
    let mut late_answer = LateAnswer::default();
    loop {
        for effect in std::mem::take(&mut app.context.effects) {
            match effect {
                Effect::Quit => return Ok(0),
                Effect::Suspend => {
                    terminal::suspend(&mut display.terminal)?;
                    display.last_frame = None;
                }
                Effect::Run(ticket, job) => workers.run(ticket, *job),
                Effect::Cancel => workers.cancel(),
                Effect::Copy(text) => {
                    crossterm::execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))?;
                }
                on_disk => workers.store(on_disk),
            }
        }
        let started = Instant::now();
        let was_moving = app.is_moving();
        display.draw(&mut app)?;
        let next_frame = started + display.take_rest();
        let mut event = None;
        let mut message = None;
        tokio::select! {
            next = events.next() => match next {
                Some(next) => event = Some(next?),
                None => return Ok(0),
            },
            Some(next) = messages.recv() => message = Some(next),
            Some(signal) = signals.recv() => match signal {
                Signal::End(code) => return Ok(code),
                Signal::Suspend => app.context.effects.push(Effect::Suspend),
            },
            () = tokio::time::sleep_until(next_frame), if was_moving => {}
        }
        app.tick(started.elapsed().as_secs_f32());
        if let Some(first) = event {
            let arrived = with_waiting_events(first)?;
            if arrived.iter().any(|event| matches!(event, Event::Resize(..))) {
                display.last_frame = None;
            }
            app.handle_all(late_answer.remove_from(arrived));
        }
        app.theme.palette = late_answer.palette.take().unwrap_or(app.theme.palette);
        if let Some(message) = message {
            app.receive(message);
        }
    }
}
