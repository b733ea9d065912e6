//! The table of keys. Dispatch, the footer and the help all read it, so they cannot disagree.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::tui::drawing::canvas::Target;

/// What a key or a click means on the screen in view.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Next,
    Back,
    Pause,
    Replay,
    Speed(i8),
    Inspect,
    /// The next view of the same moment.
    View,
    Why,
    PlanText,
    CopyPlan,
    Compare,
    Experiment,
    Hint,
    Another,
    Language,
    Glossary,
    /// Runs the code in an exercise's editor, and marks it.
    Check,
    Turn(i8),
    Reset,
    Confirm,
    Solution,
    Zoom,
    JumpList,
    Operator,
    Words,
    Loop,
    Blank,
    Help,
    Quit,
    Suspend,
    Up,
    Down,
    Page(i8),
    Choose,
    Focus(i8),
    Close,
    /// Stops long work, ahead of any keys that are waiting for it.
    Cancel,
    /// Jumps to the first beat or to the last.
    Jump(i8),
    /// In compare mode: a table's size, the executors, the chart, and the strategy on one
    /// side.
    Resize(Resized, i8),
    Executors(i8),
    Chart,
    Swap(usize),
    NextQuery,
    /// Races the script against itself as it was before the last change.
    BeforeAndAfter,
    Examples,
    Delete,
    Tables,
    SaveProgram,
    Save,
    /// A key that is text, or that edits text.
    Edit(KeyEvent),
    Paste(String),
    /// With how far into the target the click was.
    Click(Target, u16),
}

/// Which of a join's tables a key resizes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resized {
    Smaller,
    Larger,
}

/// A key, alone or with Ctrl.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KeyPress {
    Plain(KeyCode),
    Control(char),
}

/// The keys for one action, and how the footer and the help describe them.
#[derive(Clone, Debug)]
pub struct Binding {
    keys: &'static [KeyPress],
    pub action: Action,
    pub label: &'static str,
    /// For the footer and for the help. A key is left out of either by giving it no text.
    pub short: &'static str,
    pub help: &'static str,
}

const fn letter(letter: char) -> KeyPress {
    KeyPress::Plain(KeyCode::Char(letter))
}

const fn bind(
    keys: &'static [KeyPress],
    action: Action,
    label: &'static str,
    short: &'static str,
    help: &'static str,
) -> Binding {
    Binding { keys, action, label, short, help }
}

use KeyCode::{BackTab, Down, End, Enter, Esc, F, Home, Left, PageDown, PageUp, Right, Tab, Up};
use KeyPress::{Control, Plain};

pub const NEXT: Binding = bind(
    &[Plain(Right), letter(' '), Plain(PageDown)],
    Action::Next,
    "→",
    "next",
    "Play the next part, or finish this one (also Space, PgDn)",
);
pub const BACK: Binding = bind(
    &[Plain(Left), Plain(PageUp)],
    Action::Back,
    "←",
    "back",
    "Go back to the picture before (also PageUp)",
);
pub const PAUSE: Binding =
    bind(&[letter('p'), letter('.')], Action::Pause, "p", "pause", "Pause, or go on (also .)");
pub const REPLAY: Binding =
    bind(&[letter('r')], Action::Replay, "r", "replay", "Play this part again");
pub const FASTER: Binding =
    bind(&[letter('+'), letter('=')], Action::Speed(1), "+ -", "speed", "Faster, or slower");
pub const SLOWER: Binding = bind(&[letter('-'), letter('_')], Action::Speed(-1), "", "", "");
pub const INSPECT: Binding = bind(
    &[letter('i')],
    Action::Inspect,
    "i",
    "inspect",
    "Explain a row or an operator (or click one)",
);
pub const VIEW: Binding =
    bind(&[letter('v')], Action::View, "v", "view", "The next view: rows, close-up, clock, map");
pub const WHY: Binding = bind(
    &[letter('w')],
    Action::Why,
    "w",
    "why",
    "Why Spark chose this join, and what would change that",
);
pub const PLAN_TEXT: Binding = bind(
    &[letter('t')],
    Action::PlanText,
    "t",
    "explain",
    "The text of explain(), exactly as Spark prints it",
);
pub const COPY_PLAN: Binding = bind(
    &[letter('y')],
    Action::CopyPlan,
    "y",
    "",
    "Copy the plan. To select other text, hold Shift and drag",
);
pub const COMPARE: Binding = bind(
    &[letter('c')],
    Action::Compare,
    "c",
    "compare",
    "Two plans for the same rows, on one clock",
);
pub const EXPERIMENT: Binding = bind(
    &[letter('e')],
    Action::Experiment,
    "e",
    "experiment",
    "Change this step's code and settings in the playground",
);
pub const HINT: Binding = bind(&[letter('h')], Action::Hint, "h", "hint", "Show the next hint");
pub const ANOTHER: Binding =
    bind(&[letter('n')], Action::Another, "n", "another one", "Try the same exercise on new data");
pub const PRACTISE: Binding = bind(
    &[letter('h'), letter('n')],
    Action::Another,
    "h",
    "practise",
    "Try it on other data, with hints",
);
pub const LANGUAGE: Binding =
    bind(&[letter('l')], Action::Language, "l", "language", "Switch among PySpark, Scala and SQL");
pub const GLOSSARY: Binding =
    bind(&[letter('g')], Action::Glossary, "g", "glossary", "What the terms mean");
pub const CHECK: Binding = bind(
    &[Control('r'), Plain(F(5))],
    Action::Check,
    "Ctrl-R",
    "check",
    "Check this code as your answer (also F5)",
);
pub const TURN_DOWN: Binding = bind(
    &[letter('['), letter('-')],
    Action::Turn(-1),
    "[ ]",
    "change",
    "Change the chosen setting (also - and +)",
);
pub const TURN_UP: Binding =
    bind(&[letter(']'), letter('+'), letter('=')], Action::Turn(1), "", "", "");
pub const SEND: Binding = bind(
    &[],
    Action::Close,
    "0-9",
    "send",
    "Send the key to a partition (or click a lane). Backspace takes it back",
);
pub const MOVE: Binding = bind(&[], Action::Close, "number", "make the move", "Make the next move");
pub const STEPS: Binding =
    bind(&[letter('j')], Action::JumpList, "j", "steps", "Jump to any step of this lesson");
pub const SOLUTION: Binding = bind(
    &[letter('s')],
    Action::Solution,
    "s",
    "solution",
    "See the author's solution, and the lesson behind it",
);
pub const RESET: Binding =
    bind(&[letter('R')], Action::Reset, "R", "reset", "Forget your progress, after asking");
pub const CONFIRM: Binding = bind(&[letter('y'), letter('Y')], Action::Confirm, "y", "yes", "");
pub const INTERRUPT: Binding = bind(&[Control('c'), Control('q')], Action::Quit, "", "", "");
pub const PRESENTING: [Binding; 10] = [
    bind(
        &[letter('z'), Plain(Tab)],
        Action::Zoom,
        "z",
        "zoom",
        "Zoom in on the plan, the code or the result, or show all",
    ),
    bind(
        &[letter('j')],
        Action::JumpList,
        "j",
        "jump",
        "Jump to any step or lesson (also Home and End)",
    ),
    bind(&[], Action::Close, "0-9", "lane", "Spotlight an executor's lane (or click it)"),
    bind(&[letter('o')], Action::Operator, "o", "operator", "Spotlight an operator"),
    bind(&[letter('n')], Action::Words, "n", "", "Show the step's full text, or only a caption"),
    bind(&[letter('a')], Action::Loop, "a", "", "Start or stop playing the talk in a loop"),
    bind(&[letter('b')], Action::Blank, "b", "", "Blank the screen until the next key"),
    bind(&[letter('r'), Plain(F(5))], Action::Replay, "r", "", "Play this part again (also F5)"),
    FIRST.saying("", ""),
    LAST,
];
pub const IN_A_LIST: [Binding; 6] = [
    UP,
    DOWN,
    CHOOSE,
    bind(&[Plain(PageUp)], Action::Page(-1), "", "", ""),
    bind(&[Plain(PageDown)], Action::Page(1), "", "", ""),
    NEXT.saying("", ""),
];
pub const HELP: Binding =
    bind(&[letter('?'), Plain(F(1))], Action::Help, "?", "help", "Show these keys");
pub const QUIT: Binding =
    bind(&[letter('q'), Control('c')], Action::Quit, "q", "quit", "Quit (also Ctrl-C)");
pub const SUSPEND: Binding = bind(&[Control('z')], Action::Suspend, "", "", "");
pub const UP: Binding = bind(&[Plain(Up)], Action::Up, "↑ ↓", "choose", "Choose");
pub const DOWN: Binding = bind(&[Plain(Down)], Action::Down, "", "", "");
pub const CHOOSE: Binding =
    bind(&[Plain(Enter)], Action::Choose, "Enter", "open", "Open what is chosen");
pub const FOCUS: Binding = bind(
    &[Plain(Tab)],
    Action::Focus(1),
    "Tab",
    "",
    "Show the code or the result, where there is room for only one",
);
pub const FOCUS_BACK: Binding = bind(&[Plain(BackTab)], Action::Focus(-1), "", "", "");
pub const CLOSE: Binding =
    bind(&[Plain(Esc)], Action::Close, "Esc", "", "Close what is open, or leave this screen");
pub const CANCEL: Binding = bind(&[Plain(Esc)], Action::Cancel, "Esc", "cancel", "Stop reading");
pub const FIRST: Binding = bind(
    &[Plain(Home)],
    Action::Jump(-1),
    "Home End",
    "",
    "Jump to the start or the end (or click a part)",
);
pub const LAST: Binding = bind(&[Plain(End)], Action::Jump(1), "", "", "");
pub const SMALLER: Binding = bind(
    &[letter('[')],
    Action::Resize(Resized::Smaller, -1),
    "[ ]",
    "small table",
    "Halve or double the smaller table",
);
pub const LARGER: Binding = bind(&[letter(']')], Action::Resize(Resized::Smaller, 1), "", "", "");
pub const SHRINK_LARGE: Binding = bind(
    &[letter('<')],
    Action::Resize(Resized::Larger, -1),
    "< >",
    "large table",
    "Halve or double the larger table",
);
pub const GROW_LARGE: Binding =
    bind(&[letter('>')], Action::Resize(Resized::Larger, 1), "", "", "");
pub const BEFORE_AND_AFTER: Binding = bind(
    &[letter('b')],
    Action::BeforeAndAfter,
    "b",
    "before/after",
    "Race the script against itself before your last change",
);
pub const FEWER: Binding =
    bind(&[letter('{')], Action::Executors(-1), "{ }", "executors", "Fewer or more executors");
pub const MORE: Binding = bind(&[letter('}')], Action::Executors(1), "", "", "");
pub const CHART: Binding = bind(
    &[letter('x')],
    Action::Chart,
    "x",
    "chart",
    "Switch between the lanes and the chart of costs",
);
pub const SWAP_LEFT: Binding = bind(
    &[letter('1')],
    Action::Swap(0),
    "1 2",
    "strategy",
    "Change the strategy on the left, or on the right",
);
pub const SWAP_RIGHT: Binding = bind(&[letter('2')], Action::Swap(1), "", "", "");
pub const NEXT_QUERY: Binding = bind(
    &[letter('a')],
    Action::NextQuery,
    "a",
    "next query",
    "Watch another of the script's actions",
);
pub const EXAMPLES: Binding = bind(
    &[Control('o')],
    Action::Examples,
    "Ctrl-O",
    "open",
    "Open an example, or an earlier draft of your own",
);
pub const DELETE: Binding = bind(
    &[Plain(KeyCode::Delete)],
    Action::Delete,
    "Del",
    "delete draft",
    "Delete the chosen draft for good",
);
pub const TABLES: Binding = bind(
    &[Control('t')],
    Action::Tables,
    "Ctrl-T",
    "tables",
    "Add a table from a file of your own",
);
pub const SAVE_PROGRAM: Binding = bind(
    &[Control('e')],
    Action::SaveProgram,
    "Ctrl-E",
    "for Spark",
    "Save it, with its tables and settings, as a PySpark program",
);
pub const SAVE: Binding = bind(&[Control('s')], Action::Save, "Ctrl-S", "save", "Save the script");
pub const EDITING: Binding = bind(
    &[],
    Action::Close,
    "Ctrl-Z/Y",
    "undo, redo",
    "Undo, redo. Shift and an arrow select; Ctrl-A, -C, -X and -V work",
);

impl Binding {
    /// The same key, described for where it is used.
    pub const fn saying(mut self, short: &'static str, help: &'static str) -> Self {
        self.short = short;
        self.help = help;
        self
    }

    pub const fn on(mut self, keys: &'static [KeyPress], label: &'static str) -> Self {
        self.keys = keys;
        self.label = label;
        self
    }

    /// Listed in the help, and not in the footer.
    pub const fn unlisted(mut self) -> Self {
        self.short = "";
        self
    }
}

/// Where text is being typed, the letters are taken, so help and quit have other keys.
pub const WHILE_TYPING: [Binding; 2] =
    [HELP.on(&[Plain(F(1))], "F1"), QUIT.on(&[Control('q')], "Ctrl-Q").saying("quit", "Quit")];

/// The action for a key. One that no binding claims may be text.
pub fn action(bindings: &[Binding], event: KeyEvent) -> Action {
    let key = match event.code {
        KeyCode::Char(letter) if event.modifiers == KeyModifiers::CONTROL => Control(letter),
        code => Plain(code),
    };
    bindings
        .iter()
        .find(|binding| binding.keys.contains(&key))
        .map_or(Action::Edit(event), |binding| binding.action.clone())
}
