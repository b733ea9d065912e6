//! The app without a terminal: keys go in, jobs run at once, and frames come out as text.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use joinlab::course::progress::Progress;
use joinlab::course::{Course, LessonStep};
use joinlab::script::{Environment, Language};
use joinlab::tui::{App, Context, Headless, Opening, Start, Theme};
use unicode_width::UnicodeWidthStr;

pub const SMALL: (u16, u16) = (80, 24);
pub const ROOMY: (u16, u16) = (120, 36);

pub struct Driver(pub Headless);

impl std::ops::Deref for Driver {
    type Target = Headless;

    fn deref(&self) -> &Headless {
        &self.0
    }
}

impl std::ops::DerefMut for Driver {
    fn deref_mut(&mut self) -> &mut Headless {
        &mut self.0
    }
}

/// Shared, so that each table is read once.
pub fn course() -> Course {
    static COURSE: std::sync::LazyLock<Course> =
        std::sync::LazyLock::new(|| Course::built_in().unwrap());
    COURSE.clone()
}

/// Both numbers count from 1, as on the command line.
pub fn place(lesson: usize, step: usize) -> LessonStep {
    LessonStep { lesson: course().lessons[lesson - 1].clone(), index: step - 1 }
}

pub fn context() -> Context {
    Context::new(course(), Progress::default(), true)
}

impl Driver {
    pub fn new(start: Start, size: (u16, u16), theme: Theme) -> Self {
        Self(Headless::new(App::new(context(), theme, start), size))
    }

    pub fn with(context: Context, start: Start) -> Self {
        Self(Headless::new(App::new(context, Theme::default(), start), SMALL))
    }

    pub fn lesson(lesson: usize, step: usize, size: (u16, u16)) -> Self {
        Self::new(Start::Lesson(place(lesson, step)), size, Theme::default())
    }

    pub fn exercise(id: &str) -> Self {
        Self::with(context(), Start::Exercises(Some(course().exercise(id).unwrap())))
    }

    pub fn playground(
        source: &str,
        language: Language,
        environment: Environment,
        size: (u16, u16),
    ) -> Self {
        let script = Opening {
            text: Some((source.to_owned(), language)),
            environment,
            ..Opening::default()
        };
        Self::new(Start::Playground(Box::new(script)), size, Theme::default())
    }

    pub fn send(&mut self, event: Event) -> &mut Self {
        self.0.send(event);
        self
    }

    /// Replaces the code of an exercise, and gives it as the answer.
    pub fn answer_with_code(&mut self, code: &str) -> &mut Self {
        self.press(KeyCode::Enter).control('a').send(Event::Paste(code.to_owned())).control('r')
    }

    pub fn press(&mut self, code: KeyCode) -> &mut Self {
        self.send(Event::Key(code.into()))
    }

    pub fn control(&mut self, letter: char) -> &mut Self {
        self.send(Event::Key(KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)))
    }

    /// Clicks the first place where `text` is drawn.
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        let place = |(row, line): (usize, &str)| {
            Some((line.split_once(text)?.0.width() as u16, row as u16))
        };
        let (column, row) = screen.lines().enumerate().find_map(place).unwrap();
        let kind = MouseEventKind::Down(MouseButton::Left);
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    pub fn type_in(&mut self, text: &str) -> &mut Self {
        text.chars().fold(self, |driver, letter| driver.press(KeyCode::Char(letter)))
    }

    pub fn wait(&mut self, seconds: f32) -> &mut Self {
        self.tick(seconds);
        self
    }

    pub fn settle(&mut self) -> &mut Self {
        // A student's own run plays one beat after another.
        for _ in 0..40 {
            self.wait(3600.0);
        }
        assert!(!self.app.is_moving());
        self
    }

    /// Presses → until the screen is as wanted.
    #[track_caller]
    pub fn go_on_until(&mut self, is_there: impl Fn(&str) -> bool) -> &mut Self {
        for _ in 0..100 {
            if is_there(&self.settle().text()) {
                return self;
            }
            self.press(KeyCode::Right);
        }
        panic!("→ never led there:\n{}", self.text());
    }

    pub fn text(&mut self) -> String {
        let buffer = self.frame();
        let mut text = String::new();
        for cells in buffer.content.chunks(self.size.0.into()) {
            let mut line = String::new();
            // A wide character covers the cell after it.
            while let Some(cell) = cells.get(line.width()) {
                line += cell.symbol();
            }
            text = text + line.trim_end() + "\n";
        }
        text
    }

    #[track_caller]
    pub fn hides(&mut self, unwanted: &str) -> &mut Self {
        let text = self.text();
        assert!(!text.contains(unwanted), "`{unwanted}` is on the screen:\n{text}");
        self
    }

    #[track_caller]
    pub fn shows(&mut self, wanted: &str) -> &mut Self {
        let text = self.text();
        assert!(text.contains(wanted), "`{wanted}` is not on the screen:\n{text}");
        self
    }
}
